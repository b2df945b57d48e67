"""Two-sided rank tests on plain numbers, for the reports and for any plugin that needs them.

Distributions come from scipy.special. The tests themselves are written out, and are checked
against scipy.stats and brute force, for three reasons (CPU time, scipy 1.17):

- Importing scipy.stats takes a further 1.0 s, which every report would pay.
- Scores tie a great deal, so a `Tally` sorts each set once for every test. For four sets of a
  million scores, Kruskal-Wallis and the six Mann-Whitney tests take 0.05 s, against 2.3 s.
- Its exact methods ignore ties, and it has neither Holm's correction nor Hodges-Lehmann's shift.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import permutations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, chdtrc, stdtr

from melodyfw.music.ragged import Array, Floats, Ints, offsets_of

DECIMALS = 12  # Values are rounded, so that ties do not depend on the order of arithmetic.
POWER = 0.8

# The largest samples whose p is exact.
_EXACT_SMALLER_SET = 8
_EXACT_LARGER_SET = 50
_EXACT_DIFFERENCES = 300
_EXACT_PAIRS = 9

_NO_EFFECT = 1e-9
_SMALLEST_P_SHOWN = 0.001


class Tally(NamedTuple):
    """A set of scores: each distinct one in rising order, with its count."""

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, scores: Floats) -> "Tally":
        """Leaves out the scores that are undefined."""
        defined = scores[np.isfinite(scores)].round(DECIMALS)
        return cls(*np.unique(defined, return_counts=True))

    @property
    def n(self) -> int:
        """The number of scores."""
        return int(self.counts.sum())

    def below(self, values: Floats) -> Floats:
        """How many scores lie below each of `values`, a tie counting one half."""
        running = offsets_of(self.counts)
        lower = running[np.searchsorted(self.values, values, "left")]
        lower_or_equal = running[np.searchsorted(self.values, values, "right")]
        return (lower + lower_or_equal) / 2


def doubled_ranks(values: Floats) -> Array:
    """Twice the rank of each value, which is a whole number even where ties share a rank."""
    _, index, counts = np.unique(values.round(DECIMALS), return_inverse=True, return_counts=True)
    return np.asarray((2 * counts.cumsum() - counts + 1)[index])


def _tie_correction(tallies: Sequence[Tally]) -> float:
    """The share of the ranks' variance that ties leave: 1 with none, 0 if all scores are equal."""
    values = np.concatenate([tally.values for tally in tallies])
    counts = np.concatenate([tally.counts for tally in tallies])
    ties = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    total = ties.sum()
    return float(1 - (ties**3 - ties).sum() / (total**3 - total))


def _normal_p(distance: float, variance: float) -> float:
    """The two-sided p of a statistic that lies this far from its mean."""
    if not variance or distance <= 0:
        return 1.0
    return math.erfc(distance / math.sqrt(2 * variance))


def kruskal_wallis(tallies: Sequence[Tally]) -> tuple[float, float]:
    """H, corrected for ties, and its p. If every score is the same, H is 0 and p is 1."""
    total = sum(tally.n for tally in tallies)
    correction = _tie_correction(tallies)
    if not correction:
        return 0.0, 1.0
    spread = 0.0
    for tally in tallies:
        below = sum(float(other.below(tally.values) @ tally.counts) for other in tallies)
        spread += tally.n * (below / tally.n - total / 2) ** 2
    h = 12 * spread / (total * (total + 1) * correction)
    return float(h), float(chdtrc(len(tallies) - 1, h))


def mann_whitney(
    first: Tally, second: Tally, exact: bool | None = None, continuity: bool = True
) -> tuple[float, float]:
    """U (the pairs in which the first is higher, a tie counting one half) and its p.

    An `exact` p allows for ties, and suits up to about 60 scores. By default the p is exact for
    two small sets without ties. Otherwise it is the normal approximation, corrected for ties and,
    if asked, for `continuity`.
    """
    u = float(second.below(first.values) @ first.counts)
    if exact is None:
        smaller, larger = sorted([first.n, second.n])
        is_small = smaller <= _EXACT_SMALLER_SET and larger <= _EXACT_LARGER_SET
        exact = is_small and _tie_correction([first, second]) == 1
    if exact:
        return u, _exact_rank_sum_p(first, second)
    pairs = first.n * second.n
    distance = abs(u - pairs / 2)
    if continuity:
        distance -= 0.5
    variance = _tie_correction([first, second]) * pairs * (first.n + second.n + 1) / 12
    return u, _normal_p(distance, variance)


def _exact_rank_sum_p(first: Tally, second: Tally) -> float:
    """Counts the ways to split the scores in two.

    With ties, scipy's exact method is wrong, and its permutation method lists every split: it
    takes 68 ms for 8 scores against 8, where this takes 0.2 ms, and cannot reach 30 against 30.
    """
    ranks = doubled_ranks(np.concatenate([np.repeat(*first), np.repeat(*second)]))
    size = first.n
    ways = np.zeros((size + 1, ranks.sum() + 1))  # to choose so many ranks with such a sum
    ways[0, 0] = 1
    for rank in ranks.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    mean = size * (len(ranks) + 1)
    distances = abs(np.arange(ways.shape[1]) - mean)
    is_as_far = distances >= distances[ranks[:size].sum()]
    return min(1.0, float(ways[size, is_as_far].sum() / ways[size].sum()))


