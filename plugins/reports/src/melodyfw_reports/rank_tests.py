"""Rank statistics on tallies: each distinct score once, with its count.

Scores tie a great deal, so one sort of each set serves every test, and a million melodies cost
little more than their distinct scores. The tests compare these functions with scipy.stats.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from melodyfw import Floats, Ints, offsets_of

DECIMALS = 12  # so that ties do not depend on the order of arithmetic
_EXACT_UP_TO = 8


class Tally(NamedTuple):
    values: Floats
    counts: Ints

    @classmethod
    def of(cls, scores: Floats) -> "Tally":
        return cls(*np.unique(scores[np.isfinite(scores)].round(DECIMALS), return_counts=True))

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    def below(self, values: Floats) -> Floats:
        """How many scores lie below each of `values`, a tie counting one half."""
        running = offsets_of(self.counts)
        left, right = (np.searchsorted(self.values, values, side) for side in ("left", "right"))
        return (running[left] + running[right]) / 2


def _untied(tallies: Sequence[Tally]) -> float:
    """The share of the ranks' variance that ties leave: 1 with none, 0 if all scores are equal."""
    values, counts = (np.concatenate(parts) for parts in zip(*tallies, strict=True))
    ties = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return float(1 - (ties**3 - ties).sum() / (ties.sum() ** 3 - ties.sum()))


def kruskal_wallis(tallies: Sequence[Tally]) -> tuple[float, float]:
    """H, corrected for ties, and its p. If every score is the same, H is 0 and p is 1."""
    total, untied = sum(tally.n for tally in tallies), _untied(tallies)
    if not untied:
        return 0.0, 1.0
    spread = 0.0
    for tally in tallies:
        below = sum(float(other.below(tally.values) @ tally.counts) for other in tallies)
        spread += tally.n * (below / tally.n - total / 2) ** 2
    h = 12 * spread / (total * (total + 1) * untied)
    return float(h), float(chdtrc(len(tallies) - 1, h))


def mann_whitney(first: Tally, second: Tally) -> tuple[float, float]:
    """U (pairs in which the first is higher, a tie counting one half) and its two-sided p.

    The p is exact for two small sets without ties, and otherwise from the normal approximation
    with corrections for ties and continuity.
    """
    u, pairs = float(second.below(first.values) @ first.counts), first.n * second.n
    untied = _untied([first, second])
    if untied == 1 and max(first.n, second.n) <= 50 and min(first.n, second.n) <= _EXACT_UP_TO:
        from scipy.stats import mannwhitneyu

        return u, float(mannwhitneyu(first.values, second.values, method="exact").pvalue)
    if not untied:
        return u, 1.0
    z = (abs(u - pairs / 2) - 0.5) / math.sqrt(untied * pairs * (first.n + second.n + 1) / 12)
    return u, min(1.0, math.erfc(z / math.sqrt(2)))


def needed(first: Tally, second: Tally, effect: float, alpha: float) -> int | None:
    """Melodies a set for 80% power at this rank-biserial effect (Noether, 1987), given the ties."""
    if abs(effect) < 1e-9:
        return None
    z = NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(0.8)
    return max(math.ceil(_untied([first, second]) * z**2 / (1.5 * effect**2)), 2)


def hodges_lehmann(
    first: Tally, second: Tally, alpha: float
) -> tuple[float, float | None, float | None]:
    """The median of all differences, first minus second, and its rank interval.

    The interval is None where the sets are too small to have one at this level.
    """
    pairs = first.n * second.n
    middle = [_difference(first, second, rank) for rank in {(pairs + 1) // 2, pairs // 2 + 1}]
    spread = math.sqrt(pairs * (first.n + second.n + 1) / 12)
    edge = math.floor(pairs / 2 - NormalDist().inv_cdf(1 - alpha / 2) * spread)
    if edge < 1:
        return sum(middle) / len(middle), None, None
    low, high = (_difference(first, second, rank) for rank in (edge, pairs + 1 - edge))
    return sum(middle) / len(middle), low, high


def _difference(first: Tally, second: Tally, rank: int) -> float:
    """The rank-th smallest difference, by bisection: there may be 10^12 of them."""
    x, y = first.values, second.values
    at_least = second.n - offsets_of(second.counts)
    beside = np.concatenate([[-np.inf], y, [np.inf]])
    low, high = x[0] - y[-1], x[-1] - y[0]
    while high - low > 10**-DECIMALS / 2 and low <= (middle := (low + high) / 2) < high:
        cut = np.searchsorted(y, x - middle)  # x - y is at most `middle` for y[cut:]
        if first.counts @ at_least[cut] >= rank:  # each bound moves on to a real difference
            high = min(middle, (x - beside[cut + 1]).max())
        else:
            low = max(np.nextafter(middle, np.inf), (x - beside[cut]).min())
    return round(float(high), DECIMALS) + 0.0
