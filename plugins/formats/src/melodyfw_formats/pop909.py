"""Songs laid out as in POP909, whose MIDI is off its own grid: beats come from the annotations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw import QUARTER, Chord, Floats, Key, Melody, Meter, UserError, chord_name
from melodyfw.errors import at
from melodyfw.files.midi.read import MidiOptions, retimed_melodies
from melodyfw.music.bars import Bar, with_bars
from melodyfw.music.melody import KeyChange
from melodyfw.music.modulation import with_key_changes
from melodyfw.music.pitch import fifths_of, spelling_of
from melodyfw.music.time import parse_tempo
from melodyfw.plugins import File

_QUALITIES = {"minmaj7": "mmaj7", "sus4(b7)": "7sus4"}
_BASSES = {"b3": -3, "3": 4, "5": 1, "b7": -2, "7": 5, "2": 2, "4": -1, "6": 3}  # fifths above


class _Beats:
    """A song's annotated beats. Time zero is a bar line before the music."""

    def __init__(self, rows: list[tuple[float, float]]) -> None:
        self.seconds = np.array([time for time, _ in rows])
        self.lengths = np.diff(self.seconds)
        if len(rows) < 2 or not (self.lengths > 0).all():
            raise UserError("beat_midi.txt must list at least two beats, in order of time.")
        self.downbeats = [number for number, (_, flag) in enumerate(rows) if flag]
        [(self.beats_in_bar, _)] = Counter(np.diff(self.downbeats).tolist() or [4]).most_common(1)
        # The music may begin before the first listed beat.
        unlisted = max(int(np.ceil(self.seconds[0] / self.lengths[0] - 0.25)), 0)
        first_downbeat = unlisted + (self.downbeats[0] if self.downbeats else 0)
        self.lead_in = unlisted + -first_downbeat % self.beats_in_bar

    def quarters(self, times: Floats) -> Floats:
        """Times in quarter notes, from times in seconds."""
        before = np.minimum(times - self.seconds[0], 0) / self.lengths[0]
        after = np.maximum(times - self.seconds[-1], 0) / self.lengths[-1]
        within = np.interp(times, self.seconds, np.arange(len(self.seconds)))
        return np.asarray(self.lead_in + before + within + after)

    def ticks(self, time: float, step: int) -> int:
        """A time in seconds, as the nearest multiple of `step` ticks."""
        steps = float(self.quarters(np.array(time))) * QUARTER / step
        return max(round(steps), 0) * step

    def bars(self) -> list[Bar]:
        usual = Meter(self.beats_in_bar, 4)
        lines = [(self.lead_in + beat) * QUARTER for beat in self.downbeats]
        if not lines:
            return [Bar(0, usual.bar, usual)]
        bars = [Bar(0, lines[0], usual)] if lines[0] else []
        for start, end in pairwise(lines):
            bars.append(Bar(start, end, Meter((end - start) // QUARTER, 4)))
        return [*bars, Bar(lines[-1], lines[-1] + usual.bar, usual)]


def read(file: File, options: MidiOptions) -> Iterator[Melody]:
    """The melody on its annotated beats, with its annotated chords and keys."""
    beats = _Beats(_annotations(file, "beat_midi.txt", float))
    tempo = parse_tempo(f"{60 / np.median(beats.lengths):.2f}")
    chords: list[Chord] = []
    for time, name in _annotations(file, "chord_midi.txt", _chord):
        if name != (chords[-1].name if chords else chord_name("N")):
            chords.append(Chord(name, beats.ticks(time, QUARTER // 4)))
    keys = [
        KeyChange(key, beats.ticks(time, QUARTER))
        for time, key in sorted(_annotations(file, "key_audio.txt", Key.parse), key=itemgetter(0))
    ]
    for melody in retimed_melodies(file.data, options, beats.quarters):
        melody = evolve(melody, chords=tuple(chords), tempo=tempo)
        yield with_bars(with_key_changes(melody, keys), beats.bars())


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
