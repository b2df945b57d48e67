"""The generator `idyom`."""

from functools import cached_property
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Melodies, Training
from melodyfw.models import PITCHES, Context, Prediction
from melodyfw_markov.idyom.options import IdyomOptions
from melodyfw_markov.idyom.state import UNSEEN, IdyomState
from melodyfw_markov.idyom.system import System
from melodyfw_markov.idyom.viewpoints import Notes, Target

_TONICS = 12


@frozen(eq=False)
class Idyom:
    """A multiple-viewpoint system for each of a note's pitch, duration and the gap before it."""

    tunes: Melodies
    options: IdyomOptions

    @classmethod
    def fit(cls, training: Training, options: IdyomOptions) -> Self:
        """Keeps the tunes, which are far smaller than their counts, and counts on first use."""
        return cls(training.tunes, options)

    def start(self, context: Context) -> IdyomState:
        """The state of one empty melody for each of the context's headers."""
        return IdyomState.empty(self._pitch, self._duration, self._gap, context)

    def predict(self, melodies: Melodies) -> Prediction:
        """Hears the melodies in turn. With `ltm+` or `both+`, it learns from them as it goes."""
        predictions = [self._predict(hearing) for hearing in _hearings(melodies)]
        return Prediction(*map(np.concatenate, zip(*predictions, strict=True)))

    def _predict(self, melodies: Melodies) -> Prediction:
        notes = Notes.of(melodies)
        count = len(notes.pitch)
        pitches, of_pitches = self._pitch.listen(notes, melodies.offsets)
        pitch = np.full((count, PITCHES), UNSEEN / PITCHES)
        pitch[:, pitches] += (1 - UNSEEN) * of_pitches
        durations, of_durations = self._duration.listen(notes, melodies.offsets)
        duration = of_durations[np.arange(count), durations.searchsorted(notes.duration)]
        return Prediction(pitch, np.where(duration > 0, (1 - UNSEEN) * duration, UNSEEN))

    def _system(self, target: Target) -> System:
        return System.of(self.options, target, Notes.of(self.tunes))

    @cached_property
    def _pitch(self) -> System:
        return self._system("pitch")

    @cached_property
    def _duration(self) -> System:
        return self._system("duration")

    @cached_property
    def _gap(self) -> System:
        return self._system("gap")


def _hearings(melodies: Melodies) -> list[Melodies]:
    """The batch as a whole, unless it is the same melodies on each of the twelve tonics in turn.

    That is how stimuli with no key are tried in every key. Those are alternatives, and a memory
    that learnt from one would know the next in advance.
    """
    size, remainder = divmod(len(melodies), _TONICS)
    if remainder or not size:
        return [melodies]
    parts = [melodies[start : start + size] for start in range(0, len(melodies), size)]
    first = parts[0]
    tonics = set()
    for part in parts:
        if not np.array_equal(part.onsets, first.onsets):
            return [melodies]
        shifts = np.unique((part.pitches.astype(int) - first.pitches) % _TONICS)
        if len(shifts) != 1:
            return [melodies]
        tonics.add(int(shifts[0]))
    return parts if len(tonics) == _TONICS else [melodies]
