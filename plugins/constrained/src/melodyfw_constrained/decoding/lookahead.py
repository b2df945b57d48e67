"""The guide's backward messages, as the tables that the particles consult.

The lookahead h of a melody so far is the weight, under the guide, of all ways to finish it that
meet the constraints. It is 0 exactly where those can no longer be met.
"""

from typing import NamedTuple

import numpy as np

from melodyfw.models import NOTE, PITCHES, SILENCE
from melodyfw.music.ragged import Floats, Ints, Ragged
from melodyfw.request import REST
from melodyfw_constrained.decoding.automaton import State
from melodyfw_constrained.decoding.guide import Guide
from melodyfw_constrained.decoding.messages import backward_messages
from melodyfw_constrained.decoding.solution import Problem, Solved, Stage


def guide_states(guide: Guide, pitches: Ints) -> Ints:
    """Shape (pitches, 2): the key of the state after each pitch, and after a rest that follows."""
    column = pitches[:, None]
    return State(guide.contexts_after(column), 0 * column, column, np.array([0, 1])).packed()


class Table(NamedTuple):
    """The lookahead from the moment `first` on. Its arrays count moments from there."""

    first: int
    log_future: Floats
    """Shape (moments and the end, states): ln h."""
    log_by_duration: Floats
    """Shape (moments, states, durations): ln h after a note whose pitch is still to be drawn."""


class Lookahead:
    """For one gap. In the last bar before a repeat, it also heads for the repeat's first note."""

    def __init__(
        self, guide: Guide, problem: Problem, stage: Stage, solved: Solved, density: float
    ):
        self.guide = guide
        self.problem = problem
        self.stage = stage
        self.density = density
        automaton = problem.automaton
        self.state_of = automaton.index(guide_states(guide, np.append(np.arange(PITCHES), REST)))
        """By the last pitch that sounded, and by whether a rest has followed it."""
        self.after_note = self.state_of[guide.pitches[:-1], 0]
        """The state that each of the guide's pitches leads to."""
        graph = automaton.graph
        self.transitions = np.zeros((len(automaton.keys), len(guide.pitches)), np.float32)
        sources = Ragged(graph.targets, graph.first_edge).rows()
        self.transitions[sources, graph.symbols[graph.targets]] = graph.probabilities
        self._terminal = solved.messages.beta[-1]
        self._tables = {REST: self._table(0, solved.messages.beta, solved.messages.scales)}

    def table(self, coming: int) -> Table:
        """For a melody whose repeat will begin with this pitch, or `REST` for any other."""
        if coming not in self._tables:
            clock = self.stage.clock
            first = int(np.searchsorted(clock.times, clock.times[-1] - self.guide.bar))
            weights = clock.weights[first:] * self.stage.allowed[first:] * self.density
            goto = np.maximum(clock.goto[first:] - first, -1)
            _, joins = self.problem.join(((coming, self.guide.bar),))
            beta, scales = backward_messages(
                np.ascontiguousarray(goto),
                np.ascontiguousarray(weights),
                self.problem.automaton.graph,
                joins * self._terminal,
            )
            self._tables[coming] = self._table(first, beta, scales)
        return self._tables[coming]

    def of_durations(self, table: Table, moments: Ints, states: Ints, pitches: Ints) -> Floats:
        """Shape (melodies, note or rest, durations): ln h after each choice of kind and duration.

        `pitches` are the last that sounded.
        """
        after = np.maximum(self.stage.clock.goto[moments, SILENCE] - table.first, 0)
        of_rests = table.log_future[after, self.state_of[pitches, 1, None]]
        may_rest = self.stage.allowed[moments, -1] & (self.transitions[states, -1:] > 0)
        of_notes = table.log_by_duration[moments - table.first, states]
        return np.stack([of_notes, np.where(may_rest, of_rests, -np.inf)], axis=1)

    def of_pitches(self, table: Table, moments: Ints, steps: Ints) -> Floats:
        """Shape (melodies, the guide's pitches): ln h after each pitch, at the chosen durations."""
        after = self.stage.clock.goto[moments, NOTE, steps] - table.first
        future = table.log_future[after[:, None], self.after_note]
        return np.where(self.stage.allowed[moments, :-1, steps], future, -np.inf)

    def _table(self, first: int, beta: Floats, scales: Floats) -> Table:
        after = np.maximum(self.stage.clock.goto[first:, NOTE] - first, 0)
        by_pitch = beta[:, self.after_note].astype(np.float32)[after]
        by_pitch *= self.stage.allowed[first:, :-1].transpose(0, 2, 1)
        flat = by_pitch.reshape(-1, len(self.after_note)) @ self.transitions[:, :-1].T
        by_duration = flat.reshape(*after.shape, -1).transpose(0, 2, 1)
        with np.errstate(divide="ignore"):
            log_future = np.log(beta) + scales[:, None]
            log_by_duration = np.log(by_duration) + scales[after][:, None].astype(np.float32)
        return Table(first, log_future, log_by_duration)
