"""The settings of a run. Files, flags and Python use the same names."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError, at, unknown
from melodyfw.files.settings import read_toml
from melodyfw.files.sources import exists, is_glob
from melodyfw.music.time import FASTEST, SLOWEST
from melodyfw.plugins.options import option, structure
from melodyfw.request.words import constraint_name

Names = tuple[str, ...]

_SWEPT = (
    *("seed", "corpus", "only", "held_out", "tokeniser", "count", "length", "bars"),
    *("key", "meter", "tempo", "primer", "chords", "form", "constraint"),
)


@frozen(kw_only=True)
class Experiment:
    """None stands for a default that depends on the plugins or the corpus."""

    generator: Names = option((), "A generator, all, or LABEL=GENERATOR to run one twice.")
    model: Names = option((), "A file from `melodyfw train`, or LABEL=FILE.")
    score: Names = option((), "Melodies to score instead of generating: PATH or LABEL=PATH.")
    corpus: Names = option((), "Tunes to learn from: a file, folder, glob or built-in name.")
    only: Names = option((), "Keep the tunes in this metre or mode, such as 3/4 or minor.")
    held_out: float | None = option(
        None, "The share of tunes kept back (0.2, from 50 tunes).", 0, 0.9
    )
    tokeniser: str | None = option(None, "How generators see the notes.")
    count: int | None = option(None, "Melodies from each generator (75).", 1, 100_000_000)
    length: int | None = option(None, "Notes in each melody (16).", 1, 100_000)
    bars: int | None = option(None, "Bars in each melody, instead of a length.", 1, 10_000)
    key: str | None = option(None, 'Such as "E dorian" (the commonest in the corpus).')
    meter: str | None = option(None, "Such as 3/4 (the commonest in the corpus).")
    tempo: float | None = option(None, "Quarter notes a minute.", SLOWEST, FASTEST)
    primer: str | None = option(None, "An opening to continue: a file, or typed notes.")
    chords: str | None = option(None, 'A chord a bar, as "C Am F G7"; or "C | F G7".')
    form: str | None = option(None, 'Sections, as AABA or "verse:8 chorus:8 verse chorus".')
    constraint: Names = option((), "Such as end=tonic, range=D4..G5 or max-copy=8.")
    evaluator: Names | None = option(None, "A weighted selection of criteria.")
    enable: Names = option((), "Also measure this criterion.")
    disable: Names = option((), "Leave this criterion out, of totals too.")
    report: Names = option((), "An analysis to write.")
    format: Names | None = option(None, "How to save melodies (midi).")
    save: int | Literal["all"] = option(100, "Files to save of each set: a number, or all.", 0)
    seed: int | None = option(None, "Makes the run repeatable (a new one).", 0, 2**63 - 1)
    fit_seed: int | None = option(None, "Seeds any chance in training (0).", 0, 2**63 - 1)
    scheduler: str | None = option(None, "The address of a Dask cluster to work on.")
    jobs: int | None = option(None, "Processes (one; every core for long work).", 1, 1024)
    out: str | None = option(None, "The run's folder (a new one under runs/).")
    set: dict[str, dict[str, Any]] = attrs.field(
        factory=dict, metadata={"help": "A plugin's option, as NAME.OPTION=VALUE."}
    )

    sweep: dict[str, tuple[Any, ...]] = attrs.field(
        factory=dict, metadata={"help": "Run with each value, as seed=1,2,3 or markov.order=1,2."}
    )

    def __attrs_post_init__(self) -> None:
        if self.jobs and self.scheduler:
            raise UserError("Give --jobs or --scheduler, not both.")
        for name, values in self.sweep.items():
            if "." not in name and name not in _SWEPT:
                raise unknown("setting to sweep", name, (*_SWEPT, "NAME.OPTION"))
            if not values:
                raise UserError(f"The sweep has no values for {name}.")
        if both := sorted(self.sweep.keys() & self._fixed()):
            raise UserError(f"{both[0]} is both set and swept. Keep one.")
        if {"length", "bars"} <= self.sweep.keys():
            raise UserError("Sweep a length in notes or in bars, not both.")
        if self.length and self.bars:
            raise UserError("Give a length in notes or in bars, not both.")
        if both := sorted({*self.enable} & {*self.disable}):
            raise UserError(f"{both[0]} is both enabled and disabled. Choose one.")

    def _fixed(self) -> frozenset[str]:
        """What cannot be swept too. Constraints can, as the swept ones join the others."""
        names = {name for name in _SWEPT if getattr(self, name) not in (None, ())} - {"constraint"}
        options = {f"{name}.{key}" for name, values in self.set.items() for key in values}
        return frozenset(
            [*names, *options, *(("length", "bars") if self.length or self.bars else ())]
        )

    def overridden(self, settings: Mapping[str, Any]) -> "Experiment":
        """Later settings win, over their opposites too. Options merge one by one."""
        given = {name: value for name, value in settings.items() if value is not None}
        later = _experiment(given)
        changes = {(name := key.replace("-", "_")): getattr(later, name) for key in given}
        if later.length or later.bars:
            changes |= {"length": later.length, "bars": later.bars}
        for one, other in (("enable", "disable"), ("disable", "enable")):
            kept = [name for name in getattr(self, one) if name not in getattr(later, other)]
            changes[one] = tuple(dict.fromkeys([*kept, *getattr(later, one)]))
        replaced = {*map(constraint_name, later.constraint)}
        kept = [text for text in self.constraint if constraint_name(text) not in replaced]
        changes["constraint"] = (*kept, *later.constraint)
        options = {name: dict(values) for name, values in self.set.items()}
        for values in options.values() if later.tokeniser else ():
            values.pop("tokeniser", None)
        for name, values in later.set.items():
            options.setdefault(name, {}).update(values)
        if later.jobs or later.scheduler:
            changes |= {"jobs": later.jobs, "scheduler": later.scheduler}
        for name, _, key in (text.partition(".") for text in later.sweep):
            if key:
                options.get(name, {}).pop(key, None)
            elif name != "constraint":
                names = ("length", "bars") if name in ("length", "bars") else (name,)
                changes |= {one: getattr(Experiment(), one) for one in names}
        swept = {name: values for name, values in self.sweep.items() if name not in later._fixed()}
        changes["set"], changes["sweep"] = options, swept | later.sweep
        return evolve(self, **changes)

    def with_paths(self, tunes: Callable[[str], str], primer: Callable[[str], str]) -> "Experiment":
        """With each source of a corpus, and each primer, rewritten."""

        def each(change: Callable[[str], str], value: Any) -> Any:
            if isinstance(value, list | tuple):
                return tuple(each(change, one) for one in value)
            return (
                change(os.fspath(value))
                if value and isinstance(value, str | os.PathLike)
                else value
            )

        changes = {"corpus": tunes, "primer": primer}
        swept = {
            name: each(changes[name], self.sweep[name]) for name in self.sweep if name in changes
        }
        fixed = {name: each(change, getattr(self, name)) for name, change in changes.items()}
        return evolve(self, **fixed, sweep=self.sweep | swept)

    def to_toml(self) -> str:
        import tomli_w

        settings = attrs.asdict(self, recurse=False)
        kept = {k: v for k, v in settings.items() if v not in (None, (), {})}
        kept |= {name: () for name in ("evaluator", "format") if settings[name] == ()}
        return tomli_w.dumps(kept)


def _experiment(settings: Mapping[str, Any]) -> Experiment:
    """Constraints may come as a table, in which a list gives several pins."""
    if isinstance(table := settings.get("constraint"), Mapping):
        lists = {name: v if isinstance(v, list | tuple) else [v] for name, v in table.items()}
        texts = [f"{name}={value}" for name, values in lists.items() for value in values]
        settings = {**settings, "constraint": texts}
    if isinstance(table := settings.get("sweep"), Mapping):
        settings = {**settings, "sweep": dict(_factors(table))}
    return structure(Experiment, settings)


def _factors(table: Mapping[str, Any], owner: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads markov.order as a table in a table. Python may give a range, or an array."""
    for key, values in table.items():
        name = f"{owner}{key}".removeprefix("set.")
        if isinstance(values, Mapping):
            yield from _factors(values, f"{name}.")
        else:
            listed = (
                np.asarray(values).tolist() if isinstance(values, range | np.ndarray) else values
            )
            yield name if "." in name else name.replace("-", "_"), listed


