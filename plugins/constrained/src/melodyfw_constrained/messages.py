"""Backward messages for one stretch of free time, and draws from them."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import (
    Array,
    Floats,
    Header,
    Ints,
    Melodies,
    Passages,
    Ragged,
    call_compiled,
    offsets_of,
)
from melodyfw_constrained import kernels
from melodyfw_constrained.automaton import Automaton
from melodyfw_constrained.clock import Clock
from melodyfw_constrained.counts import Counts


@frozen(eq=False)
class Messages:
    goto: Ints
    weights: Floats
    graph: tuple[Ints, Ints, Floats, Ints]
    beta: Floats
    scales: Floats
    alphabet: tuple[Ints, Ints]
    most_notes: int

    @classmethod
    def of(
        cls,
        counts: Counts,
        clock: Clock,
        allowed: Array,
        automaton: Automaton,
        terminal: Floats | float,
    ) -> Self:
        """`terminal` weighs each state in which the stretch may end."""
        graph = automaton.first_edge, automaton.targets, automaton.chances, automaton.symbols
        beta = np.zeros((len(clock.goto) + 1, len(automaton.keys)))
        scales = np.append(np.full(len(clock.goto), -np.inf), 0)
        beta[-1], weights = terminal, np.ascontiguousarray(clock.weights * allowed)
        call_compiled(kernels.backward, clock.goto, weights, graph, beta, scales)
        most = max(len(set(clock.times.tolist())), int(np.ptp(clock.candidates.number)) + 1)
        return cls(
            clock.goto, weights, graph, beta, scales, (counts.pitches, counts.durations), most
        )

    def draw(
        self,
        cursors: Ints,
        start: int,
        passages: Passages | None,
        tries: int,
        rng: np.random.Generator,
    ) -> tuple[Melodies, Array]:
        """Notes from `start` for each cursor (see `kernels.draw`), and which succeeded."""
        if passages:
            trie = passages.trie
            copies = (
                trie.keys,
                trie.first_child,
                trie.links,
                trie.depths,
                passages.depth,
                passages.any_key,
            )
        else:
            nothing = np.zeros(1, np.int64)
            copies = nothing, nothing, nothing, nothing, 0, False
        notes = np.empty((len(cursors) * self.most_notes, 3), np.int64)
        lengths = np.empty(len(cursors), np.int64)
        call_compiled(
            kernels.draw,
            rng,
            self.goto,
            self.weights,
            self.graph,
            self.beta,
            self.alphabet,
            copies,
            cursors,
            tries,
            notes,
            lengths,
        )
        offsets = offsets_of(lengths.clip(0))
        pitches, onsets, durations = notes[: offsets[-1]].T
        index = np.zeros(len(cursors), int)
        return Melodies(
            pitches, onsets + start, durations, offsets, (Header(),), index
        ), lengths >= 0

    def choices(self, moment: int, state: int) -> tuple[Ints, Floats]:
        """The states that can come next, and the chance of each with each duration."""
        first_edge, targets, chances, symbols = self.graph
        edges = slice(first_edge[state], first_edge[state + 1])
        to = targets[edges]
        after = self.goto[moment, (self.alphabet[0][symbols[to]] < 0).astype(int)]
        joint = (
            chances[edges, None] * self.weights[moment, symbols[to]] * self.beta[after, to[:, None]]
        )
        return to, joint / self.beta[moment, state]


def reachable(
    clock: Clock, allowed: Array, automaton: Automaton, moment: int, states: Array
) -> Array:
    """Shape (moments and the end, states): where a melody can get to, finishing or not."""
    reached = np.zeros((len(clock.goto) + 1, len(states)), bool)
    reached[moment] = states
    edges, kinds = (
        Ragged(automaton.targets, automaton.first_edge),
        automaton.symbols == len(allowed[0]) - 1,
    )
    for now in range(moment, len(clock.goto)):
        to = np.unique(automaton.targets[edges.spread(reached[now])])
        rows, steps = np.nonzero(allowed[now, automaton.symbols[to]])
        reached[clock.goto[now, kinds[to[rows]].astype(int), steps], to[rows]] = True
    return reached
