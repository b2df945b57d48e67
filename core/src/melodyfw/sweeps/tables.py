"""A sweep's scores in tidy files, and in a few lines."""

import numpy as np
from rich.console import Group, RenderableType

from melodyfw.display import TextTable, plain, table
from melodyfw.errors import counted
from melodyfw.files.cells import csv_text, quoted_cell
from melodyfw.files.output import replace_text, replacing
from melodyfw.runs.work import score_lines
from melodyfw.sweeps.stored import Sweep

_AT_ONCE, _MEASURES_ACROSS = 1 << 16, 3


def write_tables(sweep: Sweep) -> None:
    """means.csv has a row for each set of each run, and scores.csv one for each melody."""
    names, factors = [measure.name for measure in sweep.measures], sweep.factors
    means: list[list[object]] = [["run", *factors, "generator", *names]]
    for row in sweep.rows:
        found = (row.moments.get(name) for name in names)
        cells = [float(f"{one.mean:.12g}") if one and one.n else "" for one in found]
        means.append(
            [
                row.folder.name,
                *(row.settings.get(name, "") for name in factors),
                row.generator,
                *cells,
            ]
        )
    replace_text(sweep.folder / "means.csv", csv_text(means))
    names = list(dict.fromkeys(m.name for row in sweep.rows for m in sweep.run(row).measures))
    with replacing(sweep.folder / "scores.csv") as file:
        file.write(csv_text([[*factors, "generator", "melody", *names]]).encode())
        for row in sweep.rows:
            run = sweep.run(row)
            count, scores = run.manifest["sets"][row.generator]["count"], run.scores[row.generator]
            lead = ",".join(
                [*(quoted_cell(row.settings.get(name, "")) for name in factors), row.generator]
            )
            for start in range(0, count, _AT_ONCE):
                rows = np.arange(start, min(start + _AT_ONCE, count))
                columns = [
                    scores[name][rows] if name in scores else rows * np.nan for name in names
                ]
                file.write(score_lines(lead, list(map(str, (rows + 1).tolist())), columns))


def sweep_tables(sweep: Sweep) -> list[TextTable]:
    """The totals and what is said of whole sets; without those, every criterion."""
    per_melody = {measure.name for row in sweep.rows[:1] for measure in sweep.run(row).measures}
    shown = [m.name for m in sweep.measures if m.is_total or m.name not in per_melody]
    shown = shown or [measure.name for measure in sweep.measures]
    factors = [name for name in sweep.factors if name != "seed"]
    seeds, tables = max(len(one.rows) for one in sweep.conditions), []
    title = "Mean ± SD over " + (
        f"the means of {seeds} seeds" if sweep.unit == "seed" else "melodies"
    )
    for start in range(0, len(shown), _MEASURES_ACROSS):
        names = shown[start : start + _MEASURES_ACROSS]
        rows = [
            [
                one.generator,
                *(one.settings.get(name, "") for name in factors),
                *(str(one.moments.get(name, "-")) for name in names),
            ]
            for one in sweep.conditions
        ]
        tables.append(TextTable(["generator", *factors, *names], rows, title, 1 + len(factors)))
    return tables


def summary(sweep: Sweep) -> RenderableType:
    parts = [part for one in sweep_tables(sweep) for part in (table(*one), "")]
    return Group(*parts, plain(f"{counted(len(sweep.manifest['cells']), 'run')} in all."))
