"""Trees and forests as flat arrays, and how an instance finds its leaves."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import Floats
from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.ragged import Array, Ints, offsets_of
from melodyfw_modal_tree.logic.intervals import (
    GLOBAL,
    ONE,
    REACH,
    USED,
    ZERO,
    all_steps,
    best_share,
    bit,
    bit_kernel,
    passing,
    reach,
)

RELATION, ROW, OFF, THRESHOLD, YES, NO = range(6)
_PRIOR = 8
_WORLDS = GLOBAL + 1


class Walker(NamedTuple):
    """A forest with room to work in, for compiled code."""

    nodes: Ints
    roots: Ints
    probabilities: Floats
    steps: int
    anchored: bool
    from_steps: Array
    """Shape (steps + 1, relations, `REACH`): the reach from each single step, and from no world."""
    scratch: Array


@frozen(eq=False)
class Forest:
    """One tree or more. A parent comes before its children."""

    nodes: Ints
    """Shape (nodes, 6): a decision, then the nodes for yes and no. A leaf's are -1."""
    counts: Floats
    """Shape (nodes, classes): the training instances that came this way."""
    roots: Ints
    steps: int
    anchored: bool
    """It starts from the last step. Otherwise it starts with no world."""

    @classmethod
    def of(cls, trees: Sequence[Self]) -> Self:
        """Single trees, joined into one forest."""
        sizes = [len(tree.nodes) for tree in trees]
        roots = offsets_of(sizes)[:-1]
        nodes = np.concatenate([tree.nodes for tree in trees])
        is_inner = nodes[:, YES] >= 0
        nodes[is_inner, YES:] += np.repeat(roots, sizes)[is_inner, None]
        counts = np.concatenate([tree.counts for tree in trees])
        return cls(nodes, counts, roots, trees[0].steps, trees[0].anchored)

    def probabilities(self) -> Floats:
        """Shape (nodes, classes). A node's counts, plus eight more spread as its parent's are."""
        probabilities = np.full(self.counts.shape, 1 / self.counts.shape[1])
        level = self.roots
        while len(level):
            counts = self.counts[level]
            totals = counts.sum(axis=1, keepdims=True)
            probabilities[level] = (counts + _PRIOR * probabilities[level]) / (totals + _PRIOR)
            parents = level[self.nodes[level, YES] >= 0]
            children = self.nodes[parents, YES:]
            probabilities[children] = probabilities[parents, None]
            level = children.ravel()
        return probabilities

    def walker(self) -> Walker:
        """The forest as compiled code takes it."""
        scratch = np.zeros((_WORLDS + 1, REACH), np.uint64)
        from_steps = call_compiled(_from_steps, self.steps)
        return Walker(
            np.array(self.nodes),
            np.array(self.roots),
            self.probabilities(),
            self.steps,
            self.anchored,
            from_steps,
            scratch,
        )

    def leaves(self, words: Array) -> Ints:
        """Shape (instances, trees)."""
        return np.asarray(call_compiled(_leaves, self.walker(), words))

    def predict(self, words: Array) -> Floats:
        """Shape (instances, classes): the mean of the trees' probabilities."""
        return np.asarray(self.probabilities()[self.leaves(words)].mean(axis=1))


@kernel
def _from_steps(steps: int) -> Array:
    found = np.zeros((steps + 1, GLOBAL + 1, REACH), np.uint64)
    for step in range(steps + 1):
        worlds = np.zeros(REACH, np.uint64)
        if step < steps:
            worlds[step] = bit(step)
        for relation in range(GLOBAL + 1):
            reach(worlds, relation, steps, found[step, relation])
    return found


@kernel
def _leaves(walker: Walker, words: Array) -> Ints:
    found = np.empty((len(words), len(walker.roots)), np.int64)
    for one in range(len(words)):
        for tree, root in enumerate(walker.roots):
            found[one, tree] = leaf_of(walker, root, words[one])
    return found


@bit_kernel
def leaf_of(walker: Walker, node: int, words: Array) -> int:
    """Worlds are worked out only when a later question needs them, and each reach only once."""
    nodes, steps, scratch = walker.nodes, walker.steps, walker.scratch
    single = steps - 1 if walker.anchored else steps  # the one world, or -1 for those in scratch
    pending, pending_word, pending_single, known = -1, ZERO, 0, 0
    while nodes[node, YES] >= 0:
        relation, threshold = nodes[node, RELATION], nodes[node, THRESHOLD]
        word = words[nodes[node, ROW]] ^ (all_steps(steps) * np.uint64(nodes[node, OFF]))
        if relation > GLOBAL:
            step = steps + GLOBAL - relation
            yes = (word >> np.uint64(step) & ONE == ONE) | (threshold == 0)
            if yes:
                single, pending = step, -1
        elif word == ZERO and threshold > 0:
            yes = False
        else:
            if pending >= 0 and relation < GLOBAL:
                earlier = nodes[pending, RELATION]
                source = (
                    scratch[earlier]
                    if pending_single < 0
                    else walker.from_steps[pending_single, earlier]
                )
                passing(source, pending_word, nodes[pending, THRESHOLD], steps, scratch[_WORLDS])
                pending, known = -1, 0
            origin = 0 if relation == GLOBAL else single
            if origin < 0 and not known >> relation & 1:
                reach(scratch[_WORLDS], relation, steps, scratch[relation])
                known |= 1 << relation
            reached = scratch[relation] if origin < 0 else walker.from_steps[origin, relation]
            if word == all_steps(steps):
                yes = reached[USED] != ZERO
            else:
                yes = best_share(reached, word, threshold) >= threshold
            if yes:
                pending, pending_word, pending_single, single = node, word, origin, -1
        node = nodes[node, YES] if yes else nodes[node, NO]
    return node


@bit_kernel
def add_up_leaves(walker: Walker, words: Array, out: Floats) -> None:
    """The probabilities of each class, added up over the trees."""
    for label in range(len(out)):
        out[label] = 0
    for root in walker.roots:
        leaf = leaf_of(walker, root, words)
        for label in range(len(out)):
            out[label] += walker.probabilities[leaf, label]
