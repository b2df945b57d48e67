"""A survey's own statistics, on plain numbers. Rank tests are in `melodyfw_reports.rank_tests`."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from melodyfw.music.ragged import Floats
from melodyfw_reports.rank_tests import Tally, doubled_ranks, mann_whitney

_EXACT_CLIPS = 60
_PRIOR_WINS = 1e-6  # each way, which keeps the worth of an unbeaten set finite
_MOST_ITERATIONS = 1000
_TOLERANCE = 1e-9


def rank_sum(first: Floats, second: Floats) -> float:
    """Mann-Whitney's p for two sets of clips: exact up to 60 in all, ties included."""
    exact = len(first) + len(second) <= _EXACT_CLIPS
    return mann_whitney(Tally.of(first), Tally.of(second), exact, continuity=False)[1]


def mean_interval(values: Floats, alpha: float) -> tuple[float | None, float | None]:
    """Student's confidence interval for the mean. It takes two values or more."""
    if len(values) < 2:
        return None, None
    standard_error = values.std(ddof=1) / math.sqrt(len(values))
    margin = stdtrit(len(values) - 1, 1 - alpha / 2) * standard_error
    return float(values.mean() - margin), float(values.mean() + margin)


def improvement(ours: float, theirs: float) -> float | None:
    """The size of the difference, as a percentage of theirs."""
    return 100 * abs(ours - theirs) / theirs if theirs else None


def krippendorff(units: Sequence[Sequence[float]]) -> float | None:
    """Ordinal alpha, from the ratings of each unit: 1 is full agreement, and 0 is that of guessing.

    The ordinal distance is the difference of mid-ranks, so alpha is one less the ratio of the
    ranks' variance within units to their variance overall. None if nothing can be compared.
    """
    units = [unit for unit in units if len(unit) > 1]
    if not units:
        return None
    ranks = doubled_ranks(np.concatenate(units).astype(float))
    if not ranks.var():
        return None
    parts = np.split(ranks, np.cumsum([len(unit) for unit in units[:-1]], dtype=int))
    within = sum(len(part) * part.var(ddof=1) for part in parts) / len(ranks)
    return float(1 - within / ranks.var(ddof=1))


def bradley_terry(wins: Floats) -> Floats:
    """Worths that sum to 1, such that i beats j with the probability i / (i + j).

    `wins[..., i, j]` counts the wins of i over j. This is Newman's (2023) iteration to the most
    likely worths.
    """
    size = wins.shape[-1]
    wins = wins + _PRIOR_WINS * (1 - np.eye(size))
    worths = np.ones(wins.shape[:-1])
    for _ in range(_MOST_ITERATIONS):
        before = worths.copy()
        for i in range(size):
            totals = worths[..., i, None] + worths
            won = wins[..., i, :] * worths / totals
            lost = wins[..., :, i] / totals
            worths[..., i] = won.sum(-1) / lost.sum(-1)
        worths /= worths.sum(-1, keepdims=True)
        if abs(worths - before).max() < _TOLERANCE:
            break
    return worths
