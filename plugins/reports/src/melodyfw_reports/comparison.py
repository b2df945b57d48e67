"""Everything that the statistics say about a run, as plain rows."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from attrs import frozen

from melodyfw import Run
from melodyfw.music.ragged import Floats
from melodyfw_reports.lengths import like_with_like
from melodyfw_reports.rank_tests import (
    Tally,
    hodges_lehmann,
    holm,
    kruskal_wallis,
    mann_whitney,
    needed,
)


class Description(NamedTuple):
    """One set's scores on one measure."""

    measure: str
    set: str
    n: int
    missing: int
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None


class Omnibus(NamedTuple):
    """The Kruskal-Wallis test of whether any of the sets differ on a measure."""

    measure: str
    h: float
    df: int
    p: float


class Pair(NamedTuple):
    """The Mann-Whitney test of two sets on a measure, with the size of their difference."""

    measure: str
    first: str
    second: str
    u: float
    p: float
    p_holm: float
    rank_biserial: float
    hodges_lehmann: float
    low: float | None
    high: float | None
    needed: int | None


@frozen
class Comparison:
    """All the rows, with the scores that they came from."""

    alpha: float
    descriptives: list[Description]
    kruskal_wallis: list[Omnibus]
    pairwise: list[Pair]
    scores: dict[str, dict[str, Floats]]
    length: int | None
    """If the melodies were cut to one length, that length."""


def compare(run: Run, alpha: float) -> Comparison:
    """Melodies for which a measure is undefined are left out of that measure.

    All pairs on all criteria are one Holm family. The totals, which restate them, are another.
    """
    scores, length = like_with_like(run)
    descriptives = []
    omnibus = []
    criterion_pairs: list[Pair] = []
    total_pairs: list[Pair] = []
    for name, _, is_total in run.measures:
        tallies = {}
        for label in run.labels:
            descriptives.append(_describe(name, label, scores[label][name]))
            tally = Tally.of(scores[label][name])
            if tally.n:
                tallies[label] = tally
        compared = [tallies[label] for label in run.own_labels if label in tallies]
        if len(compared) > 1:
            h, p = kruskal_wallis(compared)
            omnibus.append(Omnibus(name, h, len(compared) - 1, p))
        family = total_pairs if is_total else criterion_pairs
        for one, other in combinations(tallies, 2):
            family.append(_pair(name, one, other, tallies, alpha))
    pairwise = [*_adjusted(criterion_pairs), *_adjusted(total_pairs)]
    return Comparison(alpha, descriptives, omnibus, pairwise, scores, length)


def _adjusted(family: list[Pair]) -> list[Pair]:
    adjusted = holm([pair.p for pair in family])
    return [pair._replace(p_holm=p) for pair, p in zip(family, adjusted, strict=True)]


def _describe(measure: str, label: str, column: Floats) -> Description:
    scores = column[np.isfinite(column)]
    n = len(scores)
    missing = len(column) - n
    if not n:
        return Description(measure, label, n, missing)
    sd = float(scores.std(ddof=1)) if n > 1 else None
    median, q1, q3 = np.quantile(scores, [0.5, 0.25, 0.75]).tolist()
    return Description(measure, label, n, missing, float(scores.mean()), sd, median, q1, q3)


def _pair(measure: str, one: str, other: str, tallies: Mapping[str, Tally], alpha: float) -> Pair:
    first = tallies[one]
    second = tallies[other]
    u, p = mann_whitney(first, second)
    effect = 2 * u / (first.n * second.n) - 1
    shift, low, high = hodges_lehmann(first, second, alpha)
    size = needed(first, second, effect, alpha)
    return Pair(measure, one, other, u, p, p, effect, shift, low, high, size)
