"""Finds passages that a melody shares with a corpus."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Array, Ints, Ragged
from melodyfw.music.trie import Trie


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

    @classmethod
    def of(cls, corpus: Melodies, notes: int, any_key: bool = True) -> Self:
        depth = notes - any_key
        return cls(Trie.of(_symbols(corpus, any_key), depth), depth, any_key)

    def step(self, nodes: Ints, previous: Ints, pitches: Ints) -> tuple[Ints, Array]:
        """The node after one more note (`previous` is -1 at the first), and whether it copies."""
        if self.any_key:
            nodes = np.where(
                previous < 0, 0, self.trie.step(nodes, (pitches - previous + 128) % 256)
            )
        else:
            nodes = self.trie.step(nodes, pitches % 12)
        return nodes, self.trie.depths[nodes] >= self.depth

    def follow(self, melodies: Melodies) -> tuple[Ints, Array]:
        """The node after each melody's last note, and for each note whether it ends a passage."""
        symbols = _symbols(melodies, self.any_key)
        nodes = Ragged(self.trie.walk(symbols), symbols.offsets)
        has_symbol = melodies.by_melody(melodies.pitches).places() >= self.any_key
        ends_passage = np.zeros(len(melodies.pitches), bool)
        ends_passage[has_symbol] = self.trie.depths[nodes.values] >= self.depth
        return nodes.last(0), ends_passage
