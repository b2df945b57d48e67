"""From a sweep's settings to its cells: each a run of one generator, planned and checked."""

import math
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from melodyfw.errors import UserError, at
from melodyfw.files.locations import path_parts, without_folders
from melodyfw.files.sources import BUILTIN, exists
from melodyfw.runs.experiment import Experiment, split_label
from melodyfw.runs.plan import Plan, make_plan
from melodyfw.runs.sampling import new_seed
from melodyfw.runs.setup import Setup

MOST_CELLS = 10_000
_DEEPEST_PATH = 100


class Cell(NamedTuple):
    generator: str
    settings: dict[str, str]
    """The swept values that bear on it, as text."""
    plan: Plan


def settled(setup: Setup) -> Experiment:
    """With a seed, and with paths that mean the same from any folder."""
    asked = setup.experiment
    if asked.score or asked.model:
        raise UserError("A sweep trains generators. It takes no saved model or melodies to score.")
    seed = new_seed() if asked.seed is None and "seed" not in asked.sweep else asked.seed
    return evolve(asked, seed=seed, out=None, jobs=None, scheduler=None).with_paths(
        setup.pinned, lambda primer: str(Path(primer).absolute()) if exists(primer) else primer
    )


def cells_of(setup: Setup, asked: Experiment, excused: list[str]) -> list[Cell]:
    """A generator runs once for all the values of an option that is not its own."""
    if (
        size := math.prod(map(len, asked.sweep.values())) * max(len(asked.generator), 1)
    ) > MOST_CELLS:
        raise UserError(f"The sweep would make {size:,} runs, and the limit is {MOST_CELLS:,}.")
    levels = {
        name: list(zip(values, _texts(name, values), strict=True))
        for name, values in asked.sweep.items()
    }
    cells: dict[object, Cell] = {}
    for combination in product(*levels.values()):
        chosen, experiment = dict(zip(levels, combination, strict=True)), evolve(asked, sweep={})
        with at("With " + ", ".join(f"{name} = {text}" for name, (_, text) in chosen.items())):
            for name, (value, _) in chosen.items():
                experiment = _with(experiment, name, value)
            if "seed" in chosen and experiment.fit_seed is None:
                experiment = evolve(experiment, fit_seed=experiment.seed)
            # Planned together first, so that they share one corpus and one length.
            together = make_plan(setup.of(experiment), excused).experiment
        for generator in together.generator:
            alone = setup.of(evolve(together, generator=(generator,), report=()))
            plan = make_plan(alone, together.set)
            label = split_label(generator)[0] or generator
            own = "tokeniser" in experiment.set.get(label, ())
            settings = {
                name: text
                for name, (_, text) in chosen.items()
                if (
                    name.partition(".")[0] in alone.resolved
                    if "." in name
                    else not (own and name == "tokeniser")
                )
            }
            cells.setdefault((label, *settings.items()), Cell(label, settings, plan))
    for name in asked.sweep.keys() - {name for cell in cells.values() for name in cell.settings}:
        raise UserError(f"Sweeping {name} changes none of the runs. Leave it out.")
    return list(cells.values())


def _with(experiment: Experiment, name: str, value: Any) -> Experiment:
    """Unlike a flag, a swept value replaces no other setting. An empty one leaves it unset."""
    plugin, _, key = name.partition(".")
    if value == "":
        return experiment
    changed = experiment.overridden({"set": {plugin: {key: value}}} if key else {name: value})
    if lost := {*experiment.constraint} - {*changed.constraint}:
        raise UserError(f"The constraint {lost.pop()} is both set and swept. Keep one.")
    return changed if key else evolve(changed, set=experiment.set)


def _texts(name: str, values: tuple[Any, ...]) -> list[str]:
    """A path is cut to its last part, or to as many as it takes to tell it from the others."""
    for depth in range(1, _DEEPEST_PATH):
        texts = [_text(name, value, depth) for value in values]
        if len(set(texts)) == len(values):
            return texts
    raise UserError(f"The sweep gives {name} the same value twice.")


def _text(name: str, value: Any, depth: int) -> str:
    if isinstance(value, list | tuple):
        return " + ".join(_text(name, one, depth) for one in value) or "none"
    if value == "":
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    if Path(text).is_absolute():
        shortest = len(path_parts(without_folders(text)))
        return "/".join(path_parts(text)[-max(depth, shortest) :])
    return text.removeprefix(BUILTIN) if name in ("corpus", "primer") else text
