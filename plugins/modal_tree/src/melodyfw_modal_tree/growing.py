"""What both recipes share when they learn: the kind of tree, and the pitches that are played."""

import numpy as np
from attrs import evolve

from melodyfw.music.ragged import Array, Ints
from melodyfw_modal_tree.logic.learner import Learning, grow_flat_tree, grow_forest, grow_tree
from melodyfw_modal_tree.logic.tree import Forest
from melodyfw_modal_tree.options import FlatOptions, ForestOptions, TreeOptions

_RARE_SHARE = 0.01


def grow(
    words: Array, steps: int, labels: Ints, classes: int, options: FlatOptions, seed: int
) -> Forest:
    """A flat tree, a modal tree or a modal forest, according to the class of the options."""
    learning = Learning(options.leaf, options.evidence, options.depth)
    if not isinstance(options, TreeOptions):
        return grow_flat_tree(words, steps, labels, classes, learning)
    learning = evolve(learning, anchored=options.start == "anchored", lags=options.lags)
    if isinstance(options, ForestOptions):
        return grow_forest(words, steps, labels, classes, learning, options.trees, seed)
    return grow_tree(words, steps, labels, classes, learning)


def common_pitches(usage: Ints) -> Ints:
    """Sorted: all but the rarest pitches, which together make up 1% of the notes at most.

    `usage` counts the notes of each MIDI number.
    """
    rarest_first = np.argsort(usage, kind="stable")
    is_common = np.cumsum(usage[rarest_first]) > _RARE_SHARE * usage.sum()
    return np.sort(rarest_first[is_common])
