"""The melody of a MIDI file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.files.midi.parts import choose_part
from melodyfw.files.midi.performance import Part, Performance, performances
from melodyfw.files.midi.stamp import read_stamp
from melodyfw.music.bars import Bar, with_bars
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import estimate_keys
from melodyfw.music.melody import Melody, MeterChange, Note
from melodyfw.music.quantise import quantise
from melodyfw.music.time import QUARTER
from melodyfw.music.topline import top_line
from melodyfw.plugins.options import option
from melodyfw.plugins.protocols import File

# How much a key signature counts against the notes, in nats. Many programs write C by default.
_TRUST, _TRUST_IN_C = 4.0, 1.0


@frozen
class MidiOptions:
    track: int | str | None = option(None, "The melody's track: its name, or its number from 1.")
    channel: int | None = option(None, "The melody's channel.", low=1, high=16)


def read(file: File, options: MidiOptions) -> Iterator[Melody]:
    played = performances(file.data)
    if not any(performance.parts for performance in played):
        drums = any(performance.has_drums for performance in played)
        raise UserError("It holds only drums." if drums else "It holds no notes.")
    if len(played) > 1 and (options.track or options.channel):
        part = choose_part([p for one in played for p in one.parts], options.track, options.channel)
        played = [one for one in played if part in one.parts]
    for performance in played:
        if performance.parts:
            part = choose_part(performance.parts, options.track, options.channel)
            melody = _melody(performance, part)
            yield evolve(melody, source=f"track {part.track}") if len(played) > 1 else melody


def _melody(performance: Performance, part: Part) -> Melody:
    stamp = read_stamp(performance.texts)
    notes, repairs = _as_written(part) if stamp is not None else played_line(part)
    if len(performance.parts) > 1:
        repairs = (f"took {part} as the melody, of {len(performance.parts)} parts", *repairs)
    tempo = _longest(performance.tempos, part.ends.max())
    if len({value for _, value in performance.tempos}) > 1:
        repairs += ("kept only the main tempo",)
    header: dict[str, Any] = {
        "tempo": tempo and round(tempo, 2),
        "repairs": (*dict.fromkeys(performance.repairs), *repairs),
    }
    melody = Melody(notes, **header, **(stamp or {}))
    if stamp is not None:
        return _with_meters(melody, performance)
    melody = with_bars(melody, _bars(performance, melody.end))
    return _with_key(melody, _longest(performance.signatures, part.ends.max()))


def played_line(part: Part) -> tuple[list[Note], tuple[str, ...]]:
    """A part's top line on a grid, and what was changed to get it."""
    notes, timing = quantise(part.pitches, part.onsets, part.ends)
    line, voices = top_line(notes)
    return line, (*part.repairs, *timing, *voices)


def _as_written(part: Part) -> tuple[list[Note], tuple[str, ...]]:
    onsets, ends = (np.rint(times * QUARTER).astype(int) for times in (part.onsets, part.ends))
    columns = part.pitches, onsets, np.maximum(ends - onsets, 1)
    line, voices = top_line(map(Note, *(column.tolist() for column in columns)))
    return line, (*part.repairs, *voices)


def _longest(timed: Sequence[tuple[float, Any]], end: float) -> Any:
    """The value that holds for longest, or None."""
    spans: dict[Any, float] = {}
    for (start, value), (stop, _) in zip(timed, [*timed[1:], (end, None)], strict=False):
        spans[value] = spans.get(value, 0) + max(min(stop, end) - start, 0)
    return max(spans, key=spans.__getitem__, default=None)


def _changes(performance: Performance) -> list[MeterChange]:
    by_onset = {round(time * QUARTER): meter for time, meter in performance.meters}
    return [MeterChange(meter, onset) for onset, meter in by_onset.items()]


def _with_meters(melody: Melody, performance: Performance) -> Melody:
    changes = _changes(performance)
    opening = changes.pop(0).meter if changes and changes[0].onset == 0 else None
    return evolve(melody, meter=opening, meter_changes=tuple(changes))


def _bars(performance: Performance, end: int) -> list[Bar]:
    """A span for each time signature. Notation programs give a pickup a signature of its own."""
    changes = [change for change in _changes(performance) if change.onset < end]
    starts = [0, *(change.onset for change in changes[1:])]
    stops = [*starts[1:], end + 1024 * QUARTER]
    bars = list(map(Bar, starts, stops, (change.meter for change in changes)))
    if len(bars) > 1 and bars[0].end == bars[0].meter.bar < bars[1].meter.bar:
        bars[0] = bars[0]._replace(meter=bars[1].meter)
    return bars


def _with_key(melody: Melody, signature: Key | None) -> Melody:
    if signature is None:
        return melody
    trust = _TRUST_IN_C if signature == Key(0) else _TRUST
    [key] = estimate_keys(Melodies.of(melody), signature, trust)
    overruled = (f"the notes suggest {key}, though the signature says {signature}",)
    repairs = melody.repairs + (overruled if key != signature else ())
    return evolve(melody, key=key, key_estimated=True, repairs=repairs)
