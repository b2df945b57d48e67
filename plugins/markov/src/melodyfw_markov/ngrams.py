"""The counts of one stream's n-grams: a chain's probabilities, and the evidence for a note."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import Melodies
from melodyfw.models import Evidence
from melodyfw.music.bars import whereabouts
from melodyfw.music.ragged import Floats, Ints, Ragged, offsets_of
from melodyfw.plugins import Tokens
from melodyfw_markov.tokens import alphabet_of, places_in, token_count, token_name

EMPTY = 0
"""The n-gram of no symbols."""


class _Level(NamedTuple):
    """The distinct n-grams of one length."""

    prefixes: Ints
    suffixes: Ints
    counts: Ints
    examples: Ints


@frozen(eq=False)
class NGrams:
    """A `ContextModel` over every n-gram of up to `order` + 1 symbols within a tune.

    N-grams are numbered by length and then in alphabetical order. A melody's context is its
    longest ending that something follows in the corpus.
    """

    tunes: Melodies
    order: int
    alphabet: Tokens
    symbols: Ints
    """Of every note of the tunes."""
    lengths: Ints
    suffixes: Ints
    """Each n-gram without its first symbol."""
    counts: Ints
    examples: Ints
    """The first note at which each n-gram ends."""
    keys: Ints
    """Sorted: each n-gram's prefix and last symbol, as one number."""
    extensions: Ragged
    """For each n-gram, those that are one symbol longer and begin with it."""
    totals: Ints
    """How often each n-gram is followed by anything."""

    @classmethod
    def of(cls, tokens: Tokens, tunes: Melodies, order: int) -> Self:
        """Counts one stream of the tunes."""
        alphabet, symbols = alphabet_of(tokens)
        levels = list(_levels(tunes.by_melody(symbols), order + 1))
        prefixes, suffixes, counts, examples = map(np.concatenate, zip(*levels, strict=True))
        sizes = np.bincount(prefixes[1:], minlength=len(prefixes))
        return cls(
            tunes=tunes,
            order=order,
            alphabet=alphabet,
            symbols=symbols,
            lengths=np.repeat(np.arange(len(levels)), [len(level.counts) for level in levels]),
            suffixes=suffixes,
            counts=counts,
            examples=examples,
            keys=prefixes * (token_count(alphabet) + 1) + symbols[examples],
            extensions=Ragged(np.arange(1, len(prefixes)), offsets_of(sizes)),
            totals=np.bincount(prefixes[1:], counts[1:], len(prefixes)).astype(np.int64),
        )

    def probabilities(self, contexts: Ints, smoothed: bool) -> Floats:
        """Shape (contexts, symbols + 1): relative frequencies, or their Witten-Bell interpolation.

        In that method (Witten and Bell, 1991), a context gives the next shorter one as many counts
        as it has distinct successors. What the empty context gives away is for unseen tokens.
        """
        contexts, places = np.unique(contexts, return_inverse=True)
        probabilities = np.zeros((len(contexts), token_count(self.alphabet) + 1))
        escapes = probabilities[:, -1]
        escapes[:] = 1
        rows = np.arange(len(contexts))
        while len(rows):
            index = self.extensions.index(contexts)
            followers = self.extensions.values[index.values]
            given_away = index.lengths if smoothed else 0
            one_count = escapes[rows] / (self.totals[contexts] + given_away)
            cells = (index.spread(rows), self.symbols[self.examples[followers]])
            probabilities[cells] += index.spread(one_count) * self.counts[followers]
            escapes[rows] = one_count * given_away
            goes_on = (contexts != EMPTY) & smoothed
            rows = rows[goes_on]
            contexts = self.suffixes[contexts[goes_on]]
        return probabilities[places]

    def after(self, contexts: Ints, symbols: Ints) -> Ints:
        """Each context, one symbol later. It backs off from a dead end or an unseen n-gram."""
        result = np.full(len(contexts), EMPTY)
        rows = np.arange(len(contexts))
        contexts = self.remembered(contexts)
        while len(rows):
            longer = self._extended(contexts, symbols[rows])
            is_live = (longer != EMPTY) & (self.totals[longer] > 0)
            result[rows[is_live]] = longer[is_live]
            backs_off = ~is_live & (contexts != EMPTY)
            rows = rows[backs_off]
            contexts = self.suffixes[contexts[backs_off]]
        return result

    def remembered(self, contexts: Ints) -> Ints:
        """Each context without what the next symbol will push out of it."""
        return np.where(self.lengths[contexts] == self.order, self.suffixes[contexts], contexts)

    def evidence(self, context: int, symbols: Ints, signature: int) -> Evidence:
        """How often any of these symbols followed the context, and where one first did."""
        end = self.examples[context] + 1
        before = self.symbols[end - self.lengths[context] : end]
        names = [token_name(self.alphabet, symbol, signature) for symbol in before]
        heading = f"After {' '.join(names)}" if names else "With no context"
        followers = self._extended(np.full(len(symbols), context), symbols)
        followers = followers[followers != EMPTY]
        if not len(followers):
            return Evidence(heading, "No training tune goes on so.")
        tune, bar = whereabouts(self.tunes, int(self.examples[followers].min()))
        seen = f"Seen in {self.counts[followers].sum():,} of {self.totals[context]:,}"
        return Evidence(heading, f"{seen} such places, first in {tune}, bar {bar}.")

    def _extended(self, ngrams: Ints, symbols: Ints) -> Ints:
        """Each n-gram with one more symbol, or `EMPTY` if that never occurs."""
        places = places_in(self.keys, ngrams * (token_count(self.alphabet) + 1) + symbols)
        return np.where(places < len(self.keys), places, EMPTY)


def _levels(symbols: Ragged, longest: int) -> Iterator[_Level]:
    """The n-grams of each length from 0. Each is a pair of overlapping ones a symbol shorter."""
    notes = np.arange(len(symbols.values))
    yield _Level(np.array([-1]), np.array([EMPTY]), np.array([len(notes)]), np.array([0]))
    _, firsts, counts = np.unique(symbols.values, return_index=True, return_counts=True)
    yield _Level(np.full_like(firsts, EMPTY), np.full_like(firsts, EMPTY), counts, firsts)

    shorter = symbols
    first_number = 1
    for _ in range(min(longest, symbols.lengths.max()) - 1):
        ends, codes, _ = shorter.ngrams(2)
        numbers = first_number + shorter.values
        first_number += len(counts)
        notes = notes[ends]
        _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        yield _Level(numbers[ends[firsts] - 1], numbers[ends[firsts]], counts, notes[firsts])
        shorter = Ragged(codes, offsets_of(np.maximum(shorter.lengths - 1, 0)))
