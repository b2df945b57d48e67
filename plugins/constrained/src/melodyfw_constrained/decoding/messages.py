"""Backward messages for one gap, and exact draws from them."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Header, Melodies
from melodyfw.compiling import call_compiled
from melodyfw.music.passages import Passages
from melodyfw.music.ragged import Array, Floats, Ints, Ragged, offsets_of
from melodyfw_constrained.decoding import kernels
from melodyfw_constrained.decoding.automaton import Graph
from melodyfw_constrained.decoding.chain import ANY_DURATION, Chain
from melodyfw_constrained.decoding.clock import Clock
from melodyfw_constrained.decoding.kernels import CopyLimit, Cursors


def backward_messages(
    goto: Ints, weights: Floats, graph: Graph, terminal: Floats | float
) -> tuple[Floats, Floats]:
    """`beta` and `scales`, as `kernels.backward` defines them. It also rescales `weights`.

    `terminal` weighs each state in which the gap may end.
    """
    beta = np.zeros((len(goto) + 1, len(graph.symbols)))
    beta[-1] = terminal
    scales = np.append(np.full(len(goto), -np.inf), 0)
    call_compiled(kernels.backward, goto, weights, graph, beta, scales)
    return beta, scales


@frozen(eq=False)
class Messages:
    """All that a draw needs. `beta[moment, state] * exp(scales[moment])` is the weight to come."""

    goto: Ints
    weights: Floats
    graph: Graph
    beta: Floats
    scales: Floats
    alphabet: tuple[Ints, Ints]
    """The chain's pitches and durations."""
    most_notes: int

    @classmethod
    def of(
        cls, chain: Chain, clock: Clock, factors: Array, graph: Graph, terminal: Floats | float
    ) -> Self:
        """`factors` multiply the clock's weights: 0 for an event that is not allowed."""
        goto = np.ascontiguousarray(clock.goto)
        weights = np.ascontiguousarray(clock.weights * factors)
        beta, scales = backward_messages(goto, weights, graph, terminal)
        most_notes = max(len(set(clock.times.tolist())), int(np.ptp(clock.candidates.number)) + 1)
        return cls(goto, weights, graph, beta, scales, (chain.pitches, chain.durations), most_notes)

    def draw(
        self,
        cursors: Cursors,
        start: int,
        passages: Passages | None,
        tries: int,
        rng: np.random.Generator,
    ) -> tuple[Melodies, Array]:
        """Notes from the time `start` for each cursor, and which of the draws succeeded."""
        count = len(cursors.states)
        notes = np.empty((count * self.most_notes, 3), np.int64)
        lengths = np.empty(count, np.int64)
        onward = np.zeros(self.beta.shape)
        tables = (self.goto, self.weights, self.graph, self.beta, onward, self.alphabet)
        limit = _copy_limit(passages)
        call_compiled(kernels.draw, rng, *tables, limit, cursors, tries, notes, lengths)
        offsets = offsets_of(lengths.clip(0))
        pitches, onsets, durations = notes[: offsets[-1]].T
        shared_header = np.zeros(count, int)
        drawn = Melodies(pitches, onsets + start, durations, offsets, (Header(),), shared_header)
        return drawn, lengths >= 0


def _copy_limit(passages: Passages | None) -> CopyLimit:
    if not passages:
        nothing = np.zeros(1, np.int64)
        return CopyLimit(nothing, nothing, nothing, nothing, 0, False)
    trie = passages.trie
    arrays = (trie.keys, trie.first_child, trie.links, trie.depths)
    return CopyLimit(*arrays, passages.depth, passages.any_key)


def reachable(clock: Clock, allowed: Array, graph: Graph, moment: int, states: Array) -> Array:
    """Shape (moments and the end, states): where a melody can get to, finishing or not."""
    reached = np.zeros((len(clock.goto) + 1, len(states)), bool)
    reached[moment] = states
    edges = Ragged(graph.targets, graph.first_edge)
    kinds = (graph.symbols == allowed.shape[1] - 1) * 1
    durations = allowed.shape[2]
    for now in range(moment, len(clock.goto)):
        taken = edges.spread(reached[now])
        arrivals = np.unique(graph.targets[taken] * (durations + 1) + graph.steps[taken] + 1)
        targets, steps = np.divmod(arrivals, durations + 1)
        own_steps = steps[:, None] - 1
        fits = (own_steps == ANY_DURATION) | (own_steps == np.arange(durations))
        rows, steps = np.nonzero(allowed[now, graph.symbols[targets]] & fits)
        reached[clock.goto[now, kinds[targets[rows]], steps], targets[rows]] = True
    return reached
