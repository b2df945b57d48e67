"""Finds passages that a melody shares with a corpus."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Array, Ints, Ragged
from melodyfw.music.trie import Trie

_HASH_BITS = 21
_MULTIPLIER = np.uint32(2_654_435_761)  # Knuth's, for multiplicative hashing


def _hashes(symbols: Ints, length: int) -> Ints:
    """A hash of the run of this length that ends at each symbol."""
    values = symbols.astype(np.uint32)
    hashes = np.zeros(len(values), np.uint32)
    for back in range(min(length, len(values))):
        hashes[back:] += values[: len(values) - back]
        hashes *= _MULTIPLIER
    return hashes >> (32 - _HASH_BITS)


def _symbols(melodies: Melodies, any_key: bool) -> Ragged:
    if not any_key:
        return melodies.by_melody(melodies.pitches % 12)
    intervals = melodies.intervals()
    return Ragged(intervals.values + 128, intervals.offsets)


@frozen(eq=False)
class Passages:
    """The corpus's runs of `notes` pitches. In any key, those are runs of intervals; in one key,
    runs of pitch classes.

    Rhythm and rests play no part, and no passage runs from one tune into the next.
    """

    trie: Trie
    depth: int
    any_key: bool
    has_hash: Array
    """Whether any passage has each hash. It spares most runs the slower look into the trie."""

    @classmethod
    def of(cls, corpus: Melodies, notes: int, any_key: bool = True) -> Self:
        """The passages of so many notes in a corpus."""
        depth = notes - any_key
        symbols = _symbols(corpus, any_key)
        has_hash = np.zeros(1 << _HASH_BITS, bool)
        has_hash[_hashes(symbols.values, depth)] = True
        return cls(Trie.of(symbols, depth), depth, any_key, has_hash)

    def step(self, nodes: Ints, previous: Ints, pitches: Ints) -> tuple[Ints, Array]:
        """The node after one more note (`previous` is -1 at the first), and whether it copies."""
        if self.any_key:
            nodes = np.where(
                previous < 0, 0, self.trie.step(nodes, (pitches - previous + 128) % 256)
            )
        else:
            nodes = self.trie.step(nodes, pitches % 12)
        return nodes, self.trie.depths[nodes] >= self.depth

    def last_nodes(self, melodies: Melodies) -> Ints:
        """The node after each melody's last note."""
        symbols = _symbols(melodies, self.any_key)
        return Ragged(self.trie.walk(symbols), symbols.offsets).last(0)

    def ends(self, melodies: Melodies) -> Ints:
        """The notes of the batch at which a passage of the corpus ends."""
        symbols = _symbols(melodies, self.any_key)
        is_suspect = self.has_hash[_hashes(symbols.values, self.depth)]
        ends: Ints = np.flatnonzero(is_suspect & (symbols.places() >= self.depth - 1))
        nodes: Ints = np.zeros(len(ends), np.int64)
        for back in reversed(range(self.depth)):
            nodes = self.trie.child(nodes, symbols.values[ends - back])
            ends = ends[nodes > 0]
            nodes = nodes[nodes > 0]
        has_symbol = melodies.by_melody(melodies.pitches).places() >= self.any_key
        return np.flatnonzero(has_symbol)[ends]
