"""A sweep's statistics: conditions that differ in one thing, compared by Welch's t."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from scipy.special import stdtr, stdtrit

from melodyfw import csv_text, replace_text
from melodyfw.display import Section, TextTable
from melodyfw.errors import listed
from melodyfw.runs import Measure, Moments
from melodyfw_reports import StatsOptions
from melodyfw_reports.rank_tests import holm, p_text
from melodyfw_reports.verdict import headline_measures

if TYPE_CHECKING:  # reports on runs work without that plugin
    from melodyfw_sweeps.sweep import Condition, StoredSweep

_MOST_ROWS = 200
_MOST_SENTENCES = 8
_ROUNDING = 1e-12
_UNLIKE = ("corpus", "only", "length", "bars", "meter", "key")


class Estimate(NamedTuple):
    """A condition's mean on one measure, with its interval if there are two values or more."""

    measure: str
    condition: str
    n: int
    mean: float
    low: float | None
    high: float | None


class Contrast(NamedTuple):
    """The first less the second, which is the worse. `others` are the settings that they share."""

    measure: str
    factor: str
    first: str
    second: str
    others: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float = 1


def estimates(sweep: StoredSweep, alpha: float) -> Iterator[Estimate]:
    """Each condition's mean on each measure, with Student's interval."""
    for measure in sweep.measures:
        for condition in sweep.conditions:
            moments = condition.moments.get(measure.name)
            if not moments or not moments.n:
                continue
            low = None
            high = None
            if moments.n > 1:
                critical_t = float(stdtrit(moments.n - 1, 1 - alpha / 2))
                margin = critical_t * moments.sd / math.sqrt(moments.n)
                low = moments.mean - margin
                high = moments.mean + margin
            yield Estimate(measure.name, condition.label, moments.n, moments.mean, low, high)


def welch(first: Moments, second: Moments, alpha: float) -> tuple[float, float, float, float]:
    """The difference of means, the two ends of its interval, and its two-sided p."""
    difference = first.mean - second.mean
    first_variance = first.sd**2 / first.n
    second_variance = second.sd**2 / second.n
    error = math.sqrt(first_variance + second_variance)
    if error < _ROUNDING:
        return difference, difference, difference, float(abs(difference) < _ROUNDING)
    freedom = error**4 / (first_variance**2 / (first.n - 1) + second_variance**2 / (second.n - 1))
    margin = float(stdtrit(freedom, 1 - alpha / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(difference) / error))
    return difference, difference - margin, difference + margin, p


def _neighbours(sweep: StoredSweep) -> Iterator[tuple[str, Condition, Condition, str]]:
    """Pairs with one difference: its factor, the two conditions, and what they share in words.

    An option that only one of two generators has is no second difference. A change in the scoring
    alone is no difference between melodies.
    """
    scoring = {measure.name for measure in sweep.measures}
    generated = [condition for condition in sweep.conditions if not condition.real]
    for one, other in combinations(generated, 2):
        ours = {"generator": one.generator} | one.settings
        theirs = {"generator": other.generator} | other.settings
        differing = [name for name in ours if name in theirs and theirs[name] != ours[name]]
        if len(differing) != 1 or differing[0].partition(".")[0] in scoring:
            continue
        [factor] = differing
        shared = [
            text if name == "generator" else f"{name}={text}"
            for name, text in (ours | theirs).items()
            if name != factor
        ]
        yield factor, one, other, ", ".join(shared)


def contrasts(sweep: StoredSweep, alpha: float) -> list[Contrast]:
    """The totals are one Holm family, and the criteria another."""
    of_totals: list[Contrast] = []
    of_criteria: list[Contrast] = []
    pairs = list(_neighbours(sweep))
    for name, better, is_total in sweep.measures:
        for factor, *both, others in pairs:
            if not all(name in one.moments and one.moments[name].n > 1 for one in both):
                continue
            both.sort(key=lambda one: one.moments[name].mean, reverse=better != "lower")
            first, second = (one.settings.get(factor, one.generator) for one in both)
            test = welch(both[0].moments[name], both[1].moments[name], alpha)
            family = of_totals if is_total else of_criteria
            family.append(Contrast(name, factor, first, second, others, *test))
    return [*_adjusted(of_totals), *_adjusted(of_criteria)]


def _adjusted(family: list[Contrast]) -> list[Contrast]:
    adjusted = holm([row.p for row in family])
    return [row._replace(p_holm=p) for row, p in zip(family, adjusted, strict=True)]


