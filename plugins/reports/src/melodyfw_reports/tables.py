"""The comparison as tables of text, for the terminal, the page and a paper."""

from collections.abc import Sequence

from melodyfw import Run
from melodyfw.display import TextTable
from melodyfw.runs import Measure
from melodyfw_reports.comparison import Comparison
from melodyfw_reports.rank_tests import p_text


def _number(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def tables(run: Run, comparison: Comparison, measures: Sequence[Measure]) -> list[TextTable]:
    """Pairs are compared on `measures` only."""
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
    found = [TextTable(headings, described, "Descriptives", words=2)]
    if omnibus := [(r.measure, f"{r.h:.2f}", r.df, p_text(r.p)) for r in comparison.kruskal_wallis]:
        found.append(TextTable(["measure", "H", "df", "p"], omnibus, "Kruskal-Wallis"))
    for measure in measures:
        pairs = [
            (
                f"{row.first} vs {row.second}",
                f"{row.u:.1f}".removesuffix(".0"),
                p_text(row.p_holm),
                _number(row.rank_biserial),
                f"{_number(row.hodges_lehmann)} [{_number(row.low)}, {_number(row.high)}]",
                "-" if row.needed is None else f"{row.needed:,}",
            )
            for row in comparison.pairwise
            if row.measure == measure.name
        ]
        headings = ["sets", "U", "Holm p", "rank-biserial", "Hodges-Lehmann", "n needed"]
        if pairs:
            found.append(TextTable(headings, pairs, f"Mann-Whitney on {measure.name}"))
    return found
