"""What a melody must remember of its pitches, as states with weighted edges."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw.music.passages import Passages
from melodyfw.music.ragged import Array, Floats, Ints, offsets_of
from melodyfw.request import REST, Events, MaxLeap
from melodyfw_constrained.decoding.chain import Chain, TooLarge
from melodyfw_constrained.decoding.layout import Run

# A state is packed into one integer. These are the places of its fields' lowest bits.
_PITCH_BIT = 1
_COPY_BIT = 9
_CONTEXT_BIT = 36


class State(NamedTuple):
    """Arrays, with an entry for each state."""

    context: Ints
    """The chain's own."""
    copy: Ints
    """The node of the longest ending that the corpus shares."""
    pitch: Ints
    """The last that sounded, or `REST` before any."""
    resting: Ints

    def packed(self) -> Ints:
        """One key for each state."""
        pitch = (self.pitch + 1) << _PITCH_BIT
        return self.context << _CONTEXT_BIT | self.copy << _COPY_BIT | pitch | self.resting

    @classmethod
    def unpacked(cls, keys: Ints) -> Self:
        """Undoes `packed`."""
        return cls(
            context=keys >> _CONTEXT_BIT,
            copy=(keys % (1 << _CONTEXT_BIT)) >> _COPY_BIT,
            pitch=((keys % (1 << _COPY_BIT)) >> _PITCH_BIT) - 1,
            resting=keys & 1,
        )


START = np.zeros(1, np.int64)
"""The key of the state before the first event."""


@frozen(eq=False)
class Memory:
    """How an event changes the state, and whether the limits on leaps and copying allow it."""

    chain: Chain
    leap: MaxLeap | None
    passages: Passages | None

    def step(self, keys: Ints, pitches: Ints, contexts: Ints) -> tuple[Ints, Array, Array]:
        """The keys after some events that lead to these contexts.

        It also says for each whether it may follow the event before, and whether it copies.
        """
        state = State.unpacked(keys)
        rests = pitches == REST
        follows = ~(rests & (state.resting == 1))
        if self.leap:
            follows &= self.leap.allows(Events(pitches, 0, 0, 0, False, state.pitch))
        nodes = state.copy
        copies = np.zeros(len(keys), bool)
        if self.passages:
            after, ends_passage = self.passages.step(nodes, state.pitch, pitches.clip(0))
            nodes = np.where(rests, nodes, after)
            copies = ends_passage & ~rests
        sounded = np.where(rests, state.pitch, pitches)
        return State(contexts, nodes, sounded, rests * 1).packed(), follows, copies

    def through(self, keys: Ints, run: Run | None) -> tuple[Ints, Array]:
        """The keys after some given events, and whether those may join on to each state.

        Given notes are the user's, so only steps and passages that hold a new note can be at fault.
        After a run that is not known, the state starts afresh.
        """
        allowed = np.ones(len(keys), bool)
        if run is None:
            return np.zeros_like(keys), allowed
        longest_copy = self.passages.depth + self.passages.any_key - 1 if self.passages else 0
        distinct = keys
        places = np.arange(len(keys))
        notes = 0
        for pitch, duration in run:
            contexts = self.chain.follow(State.unpacked(distinct).context, pitch, duration)
            after, follows, copies = self.step(distinct, np.full(len(distinct), pitch), contexts)
            if notes == 0:
                allowed &= follows[places]
            if notes < longest_copy:
                allowed &= ~copies[places]
            notes += pitch != REST
            distinct, merged = np.unique(after, return_inverse=True)  # states soon agree
            places = merged[places]
        return distinct[places], allowed

    def shorter(self, keys: Ints) -> list[Ints]:
        """The same states with less and less of their context."""
        state = State.unpacked(keys)
        return [state._replace(context=less).packed() for less in self.chain.shorter(state.context)]


class Graph(NamedTuple):
    """The edges of state `s` are `first_edge[s]` up to `first_edge[s + 1]`, the likeliest first."""

    first_edge: Ints
    targets: Ints
    probabilities: Floats
    steps: Ints
    """As in `Edges`."""
    symbols: Ints
    """For each state, the symbol that enters it."""


@frozen(eq=False)
class Automaton:
    """A state's number is the place of its key."""

    keys: Ints
    graph: Graph

    @classmethod
    def explore(
        cls, memory: Memory, seeds: Ints, usable: Array, runs: Sequence[Run | None], most: int
    ) -> Self:
        """All the states that `usable` symbols and given `runs` lead to, if they are few enough."""
        chain = memory.chain
        known = np.unique(seeds)
        frontier = known
        found: list[list[Array]] = []
        while len(frontier):
            edges = chain.edges(State.unpacked(frontier).context)
            sources = frontier[edges.parents]
            pitches = chain.pitches[edges.symbols]
            targets, follows, copies = memory.step(sources, pitches, edges.contexts)
            kept = usable[edges.symbols] & follows & ~copies
            columns = (sources, targets, edges.probabilities, edges.steps)
            found.append([column[kept] for column in columns])
            reached = [targets[kept]]
            for run in runs:
                after, allowed = memory.through(frontier, run)
                reached.append(after[allowed])
            frontier = _not_among(known, np.concatenate(reached))
            known = np.sort(np.concatenate([known, frontier]), kind="stable")
            if len(known) > most:
                raise TooLarge

        sources, targets, probabilities, steps = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((-probabilities, sources))
        first_edge = offsets_of(np.bincount(np.searchsorted(known, sources), minlength=len(known)))
        state = State.unpacked(known)
        rest = len(chain.pitches) - 1
        symbols = np.where(state.resting, rest, np.searchsorted(chain.pitches[:-1], state.pitch))
        targets = np.searchsorted(known, targets[order])
        return cls(known, Graph(first_edge, targets, probabilities[order], steps[order], symbols))

    def index(self, keys: Ints) -> Ints:
        """Each state's number, or -1 if it was never reached."""
        found = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, -1)


def _not_among(known: Ints, keys: Ints) -> Ints:
    """The distinct keys that the sorted `known` lacks. It is far faster than `setdiff1d`."""
    keys = np.sort(keys)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.asarray(keys[known[np.searchsorted(known, keys).clip(max=len(known) - 1)] != keys])