def _tables(measures: list[Measure], rows: list[Contrast], alpha: float) -> Iterator[TextTable]:
    headings = ["compared", "with", f"difference [{100 * (1 - alpha):g}%]", "Holm p"]
    for measure in measures:
        tested = [row for row in rows if row.measure == measure.name]
        if not tested:
            continue
        title = f"Welch's t on {measure.name}"
        if len(tested) > _MOST_ROWS:
            title += f" (the first {_MOST_ROWS} of {len(tested):,})"
        cells = []
        for row in tested[:_MOST_ROWS]:
            difference = f"{row.difference:.3f} [{row.low:.3f}, {row.high:.3f}]"
            cells.append((_named(row), row.others, difference, p_text(row.p_holm)))
        yield TextTable(headings, cells, title, words=2)


def _named(row: Contrast, between: str = "vs") -> str:
    pair = f"{row.first} {between} {row.second}"
    return pair if row.factor == "generator" else f"{row.factor} {pair}"


def _faults(sweep: StoredSweep) -> Iterator[str]:
    """No score makes up for being unlike real tunes, or for copying them."""
    for condition in sweep.conditions:
        if condition.real:
            continue
        found = Counter(
            finding.fault
            for row in condition.rows
            for finding in sweep.run(row).findings(row.generator).values()
            if finding.fault
        )
        runs = len(condition.rows)
        faults = [
            f"{fault} ({count} of {runs} seeds)" if runs > 1 else fault
            for fault, count in found.items()
        ]
        if faults:
            yield f"{condition.label} falls short: it {' and '.join(faults)}."


def _verdict(measure: Measure, rows: list[Contrast], alpha: float) -> Iterator[str]:
    tested = [row for row in rows if row.measure == measure.name]
    clear = [row for row in tested if row.p_holm < alpha]
    clear.sort(key=lambda row: -abs(row.difference))
    if tested:
        yield f"On {measure.name}, {len(clear):,} of {len(tested):,} comparisons show a difference."
    verb = "is above" if measure.better == "neither" else "beats"
    for row in clear[:_MOST_SENTENCES]:
        sentence = f"{_named(row, verb)} by {abs(row.difference):.3f}"
        yield f"{sentence}, with {row.others}." if row.others else f"{sentence}."


def _notes(sweep: StoredSweep) -> list[str]:
    if sweep.unit == "seed":
        notes = ["The unit is the seed: each run's mean counts once."]
    else:
        notes = ["The unit is the melody, from one fitting of each model."]
    unlike = [name for name in sweep.factors if name in _UNLIKE]
    if unlike:
        notes.append(
            f"Scores shift with {listed(unlike)} even for real tunes, so a gain there is no "
            "better music."
        )
    for condition in sweep.conditions:
        unavailable = sweep.run(condition.rows[0]).manifest.unavailable
        notes += [f"Some runs lack {name}: {why}." for name, why in unavailable.items()]
    return list(dict.fromkeys(notes))


def analysis(
    sweep: StoredSweep, alpha: float, whole: bool = False
) -> tuple[Section, list[Estimate], list[Contrast]]:
    """The findings, with the means and tests behind them. The `whole` has every measure's table."""
    rows = contrasts(sweep, alpha)
    headline = headline_measures(sweep)
    sentences = list(_faults(sweep))
    for measure in headline:
        sentences += _verdict(measure, rows, alpha)
    shown = list(dict.fromkeys([*headline, *sweep.measures])) if whole else headline
    section = Section(
        "Sweep",
        sentences or ["There is nothing to compare."],
        list(_tables(shown, rows, alpha)),
        _notes(sweep),
    )
    return section, list(estimates(sweep, alpha)), rows


def write(sweep: StoredSweep, options: StatsOptions) -> Section:
    """`--report stats` for a sweep."""
    section, means, rows = analysis(sweep, options.alpha)
    replace_text(sweep.folder / "stats-means.csv", csv_text([Estimate._fields, *means]))
    replace_text(sweep.folder / "stats-pairwise.csv", csv_text([Contrast._fields, *rows]))
    document = {
        "verdict": section.verdict,
        "alpha": options.alpha,
        "unit": sweep.unit,
        "means": [row._asdict() for row in means],
        "pairwise": [row._asdict() for row in rows],
    }
    replace_text(sweep.folder / "stats.json", json.dumps(document, indent=2) + "\n")
    return section._replace(
        notes=[*section.notes, "Every measure's tests are in stats.json and stats-*.csv."]
    )
