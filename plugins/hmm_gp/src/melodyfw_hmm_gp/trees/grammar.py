"""Which trees are valid, and how random ones grow.

A tree is stored in prefix order: -2 and -3 split a node's time equally, and other values are
leaves. An individual is one tree after another, one for each root. A node's *kind* says how long
it is and how it may split.
"""

from typing import NamedTuple

import numpy as np

from melodyfw import QUARTER, Floats, Meter, UserError
from melodyfw.music.ragged import Array, Ints

PITCHES = 24
REST, HOLD = PITCHES, PITCHES + 1


class Shape(NamedTuple):
    """Kind 0 is that of the roots."""

    ticks: Ints
    children: Ints
    """Shape (kinds, 2): the kind of the halves and of the thirds, or -1 if not allowed."""
    splits: Floats
    """Shape (kinds, 2): the chances of those splits in a random tree."""


class Grammar(NamedTuple):
    ticks: Ints
    children: Ints
    splits: Floats
    roots: int
    leaves: Floats
    """Shape (symbols, symbols): the cumulative chance of each leaf, after each earlier one."""
    follows: Array
    """For each symbol, whether it stands as the earlier one for the leaves after it."""
    forbidden: Array
    """Shape (symbols, symbols): neighbours that make an individual invalid."""


def grammar_of(
    shape: Shape, roots: int, chances: Floats, forbidden: Array | None = None
) -> Grammar:
    """`chances` has a row for each earlier leaf, or one for all. Only chords have `forbidden`."""
    size = len(chances.T)
    running = np.cumsum(np.broadcast_to(chances, (size, size)), axis=1)
    follows = np.arange(size) < (PITCHES if forbidden is None else size)
    forbidden = np.zeros((size, size), bool) if forbidden is None else forbidden
    return Grammar(*shape, roots, running / running[:, -1:], follows, forbidden)


def shape_of(ticks: int, first_splits: tuple[int, ...], depth: int, triplets: bool) -> Shape:
    """The metre's splits, then halves, to `depth` levels below the root.

    With `triplets`, a half note or less may split in three instead, once on each path.
    """
    kinds, children = [(ticks, 0, not triplets)], []
    for length, level, no_triplet in kinds:
        metrical = first_splits[level] if level < len(first_splits) else 2
        triplet = not no_triplet and length <= 2 * QUARTER and 3 not in first_splits[level:]
        row = [-1, -1]
        for parts in (2, 3) if level < depth else ():
            if length % parts == 0 and (parts == metrical or (parts == 3 and triplet)):
                child = (length // parts, level + 1, no_triplet or parts != metrical)
                kinds += [child] * (child not in kinds)
                row[parts - 2] = kinds.index(child)
        children.append(row)
    allowed = np.array(children) >= 0
    chances = allowed * np.array([0.45, 0.05])
    splits = 0.5 * chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-9)
    return Shape(np.array([kind[0] for kind in kinds]), np.array(children), splits)


def beat_splits(meter: Meter) -> tuple[int, ...]:
    """(2, 2) for 4/4, (3,) for 3/4 and (2, 3) for 6/8."""
    splits, left = [], meter.beats
    for parts in (2, 3):
        while left % parts == 0:
            splits.append(parts)
            left //= parts
    if left > 1 or not splits:
        raise UserError(f"Trees split a bar in twos and threes, which {meter} does not allow.")
    return tuple(splits)


def bar_shape(meter: Meter, shortest: int) -> Shape:
    """A melody's bar, down to notes of 1 / `shortest`."""
    splits = beat_splits(meter)
    return shape_of(
        meter.bar, splits, len(splits) + max((shortest // meter.unit).bit_length() - 1, 0), True
    )


PAPER_CHORDS = shape_of(16 * QUARTER, (), depth=3, triplets=False)
PAPER_MELODY = shape_of(16 * QUARTER, (), depth=6, triplets=True)
