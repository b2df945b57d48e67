"""From a sweep's settings to its cells: each a run of one generator, planned and checked."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from melodyfw.errors import UserError, at
from melodyfw.files.locations import path_parts, without_folders
from melodyfw.files.sources import BUILTIN, exists
from melodyfw.runs import Experiment, Plan, Setup, announce, make_plan, seed_of, split_label

MOST_CELLS = 10_000
_DEEPEST_PATH = 100


class Level(NamedTuple):
    """One value of one swept setting."""

    factor: str
    value: Any
    text: str


class Cell(NamedTuple):
    """One run of a sweep."""

    generator: str
    settings: dict[str, str]
    """The swept values that bear on it, as text."""
    plan: Plan


def settled(setup: Setup) -> Experiment:
    """The experiment with a seed, and with paths that mean the same from any folder."""
    asked = setup.experiment
    if asked.score or asked.model:
        raise UserError("A sweep trains generators. It takes no saved model or melodies to score.")
    seed = None if "seed" in asked.sweep else seed_of(asked)
    asked = evolve(asked, seed=seed, out=None, jobs=None, scheduler=None)
    return asked.with_paths(setup.pinned, _pinned_primer)


def _pinned_primer(primer: str) -> str:
    return str(Path(primer).absolute()) if exists(primer) else primer


def cells_of(setup: Setup, asked: Experiment, excused: Sequence[str]) -> list[Cell]:
    """A generator runs once for all the values of an option that is not its own."""
    size = math.prod(map(len, asked.sweep.values())) * max(len(asked.generator), 1)
    if size > MOST_CELLS:
        raise UserError(f"The sweep would make {size:,} runs, and the limit is {MOST_CELLS:,}.")
    factors = [_levels(factor, values) for factor, values in asked.sweep.items()]
    cells: dict[object, Cell] = {}
    notices: list[str] = []
    for levels in product(*factors):
        with at("With " + ", ".join(f"{level.factor} = {level.text}" for level in levels)):
            experiment = _experiment_at(asked, levels)
            # The generators are planned together first, so that they share a corpus and a length.
            together = make_plan(setup.of(experiment), seed_of(experiment), excused)
        notices += together.notices
        for cell in _cells_apart(together, experiment, levels):
            cells.setdefault((cell.generator, *cell.settings.items()), cell)
    announce(notices)
    for factor in asked.sweep:
        if not any(factor in cell.settings for cell in cells.values()):
            raise UserError(f"Sweeping {factor} changes none of the runs. Leave it out.")
    return list(cells.values())


def _experiment_at(asked: Experiment, levels: Sequence[Level]) -> Experiment:
    experiment = evolve(asked, sweep={})
    for level in levels:
        experiment = _with_level(experiment, level)
    if "seed" in asked.sweep and experiment.fit_seed is None:
        experiment = evolve(experiment, fit_seed=experiment.seed)
    return experiment


def _with_level(experiment: Experiment, level: Level) -> Experiment:
    """Unlike a flag, a swept value replaces no other setting. An empty one leaves it unset."""
    if level.value == "":
        return experiment
    plugin, _, option = level.factor.partition(".")
    if option:
        return experiment.overridden({"set": {plugin: {option: level.value}}})
    changed = experiment.overridden({level.factor: level.value})
    for constraint in experiment.constraint:
        if constraint not in changed.constraint:
            raise UserError(f"The constraint {constraint} is both set and swept. Keep one.")
    return evolve(changed, set=experiment.set)


def _cells_apart(together: Plan, asked: Experiment, levels: Sequence[Level]) -> Iterator[Cell]:
    """A cell for each generator of a plan."""
    for generator in together.experiment.generator:
        alone = evolve(together.experiment, generator=(generator,), report=())
        plan = make_plan(together.setup.of(alone), together.seed, excused=alone.set)
        label = split_label(generator)[0] or generator
        has_own_tokeniser = "tokeniser" in asked.set.get(label, ())
        settings = {}
        for level in levels:
            plugin, _, option = level.factor.partition(".")
            if option and not plan.uses(plugin):
                continue
            if level.factor == "tokeniser" and has_own_tokeniser:
                continue
            settings[level.factor] = level.text
        yield Cell(label, settings, plan)


def _levels(factor: str, values: Sequence[Any]) -> list[Level]:
    """A path is cut to its last part, or to as many as it takes to tell it from the others."""
    for depth in range(1, _DEEPEST_PATH):
        levels = [Level(factor, value, _text(factor, value, depth)) for value in values]
        if len({level.text for level in levels}) == len(levels):
            return levels
    raise UserError(f"The sweep gives {factor} the same value twice.")


def _text(factor: str, value: Any, depth: int) -> str:
    if isinstance(value, list | tuple):
        return " + ".join(_text(factor, one, depth) for one in value) or "none"
    if value == "":
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    if Path(text).is_absolute():
        shortest = len(path_parts(without_folders(text)))
        return "/".join(path_parts(text)[-max(depth, shortest) :])
    return text.removeprefix(BUILTIN) if factor in ("corpus", "primer") else text
