"""`--report stats`: the comparison in the terminal, as CSV and as JSON."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from rich.console import Group, RenderableType

from melodyfw import Run, plain, replace_text, table, text_cell
from melodyfw_reports import StatsOptions
from melodyfw_reports.comparison import Comparison, Description, Omnibus, Pair, compare
from melodyfw_reports.verdict import headline_measures, p_text, verdict

_TABLES: dict[str, Any] = {"descriptives": Description, "kruskal_wallis": Omnibus, "pairwise": Pair}


def write(run: Run, options: StatsOptions) -> RenderableType:
    comparison = compare(run, options.alpha)
    sentences = verdict(run, comparison) or ["The run has no scores to compare."]
    document: dict[str, Any] = {"verdict": sentences, "alpha": options.alpha}
    for name, kind in _TABLES.items():
        rows = getattr(comparison, name)
        document[name] = [row._asdict() for row in rows]
        replace_text(
            run.folder / f"stats-{name.replace('_', '-')}.csv", _csv([kind._fields, *rows])
        )
    replace_text(run.folder / "stats.json", json.dumps(document, indent=2) + "\n")
    parts = [part for shown in _tables(run, comparison) for part in (shown, "")]
    files = "Every measure's tests are in stats.json and stats-*.csv."
    return Group(*parts, *(plain(sentence, "bold") for sentence in sentences), plain(files))


def _csv(rows: Sequence[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [text_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue()


def _number(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def _tables(run: Run, comparison: Comparison) -> list[RenderableType]:
    described = [
        (
            row.measure if row.set == run.labels[0] else "",
            row.set,
            f"{row.n:,}" + (f" ({row.missing:,} left out)" if row.missing else ""),
            f"{_number(row.mean, 2)} ± {_number(row.sd, 2)}",
            f"{_number(row.median, 2)} [{_number(row.q1, 2)}, {_number(row.q3, 2)}]",
        )
        for row in comparison.descriptives
    ]
    headings = ["measure", "set", "n", "mean ± SD", "median [Q1, Q3]"]
    tables: list[RenderableType] = [table(headings, described, "Descriptives", words=2)]
    if omnibus := [(r.measure, f"{r.h:.2f}", r.df, p_text(r.p)) for r in comparison.kruskal_wallis]:
        tables.append(table(["measure", "H", "df", "p"], omnibus, "Kruskal-Wallis"))
    for measure in headline_measures(run):
        pairs = [
            (
                f"{row.first} vs {row.second}",
                f"{row.u:.1f}".removesuffix(".0"),
                p_text(row.p_holm),
                _number(row.rank_biserial),
                f"{_number(row.hodges_lehmann)} [{_number(row.low)}, {_number(row.high)}]",
            )
            for row in comparison.pairwise
            if row.measure == measure.name
        ]
        headings = ["sets", "U", "Holm p", "rank-biserial", "Hodges-Lehmann"]
        if pairs:
            tables.append(table(headings, pairs, f"Mann-Whitney on {measure.name}"))
    return tables
