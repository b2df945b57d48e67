"""The melody of a MIDI file."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.files.midi.accompaniment import chords_of
from melodyfw.files.midi.parts import choose_part
from melodyfw.files.midi.performance import Part, Performance, performances
from melodyfw.files.midi.stamp import read_stamp
from melodyfw.music.bars import Bar, with_bars
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import with_signature
from melodyfw.music.melody import Melody, MeterChange, Note
from melodyfw.music.quantise import quantise
from melodyfw.music.ragged import Floats
from melodyfw.music.time import QUARTER, prevailing
from melodyfw.music.topline import top_line
from melodyfw.plugins.options import option
from melodyfw.plugins.protocols import File

# How much a key signature counts against the notes, in nats. Many programs write C by default.
_TRUST, _TRUST_IN_C = 4.0, 1.0


@frozen
class MidiOptions:
    track: int | str | None = option(None, "The melody's track: a name, a number from 1, or all.")
    channel: int | None = option(None, "The melody's channel.", low=1, high=16)


def read(file: File, options: MidiOptions) -> Iterator[Melody]:
    for performance, part in _chosen(file.data, options):
        yield evolve(_melody(performance, part), source=part.place)


def retimed_melodies(
    data: bytes, options: MidiOptions, clock: Callable[[Floats], Floats]
) -> Iterator[Melody]:
    """The bare notes of a file whose beats are known from elsewhere.

    `clock` turns seconds into quarter notes.
    """
    for performance, part in _chosen(data, options):
        onsets, ends = (clock(performance.seconds(times)) for times in (part.onsets, part.ends))
        yield evolve(
            _played(performance, evolve(part, onsets=onsets, ends=ends)), source=part.place
        )


def _chosen(data: bytes, options: MidiOptions) -> list[tuple[Performance, Part]]:
    played = _with_notes(data)
    owners = {part: performance for performance in played for part in performance.parts}
    if options.track == "all":
        parts = [part for part in owners if options.channel in (None, part.channel)]
    elif options != MidiOptions():
        parts = [choose_part([*owners], options.track, options.channel)]
    else:
        parts = [choose_part(performance.parts, None, None) for performance in played]
    return [(owners[part], part) for part in parts]


def _with_notes(data: bytes) -> list[Performance]:
    played = performances(data)
    if not any(performance.parts for performance in played):
        drums = any(performance.has_drums for performance in played)
        raise UserError("It holds no notes" + (", only drums." if drums else "."))
    return [performance for performance in played if performance.parts]


def _melody(performance: Performance, part: Part) -> Melody:
    end = float(part.ends.max())
    tempo = prevailing(performance.tempos, end)
    tempo = tempo and round(tempo, 2)
    changes = {round(time * QUARTER): meter for time, meter in performance.meters}
    if stamp := read_stamp(performance.texts, partial(_as_written, part)):
        meter = changes.pop(0, None)
        later = tuple(map(MeterChange, changes.values(), changes))
        return Melody(_as_written(part), tempo=tempo, meter=meter, meter_changes=later, **stamp)

    melody, signature = _played(performance, part), prevailing(performance.signatures, end)
    others = [other for other in performance.parts if other is not part]
    chords, repairs = chords_of(others, signature.signature if signature else 0)
    if len({value for _, value in performance.tempos}) > 1:
        repairs += ("kept only the main tempo",)
    melody = evolve(melody, tempo=tempo, chords=chords, repairs=melody.repairs + repairs)
    melody = with_bars(melody, _bars(list(map(MeterChange, changes.values(), changes)), melody.end))
    if not signature:
        return melody
    trust = _TRUST_IN_C if signature == Key(0) else _TRUST
    # Programs write "major" by default too, so only "minor" says anything about the mode.
    return with_signature(melody, signature, trust, trust if signature.mode == "minor" else 0)


def _played(performance: Performance, part: Part) -> Melody:
    notes, timing = quantise(part.pitches, part.onsets, part.ends)
    line, voices = top_line(notes)
    choice = [f"took {part} as the melody, of {len(performance.parts)} parts"]
    repairs = [*dict.fromkeys(performance.repairs), *choice * (len(performance.parts) > 1)]
    return Melody(line, repairs=(*repairs, *part.repairs, *timing, *voices))


def _as_written(part: Part) -> list[Note]:
    onsets, ends = (np.rint(times * QUARTER).astype(int) for times in (part.onsets, part.ends))
    return list(map(Note, part.pitches.tolist(), onsets.tolist(), (ends - onsets).tolist()))


def _bars(changes: list[MeterChange], end: int) -> list[Bar]:
    """A span for each time signature. Notation programs give a pickup a signature of its own."""
    changes = [change for change in changes if change.onset < end]
    starts = [0, *(change.onset for change in changes[1:])]
    stops = [*starts[1:], end + 1024 * QUARTER]
    bars = list(map(Bar, starts, stops, (change.meter for change in changes)))
    if len(bars) > 1 and bars[0].end == bars[0].meter.bar < bars[1].meter.bar:
        bars[0] = bars[0]._replace(meter=bars[1].meter)
    return bars
