"""Everything that the statistics say about a run, as plain rows."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from attrs import frozen

from melodyfw import Floats, Run
from melodyfw_reports.rank_tests import Tally, hodges_lehmann, holm, kruskal_wallis, mann_whitney


class Description(NamedTuple):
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
    measure: str
    h: float
    df: int
    p: float


class Pair(NamedTuple):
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


@frozen
class Comparison:
    alpha: float
    descriptives: list[Description]
    kruskal_wallis: list[Omnibus]
    pairwise: list[Pair]


def compare(run: Run, alpha: float) -> Comparison:
    """Melodies for which a measure is undefined are left out of that measure."""
    result = Comparison(alpha, [], [], [])
    for name, _, _ in run.measures:
        columns = {label: run.scores[label][name] for label in run.labels}
        result.descriptives.extend(_describe(name, *column) for column in columns.items())
        tallies = {label: t for label, scores in columns.items() if (t := Tally.of(scores)).n}
        if len(tallies) > 1:
            h, p = kruskal_wallis(list(tallies.values()))
            result.kruskal_wallis.append(Omnibus(name, h, len(tallies) - 1, p))
            result.pairwise.extend(_pairs(name, tallies, alpha))
    return result


def _describe(measure: str, label: str, column: Floats) -> Description:
    scores = column[np.isfinite(column)]
    sizes = len(scores), len(column) - len(scores)
    if not len(scores):
        return Description(measure, label, *sizes)
    sd = float(scores.std(ddof=1)) if len(scores) > 1 else None
    quartiles = np.quantile(scores, [0.5, 0.25, 0.75]).tolist()
    return Description(measure, label, *sizes, float(scores.mean()), sd, *quartiles)


def _pairs(measure: str, tallies: Mapping[str, Tally], alpha: float) -> list[Pair]:
    names = list(combinations(tallies, 2))
    tests = [mann_whitney(tallies[one], tallies[other]) for one, other in names]
    pairs = []
    for (one, other), (u, p), p_holm in zip(names, tests, holm([p for _, p in tests]), strict=True):
        first, second = tallies[one], tallies[other]
        effect = 2 * u / (first.n * second.n) - 1
        shift = hodges_lehmann(first, second, alpha)
        pairs.append(Pair(measure, one, other, u, p, p_holm, effect, *shift))
    return pairs
