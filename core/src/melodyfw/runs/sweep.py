"""What core knows of sweeps. The plugin melodyfw-sweeps makes and reads them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from attrs import field, frozen

from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Sweeper
from melodyfw.runs.manifest import Measure
from melodyfw.runs.setup import Setup


@frozen(eq=False)
class Sweep(ABC):
    """A finished sweep: a run for each generator under each combination of some settings.

    `melodyfw_sweeps.sweep.StoredSweep` is the class that fills this in, and it has more.
    """

    folder: Path
    reports: dict[str, Any] = field(factory=dict, repr=False, kw_only=True)
    """What each report that was just written has to show."""
    plugins: tuple[object, ...] = field(default=(), repr=False, kw_only=True)
    """Any that are not installed, for explaining or measuring again."""

    @property
    @abstractmethod
    def rows(self) -> Sequence[Any]:
        """Each set of each run, with its `generator`, `settings`, `folder` and `moments`."""

    @property
    @abstractmethod
    def conditions(self) -> Sequence[Any]:
        """The rows, grouped where they differ only in their seeds, with each measure's moments."""

    @property
    @abstractmethod
    def measures(self) -> list[Measure]:
        """The criteria and totals of its runs."""

    @abstractmethod
    def locations(self) -> list[str]:
        """Sentences that say where its results are."""


def run_sweep(setup: Setup, excused: Iterable[str], resumed: Path | None) -> Sweep:
    """Carries out an experiment that sweeps some settings."""
    spec = setup.registry.provider(Sweeper, "A sweep")
    sweep: Sweep = spec.load(spec.run)(setup, excused, resumed)
    return sweep


def open_sweep(folder: str | os.PathLike[str], plugins: Iterable[object] = ()) -> Sweep:
    """A finished sweep. It is an error if any of its runs has a missing or damaged chunk."""
    plugins = tuple(plugins)
    spec = Registry(plugins).provider(Sweeper, "A sweep")
    sweep: Sweep = spec.load(spec.open)(Path(folder), plugins)
    return sweep
