"""The melody of a MIDI file."""

from collections.abc import Callable, Iterator

import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.files.midi.accompaniment import chords_of
from melodyfw.files.midi.beat import is_off_beat
from melodyfw.files.midi.meters import with_time_signatures
from melodyfw.files.midi.parts import choose_part
from melodyfw.files.midi.pedal import sustained
from melodyfw.files.midi.performance import DEFAULT_TEMPO, Part, Performance, performances
from melodyfw.files.midi.stamp import read_stamp
from melodyfw.files.repairs import doubtful
from melodyfw.files.signatures import Signature, weigh_signatures
from melodyfw.music.clock import clock_through
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.music.quantise import quantise
from melodyfw.music.ragged import Floats
from melodyfw.music.time import COMMON_TIME, QUARTER, prevailing
from melodyfw.music.topline import top_line
from melodyfw.plugins.options import option
from melodyfw.plugins.protocols import File

# How much a key signature counts against the notes, in nats. Many programs write C by default.
_TRUST = 4.0
_TRUST_IN_C = 1.0

_MARGIN = 8  # quarter notes; far more than quantising moves a note

_OFF_BEAT = doubtful("quantised a recording that is off its own beat, so its rhythm may be wrong")


@frozen
class MidiOptions:
    track: int | str | None = option(None, "The melody's track: a name, a number from 1, or all.")
    channel: int | None = option(None, "The melody's channel.", low=1, high=16)


def read(file: File, options: MidiOptions) -> Iterator[Melody]:
    """The file's melody, or with `track="all"` each of its parts."""
    for performance, part in _chosen(file.data, options, karaoke=file.suffix == ".kar"):
        stamped = read_stamp(performance.texts, part, performance.meters)
        if stamped:
            melody = _with_clock(stamped, part, performance.seconds(part.onsets))
        else:
            melody = _interpreted(performance, part)
        yield evolve(melody, tempo=_main_tempo(performance, part), source=part.place)


def retimed_melodies(
    data: bytes, options: MidiOptions, clock: Callable[[Floats], Floats]
) -> Iterator[Melody]:
    """The bare notes of a file whose beats are known from elsewhere.

    `clock` turns seconds into quarter notes.
    """
    for performance, chosen in _chosen(data, options):
        part = sustained(chosen, performance.pedals.get(chosen.channel, ()))
        seconds = performance.seconds(part.onsets)
        retimed = evolve(part, onsets=clock(seconds), ends=clock(performance.seconds(part.ends)))
        melody = _with_clock(_line(performance, retimed), retimed, seconds)
        yield evolve(melody, source=part.place)


def _chosen(
    data: bytes, options: MidiOptions, karaoke: bool = False
) -> list[tuple[Performance, Part]]:
    played = _with_notes(performances(data, karaoke))
    parts = [part for performance in played for part in performance.parts]
    if options.track == "all":
        chosen = [part for part in parts if options.channel in (None, part.channel)]
    elif options != MidiOptions():
        syllables = [syllable for performance in played for syllable in performance.syllables]
        chosen = [choose_part(parts, options.track, options.channel, syllables)]
    else:
        chosen = [choose_part(one.parts, None, None, one.syllables) for one in played]
    owners = {part.track: performance for performance in played for part in performance.parts}
    return [(owners[part.track], part) for part in chosen]


def _with_notes(played: list[Performance]) -> list[Performance]:
    if not any(performance.parts for performance in played):
        drums = any(performance.has_drums for performance in played)
        raise UserError("It holds no notes" + (", only drums." if drums else "."))
    return [performance for performance in played if performance.parts]


def _main_tempo(performance: Performance, part: Part) -> float | None:
    """The one in force for longest while the melody plays, so a count-in does not count."""
    if not performance.tempos:
        return None
    start = float(part.onsets[0])
    tempos = [
        (max(time, start), tempo) for time, tempo in [(0, DEFAULT_TEMPO), *performance.tempos]
    ]
    return round(prevailing(tempos, float(part.ends.max())) or DEFAULT_TEMPO, 2)


def _interpreted(performance: Performance, part: Part) -> Melody:
    """The melody of a file from another program, with its chords, keys and bars."""
    melody = _line(performance, sustained(part, performance.pedals.get(part.channel, ())))
    melody = _with_clock(melody, part, performance.seconds(part.onsets))
    keys = performance.signatures_of(part)
    main_key = prevailing(keys, float(part.ends.max()))
    others = [other for other in performance.parts if other.place != part.place]
    chords, repairs = chords_of(others, main_key.signature if main_key else 0)
    if len({tempo for _, tempo in performance.tempos}) > 1:
        repairs += ("kept only the main tempo",)
    if is_off_beat(_onsets_in_beats(performance)):
        repairs += (_OFF_BEAT,)
    melody = evolve(melody, chords=chords, repairs=melody.repairs + repairs)
    if keys:
        melody = weigh_signatures(melody, [_signature(time, key) for time, key in keys])
    return with_time_signatures(melody, performance.meters)


def _line(performance: Performance, part: Part) -> Melody:
    notes, timing = quantise(part.pitches, part.onsets, part.ends)
    line, voices = top_line(notes)
    of_file = dict.fromkeys(performance.repairs)
    return Melody(line, repairs=(*of_file, *part.repairs, *timing, *voices))


def _with_clock(melody: Melody, part: Part, seconds: Floats) -> Melody:
    """Times each note as the part plays it, before quantising. `seconds` are the part's onsets."""
    # With each pitch's notes set far from the others', a note's nearest neighbour is its original.
    spacing = 2 * float(abs(part.ends).max()) + _MARGIN
    played = part.pitches * spacing + part.onsets
    order = np.argsort(played, kind="stable")
    halfway = (played[order][:-1] + played[order][1:]) / 2
    onsets = np.array([note.onset for note in melody.notes])
    written = np.array(melody.pitches) * spacing + onsets / QUARTER
    originals = order[np.searchsorted(halfway, written)]
    return evolve(melody, clock=clock_through(onsets, seconds[originals]))


def _onsets_in_beats(performance: Performance) -> Floats:
    """Every part's onsets, each counted from the time signature before it.

    A beat is a quarter note, except in metres of shorter units, such as 6/8.
    """
    onsets = np.concatenate([part.onsets for part in performance.parts])
    meters = [(0, COMMON_TIME), *performance.meters]
    starts = np.array([time for time, _ in meters])
    beats = np.array([meter.beat / QUARTER if meter.unit > 4 else 1 for _, meter in meters])
    in_force = np.searchsorted(starts, onsets, side="right") - 1
    return np.asarray((onsets - starts[in_force]) / beats[in_force])


def _signature(time: float, key: Key) -> Signature:
    trust = _TRUST_IN_C if key == Key(0) and time == 0 else _TRUST
    # Programs write "major" by default too, so only "minor" says anything about the mode.
    trust_in_mode = trust if key.mode == "minor" else 0
    return Signature(key, round(time * QUARTER), trust, trust_in_mode)
