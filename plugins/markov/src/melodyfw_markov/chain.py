"""Markov chains, sampled for all melodies at once.

A state is a context: the last `order` tokens. Every transition of the corpus is one entry of a
table, grouped by the state that it leaves, so drawing an entry evenly from a state's slice draws
each successor in proportion to its count. No probabilities are stored.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import (
    Array,
    Codec,
    Ints,
    Melodies,
    Melody,
    Prediction,
    Ragged,
    Reason,
    Request,
    Sample,
    Tokens,
    Training,
    UserError,
    counted,
    offsets_of,
    option,
    own_chances,
    precedents,
    ranks,
    witten_bell,
)
from melodyfw_markov.compose import RESTART, Stream, compose, streams_of


@frozen
class MarkovOptions:
    order: int = option(2, "How many earlier tokens a token depends on.", low=0, high=1000)


@frozen(eq=False)
class Chain:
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
    def fit(cls, tokens: Tokens, offsets: Ints, order: int) -> Self:
        codes, _ = ranks(*tokens.values())
        ends, states, size = Ragged(codes, offsets).ngrams(max(order, 1))
        examples = np.empty(size, np.intp)
        examples[states] = ends
        if order == 0:
            return cls(order, tokens, examples, states, states, np.full(size, len(states)))
        begins_tune = np.zeros(len(codes) + 1, bool)
        begins_tune[offsets] = True
        goes_on = ~begins_tune[ends[:-1] + 1]
        leaving = states[:-1][goes_on]
        moves = np.sort(leaving << 32 | states[1:][goes_on])
        counts = np.bincount(leaving, minlength=size)
        return cls(order, tokens, examples, states, moves & 0xFFFFFFFF, counts)

    def stream(self, count: int, primer: Tokens | None, rng: np.random.Generator) -> Stream:
        walk = self._walk(count, primer, rng)
        may_restart = primer is not None or not self.counts.all()

        def draw(notes: int, wanted: Array) -> Tokens:
            places, restarts = zip(*islice(walk, notes), strict=True)
            grid = np.array(places).T.copy()
            drawn = {name: column.take(grid) for name, column in self.tokens.items()}
            return drawn | {RESTART: np.array(restarts).T} if may_restart else drawn

        return draw

    def _walk(
        self, count: int, primer: Tokens | None, rng: np.random.Generator
    ) -> Iterator[tuple[Ints, Ints]]:
        """For each note of every melody: where its token stands, and whether it is a restart."""
        # A dead end draws from one more slice, which holds each live state once.
        dead, live = self.counts == 0, np.flatnonzero(self.counts)
        table = np.concatenate([self.successors, live]) if dead.any() else self.successors
        firsts = offsets_of(self.counts)[:-1] if self.order else np.zeros_like(self.counts)
        firsts[dead] = len(self.successors)
        sizes = np.where(dead, len(live), self.counts).astype(float)
        no, yes = np.zeros(count, np.int8), np.ones(count, np.int8)
        if primer is None or self.order == 0:
            states = rng.choice(self.openings, count)
            for back in reversed(range(max(self.order, 1))):
                yield self.examples[states] - back, no
        else:
            pool, whole = self._continuations(primer)
            states = rng.choice(pool, count)
            yield self.examples[states], no if whole else yes
        any_dead = dead.any()
        while True:
            restarts = dead.take(states).view(np.int8) if any_dead else no
            entries = (rng.random(count) * sizes.take(states)).astype(np.intp)
            entries += firsts.take(states)
            states = table.take(entries)
            yield self.examples.take(states), restarts

    def _continuations(self, primer: Tokens) -> tuple[Ints, bool]:
        """What follows the longest known ending of the primer, and whether all of it was known."""
        matching = self.counts > 0
        for back in range(min(self.order, len(primer["duration"]))):
            closer = matching.copy()
            for name, column in self.tokens.items():
                closer &= column[self.examples - back] == primer[name][-1 - back]
            if not closer.any():
                return self.successors[np.repeat(matching, self.counts)], False
            matching = closer
        return self.successors[np.repeat(matching, self.counts)], True


@frozen(eq=False)
class Markov:
    """An independent chain for each of the tokeniser's streams."""

    codec: Codec
    chains: list[Chain]
    lengths: Ints
    """Of the training tunes."""

    @classmethod
    def fit(cls, training: Training, options: MarkovOptions) -> Self:
        tunes, order = training.tunes, options.order
        if (longest := int(tunes.lengths.max())) <= order:
            raise UserError(
                f"Order {order} needs a tune of at least {order + 1} notes, but the longest has "
                f"{counted(longest, 'note')}. Lower the order, or add longer tunes."
            )
        codec, streams = streams_of(training)
        return cls(
            codec, [Chain.fit(stream, tunes.offsets, order) for stream in streams], tunes.lengths
        )

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        primer = self.codec.encode(Melodies.of(request.primer)) if request.primer else None
        streams = [chain.stream(request.count, primer, rng) for chain in self.chains]
        melodies, restarts = compose(streams, self.codec, request)
        return Sample(melodies, {"restarts": restarts})

    def predict(self, melodies: Melodies) -> Prediction:
        """Witten-Bell chances, each from its own stream's past."""
        if "pitch" not in (ours := self.codec.encode(melodies)):
            raise UserError("Chances for pitches need the tokeniser separate or joint.")
        both = {
            name: np.append(theirs, ours[name])
            for one in self.chains
            for name, theirs in one.tokens.items()
        }
        offsets, known = offsets_of([*self.lengths, *melodies.lengths]), int(self.lengths.sum())

        def past(column: str) -> Ragged:
            stream = next(names for names in self.codec.streams if column in names)
            return Ragged(ranks(*(both[name] for name in stream))[0], offsets)

        order = self.chains[0].order
        return Prediction(
            witten_bell(past("pitch"), both["pitch"], known, order, 128),
            own_chances(past("duration"), both["duration"], known, order),
        )

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        """The first stream's reasons, with a word on any other."""
        ours = self.codec.encode(Melodies.of(melody))
        streams = [
            precedents(ours, chain.tokens, tunes, chain.order, request) for chain in self.chains
        ]
        return [
            first._replace(
                because=" Apart from that: ".join(
                    [
                        first.because,
                        *("; ".join(other.lines(3)) for other in others if other.options),
                    ]
                )
            )
            for first, *others in zip(*streams, strict=True)
        ]
