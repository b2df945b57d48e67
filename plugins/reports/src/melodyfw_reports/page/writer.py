"""Puts the page together, and saves its tables and plots beside it."""

import base64
import re
import shlex

from jinja2 import Environment, PackageLoader, StrictUndefined

from melodyfw import (
    Hindsight,
    Progress,
    Run,
    TextTable,
    finding_text,
    plain,
    replace_text,
    run_facts,
    run_notes,
)
from melodyfw_reports import StatsOptions
from melodyfw_reports.comparison import compare
from melodyfw_reports.page import exports, plots
from melodyfw_reports.page.examples import examples
from melodyfw_reports.tables import tables
from melodyfw_reports.verdict import headline_measures, verdict

_RULE_LINES = 300


def _findings(run: Run) -> list[TextTable]:
    names = list(run.findings(run.labels[0]))
    rows = [(label, *map(finding_text, run.findings(label).values())) for label in run.labels]
    return [TextTable(["set", *names], rows, "Whole sets")] if names else []


def write(run: Run, options: StatsOptions) -> object:
    comparison, hindsight = compare(run, options.alpha), Hindsight(run)
    findings, tests = _findings(run), tables(run, comparison, run.measures[::-1])
    (run.folder / "plots").mkdir(exist_ok=True)
    sections = run.sections()
    every = [*findings, *tests, *(table for section in sections for table in section.tables)]
    replace_text(run.folder / "tables.md", exports.markdown(every))
    replace_text(run.folder / "tables.tex", exports.latex(every))

    def saved(name: str, svg: bytes) -> tuple[str, str]:
        replace_text(
            run.folder / "plots" / (re.sub(r"[^\w=.-]+", "-", name) + ".svg"), svg.decode()
        )
        return name, "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    figures = [
        saved(
            name,
            plots.distributions(
                name,
                {label: one[name] for label, one in comparison.scores.items()},
                run.entrants,
                options.alpha,
            ),
        )
        for name, _, _ in dict.fromkeys([*headline_measures(run), *run.measures])
    ]
    sets, progress = [], Progress("Writing the report", len(run.labels))
    for label in run.labels:
        curves = [
            saved(f"{label} {name}", plots.curve(name, values))
            for name, values in run.curves(label).items()
        ]
        rules = hindsight.describe(label).splitlines()
        sets.append(
            {
                "label": label,
                "examples": list(examples(hindsight, label)),
                "curves": curves,
                "rules": rules[:_RULE_LINES],
                "more": max(len(rules) - _RULE_LINES, 0),
            }
        )
        progress.advance()
    progress.close()
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = pages.get_template("report.html").render(
        run=run,
        facts=list(run_facts(run.manifest)),
        verdict=verdict(run, comparison),
        notes=list(run_notes(run)),
        findings=findings,
        tests=tests,
        figures=figures,
        sets=sets,
        sections=sections,
        level=1 - options.alpha,
        rerun=shlex.join(["melodyfw", "run", f"{run.folder.resolve().name}/experiment.toml"]),
    )
    replace_text(run.folder / "report.html", page)
    return plain(f"To see and hear it, open {run.folder / 'report.html'}")