def needed(first: Tally, second: Tally, effect: float, alpha: float) -> int | None:
    """The size of each set that gives 80% power at this rank-biserial effect (Noether, 1987).

    It allows for the ties in these two sets. It is None if there is no effect.
    """
    if abs(effect) < _NO_EFFECT:
        return None
    z = NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(POWER)
    size = _tie_correction([first, second]) * z**2 / (1.5 * effect**2)
    return max(math.ceil(size), 2)


def hodges_lehmann(
    first: Tally, second: Tally, alpha: float
) -> tuple[float, float | None, float | None]:
    """The median of all differences, first minus second, and its rank interval.

    The interval is None where the sets are too small to have one at this level.
    """
    pairs = first.n * second.n
    middle = [_difference(first, second, rank) for rank in {(pairs + 1) // 2, pairs // 2 + 1}]
    median = sum(middle) / len(middle)
    spread = math.sqrt(pairs * (first.n + second.n + 1) / 12)
    edge = math.floor(pairs / 2 - NormalDist().inv_cdf(1 - alpha / 2) * spread)
    if edge < 1:
        return median, None, None
    return median, _difference(first, second, edge), _difference(first, second, pairs + 1 - edge)


def _difference(first: Tally, second: Tally, rank: int) -> float:
    """The rank-th smallest difference, by bisection, since there may be 10^12 of them."""
    x = first.values
    y = second.values
    at_least = second.n - offsets_of(second.counts)
    padded = np.concatenate([[-np.inf], y, [np.inf]])
    low = x[0] - y[-1]
    high = x[-1] - y[0]
    while high - low > 10**-DECIMALS / 2:
        middle = (low + high) / 2
        if not low <= middle < high:  # no float lies between them
            break
        cut = np.searchsorted(y, x - middle)  # x - y is at most `middle` for y[cut:]
        if first.counts @ at_least[cut] >= rank:  # each bound moves on to a real difference
            high = min(middle, (x - padded[cut + 1]).max())
        else:
            low = max(np.nextafter(middle, np.inf), (x - padded[cut]).min())
    return round(float(high), DECIMALS) + 0.0  # adding 0 turns -0.0 into 0.0


def wilcoxon(differences: Floats, exact: bool = True) -> tuple[float, float]:
    """The signed-rank test: W, the smaller sum of signed ranks, and its p. Zeros are dropped.

    Up to 300 differences the p is exact, ties included. Otherwise it is the normal approximation.
    """
    differences = differences[differences.round(DECIMALS) != 0]
    ranks = doubled_ranks(abs(differences))
    doubled_w = int(min(ranks[differences > 0].sum(), ranks[differences < 0].sum()))
    if exact and len(ranks) <= _EXACT_DIFFERENCES:
        return doubled_w / 2, _exact_signed_rank_p(ranks, doubled_w)
    variance = (ranks.astype(float) ** 2).sum() / 4
    return doubled_w / 2, _normal_p(ranks.sum() / 2 - doubled_w, variance)


def _exact_signed_rank_p(ranks: Array, observed: int) -> float:
    """Follows the probability of each sum up to `observed`, as the ranks take their signs in turn.

    With ties, scipy's exact method is wrong, and its permutation method lists every choice of
    signs: it takes 1.1 s for 14 differences, where this takes 0.4 ms.
    """
    probabilities = np.zeros(observed + 1)
    probabilities[0] = 1
    for rank in ranks.tolist():
        probabilities[rank:] += probabilities[: max(observed + 1 - rank, 0)]
        probabilities /= 2
    return min(1.0, 2 * float(probabilities.sum()))


def sign_test(wins: int, losses: int) -> float:
    """The exact binomial p of so many wins and losses, if each has a probability of one half."""
    if not wins + losses:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def spearman(first: Floats, second: Floats) -> tuple[float, float, float] | None:
    """Rho, its p, and the p from Student's t. Up to nine pairs the first p is exact.

    It is None below three pairs, or if either side is constant.
    """
    n = len(first)
    x = doubled_ranks(first) - (n + 1)
    y = doubled_ranks(second) - (n + 1)
    if n < 3 or not x.any() or not y.any():
        return None
    rho = float(np.clip(x @ y / math.sqrt(float(x @ x) * float(y @ y)), -1, 1))
    t = abs(rho) * math.sqrt((n - 2) / (1 - rho**2)) if abs(rho) < 1 else math.inf
    p_by_t = 2 * float(stdtr(n - 2, -t))
    if n > _EXACT_PAIRS:
        return rho, p_by_t, p_by_t
    # scipy's spearmanr has no exact p. Its permutation_test takes 0.56 s for nine pairs, where
    # this takes 0.02 s once the orders are listed.
    products = y.astype(np.float32)[_orders(n)] @ x.astype(np.float32)
    return rho, float((abs(products) >= abs(x @ y)).mean()), p_by_t


@cache
def _orders(count: int) -> Array:
    return np.array(list(permutations(range(count))), np.int8)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values of a family of tests, adjusted by the step-down method of Holm (1979)."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(float, adjusted))


def p_text(p: float | None) -> str:
    """A p-value for a table, such as "0.032" or "< 0.001". None is a dash."""
    if p is None:
        return "-"
    return f"< {_SMALLEST_P_SHOWN}" if p < _SMALLEST_P_SHOWN else f"{p:.3f}"
