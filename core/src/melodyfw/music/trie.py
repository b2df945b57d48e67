"""Every short run of symbols in some sequences, as an automaton."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw.music.ragged import Array, Ints, Ragged

SYMBOLS = 256
"""Symbols lie from 0 to below this."""


@frozen(eq=False)
class Trie:
    """A node is a run of symbols that occurs; node 0 is the empty run.

    Nodes are numbered by length, then by parent and symbol. So `keys` is sorted, and a node's
    children are neighbours.
    """

    keys: Ints
    """The parent times `SYMBOLS`, plus the last symbol. The root's is -1."""
    links: Ints
    """The same run without its first symbol."""
    depths: Ints
    counts: Ints
    examples: Ints
    """The first place in the sequences where the run ends."""
    first_child: Ints

    @classmethod
    def of(cls, sequences: Ragged, depth: int) -> Self:
        ends, places = np.arange(len(sequences.values)), sequences.places()
        node_at = np.zeros(len(ends) + 1, np.int64)  # the last level's node that ends before here
        levels: list[tuple[Array, ...]] = [tuple(np.array([v]) for v in (-1, 0, 0, len(ends), -1))]
        size = 1
        for length in range(1, depth + 1):
            if not len(ends := ends[places[ends] >= length - 1]):
                break
            keys, first, nodes, counts = np.unique(
                node_at[ends] * SYMBOLS + sequences.values[ends],
                return_index=True,
                return_inverse=True,
                return_counts=True,
            )
            examples = ends[first]
            levels.append(
                (keys, node_at[examples + 1], np.full(len(keys), length), counts, examples)
            )
            node_at[ends + 1], size = size + nodes, size + len(keys)
        keys, links, depths, counts, examples = map(np.concatenate, zip(*levels, strict=True))
        first_child = np.searchsorted(keys, np.arange(size + 1) * SYMBOLS)
        return cls(keys, links, depths, counts, examples, first_child)

    def child(self, nodes: Ints, symbols: Ints) -> Ints:
        """Each run with one more symbol, or 0 if that never occurs."""
        wanted = nodes * SYMBOLS + symbols
        found = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        return np.where(self.keys[found] == wanted, found, 0)

    def step(self, nodes: Ints, symbols: Ints) -> Ints:
        """The longest known run that ends each run followed by its symbol."""
        result = self.child(nodes, symbols)
        lost, nodes = np.flatnonzero((result == 0) & (nodes > 0)), nodes.copy()
        while len(lost):
            nodes[lost] = self.links[nodes[lost]]
            result[lost] = self.child(nodes[lost], symbols[lost])
            lost = lost[(result[lost] == 0) & (nodes[lost] > 0)]
        return result

    def walk(self, sequences: Ragged) -> Ints:
        """The longest known run that ends at each value."""
        nodes = np.zeros(len(sequences.values), np.int64)
        rows = np.arange(len(sequences))
        current: Ints = np.zeros(len(sequences), np.int64)
        for place in range(sequences.lengths.max(initial=0)):
            going = sequences.lengths[rows] > place
            rows, current = rows[going], current[going]
            at = sequences.offsets[rows] + place
            nodes[at] = current = self.step(current, sequences.values[at])
        return nodes
