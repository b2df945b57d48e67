from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melodyfw import QUARTER, Key, Meter, parse_chord
from melodyfw.music.sounding import tone_masks
from melodyfw_hmm_gp import experiments
from melodyfw_hmm_gp.fitness import paper
from melodyfw_hmm_gp.fitness.agents import Band, consensus
from melodyfw_hmm_gp.fitness.features import notes_of
from melodyfw_hmm_gp.harmony import CHORDS, basic_chords, forbidden_moves, names_in, number_of
from melodyfw_hmm_gp.options import HmmOptions
from melodyfw_hmm_gp.trees import evolution, kernels
from melodyfw_hmm_gp.trees.evolution import Breeding, Fitness, decode, evolve_trees
from melodyfw_hmm_gp.trees.grammar import (
    HOLD,
    PAPER_CHORDS,
    PAPER_MELODY,
    REST,
    bar_shape,
    grammar_of,
)

C = Key(0)
CHORD_TREES = grammar_of(PAPER_CHORDS, 1, np.ones(CHORDS), forbidden_moves(C))
MELODY_TREES = grammar_of(PAPER_MELODY, 1, np.ones(HOLD + 1))


def leaves_of(tree, grammar):
    values = [number_of(cell, C) if isinstance(cell, str) else cell for cell in tree]
    return decode(np.array([values], np.int16), np.array([len(tree)]), grammar)


def test_the_chords():
    names = names_in(C)
    assert (len(set(names)), len({parse_chord(name).tones for name in names})) == (204, 157)
    assert {"G", "Am7", "B7", "Dsus4"} <= set(
        np.array(names_in(Key(4, "minor")))[basic_chords(Key(4, "minor"))]
    )
    functions = [number_of(name, C) for name in ("C", "F", "G")]
    banned = sum(
        any(forbidden_moves(C)[move] for move in pairwise(four))
        for four in product(functions, repeat=4)
    )
    assert banned == 26


@pytest.mark.parametrize(
    ("tree", "fitness"),
    [
        ([-2, -2, "C", "F", -2, "G", "C"], 2),
        ([-2, -2, "C", "C", -2, "C", "C"], 2),
        (["C"], 1),
        ([-2, "C", -2, "F", -2, "G", "Bdim"], 1),
    ],
)
def test_the_papers_chord_fitness(tree, fitness):
    assert paper.chord_fitness(C, 4 * QUARTER).score(
        leaves_of(tree, CHORD_TREES), np.zeros(1, int)
    ) == [fitness]


@pytest.mark.parametrize(
    ("tree", "fitness"), [(experiments.SEED, 0.5), ([0], 0), ([-2, -2, 0, 0, -2, 9, 0], 1)]
)
def test_the_papers_melody_fitness(tree, fitness):
    score = paper.melody_fitness(
        tone_masks(experiments.PROGRESSION)[None], 2 * QUARTER, 60, 4 * QUARTER
    ).score
    assert score(leaves_of(tree, MELODY_TREES), np.zeros(1, int)) == [fitness]


def test_holds_make_dotted_notes_and_ties_but_not_sound():
    tree = [-2, -2, HOLD, -2, 0, -3, HOLD, 2, REST, -2, -2, HOLD, 4, HOLD]
    pitches, onsets, durations, _ = notes_of(*leaves_of(tree, MELODY_TREES), 60)
    assert pitches.tolist() == [60, 62, 64]
    assert (3 * onsets // QUARTER).tolist() == [12, 20, 30] and (
        3 * durations // QUARTER
    ).tolist() == [8, 2, 18]


def spans(cells, length, path=()):
    """Each leaf, with its length in quarter notes and the splits above it."""
    if (cell := next(cells)) >= 0:
        return [(cell, length, path)]
    return [
        leaf
        for _ in range(-cell)
        for leaf in spans(cells, length / -cell, (*path, (-cell, length)))
    ]


def is_valid_paper_melody(leaves):
    thirds = [[length for parts, length in path if parts == 3] for _, _, path in leaves]
    return all(len(path) <= 6 for *_, path in leaves) and all(
        len(some) <= 1 and max(some, default=0) <= 2 for some in thirds
    )


