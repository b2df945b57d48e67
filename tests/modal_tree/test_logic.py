from fractions import Fraction

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from melodyfw_modal_tree.logic import intervals
from melodyfw_modal_tree.logic.formulas import Reader, Row
from melodyfw_modal_tree.logic.learner import (
    Learning,
    cells_of,
    grow_flat_tree,
    grow_forest,
    grow_tree,
)
from melodyfw_modal_tree.logic.tree import Forest
from tests.modal_tree import oracle


def word(row):
    return np.uint64(sum(int(value) << step for step, value in enumerate(row)))


def name_of(relation):
    return (
        intervals.RELATIONS[relation]
        if relation <= intervals.GLOBAL
        else str(intervals.GLOBAL - relation)
    )


def as_set(words, steps):
    return {(x, y + 1) for x in range(steps) for y in range(steps) if int(words[x]) >> y & 1}


def after(row, worlds, relation, value, threshold):
    steps, (source, reached, out) = len(row), np.zeros((3, intervals.REACH), np.uint64)
    for x, y in worlds:
        source[x] |= np.uint64(1 << y - 1)
    intervals.reach(source, intervals.RELATIONS.index(relation), steps, reached)
    bits = word(np.array(row) == value)
    intervals.passing(reached, bits, intervals.SHARES.index(threshold), steps, out)
    return as_set(out, steps), as_set(reached, steps), intervals.best_share(reached, bits)


def test_the_worked_example():
    first = after((0, 1, 1, 0), [], "G", 1, 1)[0]
    assert first == {(1, 2), (1, 3), (2, 3)} and after((0, 1, 1, 0), first, "A", 0, 1)[0] == {
        (3, 4)
    }
    first = after((0, 0, 1, 1), [], "G", 1, 1)[0]
    assert first == {(2, 3), (2, 4), (3, 4)} and after((0, 0, 1, 1), first, "A", 0, 1)[:2] == (
        set(),
        {(3, 4)},
    )


@pytest.mark.parametrize("relation", oracle.NAMES)
def test_relations_and_shares_over_64_steps(relation):
    rng = np.random.default_rng(len(relation) + ord(relation[0]))
    for size in (1, 1, 2, 3, 9, 30):
        worlds = frozenset(
            tuple(sorted(rng.choice(65, 2, replace=False).tolist())) for _ in range(size)
        )
        worlds |= {(63, 64), (0, 64)} if size == 9 else set()
        row = tuple(np.repeat(rng.random(32) < 0.3, 2).astype(int).tolist())
        for value, threshold in ((1, Fraction(2, 5)), (0, Fraction(1)), (1, Fraction(1, 64))):
            passed, reached, best = after(row, worlds, relation, value, threshold)
            assert reached == set(oracle.reach(worlds, relation, 64))
            assert passed == oracle.passing(row, worlds, relation, value, threshold)
            shares = [oracle.share(row, value, to) for to in reached]
            assert best == (intervals.SHARES.index(max(shares)) if shares else -1)


def problem(seed):
    rng = np.random.default_rng(seed)
    steps, classes = int(rng.integers(4, 9)), int(rng.integers(2, 4))
    cells = (rng.random((36, 2, steps)) < rng.choice([0.15, 0.5], (1, 2, 1))).astype(int)
    how = Learning(
        leaf=int(rng.integers(1, 3)), evidence=0, anchored=seed % 3 == 0, lags=seed % 4 == 0
    )
    words = np.array([[word(row) for row in rows] for rows in cells])
    return cells, words, rng.integers(classes, size=36), classes, how


def nested(tree, node=0):
    relation, row, off, threshold, yes, no = tree.nodes[node].tolist()
    if yes < 0:
        return {label: count for label, count in enumerate(tree.counts[node]) if count}
    return (
        (name_of(relation), row, 1 - off, intervals.SHARES[threshold]),
        nested(tree, yes),
        nested(tree, no),
    )


def test_the_fast_learner_builds_the_naive_ones_trees_and_printed_rules_select_their_leaves():
    used, means = set(), 0
    for seed in range(60):
        cells, words, labels, classes, how = problem(seed)
        steps = cells.shape[2]
        tree, start = (
            grow_tree(words, steps, labels, classes, how),
            frozenset([(steps - 1, steps)] * how.anchored),
        )
        rows = [tuple(map(tuple, instance.tolist())) for instance in cells]
        relations = oracle.NAMES + [f"-{lag}" for lag in (1, 2, 4, 8) if how.lags and lag <= steps]
        assert nested(tree) == oracle.learn(
            [(one, start, label) for one, label in zip(rows, labels, strict=True)],
            relations,
            how.leaf,
        ), seed
        decisions = tree.nodes[tree.nodes[:, 4] >= 0]
        used |= set(map(name_of, decisions[:, 0]))
        means += np.sum(~np.isin(decisions[:, 3], (intervals.WHOLE, intervals.some_point(steps))))
        reader, leaves = (
            Reader(tree, [Row("p", "", ""), Row("q", "", "")], "abc", 4),
            tree.leaves(words)[:, 0],
        )
        for leaf in set(leaves):
            formula = reader.formula(reader.node_rules[leaf])
            selected = [
                oracle.satisfies(formula, dict(zip("pq", one, strict=True)), start) for one in rows
            ]
            assert selected == (leaves == leaf).tolist(), formula
            assert (
                np.bincount(labels[selected], minlength=classes).tolist()
                == tree.counts[leaf].tolist()
            )
    assert used >= {*oracle.NAMES, "-1", "-4"} and means > 20


def test_probabilities_lean_on_the_parent():
    nodes = np.array([[13, 0, 0, 1, 1, 2], [-1] * 6, [-1] * 6])
    tree = Forest(nodes, np.array([[6.0, 2], [0, 2], [6, 0]]), np.array([0]), 4, True)
    assert tree.probabilities()[:, 1] == pytest.approx([6 / 16, (2 + 8 * 6 / 16) / 10, 3 / 14])


def test_the_flat_tree_is_scikit_learns_and_a_forest_averages():
    cells, words, labels, classes, _ = problem(1)
    steps, how = cells.shape[2], Learning(leaf=2, evidence=0)
    assert np.array_equal(cells_of(words, steps), cells.reshape(36, -1))
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(3000, 12))
    kinds = (bits @ rng.normal(size=(12, 3)) + rng.normal(size=(3000, 3))).argmax(axis=1)
    rows = (bits.reshape(-1, 3, 4) @ [1, 2, 4, 8]).astype(np.uint64)
    theirs = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=30, min_impurity_decrease=3 / np.log(2) / 3000
    )
    ours = grow_flat_tree(rows, 4, kinds, 3, Learning(leaf=30, evidence=3))
    pairs = {*zip(ours.leaves(rows)[:, 0], theirs.fit(bits, kinds).apply(bits), strict=True)}
    assert len(pairs) == theirs.get_n_leaves() == (len(ours.nodes) + 1) // 2 > 20
    forest = grow_forest(words, steps, labels, classes, how, 5)
    assert forest.counts[forest.roots].sum(axis=1).tolist() == [25] * 5
    assert (np.searchsorted(forest.roots, forest.leaves(words), "right") == [1, 2, 3, 4, 5]).all()
