"""Against the study's known answers, scipy.stats and brute force."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.linear_model import LogisticRegression

from melodyfw_reports.rank_tests import holm, sign_test, spearman, wilcoxon
from melodyfw_survey.results import statistics as ours


def test_the_studys_binomial():
    assert sign_test(11, 2) == approx(184 / 8192)
    assert sign_test(0, 0) == sign_test(4, 4) == 1


def test_the_studys_spearman():
    vectors = [[1, 1, 2, 3, 5, 4]] * 2 + [[3, 4, 5, 3, 2, 1], [1, 2, 3, 4, 1, 5]]
    rho, exact, by_t = zip(*(spearman(np.arange(6.0), np.array(v)) for v in vectors), strict=True)
    assert rho == approx([0.927634, 0.927634, -0.695725, 0.550782], abs=1e-6)
    assert by_t == approx([0.007666, 0.007666, 0.124789, 0.257369], abs=1e-6)
    assert holm(by_t) == approx([0.030663, 0.030663, 0.249579, 0.257369], abs=1e-6)
    assert (exact[0], holm(exact)[0]) == approx((16 / 720, 64 / 720))


def test_the_studys_wilcoxon():
    assert wilcoxon(np.arange(1.0, 11)) == (0, 2 / 1024)
    tied = np.array([2.0] * 4 + [3] * 4 + [4] * 4 + [0] * 3)
    assert wilcoxon(tied, exact=False) == approx((0, 0.0019659), abs=1e-7)


def test_the_improvements_of_the_constrained_markov_paper():
    assert ours.improvement(7.28, 5.52) == approx(31.88, abs=0.005)
    assert ours.improvement(6.17, 5.06) == approx(21.95, abs=0.02)


@given(st.lists(st.integers(-4, 4), max_size=9))
def test_wilcoxon_counts_every_way_to_give_the_signs(thirds):
    kept = np.array([one for one in thirds if one])
    ranks = stats.rankdata(abs(kept))
    sums = [abs(ranks @ signs) for signs in product((1, -1), repeat=len(kept))]
    noisy = (np.array(thirds) + np.arange(len(thirds))) / 3 - np.arange(len(thirds)) / 3
    assert wilcoxon(noisy)[1] == approx(np.mean(sums >= abs(ranks @ np.sign(kept))))


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=5)] * 2)
def test_rank_sum_counts_every_way_to_split(first, second):
    ranks = stats.rankdata(first + second) - (len(first + second) + 1) / 2
    sums = [abs(sum(some)) for some in combinations(ranks, len(first))]
    assert ours.rank_sum(np.array(first), np.array(second)) == approx(
        np.mean(np.array(sums) >= sums[0])
    )


def test_large_samples_agree_with_scipy():
    x, y = np.random.default_rng(0).integers(1, 6, (2, 500)).astype(float)
    assert wilcoxon(x - y) == approx(tuple(stats.wilcoxon(x - y, correction=False)))
    assert ours.rank_sum(x, y) == approx(stats.mannwhitneyu(x, y, use_continuity=False).pvalue)
    assert spearman(x, y)[:2] == approx(tuple(stats.spearmanr(x, y)))
    assert ours.mean_interval(x, 0.1) == approx(stats.ttest_1samp(x, 0).confidence_interval(0.9))
    assert spearman(x, np.ones(500)) is None


def test_krippendorffs_own_example():
    """From "Computing Krippendorff's Alpha-Reliability" (2011): four observers, twelve units."""
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    assert ours.krippendorff([list(map(int, unit)) for unit in units]) == approx(0.815, abs=5e-4)
    assert ours.krippendorff([[1], [2]]) is ours.krippendorff([[3, 3]]) is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_bradley_terry_is_logistic_regression():
    wins = np.random.default_rng(1).integers(1, 20, (4, 4)) * (1 - np.eye(4))
    rows = np.array([np.eye(4)[i] - np.eye(4)[j] for i, j in np.ndindex(4, 4)])
    fit = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10)
    fit.fit([*rows, *-rows], [1] * 16 + [0] * 16, [*wins.ravel()] * 2)
    worths = np.exp(fit.coef_[0])
    assert ours.bradley_terry(wins) == approx(worths / worths.sum(), abs=1e-4)
    assert ours.bradley_terry(np.array([[0.0, 5], [0, 0]])) == approx([1, 0], abs=1e-4)
