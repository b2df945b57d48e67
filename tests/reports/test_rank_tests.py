import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from melodyfw_reports.rank_tests import (
    Tally,
    hodges_lehmann,
    holm,
    kruskal_wallis,
    mann_whitney,
    needed,
)

scores = st.integers(0, 6).map(lambda n: n / 7) | st.integers(-(10**6), 10**6).map(
    lambda n: n / 999
)
samples = st.lists(scores, min_size=1, max_size=40).map(np.array)


@given(st.lists(samples, min_size=2, max_size=4))
def test_kruskal_wallis_equals_scipy(sets):
    assume(np.ptp(np.concatenate(sets)) > 0)
    found = kruskal_wallis([Tally.of(one) for one in sets])
    assert found == pytest.approx(tuple(stats.kruskal(*sets)), abs=1e-6)


@given(samples, samples)
def test_mann_whitney_equals_scipy(x, y):
    assume(np.ptp(np.concatenate([x, y])) > 0)
    assert mann_whitney(Tally.of(x), Tally.of(y)) == pytest.approx(tuple(stats.mannwhitneyu(x, y)))


@given(samples, samples)
def test_hodges_lehmann_equals_sorting_every_difference(x, y):
    differences = np.sort(np.subtract.outer(x, y).ravel())
    pairs = len(differences)
    c = math.floor(pairs / 2 - 1.959964 * math.sqrt(pairs * (len(x) + len(y) + 1) / 12))
    interval = (differences[c - 1], differences[-c]) if c >= 1 else (None, None)
    found = hodges_lehmann(Tally.of(x), Tally.of(y), 0.05)
    assert found == pytest.approx((np.median(differences), *interval), abs=1e-10)


def test_holm():
    adjusted = holm([0.007666, 0.124789, 0.007666, 0.257369])
    assert adjusted == pytest.approx([0.030664, 0.249578, 0.030664, 0.257369])
    assert holm([0.6, 0.9]) == [1, 1]


def test_constant_scores_and_ties_that_rounding_hides():
    one, other = Tally.of(np.full(9, 0.1 + 0.2)), Tally.of(np.array([0.3, 0.3, np.nan]))
    assert kruskal_wallis([one, other]) == (0, 1)
    assert mann_whitney(one, other) == (9, 1)
    assert hodges_lehmann(one, other, 0.05)[0] == 0


def test_a_million_scores_a_set():
    rng = np.random.default_rng(0)
    x, y = rng.normal(0.01, size=10**6).round(4), rng.normal(size=10**6).round(4)
    found = mann_whitney(Tally.of(x), Tally.of(y))
    assert found == pytest.approx(tuple(stats.mannwhitneyu(x, y)), rel=1e-6, abs=0)
    _, low, high = hodges_lehmann(Tally.of(x), Tally.of(y), 0.05)
    assert low < 0.01 < high < low + 0.007


def test_the_needed_size_gives_the_promised_power():
    rng = np.random.default_rng(0)

    def draw(n):
        return Tally.of(rng.normal(0.4, 1, n)), Tally.of(rng.normal(0, 1, n))

    first, second = draw(20_000)
    n = needed(first, second, 2 * mann_whitney(first, second)[0] / 20_000**2 - 1, 0.05)
    assert 0.74 < np.mean([mann_whitney(*draw(n))[1] < 0.05 for _ in range(500)]) < 0.86
