"""A sweep's scores in tidy files."""

import numpy as np

from melodyfw.files.cells import csv_text, quoted_cell
from melodyfw.files.output import replace_text, replacing
from melodyfw.runs import Moments, score_lines
from melodyfw_sweeps.sweep import StoredSweep

_LINES_AT_ONCE = 1 << 16


def write_tables(sweep: StoredSweep) -> None:
    """means.csv has a row for each set of each run, and scores.csv one for each melody."""
    _write_means(sweep)
    _write_scores(sweep)


def _write_means(sweep: StoredSweep) -> None:
    names = [measure.name for measure in sweep.measures]
    lines: list[list[object]] = [["run", *sweep.factors, "generator", *names]]
    for row in sweep.rows:
        settings = [row.settings.get(factor, "") for factor in sweep.factors]
        means = [_mean(row.moments.get(name)) for name in names]
        lines.append([row.folder.name, *settings, row.generator, *means])
    replace_text(sweep.folder / "means.csv", csv_text(lines))


def _mean(moments: Moments | None) -> float | str:
    return float(f"{moments.mean:.12g}") if moments and moments.n else ""


def _write_scores(sweep: StoredSweep) -> None:
    measures = (measure for row in sweep.rows for measure in sweep.run(row).measures)
    names = list(dict.fromkeys(measure.name for measure in measures))
    with replacing(sweep.folder / "scores.csv") as file:
        file.write(csv_text([[*sweep.factors, "generator", "melody", *names]]).encode())
        for row in sweep.rows:
            run = sweep.run(row)
            count = run.manifest.sets[row.generator].count
            scores = run.scores[row.generator]
            settings = [quoted_cell(row.settings.get(factor, "")) for factor in sweep.factors]
            first_cells = ",".join([*settings, row.generator])
            for start in range(0, count, _LINES_AT_ONCE):
                end = min(start + _LINES_AT_ONCE, count)
                undefined = np.full(end - start, np.nan)
                columns = [
                    scores[name][start:end] if name in scores else undefined for name in names
                ]
                numbers = [str(number) for number in range(start + 1, end + 1)]
                file.write(score_lines(first_cells, numbers, columns))
