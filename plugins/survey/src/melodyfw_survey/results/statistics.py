"""The tests, on plain numbers. All are two-sided. scipy.stats, slow to import, checks them."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import permutations

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from melodyfw import Array, Floats

_DECIMALS = 12  # so that ties do not depend on the order of arithmetic
_EXACT_SIGNS, _EXACT_RANKS, _EXACT_ORDERS = 300, 60, 9


def _doubled_ranks(values: Floats) -> Array:
    """Twice each rank, which is a whole number even where ties share one."""
    _, index, counts = np.unique(values.round(_DECIMALS), return_inverse=True, return_counts=True)
    return np.asarray((2 * counts.cumsum() - counts + 1)[index])


def _normal_p(distance: float, variance: float) -> float:
    return math.erfc(abs(distance) / math.sqrt(2 * variance)) if variance else 1.0


def wilcoxon(differences: Floats, exact: bool = True) -> tuple[float, float]:
    """W, the smaller sum of signed ranks, and its p. Zeros are dropped.

    Up to 300 differences the p is exact, ties included. Otherwise it is the normal approximation.
    """
    differences = differences[differences.round(_DECIMALS) != 0]
    ranks = _doubled_ranks(abs(differences))
    w = int(min(ranks[differences > 0].sum(), ranks[differences < 0].sum()))
    if not exact or len(ranks) > _EXACT_SIGNS:
        return w / 2, _normal_p(w - ranks.sum() / 2, (ranks.astype(float) ** 2).sum() / 4)
    chances = np.eye(1, w + 1)[0]  # of each sum up to w, as the ranks take their signs in turn
    for rank in ranks.tolist():
        chances[rank:] += chances[: max(w + 1 - rank, 0)]
        chances /= 2
    return w / 2, min(1.0, 2 * float(chances.sum()))


def rank_sum(first: Floats, second: Floats) -> float:
    """The p of Mann-Whitney's test: exact up to 60 values in all, ties included."""
    ranks, n = _doubled_ranks(np.concatenate([first, second])), len(first)
    distance = abs(int(ranks[:n].sum()) - n * (len(ranks) + 1))
    if len(ranks) > _EXACT_RANKS:
        return _normal_p(distance, n * len(second) * float(ranks.var()) / (len(ranks) - 1))
    ways = np.zeros((n + 1, ranks.sum() + 1))  # to choose so many ranks with such a sum
    ways[0, 0] = 1
    for rank in ranks.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    as_far = abs(np.arange(ways.shape[1]) - n * (len(ranks) + 1)) >= distance
    return min(1.0, float(ways[n, as_far].sum() / ways[n].sum()))


def mean_interval(values: Floats, alpha: float) -> tuple[float | None, float | None]:
    """Student's."""
    if len(values) < 2:
        return None, None
    reach = stdtrit(len(values) - 1, 1 - alpha / 2) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)


def binomial(wins: int, losses: int) -> float:
    """The exact p, at a chance of one half."""
    return (
        min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1.0
    )


def improvement(ours: float, theirs: float) -> float | None:
    """The size of the difference, as a percentage of theirs."""
    return 100 * abs(ours - theirs) / theirs if theirs else None


@cache
def _orders(count: int) -> Array:
    return np.array(list(permutations(range(count))), np.int8)


def spearman(first: Floats, second: Floats) -> tuple[float, float, float] | None:
    """Rho, its p, and the p from Student's t. Up to nine pairs the first p is exact.

    None below three pairs, or if either side is constant.
    """
    n = len(first)
    x, y = (_doubled_ranks(side) - (n + 1) for side in (first, second))
    if n < 3 or not (x.any() and y.any()):
        return None
    rho = float(np.clip(x @ y / math.sqrt(float(x @ x) * float(y @ y)), -1, 1))
    t = abs(rho) * math.sqrt((n - 2) / (1 - rho**2)) if abs(rho) < 1 else math.inf
    by_t = 2 * float(stdtr(n - 2, -t))
    if n > _EXACT_ORDERS:
        return rho, by_t, by_t
    products = y.astype(np.float32)[_orders(n)] @ x.astype(np.float32)
    return rho, float((abs(products) >= abs(x @ y)).mean()), by_t


def krippendorff(units: Sequence[Sequence[float]]) -> float | None:
    """Ordinal alpha, from the ratings of each unit: 1 is full agreement, and 0 is chance.

    The ordinal distance is the difference of mid-ranks, so alpha is one less the ratio of the
    ranks' variance within units to their variance overall. None if nothing can be compared.
    """
    if not (units := [unit for unit in units if len(unit) > 1]):
        return None
    ranks = _doubled_ranks(np.concatenate(units).astype(float))
    parts = np.split(ranks, np.cumsum([len(unit) for unit in units[:-1]], dtype=int))
    within = sum(len(part) * part.var(ddof=1) for part in parts) / len(ranks)
    return float(1 - within / ranks.var(ddof=1)) if ranks.var() else None


def bradley_terry(wins: Floats) -> Floats:
    """Worths that sum to 1, such that i beats j with the chance i / (i + j).

    `wins[..., i, j]` counts the wins of i over j. This is Newman's (2023) iteration to the most
    likely worths. A millionth of a win each way keeps an unbeaten set's worth finite.
    """
    size = wins.shape[-1]
    wins, worths = wins + 1e-6 * (1 - np.eye(size)), np.ones(wins.shape[:-1])
    for _ in range(1000):
        before = worths.copy()
        for i in range(size):
            totals = worths[..., i, None] + worths
            won, lost = wins[..., i, :] * worths / totals, wins[..., :, i] / totals
            worths[..., i] = won.sum(-1) / lost.sum(-1)
        worths /= worths.sum(-1, keepdims=True)
        if abs(worths - before).max() < 1e-9:
            break
    return worths
