"""What a melody must remember of its pitches, as states with weighted edges."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import (
    REST,
    SYMBOLS,
    Array,
    Events,
    Floats,
    Ints,
    MaxLeap,
    Passages,
    Ragged,
    offsets_of,
)
from melodyfw_constrained.counts import Counts


class TooLarge(Exception):
    """The work would not fit in the memory allowed."""


class State(NamedTuple):
    """Arrays, with an entry for each state."""

    context: Ints
    copy: Ints
    """The node of the longest ending that the corpus shares."""
    pitch: Ints
    """The last that sounded, or `REST` before any."""
    resting: Ints

    def packed(self) -> Ints:
        return self.context << 36 | self.copy << 9 | (self.pitch + 1) << 1 | self.resting

    @classmethod
    def unpacked(cls, keys: Ints) -> Self:
        return cls(keys >> 36, keys >> 9 & (1 << 27) - 1, (keys >> 1 & 255) - 1, keys & 1)


START = np.zeros(1, np.int64)
"""The packed state before the first event."""


@frozen(eq=False)
class Memory:
    """How one event changes the state, and whether the limits on leaps and copying allow it."""

    counts: Counts
    leap: MaxLeap | None
    passages: Passages | None

    def step(self, keys: Ints, pitches: Ints) -> tuple[Ints, Array]:
        state, rests = State.unpacked(keys), pitches == REST
        allowed = ~(rests & (state.resting == 1))
        if self.leap:
            allowed &= self.leap.allows(Events(pitches, 0, 0, 0, False, state.pitch))
        copy = state.copy
        if self.passages:
            after, copied = self.passages.step(copy, state.pitch, pitches.clip(0))
            copy, allowed = np.where(rests, copy, after), allowed & (rests | ~copied)
        nodes = self.counts.trie.step(state.context, self.counts.symbol_of(pitches))
        pitch = np.where(rests, state.pitch, pitches)
        return State(self.counts.context(nodes), copy, pitch, rests.astype(int)).packed(), allowed

    def through(self, keys: Ints, pitches: Sequence[int]) -> tuple[Ints, Array]:
        """The same for a fixed run of events."""
        allowed = np.ones(len(keys), bool)
        distinct, index = keys, np.arange(len(keys))
        for pitch in pitches:
            distinct, fine = self.step(distinct, np.full(len(distinct), pitch))
            allowed &= fine[index]
            distinct, merged = np.unique(distinct, return_inverse=True)  # states soon agree
            index = merged[index]
        return distinct[index], allowed

    def forgetting(self, keys: Ints) -> Ints:
        """The same states, less the oldest symbol of their context."""
        state = State.unpacked(keys)
        return state._replace(context=self.counts.trie.links[state.context]).packed()

    def chance(self, keys: Ints, pitch: int) -> Floats:
        """Of this pitch or rest next. One that the corpus lacks favours no state."""
        contexts, trie = State.unpacked(keys).context, self.counts.trie
        symbols = self.counts.symbol_of(np.full(len(keys), pitch))
        if not trie.child(START, symbols[:1]).any():
            return np.ones(len(keys))
        children = trie.child(contexts, symbols)
        return np.where(children > 0, trie.counts[children] / self.counts.totals[contexts], 0)


@frozen(eq=False)
class Automaton:
    keys: Ints
    """Packed states, sorted."""
    first_edge: Ints
    targets: Ints
    chances: Floats
    symbols: Ints
    """For each state, the symbol that enters it."""

    @classmethod
    def explore(
        cls, memory: Memory, seeds: Ints, usable: Array, runs: Sequence[Sequence[int]], most: int
    ) -> Self:
        """All states that `usable` symbols and fixed `runs` of events lead to, up to `most`."""
        counts, trie = memory.counts, memory.counts.trie
        known = frontier = np.unique(seeds)
        edges = []
        while len(frontier):
            contexts = State.unpacked(frontier).context
            children = Ragged(trie.keys, trie.first_child).index(contexts)
            keep = usable[trie.keys[children.values] % SYMBOLS]
            parents, nodes = children.rows()[keep], children.values[keep]
            targets, allowed = memory.step(
                frontier[parents], counts.pitches[trie.keys[nodes] % SYMBOLS]
            )
            chances = trie.counts[nodes] / counts.totals[contexts[parents]]
            edges.append((frontier[parents][allowed], targets[allowed], chances[allowed]))
            jumps = [memory.through(frontier, run) for run in runs]
            reached = np.sort(np.concatenate([targets[allowed], *(to[fine] for to, fine in jumps)]))
            reached = reached[np.diff(reached, prepend=-1) > 0]
            frontier = reached[
                known[np.searchsorted(known, reached).clip(max=len(known) - 1)] != reached
            ]
            known = np.sort(np.concatenate([known, frontier]), kind="stable")
            if len(known) > most:
                raise TooLarge
        sources, targets, chances = map(np.concatenate, zip(*edges, strict=True))
        order = np.lexsort((-chances, sources))  # likeliest first, so that a draw stops early
        first_edge = offsets_of(np.bincount(np.searchsorted(known, sources), minlength=len(known)))
        state = State.unpacked(known)
        symbols = counts.symbol_of(np.where(state.resting, REST, state.pitch)).clip(
            max=len(usable) - 1
        )
        return cls(
            known, first_edge, np.searchsorted(known, targets[order]), chances[order], symbols
        )

    def index(self, keys: Ints) -> Ints:
        """Each state's number, or -1 if it was never reached."""
        found = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, -1)
