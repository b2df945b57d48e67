"""A finished sweep, read from its folder."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from attrs import define, field, frozen
from rich.console import Group, RenderableType

from melodyfw import Run, Sweep, open_run
from melodyfw.display import TextTable, plain, table
from melodyfw.errors import counted
from melodyfw.runs import Generated, Manifest, Measure, Moments, finished_manifest, open_fresh_run

_MEASURES_ACROSS = 3


@frozen
class CellRecord:
    """One run of a sweep, with the swept values that bear on it."""

    generator: str
    settings: dict[str, str]


@define(kw_only=True)
class SweepManifest(Manifest):
    """What a sweep says of itself in manifest.json."""

    kind = "sweep"
    factors: list[str]
    """The settings that are swept."""
    cells: dict[str, CellRecord]
    """By the name of each one's folder in cells/."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """From the content of manifest.json."""
        return cls(
            status=data["status"],
            started=data["started"],
            fingerprint=data["fingerprint"],
            factors=data["factors"],
            cells={name: CellRecord(**cell) for name, cell in data["cells"].items()},
        )


class Row(NamedTuple):
    """One set of one run."""

    generator: str
    settings: dict[str, str]
    folder: Path
    real: bool
    moments: dict[str, Moments]
    """Over its melodies. A criterion of the whole set has one value."""


class Condition(NamedTuple):
    """Rows that differ only in their seeds."""

    generator: str
    settings: dict[str, str]
    rows: list[Row]
    moments: dict[str, Moments]
    """Over the sweep's unit."""

    @property
    def real(self) -> bool:
        """Whether these are held-out real tunes."""
        return self.rows[0].real

    @property
    def label(self) -> str:
        """Such as "markov, markov.order=2"."""
        settings = [f"{name}={text}" for name, text in self.settings.items()]
        return ", ".join([self.generator, *settings])


@frozen(eq=False)
class StoredSweep(Sweep):
    """What `melodyfw.run` gives for a sweep, and `melodyfw.open_sweep` for its folder."""

    manifest: SweepManifest = field(repr=False)

    @property
    def factors(self) -> list[str]:
        """The settings that are swept."""
        return list(self.manifest.factors)

    @property
    def unit(self) -> str:
        """Melodies of one fitting hang together, so with several seeds each seed counts once."""
        return "seed" if any(len(one.rows) > 1 for one in self.conditions) else "melody"

    def run(self, row: Row) -> Run:
        """The run that a row belongs to."""
        return open_fresh_run(row.folder, self.plugins)

    @cached_property
    def _runs(self) -> list[Run]:
        return [open_fresh_run(self.folder / "cells" / name) for name in self.manifest.cells]

    @cached_property
    def rows(self) -> list[Row]:
        """Each set of each run, by generator. Real tunes come last, and once if runs share them."""
        distinct: dict[object, Row] = {}
        for run, cell in zip(self._runs, self.manifest.cells.values(), strict=True):
            for label in run.labels:
                row = _row(run, cell, label)
                distinct.setdefault((label, *row.settings.items()), row)
        rows = list(distinct.values())
        generators = list(dict.fromkeys(row.generator for row in rows))
        return sorted(rows, key=lambda row: (row.real, generators.index(row.generator)))

    @cached_property
    def measures(self) -> list[Measure]:
        """The criteria and totals of its runs, with the criteria that judge a whole set."""
        measures = []
        for run in self._runs:
            measures += run.measures
            for name, criterion in run.manifest.criteria.items():
                if criterion.per == "set":
                    measures.append(Measure(name, criterion.better, is_total=False))
        return list(dict.fromkeys(measures))

    @cached_property
    def conditions(self) -> list[Condition]:
        """The rows, grouped where they differ only in their seeds."""
        groups: dict[tuple[Any, ...], list[Row]] = {}
        for row in self.rows:
            settings = [(name, text) for name, text in row.settings.items() if name != "seed"]
            groups.setdefault((row.generator, *settings), []).append(row)
        return [
            Condition(generator, dict(settings), rows, _over_seeds(rows))
            for (generator, *settings), rows in groups.items()
        ]

    def tables(self) -> list[TextTable]:
        """The totals and what is said of whole sets; without those, every criterion."""
        per_melody = {measure.name for measure in self._runs[0].measures}
        shown = [one.name for one in self.measures if one.is_total or one.name not in per_melody]
        shown = shown or [measure.name for measure in self.measures]
        return [
            self._table(shown[start : start + _MEASURES_ACROSS])
            for start in range(0, len(shown), _MEASURES_ACROSS)
        ]

    def _table(self, measures: list[str]) -> TextTable:
        factors = [name for name in self.factors if name != "seed"]
        rows = []
        for condition in self.conditions:
            settings = [condition.settings.get(name, "") for name in factors]
            scores = [str(condition.moments.get(name, "-")) for name in measures]
            rows.append([condition.generator, *settings, *scores])
        seeds = max(len(condition.rows) for condition in self.conditions)
        units = f"the means of {seeds} seeds" if self.unit == "seed" else "melodies"
        headings = ["generator", *factors, *measures]
        return TextTable(headings, rows, f"Mean ± SD over {units}", words=1 + len(factors))

    def locations(self) -> list[str]:
        """Sentences that say where its results are."""
        scores = self.folder / "scores.csv"
        return [f"Every score is in {scores}, and each run in {self.folder / 'cells'}"]

    def __rich__(self) -> RenderableType:
        parts: list[RenderableType] = []
        for one in self.tables():
            parts += [table(*one), ""]
        return Group(*parts, plain(f"{counted(len(self.manifest.cells), 'run')} in all."))


def _row(run: Run, cell: CellRecord, label: str) -> Row:
    moments = run.moments(label)
    for name, finding in run.findings(label).items():
        moments[name] = Moments.of(np.array([finding.value]))
    if label in run.own_labels:
        return Row(label, cell.settings, run.folder, False, moments)
    # The settings of the generator and its tokeniser do not touch the real tunes.
    origin = run.manifest.sets[cell.generator].origin
    assert isinstance(origin, Generated)
    own = (cell.generator, origin.tokeniser, "tokeniser")
    settings = {
        name: text for name, text in cell.settings.items() if name.partition(".")[0] not in own
    }
    return Row(label, settings, run.folder, True, moments)


def _over_seeds(rows: list[Row]) -> dict[str, Moments]:
    """The moments of the rows' means. A single row keeps its own, which are over its melodies."""
    if len(rows) == 1:
        return rows[0].moments
    means: dict[str, list[float]] = {}
    for row in rows:
        for name, moments in row.moments.items():
            means.setdefault(name, []).append(moments.mean if moments.n else np.nan)
    return {name: Moments.of(np.array(values)) for name, values in means.items()}


def open_sweep(folder: Path, plugins: Iterable[object] = ()) -> StoredSweep:
    """A finished sweep. It is an error if any of its runs has a missing or damaged chunk."""
    manifest = SweepManifest.from_json(finished_manifest(folder, "sweep"))
    for name in manifest.cells:
        open_run(folder / "cells" / name)
    return StoredSweep(folder, manifest, plugins=tuple(plugins))
