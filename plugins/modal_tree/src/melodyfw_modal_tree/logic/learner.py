"""Grows modal trees and forests, and the flat tree that they are compared with."""

from contextlib import closing

import numpy as np
from attrs import frozen

from melodyfw.compiling import call_compiled
from melodyfw.music.ragged import Array, Ints
from melodyfw.workers import Progress
from melodyfw_modal_tree.logic.intervals import GLOBAL, WHOLE, relation_codes, some_point
from melodyfw_modal_tree.logic.splits import Scratch, Table, best_split, decide, fill
from melodyfw_modal_tree.logic.tree import NO, YES, Forest

_LEAST_GAIN = 0.002
_SAMPLED = 0.7


@frozen
class Learning:
    leaf: int = 20
    evidence: float = 10
    """The least that a split must gain in all, as n times its gain in nats."""
    depth: int | None = None
    anchored: bool = True
    lags: bool = True


REFERENCE = Learning(leaf=4, evidence=0, lags=False)
"""The pruning of ModalDecisionTrees.jl."""


def grow_tree(
    words: Array,
    steps: int,
    labels: Ints,
    classes: int,
    how: Learning,
    rng: np.random.Generator | None = None,
) -> Forest:
    """`words` has shape (instances, rows). With `rng`, each node sees a random half of the rows."""
    table, labels = _table(words, steps, how), np.ascontiguousarray(labels, np.int64)
    scratch, all_rows = (
        Scratch.of(len(table.relations), classes, len(words)),
        np.arange(len(words.T)),
    )
    nodes, counts = list[list[int]](), []
    waiting = [(np.arange(len(words)), 0, -1, NO)]
    while waiting:
        instances, depth, parent, answer = waiting.pop()
        if parent >= 0:
            nodes[parent][answer] = len(nodes)
        nodes.append([-1] * 6)
        counts.append(np.bincount(labels[instances], minlength=classes))
        if (
            counts[-1].max() == len(instances)
            or depth == how.depth
            or len(instances) < 2 * how.leaf
        ):
            continue
        if parent < 0 or answer == YES:  # a no keeps its worlds, and so its table
            call_compiled(fill, table, instances, parent < 0)
        rows = np.sort(rng.permutation(all_rows)[: (len(all_rows) + 1) // 2]) if rng else all_rows
        gain, column, *test = call_compiled(
            best_split, table, instances, labels, rows, how.leaf, some_point(steps), scratch
        )
        if column >= 0 and gain >= max(how.evidence, _LEAST_GAIN * len(instances)):
            nodes[-1][:YES] = [table.relations[column], *test]
            yes = call_compiled(decide, table, instances, column, *test)
            waiting += [
                (instances[~yes], depth + 1, len(nodes) - 1, NO),
                (instances[yes], depth + 1, len(nodes) - 1, YES),
            ]
    return Forest(
        np.array(nodes), np.array(counts, float), np.zeros(1, np.int64), steps, how.anchored
    )


def _table(words: Array, steps: int, how: Learning) -> Table:
    relations, filled = relation_codes(steps, how.lags), words != 0
    worlds = np.zeros((len(words), steps), np.uint64)
    worlds[:, -1] = how.anchored << steps - 1
    entry = np.where(filled, np.cumsum(filled, dtype=np.int32).reshape(filled.shape) - 1, -1)
    reaches = np.zeros((len(words), len(relations)), bool)
    ranks = np.empty((filled.sum(), len(relations), 2), np.int16)
    return Table(np.ascontiguousarray(words), steps, relations, worlds, reaches, entry, ranks)


def grow_forest(
    words: Array, steps: int, labels: Ints, classes: int, how: Learning, trees: int, seed: int = 0
) -> Forest:
    """Each tree learns from 70% as many instances, drawn with replacement."""
    grown, rng = [], np.random.default_rng(seed)
    with closing(Progress("Growing trees", trees)) as progress:
        for _ in range(trees):
            drawn = np.sort(rng.integers(len(words), size=max(1, round(_SAMPLED * len(words)))))
            grown.append(grow_tree(words[drawn], steps, labels[drawn], classes, how, rng))
            progress.advance()
    return Forest.of(grown)


def cells_of(words: Array, steps: int) -> Array:
    """Shape (instances, rows × steps)."""
    bits = np.unpackbits(
        np.ascontiguousarray(words, "<u8").view(np.uint8), axis=1, bitorder="little"
    )
    return bits.reshape(len(words), -1, 64)[:, :, :steps].reshape(len(words), -1)


def grow_flat_tree(words: Array, steps: int, labels: Ints, classes: int, how: Learning) -> Forest:
    """The usual entropy tree on single cells, each of which is a question about one lag.

    Cells are 0 or 1, so a node needs only their sums by class, and its larger child's sums are
    what the smaller one leaves.
    """
    cells, sizes = cells_of(words, steps), np.arange(len(words) + 1)
    n_log_n, nodes, counts = sizes * np.log(np.maximum(sizes, 1)), list[list[int]](), []

    def sums(instances: Ints) -> Ints:
        return np.array(
            [cells[instances[labels[instances] == one]].sum(0, np.int32) for one in range(classes)]
        )

    def impurity(by_class: Ints) -> Array:
        return np.asarray(n_log_n[by_class.sum(0)] - n_log_n[by_class].sum(0))

    waiting = [(sizes[:-1], sums(sizes[:-1]), 0, -1, NO)]
    while waiting:
        instances, on, depth, parent, answer = waiting.pop()
        if parent >= 0:
            nodes[parent][answer] = len(nodes)
        nodes.append([-1] * 6)
        counts.append(totals := np.bincount(labels[instances], minlength=classes))
        gains = impurity(totals) - impurity(on) - impurity(totals[:, None] - on)
        gains[np.minimum(on.sum(0), len(instances) - on.sum(0)) < how.leaf] = 0
        if gains[cell := int(gains.argmax())] >= max(how.evidence, 1e-9) and depth != how.depth:
            nodes[-1][:YES] = [GLOBAL + steps - cell % steps, cell // steps, 0, WHOLE]
            yes = cells[instances, cell] > 0
            on_yes = sums(instances[yes]) if yes.mean() < 0.5 else on - sums(instances[~yes])
            waiting += [
                (instances[~yes], on - on_yes, depth + 1, len(nodes) - 1, NO),
                (instances[yes], on_yes, depth + 1, len(nodes) - 1, YES),
            ]
    return Forest(np.array(nodes), np.array(counts, float), np.zeros(1, np.int64), steps, True)