def read_experiment(path: Path) -> Experiment:
    """Paths in the file are relative to its folder."""
    with at(path):
        experiment = _experiment(read_toml(path))

    def beside(source: str) -> str:
        if exists(path.parent / source):
            return str(path.parent / source)
        return str(Path(glob.escape(str(path.parent)), source)) if is_glob(source) else source

    def labelled(source: str) -> str:
        label, rest = split_label(source)
        return f"{label}={beside(rest)}" if label else beside(source)

    return evolve(
        experiment.with_paths(
            beside, lambda text: str(path.parent / text) if exists(path.parent / text) else text
        ),
        model=tuple(map(labelled, experiment.model)),
        score=tuple(map(labelled, experiment.score)),
        out=experiment.out and str(path.parent / Path(experiment.out).expanduser()),
    )


def split_label(text: str) -> tuple[str, str]:
    """("deep", "markov") from "deep=markov". The label is empty if there is none."""
    label, equals, rest = text.partition("=")
    if not equals or exists(text) or re.search(r"[/\\]", label):
        return "", text
    if label != safe_label(label):
        raise UserError(f"The label {label!r} names a folder: use letters, digits, - and _ only.")
    return label, rest


def safe_label(text: str) -> str:
    """A text as a file's name that every system takes. Windows keeps some for its devices."""
    label = re.sub(r"[^\w-]+", "-", text).strip("-")[:60] or "melodies"
    is_device = re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", label)
    return f"{label}_" if is_device else label
