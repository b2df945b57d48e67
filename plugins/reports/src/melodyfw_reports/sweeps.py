"""A sweep's statistics: conditions that differ in one thing, compared by Welch's t."""

from __future__ import annotations

import json
import math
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
_UNLIKE = ("corpus", "only", "length", "bars", "meter", "key")


class Estimate(NamedTuple):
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
    for measure in sweep.measures:
        for condition in sweep.conditions:
            if (found := condition.moments.get(measure.name)) and found.n:
                n, mean, sd = found.n, found.mean, found.sd
                reach = float(stdtrit(n - 1, 1 - alpha / 2)) * sd / math.sqrt(n)
                ends = (mean - reach, mean + reach) if n > 1 else (None, None)
                yield Estimate(measure.name, condition.label, n, mean, *ends)


def welch(first: Moments, second: Moments, alpha: float) -> tuple[float, float, float, float]:
    """The difference of means, its interval, and its two-sided p."""
    difference, shares = first.mean - second.mean, [one.sd**2 / one.n for one in (first, second)]
    if (error := math.sqrt(sum(shares))) < 1e-12:
        return difference, difference, difference, float(abs(difference) < 1e-12)
    freedom = error**4 / (shares[0] ** 2 / (first.n - 1) + shares[1] ** 2 / (second.n - 1))
    reach = float(stdtrit(freedom, 1 - alpha / 2)) * error
    return (
        difference,
        difference - reach,
        difference + reach,
        2 * float(stdtr(freedom, -abs(difference) / error)),
    )


def _neighbours(sweep: StoredSweep) -> Iterator[tuple[str, Condition, Condition, str]]:
    """Pairs with one difference. An option that only one of two generators has is no second one.

    A change in the scoring alone is no difference between melodies.
    """
    scoring = {measure.name for measure in sweep.measures}
    for one, other in combinations([one for one in sweep.conditions if not one.real], 2):
        ours, theirs = ({"generator": c.generator} | c.settings for c in (one, other))
        differing = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
        if len(differing) == 1 and differing[0].partition(".")[0] not in scoring:
            rest = {name: text for name, text in (ours | theirs).items() if name != differing[0]}
            words = (
                text if name == "generator" else f"{name}={text}" for name, text in rest.items()
            )
            yield differing[0], one, other, ", ".join(words)


def contrasts(sweep: StoredSweep, alpha: float) -> list[Contrast]:
    """The criteria are one Holm family, and the totals another."""
    families, pairs = [list[Contrast](), list[Contrast]()], list(_neighbours(sweep))
    for name, better, is_total in sweep.measures:
        for factor, *both, others in pairs:
            if all(name in one.moments and one.moments[name].n > 1 for one in both):
                both.sort(key=lambda one: one.moments[name].mean, reverse=better != "lower")
                first, second = (one.settings.get(factor, one.generator) for one in both)
                test = welch(both[0].moments[name], both[1].moments[name], alpha)
                families[is_total].append(Contrast(name, factor, first, second, others, *test))
    return [
        row._replace(p_holm=p)
        for family in families[::-1]
        for row, p in zip(family, holm([row.p for row in family]), strict=True)
    ]


def _tables(measures: list[Measure], rows: list[Contrast], alpha: float) -> Iterator[TextTable]:
    for measure in measures:
        if some := [row for row in rows if row.measure == measure.name]:
            cut = f" (the first {_MOST_ROWS} of {len(some):,})" * (len(some) > _MOST_ROWS)
            yield TextTable(
                ["compared", "with", f"difference [{100 * (1 - alpha):g}%]", "Holm p"],
                [
                    (
                        _named(row),
                        row.others,
                        f"{row.difference:.3f} [{row.low:.3f}, {row.high:.3f}]",
                        p_text(row.p_holm),
                    )
                    for row in some[:_MOST_ROWS]
                ],
                f"Welch's t on {measure.name}{cut}",
                words=2,
            )


def _named(row: Contrast, between: str = "vs") -> str:
    return f"{row.factor} " * (row.factor != "generator") + f"{row.first} {between} {row.second}"


def _faults(sweep: StoredSweep) -> Iterator[str]:
    """No score makes up for being unlike real tunes, or for copying them."""
    for condition in (one for one in sweep.conditions if not one.real):
        found = [
            one.fault
            for row in condition.rows
            for one in sweep.run(row).findings(row.generator).values()
        ]
        runs = len(condition.rows)
        if faults := [
            fault + f" ({found.count(fault)} of {runs} seeds)" * (runs > 1)
            for fault in dict.fromkeys(found)
            if fault
        ]:
            yield f"{condition.label} falls short: it {' and '.join(faults)}."


def _verdict(
    sweep: StoredSweep, measure: Measure, rows: list[Contrast], alpha: float
) -> Iterator[str]:
    tested = [row for row in rows if row.measure == measure.name]
    clear = sorted(
        (row for row in tested if row.p_holm < alpha), key=lambda row: -abs(row.difference)
    )
    if tested:
        yield f"On {measure.name}, {len(clear):,} of {len(tested):,} comparisons show a difference."
    for row in clear[:_MOST_SENTENCES]:
        said = _named(row, "is above" if measure.better == "neither" else "beats")
        yield (
            f"{said} by {abs(row.difference):.3f}" + f", with {row.others}" * bool(row.others) + "."
        )


def analysis(
    sweep: StoredSweep, alpha: float, whole: bool = False
) -> tuple[Section, list[Estimate], list[Contrast]]:
    """Only the `whole` has a table for every criterion."""
    rows, headline = contrasts(sweep, alpha), headline_measures(sweep)
    sentences = [
        *_faults(sweep),
        *(line for one in headline for line in _verdict(sweep, one, rows, alpha)),
    ]
    notes = [
        "The unit is the seed: each run's mean counts once."
        if sweep.unit == "seed"
        else "The unit is the melody, from one fitting of each model."
    ]
    if unlike := [name for name in sweep.factors if name in _UNLIKE]:
        notes.append(
            f"Scores shift with {listed(unlike)} even for real tunes, so a gain there is no "
            "better music."
        )
    lacking = (sweep.run(one.rows[0]).manifest.unavailable for one in sweep.conditions)
    notes += dict.fromkeys(
        f"Some runs lack {name}: {why}." for one in lacking for name, why in one.items()
    )
    shown = list(dict.fromkeys([*headline, *sweep.measures])) if whole else headline
    section = Section(
        "Sweep",
        sentences or ["There is nothing to compare."],
        list(_tables(shown, rows, alpha)),
        notes,
    )
    return section, list(estimates(sweep, alpha)), rows


def write(sweep: StoredSweep, options: StatsOptions) -> Section:
    section, means, rows = analysis(sweep, options.alpha)
    replace_text(sweep.folder / "stats-means.csv", csv_text([Estimate._fields, *means]))
    replace_text(sweep.folder / "stats-pairwise.csv", csv_text([Contrast._fields, *rows]))
    document = {"verdict": section.verdict, "alpha": options.alpha, "unit": sweep.unit}
    document |= {
        "means": [row._asdict() for row in means],
        "pairwise": [row._asdict() for row in rows],
    }
    replace_text(sweep.folder / "stats.json", json.dumps(document, indent=2) + "\n")
    return section._replace(
        notes=[*section.notes, "Every measure's tests are in stats.json and stats-*.csv."]
    )
