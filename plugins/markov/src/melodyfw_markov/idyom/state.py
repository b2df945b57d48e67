"""IDyOM under the note-model contract, in which a rest is an event of its own."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Melodies
from melodyfw.models import NOTE, PITCHES, SILENCE, Context, Evidence
from melodyfw.music.ragged import Floats, Ints, Ragged
from melodyfw.request import REST
from melodyfw_markov.idyom.system import System
from melodyfw_markov.idyom.viewpoints import Notes, setting_of

UNSEEN = 1e-3
"""The probability that a listener keeps for values outside its alphabet."""


@frozen(eq=False)
class IdyomState:
    """A `NoteState`. Its long-term memories know the corpus alone."""

    pitch: System
    duration: System
    gap: System
    durations: Ints
    unseen: float
    blank: Melodies
    """Each melody's header, with no notes."""
    times: Ints
    coming: Notes
    """What is known of each melody's next note."""

    @classmethod
    def empty(cls, pitch: System, duration: System, gap: System, context: Context) -> Self:
        """One melody with no notes for each of the context's headers."""
        count = len(context.headers)
        numbers = {header: number for number, header in enumerate(dict.fromkeys(context.headers))}
        header_index = np.array([numbers[header] for header in context.headers], np.int64)
        zeros = np.zeros(count, np.int64)
        nothing = zeros[:0]
        offsets = np.zeros(count + 1, np.int64)
        state = cls(
            pitch=pitch.select(zeros),
            duration=duration.select(zeros),
            gap=gap.select(zeros),
            durations=np.union1d(duration.alphabet, gap.alphabet[gap.alphabet > 0]),
            unseen=UNSEEN if context.request is None else 0.0,
            blank=Melodies(nothing, nothing, nothing, offsets, tuple(numbers), header_index),
            times=zeros.copy(),
            coming=Notes._make(zeros.copy() for _ in Notes._fields),
        )
        state._move_on(np.arange(count), zeros)
        return state

    @property
    def pitches(self) -> Ints:
        """Those of the corpus, and any that the options add."""
        return self.pitch.alphabet

    def duration_probabilities(self, rows: Ints) -> Floats:
        """A rest is the gap before the next note, so none comes first or follows another."""
        notes = self.coming.take(rows)
        is_rest = self.gap.alphabet > 0
        may_rest = (notes.number > 0) & (notes.gap == 0)
        of_rests = self.gap.predict(rows, notes)[:, is_rest] * may_rest[:, None]
        of_a_note = 1 - of_rests.sum(axis=1, keepdims=True)
        probabilities = np.zeros((len(rows), 2, len(self.durations)))
        probabilities[:, SILENCE, self.durations.searchsorted(self.gap.alphabet[is_rest])] = (
            of_rests
        )
        columns = self.durations.searchsorted(self.duration.alphabet)
        probabilities[:, NOTE, columns] = (1 - self.unseen) * self.duration.predict(rows, notes)
        probabilities[:, NOTE] += self.unseen / (len(self.durations) + 1)
        probabilities[:, NOTE] *= of_a_note
        return probabilities

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """Shape (rows, `PITCHES`)."""
        notes = self.coming.take(rows)._replace(duration=durations.astype(np.int64))
        probabilities = np.full((len(rows), PITCHES), self.unseen / PITCHES)
        probabilities[:, self.pitches] += (1 - self.unseen) * self.pitch.predict(rows, notes)
        return probabilities

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Silence before the first note only moves its place in the bar."""
        is_rest = pitches == REST
        follows_note = is_rest & (self.coming.number[rows] > 0)
        self.coming.gap[rows[follows_note]] += durations[follows_note]
        self._add_notes(rows[~is_rest], pitches[~is_rest], durations[~is_rest])
        self._move_on(rows, durations)

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        return evolve(
            self,
            pitch=self.pitch.select(rows),
            duration=self.duration.select(rows),
            gap=self.gap.select(rows),
            blank=self.blank[rows],
            times=self.times[rows],
            coming=self.coming.take(rows),
        )

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence:
        """The length of the longest context that each memory of each viewpoint knows."""
        system = self.pitch
        clauses = []
        for where, memories in (("corpus", system.long_term), ("melody", system.short_term)):
            for source, memory in zip(system.sources, memories, strict=False):
                clauses.append(f"{memory.contexts[row, 1]} of {source} in the {where}")
        return Evidence(
            f"From {', '.join(map(str, system.sources))}",
            f"The longest contexts that have occurred before: {'; '.join(clauses)}.",
        )

    def _add_notes(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        coming = self.coming
        coming.pitch[rows] = pitches
        coming.duration[rows] = durations
        notes = coming.take(rows)
        for system in (self.pitch, self.duration, self.gap):
            system.advance(rows, notes)
        coming.number[rows] += 1
        coming.gap[rows] = 0
        coming.last_pitch[rows] = pitches
        coming.last_interval[rows] = notes.interval
        coming.last_duration[rows] = durations
        coming.last_ioi[rows] = notes.ioi
        coming.first_pitch[rows] = np.where(notes.number == 0, pitches, notes.first_pitch)

    def _move_on(self, rows: Ints, ticks: Ints) -> None:
        self.times[rows] += ticks
        times = Ragged(self.times[rows], np.arange(len(rows) + 1))
        tonic, place_in_bar, bar_length = setting_of(self.blank[rows], times)
        self.coming.tonic[rows] = tonic
        self.coming.place_in_bar[rows] = place_in_bar
        self.coming.bar_length[rows] = bar_length
