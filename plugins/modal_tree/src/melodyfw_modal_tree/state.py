"""Melodies in progress, as the rhythm trees and the pitch trees see them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Header
from melodyfw.compiling import call_compiled
from melodyfw.models import NOTE, PITCHES, Evidence
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw_modal_tree import kernels
from melodyfw_modal_tree.kernels import NO_PITCH, Histories, Lengths
from melodyfw_modal_tree.limits import Limits
from melodyfw_modal_tree.logic.formulas import Reader
from melodyfw_modal_tree.logic.tree import Forest, Walker
from melodyfw_modal_tree.pulse import Pulse, pulse_of
from melodyfw_modal_tree.windows import BAR_ROW, MARGIN, MARKS
from melodyfw_modal_tree.wording import leaf_evidence


@frozen(eq=False)
class TreeState:
    """A `NoteState`. Every time is rounded to the nearest step, as in training."""

    tick: int
    """The length of a step."""
    limits: Limits
    durations: Ints
    pulse: Pulse
    rhythm_trees: Walker
    pitch_trees: Walker
    pitch_reader: Reader
    traits: Array
    past: Histories
    times: Ints

    @classmethod
    def empty(
        cls,
        headers: Sequence[Header],
        tick: int,
        limits: Limits,
        rhythm: Forest,
        pitch_reader: Reader,
        traits: Array,
    ) -> Self:
        """One melody with no notes for each header."""
        count = len(headers)
        pulse, places = pulse_of(headers, tick)
        past = Histories(
            rhythm=np.zeros((count, BAR_ROW + MARKS), np.uint64),
            roll=np.zeros((count, PITCHES + 2 * MARGIN), np.uint64),
            places=places,
            last_pitches=np.full(count, NO_PITCH),
            resting=np.zeros(count, bool),
            owes_step=np.zeros(count, bool),
        )
        past.rhythm[:, BAR_ROW:] = pulse.marks[places] * np.uint64(1 << (rhythm.steps - 1))
        on_grid = tick * np.arange(1, limits.steps + 1)
        return cls(
            tick=tick,
            limits=limits,
            durations=np.unique([on_grid - offset for offset in (0, *limits.offsets)]),
            pulse=pulse,
            rhythm_trees=rhythm.walker(),
            pitch_trees=pitch_reader.forest.walker(),
            pitch_reader=pitch_reader,
            traits=traits,
            past=past,
            times=np.zeros(count, np.int64),
        )

    @property
    def pitches(self) -> Ints:
        """Those that have any probability."""
        return np.union1d(self.limits.candidates, np.flatnonzero(self.limits.rare_pitches))

    def duration_probabilities(self, rows: Ints) -> Floats:
        """Products of the rhythm trees' steps, as `kernels` explains."""
        limits = self.limits
        by_steps: Floats = call_compiled(kernels.event_probabilities, *self._rhythm_of(rows))
        if limits.off_grid:
            by_steps[:, NOTE] *= 1 - limits.off_grid
        if not limits.offsets:
            return by_steps
        return self._ending_on_grid(by_steps, self.times[rows])

    def draw_durations(self, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The kind and the ticks of each next event, drawn one step after another."""
        uniforms = rng.random(len(rows))
        kinds, steps = call_compiled(kernels.draw_events, *self._rhythm_of(rows), uniforms)
        return kinds, self.tick * steps - self._offsets(self.times[rows])

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """The pitch trees do not see the note's duration."""
        probabilities: Floats = call_compiled(
            kernels.pitch_probabilities,
            self.pitch_trees,
            self.past.roll,
            _integers(rows),
            _integers(self.limits.candidates),
            self.limits.rare_pitches,
            self.traits,
            len(self.pitch_reader.rows),
        )
        return probabilities

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Adds an event to each of these melodies."""
        onsets = self.times[rows]
        ends = onsets + durations
        self.times[rows] = ends
        call_compiled(
            kernels.add_events,
            self.past,
            _integers(rows),
            _integers(pitches),
            self._nearest_steps(ends) - self._nearest_steps(onsets),
            self.pulse,
            self.rhythm_trees.steps,
        )

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        past = Histories(*(column[rows] for column in self.past))
        return evolve(self, past=past, times=self.times[rows])

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence:
        """The leaf that the note's pitch reaches, and its rule."""
        words = np.empty((1, len(self.pitch_reader.rows)), np.uint64)
        call_compiled(kernels.pitch_window, self.past.roll[row], pitch, self.traits, words[0])
        return leaf_evidence(self.pitch_reader, words)[0]

    def _rhythm_of(self, rows: Ints) -> tuple[Walker, Histories, Ints, Pulse, Lengths, int]:
        """The arguments that the kernels for durations share."""
        lengths = Lengths(*(getattr(self.limits, name) for name in Lengths._fields))
        return self.rhythm_trees, self.past, _integers(rows), self.pulse, lengths, self.limits.steps

    def _offsets(self, onsets: Ints) -> Ints:
        """The ticks by which each event begins off the grid, or 0 if the limits lack that many."""
        offsets = onsets - self.tick * self._nearest_steps(onsets)
        return np.where(np.isin(offsets, self.limits.offsets), offsets, 0)

    def _nearest_steps(self, times: Ints) -> Ints:
        return (times + self.tick // 2) // self.tick

    def _ending_on_grid(self, by_steps: Floats, onsets: Ints) -> Floats:
        """Over all of `durations`, for events that may begin between two steps."""
        on_grid = self.tick * np.arange(1, self.limits.steps + 1)
        columns = np.searchsorted(self.durations, on_grid - self._offsets(onsets)[:, None])
        probabilities = np.zeros((len(onsets), 2, len(self.durations)))
        np.put_along_axis(probabilities, columns[:, None], by_steps, axis=2)
        return probabilities


def _integers(values: Ints) -> Ints:
    """A fresh array, since a kernel is compiled anew for each layout and type that it meets."""
    return np.array(values, np.int64)