def is_valid_progression(leaves):
    dominant_to_subdominant = any(
        a % 12 in (7, 11) and b % 12 in (5, 2) for (a, *_), (b, *_) in pairwise(leaves)
    )
    return not dominant_to_subdominant and all(length in (2, 4, 8, 16) for _, length, _ in leaves)


def is_valid_jig(leaves):
    return all(
        [parts for parts, _ in path[:2]] == [2, 3][: len(path)] and length >= Fraction(1, 24)
        for _, length, path in leaves
    )


CASES = [
    (MELODY_TREES, 16, is_valid_paper_melody),
    (CHORD_TREES, 16, is_valid_progression),
    (grammar_of(bar_shape(Meter(6, 8), 64), 3, np.ones(HOLD + 1)), 3, is_valid_jig),
]


@given(st.sampled_from(CASES), st.integers(0, 2**32))
def test_operators_keep_trees_valid_and_they_decode_to_their_length(case, seed):
    (grammar, quarters, is_valid), rng = case, np.random.default_rng(seed)
    trees, spare = np.zeros((2, 1, 12, evolution._capacity(grammar)), np.int16)
    (sizes, spare_sizes), states = np.zeros((2, 1, 12), np.int64), np.array([seed], np.uint64)
    kernels.populate(np.zeros((1, grammar.roots), np.int16), 1.0, grammar, states, trees, sizes)
    for _ in range(12):
        decoded = decode(trees[0], sizes[0], grammar)
        for one, cells in enumerate(
            iter(tree[:size].tolist()) for tree, size in zip(trees[0], sizes[0], strict=True)
        ):
            leaves = [
                leaf for _ in range(grammar.roots) for leaf in spans(cells, Fraction(quarters))
            ]
            assert is_valid(leaves) and next(cells, None) is None
            assert decoded.durations[slice(*decoded.offsets[one : one + 2])].tolist() == [
                d * QUARTER for _, d, _ in leaves
            ]
        kernels.breed(
            trees,
            sizes,
            sizes + rng.random((1, 12)),
            (1, 0.5, 0.0, 0.9, 0.9),
            grammar,
            states,
            spare,
            spare_sizes,
        )
        trees, spare, sizes, spare_sizes = spare, trees, spare_sizes, sizes


def test_the_ratio_of_selections():
    assert Breeding.of(HmmOptions(population=50, selection="1:3:1")) == Breeding(
        50, 10, 0.75, 0.8, 0.1
    )
    assert [
        Breeding.of(HmmOptions(population=5, selection=ratio)).elite
        for ratio in ("10:45:45", "0:1:0")
    ] == [1, 0]


def test_a_run_does_not_depend_on_its_neighbours():
    fitness = Fitness(lambda leaves, runs: np.diff(leaves.offsets) / 30)
    few, many = (
        evolve_trees(
            np.zeros((runs, 1), int),
            1,
            MELODY_TREES,
            fitness,
            Breeding.of(HmmOptions(population=6)),
            60,
            np.random.default_rng(0),
        )
        for runs in (3, 40)
    )
    assert np.array_equal(few.best, many.best[:3]) and np.diff(many.best).min() >= 0


@pytest.mark.parametrize(
    ("experiment", "top", "rates"),
    [
        (experiments.chord_experiment, 2, {5: 0.773, 10: 0.971, 50: 1}),
        (experiments.melody_experiment, 1, {5: 0.899, 10: 0.955, 15: 0.979, 20: 0.994}),
    ],
)
def test_convergence_meets_the_acceptance_figures(experiment, top, rates):
    found = [
        np.mean(experiment(size, 1000, np.random.default_rng(size)).best[:, -1] == top)
        for size in rates
    ]
    assert found == sorted(found)
    for rate, wanted in zip(found, rates.values(), strict=True):
        assert rate >= wanted - max(3 * (2 * wanted * (1 - wanted) / 1000) ** 0.5, 0.01)


def test_agents_agree_by_a_geometric_mean():
    measures = {"a": np.array([2, 4, np.nan]), "b": np.array([1, 0.9, 1])}
    bands = {"a": Band.between(1, 3), "b": Band.between(1, 1)}
    assert consensus(measures, bands, {"b": 3}) == pytest.approx(
        [1, (1 / 2 * (1 / 5) ** 3) ** 0.25, 0]
    )
