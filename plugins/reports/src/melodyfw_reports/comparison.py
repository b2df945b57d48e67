"""Everything that the statistics say about a run, as plain rows."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from attrs import frozen

from melodyfw import Floats, Run, holm
from melodyfw_reports.lengths import like_with_like
from melodyfw_reports.rank_tests import (
    Tally,
    hodges_lehmann,
    kruskal_wallis,
    mann_whitney,
    needed,
)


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
    needed: int | None


@frozen
class Comparison:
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
    result, families = (
        Comparison(alpha, [], [], [], *like_with_like(run)),
        [list[Pair](), list[Pair]()],
    )
    for name, _, is_total in run.measures:
        columns = {label: result.scores[label][name] for label in run.labels}
        result.descriptives.extend(_describe(name, *column) for column in columns.items())
        tallies = {label: t for label, scores in columns.items() if (t := Tally.of(scores)).n}
        if len(entrants := [tallies[label] for label in run.entrants if label in tallies]) > 1:
            h, p = kruskal_wallis(entrants)
            result.kruskal_wallis.append(Omnibus(name, h, len(entrants) - 1, p))
        families[is_total] += [
            _pair(name, *names, tallies, alpha) for names in combinations(tallies, 2)
        ]
    for family in families:
        adjusted = holm([pair.p for pair in family])
        result.pairwise.extend(
            pair._replace(p_holm=p) for pair, p in zip(family, adjusted, strict=True)
        )
    return result


def _describe(measure: str, label: str, column: Floats) -> Description:
    scores = column[np.isfinite(column)]
    sizes = len(scores), len(column) - len(scores)
    if not len(scores):
        return Description(measure, label, *sizes)
    sd = float(scores.std(ddof=1)) if len(scores) > 1 else None
    quartiles = np.quantile(scores, [0.5, 0.25, 0.75]).tolist()
    return Description(measure, label, *sizes, float(scores.mean()), sd, *quartiles)


def _pair(measure: str, one: str, other: str, tallies: Mapping[str, Tally], alpha: float) -> Pair:
    first, second = tallies[one], tallies[other]
    u, p = mann_whitney(first, second)
    effect, shift = 2 * u / (first.n * second.n) - 1, hodges_lehmann(first, second, alpha)
    return Pair(measure, one, other, u, p, p, effect, *shift, needed(first, second, effect, alpha))
