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

    def learns_from_stimuli(self) -> bool:
        """The long-term model does so with `ltm+` and `both+`."""
        return self.options.models.endswith("+")

    def predict(self, melodies: Melodies) -> Prediction:
        """Hears the melodies in turn. With `ltm+` or `both+`, it learns from them as it goes."""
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
