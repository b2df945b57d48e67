"""Melodies whose phrases people have marked, and how well other phrases agree with theirs."""

import gzip
import json
import re
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from melodyfw import QUARTER, Melody, Meter
from melodyfw.music.melody import MeterChange

SIXTEENTH = QUARTER // 4
POP_METER = Meter(4, 4)
POP_TOLERANCE = 2 * QUARTER  # the labels are bar lines, and a singer starts a little off them
TEST_EVERY = 3


class Marked(NamedTuple):
    """A melody, and the times at which a person says that its phrases begin."""

    melody: Melody
    starts: list[int]
    """The first phrase is left out, since every method finds it."""
    tolerance: int
    group: int
    """The number of its tune family, in alphabetical order from 1, or of its song."""

    @property
    def is_test(self) -> bool:
        """Whether it is kept out of all fitting."""
        return self.group % TEST_EVERY == 0


def folk_songs(folder: Path) -> list[Marked]:
    """The Meertens Institute's annotated songs. A phrase must begin on the very note."""
    with gzip.open(folder / "MTC-ANN-2.0.1.jsonl.gz", "rt", encoding="utf-8") as lines:
        songs = [json.loads(line) for line in lines]
    families = sorted({song["tunefamily"] for song in songs})
    marked = []
    for song in songs:
        melody = _folk_melody(song["features"])
        firsts = np.flatnonzero(np.diff(song["features"]["phrase_ix"])) + 1
        starts = [melody.notes[first].onset for first in firsts]
        marked.append(Marked(melody, starts, 0, families.index(song["tunefamily"]) + 1))
    return marked


def _folk_melody(columns: dict) -> Melody:
    durations = np.array([round(Fraction(text) * QUARTER) for text in columns["duration_frac"]])
    # Each song has its own unit of time, which the notes with no rest after them reveal.
    unit = np.max(durations[:-1] / np.diff(columns["onsettick"]))
    onsets = np.round(np.array(columns["onsettick"]) * unit).astype(int)
    downbeats = [note for note, strength in enumerate(columns["beatstrength"]) if strength == 1]
    if not downbeats:
        return Melody(zip(columns["midipitch"], onsets.tolist(), durations.tolist(), strict=True))

    opening = Meter.parse(columns["timesignature"][0])
    onsets += -onsets[downbeats[0]] % opening.bar
    changes = [MeterChange(opening, 0)]
    for note in downbeats:
        meter = Meter.parse(columns["timesignature"][note])
        if meter != changes[-1].meter or (onsets[note] - changes[-1].onset) % meter.bar:
            changes.append(MeterChange(meter, int(onsets[note])))
    notes = zip(columns["midipitch"], onsets.tolist(), durations.tolist(), strict=True)
    return Melody(notes, meter=opening, meter_changes=tuple(changes[1:]))


def pop_songs(folder: Path, person: int = 1) -> list[Marked]:
    """POP909's songs, with the sung phrases that the first or the second person marked."""
    marked = []
    for number, song in json.loads((folder / "songs.json").read_text("utf-8")).items():
        notes = []
        time = 0
        for line in song["melody"].strip().splitlines():
            pitch, sixteenths = map(int, line.split())
            if pitch:
                notes.append((pitch, time, sixteenths * SIXTEENTH))
            time += sixteenths * SIXTEENTH
        starts = []
        time = 0
        for letter, bars in re.findall(r"([A-Za-z])(\d+)", song[f"human_label{person}"]):
            if letter.isupper():
                starts.append(time)
            time += int(bars) * POP_METER.bar
        melody = Melody(notes, meter=POP_METER)
        marked.append(Marked(melody, starts[1:], POP_TOLERANCE, int(number)))
    return marked


def agreement(songs: list[Marked], found: list[list[int]]) -> tuple[float, float, float]:
    """Precision, recall and F1 of the times found, pooled over songs. A mark matches only once."""
    hits = 0
    for song, times in zip(songs, found, strict=True):
        unmatched = list(times)
        for start in song.starts:
            near = [time for time in unmatched if abs(time - start) <= song.tolerance]
            if near:
                unmatched.remove(near[0])
                hits += 1
    guesses = sum(len(times) for times in found)
    marks = sum(len(song.starts) for song in songs)
    return hits / guesses, hits / marks, 2 * hits / (guesses + marks)
