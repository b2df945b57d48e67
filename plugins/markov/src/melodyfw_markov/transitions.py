"""One stream's chain as a table of transitions, sampled for all melodies at once.

A state is a context: the last `order` tokens. Every transition of the corpus is one entry of the
table, grouped by the state that it leaves, so drawing an entry evenly from a state's slice draws
each successor in proportion to its count. No probabilities are stored.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw.music.ragged import Ints, Ragged, offsets_of, ranks
from melodyfw.plugins import Tokens
from melodyfw_markov.compose import RESTART, Stream
from melodyfw_markov.tokens import token_count

_STATE_BITS = 32  # two states are packed in one number, which sorts faster than a pair


@frozen(eq=False)
class Transitions:
    """One stream's chain."""

    order: int
    tokens: Tokens
    """The stream over the whole corpus."""
    examples: Ints
    """For each state, a place in `tokens` where it ends."""
    openings: Ints
    """The state at each place of the corpus."""
    successors: Ints
    """The state that each transition enters, grouped by the state that it leaves."""
    counts: Ints
    """Transitions that leave each state; 0 at a dead end."""

    @classmethod
    def of(cls, tokens: Tokens, offsets: Ints, order: int) -> Self:
        """From tunes that begin at these offsets. At order 0, all states share the whole table."""
        symbols, _ = ranks(*tokens.values())
        ends, states, size = Ragged(symbols, offsets).ngrams(max(order, 1))
        examples = np.empty(size, np.intp)
        examples[states] = ends
        if order == 0:
            return cls(order, tokens, examples, states, states, np.full(size, len(states)))
        begins_tune = np.zeros(len(symbols) + 1, bool)
        begins_tune[offsets] = True
        goes_on = ~begins_tune[ends[:-1] + 1]
        leaving = states[:-1][goes_on]
        entering = states[1:][goes_on]
        pairs = np.sort((leaving << _STATE_BITS) | entering)
        successors = pairs & ((1 << _STATE_BITS) - 1)
        counts = np.bincount(leaving, minlength=size)
        return cls(order, tokens, examples, states, successors, counts)

    def stream(self, count: int, primer: Tokens | None, rng: np.random.Generator) -> Stream:
        """The endless tokens of so many melodies, after any primer."""
        walk = self._walk(count, primer, rng)
        may_restart = primer is not None or not self.counts.all()

        def draw(notes: int) -> Tokens:
            places, restarts = zip(*islice(walk, notes), strict=True)
            grid = np.array(places).T.copy()
            drawn = {name: column.take(grid) for name, column in self.tokens.items()}
            if may_restart:
                drawn[RESTART] = np.array(restarts).T
            return drawn

        return draw

    def _walk(
        self, count: int, primer: Tokens | None, rng: np.random.Generator
    ) -> Iterator[tuple[Ints, Ints]]:
        """For each note of every melody: where its token stands, and whether it is a restart."""
        is_dead = self.counts == 0
        has_dead_ends = is_dead.any()
        table = self.successors
        firsts = offsets_of(self.counts)[:-1] if self.order else np.zeros_like(self.counts)
        sizes = self.counts.astype(float)
        if has_dead_ends:  # they draw from one more slice, which holds each live state once
            live = np.flatnonzero(self.counts)
            table = np.concatenate([table, live])
            firsts[is_dead] = len(self.successors)
            sizes[is_dead] = len(live)

        no_restarts = np.zeros(count, np.int8)
        if primer is None or self.order == 0:
            states = rng.choice(self.openings, count)
            for back in reversed(range(max(self.order, 1))):
                yield self.examples[states] - back, no_restarts
        else:
            continuations, is_known = self._continuations(primer)
            states = rng.choice(continuations, count)
            yield self.examples[states], no_restarts if is_known else np.ones(count, np.int8)
        while True:
            restarts = is_dead.take(states).view(np.int8) if has_dead_ends else no_restarts
            entries = (rng.random(count) * sizes.take(states)).astype(np.intp)
            entries += firsts.take(states)
            states = table.take(entries)
            yield self.examples.take(states), restarts

    def _continuations(self, primer: Tokens) -> tuple[Ints, bool]:
        """What follows the longest known ending of the primer, and whether all of it was known."""
        matching = self.counts > 0
        for back in range(min(self.order, token_count(primer))):
            closer = matching.copy()
            for name, column in self.tokens.items():
                closer &= column[self.examples - back] == primer[name][-1 - back]
            if not closer.any():
                return self.successors[np.repeat(matching, self.counts)], False
            matching = closer
        return self.successors[np.repeat(matching, self.counts)], True
