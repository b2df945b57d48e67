"""Songs laid out as in POP909, whose MIDI is off its own grid: beats come from the annotations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw import (
    QUARTER,
    Bar,
    Chord,
    File,
    Floats,
    Key,
    Melody,
    Meter,
    MidiOptions,
    UserError,
    at,
    chord_name,
    fifths_of,
    parse_tempo,
    prevailing,
    retimed_melodies,
    spelling_of,
    with_bars,
)

_QUALITIES = {"minmaj7": "mmaj7", "sus4(b7)": "7sus4"}
_BASSES = {"b3": -3, "3": 4, "5": 1, "b7": -2, "7": 5, "2": 2, "4": -1, "6": 3}  # fifths above


def read(file: File, options: MidiOptions) -> Iterator[Melody]:
    beats = _annotations(file, "beat_midi.txt", float)
    seconds = np.array([time for time, _ in beats])
    if len(beats) < 2 or not (np.diff(seconds) > 0).all():
        raise UserError("beat_midi.txt must list at least two beats, in order of time.")
    downbeats = [number for number, (_, flag) in enumerate(beats) if flag]
    [(usual, _)] = Counter(np.diff(downbeats).tolist() or [4]).most_common(1)
    # Time zero is a bar line before the music, which may begin before the first listed beat.
    first, last = seconds[1] - seconds[0], seconds[-1] - seconds[-2]
    lead = max(int(np.ceil(seconds[0] / first - 0.25)), 0)
    lead += -(lead + (downbeats[0] if downbeats else 0)) % usual

    def clock(times: Floats) -> Floats:
        outside = (
            np.minimum(times - seconds[0], 0) / first + np.maximum(times - seconds[-1], 0) / last
        )
        return np.asarray(lead + np.interp(times, seconds, np.arange(len(beats))) + outside)

    chords: list[Chord] = []
    for time, name in _annotations(file, "chord_midi.txt", _chord):
        if name != (chords[-1].name if chords else chord_name("N")):
            chords.append(
                Chord(name, max(round(4 * float(clock(np.array(time)))), 0) * QUARTER // 4)
            )
    keys = _annotations(file, "key_audio.txt", Key.parse)
    key, tempo = (
        prevailing(keys, seconds[-1]),
        parse_tempo(f"{60 / np.median(np.diff(seconds)):.2f}"),
    )
    repairs = ("kept only the main key",) * (len({key for _, key in keys}) > 1)
    lines = [(lead + beat) * QUARTER for beat in downbeats]
    bars = [Bar(start, end, Meter((end - start) // QUARTER, 4)) for start, end in pairwise(lines)]
    opening = [Bar(0, lines[0] if lines else usual * QUARTER, Meter(usual, 4))]
    closing = [Bar(lines[-1], lines[-1] + usual * QUARTER, Meter(usual, 4))] if lines else []
    for melody in retimed_melodies(file.data, options, clock):
        melody = evolve(
            melody, chords=tuple(chords), key=key, tempo=tempo, repairs=melody.repairs + repairs
        )
        yield with_bars(melody, [bar for bar in opening if bar.end] + bars + closing)


def _annotations(file: File, name: str, parse: Callable[[str], Any]) -> list[tuple[float, Any]]:
    """Each line's time in seconds, and its third column."""
    rows = []
    lines = file.companions[name].text.splitlines() if name in file.companions else []
    for number, line in enumerate(lines, 1):
        if cells := line.split():
            with at(f"{name}, line {number}"):
                if len(cells) != 3 or not re.fullmatch(r"-?\d{1,6}(\.\d*)?(e-\d+)?", cells[0]):
                    raise UserError("It needs three columns, the first a time in seconds.")
                try:
                    rows.append((float(cells[0]), parse(cells[2])))
                except ValueError as error:
                    raise UserError(str(error)) from None
    return rows


def _chord(label: str) -> str:
    """From Harte's notation, such as A:min7/b3."""
    chord, _, degree = label.partition("/")
    root, _, quality = chord.partition(":")
    name = chord_name(root + _QUALITIES.get(quality, quality))
    return f"{name}/{spelling_of(fifths_of(root) + _BASSES[degree])}" if degree in _BASSES else name
