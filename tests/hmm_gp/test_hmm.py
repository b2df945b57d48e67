from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.stats import chisquare

from melodyfw import UserError
from melodyfw.music.ragged import Ragged, offsets_of
from melodyfw_hmm_gp.hmm.model import Mealy


def rows(*sequences):
    return Ragged(
        np.array([v for row in sequences for v in row], int), offsets_of(list(map(len, sequences)))
    )


def paths(machine, outputs):
    states = range(len(machine.weights[0]))
    return {
        path: np.prod(
            [
                machine.weights[c, i, j]
                for c, (i, j) in zip(outputs, pairwise((machine.start, *path)), strict=True)
            ]
        )
        for path in product(states, repeat=len(outputs))
    }


def random_machine(rng):
    weights = rng.random((2, 3, 3)) ** 2
    return Mealy(weights / weights.sum(axis=(0, 2), keepdims=True), start=int(rng.integers(3)))


def test_the_worked_example():
    a, c_on_entering = np.array([[0.6, 0.4], [0.7, 0.3]]), np.array([0.9, 0.3])
    machine, g_then_c = (
        Mealy(np.array([a * c_on_entering, a * (1 - c_on_entering)]), start=0),
        [1, 0],
    )
    assert list(paths(machine, g_then_c).values()) == pytest.approx(
        [0.0324, 0.0072, 0.1764, 0.0252]
    )
    assert np.exp(machine.reestimated(rows(g_then_c))[1]) == pytest.approx(0.2412)
    assert machine.viterbi(rows(g_then_c)).tolist() == [1, 0]
    with pytest.raises(UserError, match="no chords"):
        machine.viterbi(rows([]))


@pytest.mark.parametrize("seed", range(20))
def test_forward_viterbi_and_a_baum_welch_step_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    machine, sequences = (
        random_machine(rng),
        [rng.integers(2, size=size).tolist() for size in (5, 1, 4)],
    )
    weights, counts = [paths(machine, outputs) for outputs in sequences], np.zeros((2, 3, 3))
    for outputs, some in zip(sequences, weights, strict=True):
        for path, weight in some.items():
            np.add.at(
                counts, (outputs, (machine.start, *path[:-1]), path), weight / sum(some.values())
            )
    better, log_likelihood = machine.reestimated(rows(*sequences))
    assert log_likelihood == pytest.approx(sum(np.log(sum(some.values())) for some in weights))
    assert better.weights == pytest.approx(counts / counts.sum(axis=(0, 2), keepdims=True))
    found = np.split(machine.viterbi(rows(*sequences)), [5, 6])
    assert [some[tuple(path)] for some, path in zip(weights, found, strict=True)] == pytest.approx(
        [max(w.values()) for w in weights]
    )


def test_baum_welch_never_lowers_the_likelihood():
    rng = np.random.default_rng(0)
    machine, outputs, history = random_machine(rng), rows(*rng.integers(2, size=(5, 30))), []
    for _ in range(60):
        machine, log_likelihood = machine.reestimated(outputs)
        history.append(log_likelihood)
    assert np.diff(history).min() > -1e-9 and history[-1] > history[0] + 1


def test_ties_take_the_lowest_state():
    assert Mealy(np.full((1, 3, 3), 1 / 3), 2).viterbi(rows([0, 0, 0])).tolist() == [0, 0, 0]


def test_sampled_paths_fit_the_posterior():
    rng = np.random.default_rng(1)
    machine = random_machine(rng)
    weights = paths(machine, [0, 1, 1])
    seen = Counter(map(tuple, machine.sample(np.tile([0, 1, 1], (20_000, 1)), rng).tolist()))
    assert (
        chisquare(
            [seen[p] for p in weights],
            [20_000 * w / sum(weights.values()) for w in weights.values()],
        )[1]
        > 1e-3
    )


def test_counting_smooths_as_specified():
    machine = Mealy.counted(rows([0, 1, 1]), np.array([0, 1, 0]), (2, 2), start=0)
    into_one = (1 + 0.1) / (2 + 0.2)
    assert machine.weights[1, 0, 1] == pytest.approx(1.1 / 2.2 * (1 + 5 * into_one) / (1 + 5))
    assert machine.weights.sum(axis=(0, 2)) == pytest.approx([1, 1])
