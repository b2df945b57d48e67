"""`--report stats`: the comparison in the terminal, as CSV and as JSON."""

import json
from typing import Any

from rich.console import Group, RenderableType

from melodyfw import Run, csv_text, replace_text, table
from melodyfw.display import plain
from melodyfw_reports import StatsOptions
from melodyfw_reports.comparison import Description, Omnibus, Pair, compare
from melodyfw_reports.tables import tables
from melodyfw_reports.verdict import headline_measures, verdict

_TABLES: dict[str, Any] = {"descriptives": Description, "kruskal_wallis": Omnibus, "pairwise": Pair}


def write(run: Run, options: StatsOptions) -> RenderableType:
    comparison = compare(run, options.alpha)
    sentences = verdict(run, comparison) or ["The run has no scores to compare."]
    document: dict[str, Any] = {
        "verdict": sentences,
        "alpha": options.alpha,
        "cut_to": comparison.length,
    }
    for name, kind in _TABLES.items():
        rows = getattr(comparison, name)
        document[name] = [row._asdict() for row in rows]
        replace_text(
            run.folder / f"stats-{name.replace('_', '-')}.csv", csv_text([kind._fields, *rows])
        )
    replace_text(run.folder / "stats.json", json.dumps(document, indent=2) + "\n")
    shown = tables(run, comparison, headline_measures(run))
    parts = [part for one in shown for part in (table(*one), "")]
    files = "Every measure's tests are in stats.json and stats-*.csv."
    return Group(*parts, *(plain(sentence, "bold") for sentence in sentences), plain(files))
