"""Puts the page of a run or a sweep together, and saves its tables and plots beside it."""

import base64
import re
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from melodyfw import Run, Sweep
from melodyfw.display import TextTable, plain
from melodyfw.files.output import replace_text
from melodyfw.files.shell import command_line
from melodyfw.runs import Explainer, finding_text, run_facts, run_notes
from melodyfw.workers import Progress
from melodyfw_reports import StatsOptions, sweeps
from melodyfw_reports.comparison import compare
from melodyfw_reports.page import exports, plots
from melodyfw_reports.page.examples import examples
from melodyfw_reports.tables import tables
from melodyfw_reports.verdict import headline_measures, verdict

if TYPE_CHECKING:
    from melodyfw_sweeps.sweep import StoredSweep

_RULE_LINES = 300
_CONDITIONS_HEARD = 24
_CONDITIONS_PLOTTED = 100


def write(run: Run, options: StatsOptions) -> object:
    """Writes report.html for a run."""
    comparison = compare(run, options.alpha)
    explainer = Explainer(run)
    sets = []
    with closing(Progress("Writing the report", len(run.labels))) as progress:
        for label in run.labels:
            rules = explainer.describe(label).splitlines()
            curves = run.curves(label).items()
            sets.append(
                {
                    "label": label,
                    "examples": list(examples(explainer, label)),
                    "curves": [
                        _saved(run, f"{label} {name}", plots.curve(name, values))
                        for name, values in curves
                    ],
                    "rules": rules[:_RULE_LINES],
                    "more": max(len(rules) - _RULE_LINES, 0),
                }
            )
            progress.advance()
    figures = []
    for name, _, _ in dict.fromkeys([*headline_measures(run), *run.measures]):
        columns = {label: one[name] for label, one in comparison.scores.items()}
        figures.append(
            _saved(run, name, plots.distributions(name, columns, run.own_labels, options.alpha))
        )
    names = list(run.findings(run.labels[0]))
    rows = [(label, *map(finding_text, run.findings(label).values())) for label in run.labels]
    legend = {name: run.manifest.criteria[name].summary for name in names}
    if run.labels != run.own_labels:
        legend[run.labels[-1]] = "What real tunes get."
    return _page(
        run,
        title=" · ".join(run.own_labels),
        verdict=verdict(run, comparison),
        findings=[TextTable(["set", *names], rows, "Whole sets")] if names else [],
        legend=legend,
        notes=[*run_notes(run.manifest), *filter(None, map(explainer.why_missing, run.labels))],
        figures=figures,
        tests=tables(run, comparison, run.measures[::-1]),
        sections=run.sections(),
        sets=sets,
        facts=list(run_facts(run.manifest)),
        level=1 - options.alpha,
    )


def write_sweep(sweep: "StoredSweep", options: StatsOptions) -> object:
    """Writes report.html for a sweep."""
    section, estimates, _ = sweeps.analysis(sweep, options.alpha, whole=True)
    heard = sweep.conditions[:_CONDITIONS_HEARD]
    sets = []
    with closing(Progress("Writing the report", len(heard))) as progress:
        for condition in heard:
            shown = examples(Explainer(sweep.run(condition.rows[0])), condition.generator)
            sets.append(
                {
                    "label": condition.label,
                    "examples": list(islice(shown, 1)),
                    "curves": [],
                    "rules": [],
                }
            )
            progress.advance()
    figures = []
    real = {one.label for one in sweep.conditions if one.real}
    for name, _, _ in dict.fromkeys([*headline_measures(sweep), *sweep.measures]):
        some = [row for row in estimates if row.measure == name][:_CONDITIONS_PLOTTED]
        if some:
            figures.append(_saved(sweep, name, plots.means(name, some, real)))
    notes = list(section.notes)
    if len(heard) < len(sweep.conditions):
        notes.append(
            f"Of {len(sweep.conditions):,} conditions, the page plays {len(heard)} and plots up to "
            f"{_CONDITIONS_PLOTTED}."
        )
    return _page(
        sweep,
        title=f"A sweep over {', '.join(sweep.factors)}",
        verdict=section.verdict,
        findings=sweep.tables(),
        legend={},
        notes=notes,
        figures=figures,
        tests=section.tables,
        sections=[],
        sets=sets,
        facts=[
            (
                "Runs",
                f"{len(sweep.manifest.cells):,}, in cells/. Each takes a report of its own.",
            )
        ],
        level=1 - options.alpha,
    )


def _saved(result: Run | Sweep, name: str, svg: bytes) -> tuple[str, str]:
    replace_text(result.folder / "plots" / (re.sub(r"[^\w=.-]+", "-", name) + ".svg"), svg.decode())
    return name, "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _page(result: Run | Sweep, **parts: Any) -> object:
    folder = result.folder
    added = (table for one in parts["sections"] for table in one.tables)
    every = [*parts["findings"], *parts["tests"], *added]
    replace_text(folder / "tables.md", exports.markdown(every))
    replace_text(folder / "tables.tex", exports.latex(every))
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    rerun = command_line(["melodyfw", "run", f"{folder.resolve().name}/experiment.toml"])
    page = pages.get_template("report.html").render(
        **parts, rerun=rerun, sweep=isinstance(result, Sweep)
    )
    replace_text(folder / "report.html", page)
    return plain(f"To see and hear it, open {folder / 'report.html'}")
