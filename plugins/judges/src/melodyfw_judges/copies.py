"""The longest passage that each melody shares with a corpus, in any key.

The corpus's intervals are indexed by a suffix array. Eight intervals make one machine word, so most
places of a melody are settled by one lookup.
"""

from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import Melodies
from melodyfw.music.ragged import Array, Ints


class Copies(NamedTuple):
    """For each melody."""

    notes: Ints
    start: Ints
    """The passage's first note, counted within the melody from 0."""
    source: Ints
    """The same note in the corpus, counted over all its tunes."""


def _words(melodies: Melodies, end: int) -> Array:
    """For each note, the next eight intervals as bytes. The byte `end` follows a last note."""
    symbols = np.full(len(melodies.pitches) + 16, end, np.uint8)
    symbols[: max(len(melodies.pitches) - 1, 0)] = np.diff(melodies.pitches).clip(-126, 127) + 128
    symbols[melodies.offsets[1:][melodies.lengths > 0] - 1] = end
    windows = np.lib.stride_tricks.sliding_window_view(symbols, 8)
    return windows.copy().view(">u8")[:, 0].astype(np.uint64)


def _equal_bytes(one: Array, other: Array) -> Ints:
    limits = np.uint64(1) << np.arange(0, 64, 8, dtype=np.uint64)
    return 8 - np.searchsorted(limits, one ^ other, "right")


@frozen(eq=False)
class CopyIndex:
    corpus: Melodies
    words: Array
    order: Ints
    """The notes, sorted by the intervals from there on."""

    @classmethod
    def of(cls, corpus: Melodies) -> Self:
        words, size, span = _words(corpus, end=0), len(corpus.pitches), 8
        ranks = np.unique(words[:size], return_inverse=True)[1]
        while span < corpus.lengths.max(initial=0) and ranks.max() < size - 1:
            onward = np.append(ranks[span:] + 1, np.zeros(span, int))
            ranks, span = np.unique(ranks * (size + 1) + onward, return_inverse=True)[1], 2 * span
        return cls(corpus, words, np.argsort(ranks, kind="stable"))

    def longest(self, melodies: Melodies) -> Copies:
        words, notes = _words(melodies, end=1), melodies.by_melody(melodies.pitches)
        places, firsts = np.arange(len(notes.values)), self.words[self.order]
        by_word = np.argsort(words[places])  # sorted lookups stay in the processor's cache
        low, high = np.empty((2, len(places)), np.int64)
        low[by_word], high[by_word] = (
            np.searchsorted(firsts, words[by_word], side) for side in ("left", "right")
        )
        while len(unsettled := np.flatnonzero(low < high)):
            middle = (low[unsettled] + high[unsettled]) // 2
            shared = self._shared(words, unsettled, self.order[middle])
            below = self.words[self.order[middle] + shared] < words[unsettled + shared]
            low[unsettled[below]], high[unsettled[~below]] = middle[below] + 1, middle[~below]
        sources = self.order[np.stack([low - 1, low]).clip(0, len(self.order) - 1)]
        lengths = np.stack([self._shared(words, places, side) for side in sources])
        source, length = sources[lengths.argmax(axis=0), places], lengths.max(axis=0)
        best = np.zeros(len(melodies), np.int64)  # the longest, and of those the earliest
        np.maximum.at(best, notes.rows(), (length + 1) << 32 | 2**31 - notes.places())
        start = np.where(best, 2**31 - (best & 2**32 - 1), 0)
        return Copies(best >> 32, start, np.append(source, 0)[melodies.offsets[:-1] + start])

    def _shared(self, words: Array, places: Ints, sources: Ints) -> Ints:
        shared = _equal_bytes(words[places], self.words[sources])
        going = np.flatnonzero(shared == 8)
        while len(going):
            more = _equal_bytes(
                words[places[going] + shared[going]], self.words[sources[going] + shared[going]]
            )
            shared[going] += more
            going = going[more == 8]
        return shared
