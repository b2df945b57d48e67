"""Rows of unequal length in one flat array, and the maths that all rows share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]


def offsets_of(lengths: Any) -> Ints:
    """Where each row begins, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranks(*columns: Ints) -> tuple[Ints, int]:
    """Numbers the distinct values (or tuples, across columns) from 0, in order, and counts them."""
    codes, size = _ranks(columns[0])
    for column in columns[1:]:
        other, other_size = _ranks(column)
        if other_size > 1:
            codes, size = _ranks(codes * other_size + other)
    return codes, size


def _ranks(values: Ints) -> tuple[Ints, int]:
    if not values.size:
        return np.zeros(0, np.intp), 0
    low = int(values.min())
    span = int(values.max()) - low + 1
    if span > 32 * values.size + 200_000:  # a table over the span would cost more than sorting
        distinct, codes = np.unique(values, return_inverse=True)
        return codes, len(distinct)
    places = np.subtract(values, low, dtype=np.intp)
    seen = np.zeros(span, bool)
    seen[places] = True
    distinct = np.flatnonzero(seen)
    table = np.empty(span, np.intp)
    table[distinct] = np.arange(len(distinct))
    return table.take(places), len(distinct)


@frozen(eq=False)
class Ragged:
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`. Rows may be empty."""

    values: Array
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def spread(self, per_row: Array) -> Array:
        """Repeats each row's entry for every value in that row."""
        return np.repeat(per_row, self.lengths)

    def rows(self) -> Ints:
        """The row of each value."""
        return self.spread(np.arange(len(self)))

    def places(self) -> Ints:
        """The place of each value in its row, from 0."""
        return np.arange(len(self.values)) - self.spread(self.offsets[:-1])

    def sum_of(self, per_value: Array) -> Floats:
        sums, filled = np.zeros(len(self)), self.lengths > 0
        # reduceat would give an empty row its neighbour's first value.
        sums[filled] = np.add.reduceat(per_value, self.offsets[:-1][filled], dtype=float)
        return sums

    def mean_of(self, per_value: Array) -> Floats:
        """NaN for an empty row."""
        return self.sum_of(per_value) / np.where(self.lengths, self.lengths, np.nan)

    def first(self, default: int = -1) -> Array:
        return self._at(self.offsets[:-1], default)

    def last(self, default: int = -1) -> Array:
        return self._at(self.offsets[1:] - 1, default)

    def _at(self, index: Ints, default: int) -> Array:
        if not self.values.size:
            return np.full(len(self), default)
        return np.where(self.lengths, self.values.take(index, mode="clip"), default)

    def diff(self) -> "Ragged":
        """Each value minus the one before it, never across rows."""
        follows = np.ones(len(self.values) + 1, bool)
        follows[self.offsets] = False
        steps = np.diff(self.values)[follows[1:-1]]
        return Ragged(steps, offsets_of(np.maximum(self.lengths - 1, 0)))

    def counts(self, size: int, weights: Array | None = None) -> Array:
        """Shape (rows, size): how often each of the values 0 to size - 1 occurs in each row."""
        cells = self.spread(np.arange(len(self)) * size) + self.values
        return np.bincount(cells, weights, len(self) * size).reshape(len(self), size)

    def index(self, rows: Ints) -> "Ragged":
        """Where the values of the given rows lie in `values`."""
        lengths = self.lengths[rows]
        offsets = offsets_of(lengths)
        jumps = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return Ragged(np.arange(offsets[-1]) + jumps, offsets)

    def blocks(self, fill: int, cells: int = 1 << 15) -> Iterator[tuple[Ints, Array]]:
        """Row numbers with their values as a padded matrix, for every row that is not empty.

        A block holds rows of like length and about `cells` values, so that padding wastes little
        and the work stays in the processor's cache.
        """
        order = np.argsort(-self.lengths, kind="stable")[: np.count_nonzero(self.lengths)]
        while len(order):
            width = int(self.lengths[order[0]])
            rows, order = np.split(order, [max(1, cells // width)])
            start, stop = self.offsets[rows[0]], self.offsets[rows[-1] + 1]
            if self.lengths[rows[-1]] == width and stop - start == len(rows) * width:
                yield rows, self.values[start:stop].reshape(-1, width)
                continue
            matrix = np.full((len(rows), width), fill, self.values.dtype)
            matrix[np.arange(width) < self.lengths[rows, None]] = self.values[
                self.index(rows).values
            ]
            yield rows, matrix

    def ngrams(self, n: int) -> tuple[Ints, Ints, int]:
        """Every run of `n` values in one row: where it ends, its rank, and how many differ."""
        tokens, size = ranks(self.values)
        codes, count = tokens, size
        for extra in range(1, n):  # runs across rows are numbered too, and dropped below
            codes, count = ranks(codes[:-1] * size + tokens[extra:])
        ends = np.flatnonzero(self.places() >= n - 1)
        codes, count = ranks(codes[ends - (n - 1)])
        return ends, codes, count
