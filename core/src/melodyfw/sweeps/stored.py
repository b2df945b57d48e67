"""A finished sweep, read from its folder."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from attrs import field, frozen

from melodyfw.runs.moments import Moments
from melodyfw.runs.stored import Measure, Run, finished_manifest, open_run, open_unchecked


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
        return self.rows[0].real

    @property
    def label(self) -> str:
        return ", ".join(
            [self.generator, *(f"{name}={text}" for name, text in self.settings.items())]
        )


@frozen(eq=False)
class Sweep:
    folder: Path
    manifest: dict[str, Any] = field(repr=False)
    reports: dict[str, Any] = field(factory=dict, repr=False)
    plugins: tuple[object, ...] = field(default=(), repr=False)

    @property
    def factors(self) -> list[str]:
        return list(self.manifest["factors"])

    @property
    def unit(self) -> str:
        """Melodies of one fitting hang together, so with several seeds each counts once."""
        return "seed" if any(len(one.rows) > 1 for one in self.conditions) else "melody"

    def run(self, row: Row) -> Run:
        return open_unchecked(row.folder, self.plugins)

    @cached_property
    def _read(self) -> tuple[list[Row], list[Measure]]:
        rows: dict[object, Row] = {}
        measures: dict[Measure, None] = {}
        for name, cell in self.manifest["cells"].items():
            run = open_unchecked(self.folder / "cells" / name)
            measures |= dict.fromkeys(run.measures)
            for label in run.labels:
                found = {
                    one: Moments.of(np.array([finding.value]))
                    for one, finding in run.findings(label).items()
                }
                measures |= {
                    Measure(one, run.manifest["criteria"][one]["better"], False): None
                    for one in found
                }
                real, settings = label not in run.entrants, cell["settings"]
                if real:  # which no generator's settings touch
                    own = (
                        cell["generator"],
                        run.manifest["sets"][cell["generator"]]["tokeniser"],
                        "tokeniser",
                    )
                    settings = {k: v for k, v in settings.items() if k.partition(".")[0] not in own}
                moments = run.moments(label) | found
                rows.setdefault(
                    (label, *settings.items()), Row(label, settings, run.folder, real, moments)
                )
        order = {row.generator: None for row in sorted(rows.values(), key=lambda row: row.real)}
        return sorted(rows.values(), key=lambda row: [*order].index(row.generator)), list(measures)

    @property
    def rows(self) -> list[Row]:
        return self._read[0]

    @property
    def measures(self) -> list[Measure]:
        return self._read[1]

    @cached_property
    def conditions(self) -> list[Condition]:
        groups: dict[tuple[Any, ...], list[Row]] = {}
        for row in self.rows:
            settings = (pair for pair in row.settings.items() if pair[0] != "seed")
            groups.setdefault((row.generator, *settings), []).append(row)
        return [
            Condition(
                label, dict(settings), rows, _over_seeds(rows) if len(rows) > 1 else rows[0].moments
            )
            for (label, *settings), rows in groups.items()
        ]

    def __rich__(self) -> Any:
        from melodyfw.sweeps.tables import summary

        return summary(self)


def _over_seeds(rows: list[Row]) -> dict[str, Moments]:
    names = dict.fromkeys(name for row in rows for name in row.moments)
    return {
        name: Moments.of(
            np.array([row.moments[name].mean for row in rows if row.moments.get(name, Moments()).n])
        )
        for name in names
    }


def open_sweep(folder: str | os.PathLike[str], plugins: Iterable[object] = ()) -> Sweep:
    """A finished sweep. It is an error if any of its runs has a missing or damaged chunk."""
    manifest = finished_manifest(folder, "sweep")
    for name in manifest["cells"]:
        open_run(Path(folder, "cells", name))
    return Sweep(Path(folder), manifest, plugins=tuple(plugins))
