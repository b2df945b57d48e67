"""Ways to develop a phrase without drawing new notes. Times run from the phrase's start."""

from bisect import bisect_right
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Key, Melodies
from melodyfw.models import PITCHES
from melodyfw.music.chords import NO_CHORD, Progression, parse_chord
from melodyfw.music.pitch import pitch_class
from melodyfw.music.ragged import Ints
from melodyfw.request import REST

_DEGREES = 7


@frozen
class Shift:
    """Moves each note by the scale steps in force at its onset. Repetition moves by none."""

    key: Key
    steps: tuple[int, ...] = (0,)
    starts: tuple[int, ...] = (0,)

    @classmethod
    def with_chords(
        cls, key: Key, chords: Progression, source: int, target: int, ticks: int
    ) -> Self:
        """The sequence that follows the roots, from the chords at one time to those at another."""
        timed = chords.until(target + ticks)
        onsets = [chord.onset for chord in timed]
        offsets = {onset - start for onset in onsets for start in (source, target)}
        starts = sorted(offset for offset in {0, *offsets} if 0 <= offset < ticks)

        def chord_at(time: int) -> str:
            return timed[bisect_right(onsets, time) - 1].name

        steps = [
            _root_motion(key, chord_at(source + start), chord_at(target + start))
            for start in starts
        ]
        return cls(key, tuple(steps), tuple(starts))

    def __call__(self, pitches: Ints, onsets: Ints) -> Ints:
        """A note that moves loses its accidental."""
        steps = np.array(self.steps)[np.searchsorted(self.starts, onsets, "right") - 1]
        moved = _pitches(self.key, _scale_steps(self.key, pitches) + steps)
        return np.where((steps == 0) | (pitches == REST), pitches, moved)


def develop(phrases: Melodies, technique: str, shift: Shift, ticks: int) -> Melodies:
    """The phrases as a technique changes them. `ticks` is a phrase's length."""
    pitches = phrases.pitches
    onsets = phrases.onsets
    durations = phrases.durations
    notes = phrases.by_melody(pitches)
    match technique:
        case "inversion":
            axis = _scale_steps(shift.key, notes.spread(notes.first()))
            mirrored = 2 * axis - _scale_steps(shift.key, pitches)
            return evolve(phrases, pitches=_pitches(shift.key, mirrored))
        case "retrograde":
            back = notes.spread(notes.offsets[1:] - 1) - notes.places()
            starts = ticks - onsets - durations
            return evolve(
                phrases, pitches=pitches[back], onsets=starts[back], durations=durations[back]
            )
        case "augmentation":
            return evolve(phrases, onsets=2 * onsets, durations=2 * durations).until(ticks)
        case "diminution":
            halved = evolve(phrases, onsets=onsets // 2, durations=durations // 2)
            return halved.merged(evolve(halved, onsets=halved.onsets + ticks // 2))
    return evolve(phrases, pitches=shift(pitches, onsets))


def _root_motion(key: Key, old: str, new: str) -> int:
    """The scale steps from one chord's root to another's, the shorter way round."""
    if NO_CHORD in (old, new):
        return 0
    roots = np.array([pitch_class(parse_chord(name).root) for name in (old, new)])
    old_root, new_root = _scale_steps(key, roots).tolist()
    half = _DEGREES // 2
    return int((new_root - old_root + half) % _DEGREES - half)


def _scale_steps(key: Key, pitches: Ints) -> Ints:
    steps, _ = key.ladder()
    return steps[pitches]


def _pitches(key: Key, scale_steps: Ints) -> Ints:
    return key.pitch_at(scale_steps).clip(0, PITCHES - 1)
