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
    """What to run. None stands for a default that depends on the plugins or the corpus."""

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
    fit_seed: int | None = option(None, "Seeds any randomness in training (0).", 0, 2**63 - 1)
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
        set_and_swept = self.sweep.keys() & self._fixed()
        if set_and_swept:
            raise UserError(f"{min(set_and_swept)} is both set and swept. Keep one.")
        if {"length", "bars"} <= self.sweep.keys():
            raise UserError("Sweep a length in notes or in bars, not both.")
        if self.length and self.bars:
            raise UserError("Give a length in notes or in bars, not both.")
        on_and_off = {*self.enable} & {*self.disable}
        if on_and_off:
            raise UserError(f"{min(on_and_off)} is both enabled and disabled. Choose one.")

    def _fixed(self) -> frozenset[str]:
        """What cannot be swept too. Constraints can, as the swept ones join the others."""
        names = [
            name
            for name in _SWEPT
            if name != "constraint" and getattr(self, name) not in (None, ())
        ]
        if self.length or self.bars:
            names += ["length", "bars"]
        for plugin, options in self.set.items():
            names += [f"{plugin}.{key}" for key in options]
        return frozenset(names)

    def overridden(self, settings: Mapping[str, Any]) -> "Experiment":
        """Later settings win, over their opposites too. Options merge one by one."""
        given = {name: value for name, value in settings.items() if value is not None}
        later = _experiment(given)
        names = [key.replace("-", "_") for key in given]
        for pair in (("length", "bars"), ("jobs", "scheduler")):
            if any(getattr(later, name) for name in pair):
                names += pair
        changes = {name: getattr(later, name) for name in names}

        changes["enable"] = _switched(self.enable, on=later.enable, off=later.disable)
        changes["disable"] = _switched(self.disable, on=later.disable, off=later.enable)
        replaced = {constraint_name(text) for text in later.constraint}
        kept = [text for text in self.constraint if constraint_name(text) not in replaced]
        changes["constraint"] = (*kept, *later.constraint)
        changes["set"] = self._merged_options(later)

        # Fixing a setting ends its sweep, and sweeping one unsets it.
        fixed = later._fixed()
        still_swept = {name: values for name, values in self.sweep.items() if name not in fixed}
        changes["sweep"] = still_swept | later.sweep
        for name in later.sweep:
            if name in ("length", "bars"):
                changes |= {"length": None, "bars": None}
            elif "." not in name and name != "constraint":
                changes[name] = getattr(Experiment(), name)
        return evolve(self, **changes)

    def _merged_options(self, later: "Experiment") -> dict[str, dict[str, Any]]:
        options = {plugin: dict(values) for plugin, values in self.set.items()}
        if later.tokeniser:
            for values in options.values():
                values.pop("tokeniser", None)
        for plugin, values in later.set.items():
            options.setdefault(plugin, {}).update(values)
        for name in later.sweep:
            plugin, _, key = name.partition(".")
            options.get(plugin, {}).pop(key, None)
        return options

    def with_paths(self, tunes: Callable[[str], str], primer: Callable[[str], str]) -> "Experiment":
        """With each source of a corpus, and each primer, rewritten."""
        changes = {}
        swept = dict(self.sweep)
        for name, rewrite in (("corpus", tunes), ("primer", primer)):
            changes[name] = _rewritten(getattr(self, name), rewrite)
            if name in swept:
                swept[name] = _rewritten(swept[name], rewrite)
        return evolve(self, **changes, sweep=swept)

    def to_toml(self) -> str:
        """As an experiment file, which leaves out whatever is unset."""
        import tomli_w

        settings = attrs.asdict(self, recurse=False)
        kept = {name: value for name, value in settings.items() if value not in (None, (), {})}
        for name in ("evaluator", "format"):  # for which none is not the default
            if settings[name] == ():
                kept[name] = ()
        return tomli_w.dumps(kept)


def _switched(earlier: Names, on: Names, off: Names) -> Names:
    kept = [name for name in earlier if name not in off]
    return tuple(dict.fromkeys([*kept, *on]))


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    """A path, or lists of paths to any depth, with each one rewritten."""
    if isinstance(value, list | tuple):
        return tuple(_rewritten(one, rewrite) for one in value)
    if value and isinstance(value, str | os.PathLike):
        return rewrite(os.fspath(value))
    return value


def _experiment(settings: Mapping[str, Any]) -> Experiment:
    settings = dict(settings)
    if isinstance(settings.get("constraint"), Mapping):
        settings["constraint"] = list(_constraint_texts(settings["constraint"]))
    if isinstance(settings.get("sweep"), Mapping):
        settings["sweep"] = dict(_factors(settings["sweep"]))
    return structure(Experiment, settings)


def _constraint_texts(table: Mapping[str, Any]) -> Iterator[str]:
    """Constraints may come as a table, in which a list gives several pins."""
    for name, given in table.items():
        values = given if isinstance(given, list | tuple) else [given]
        for value in values:
            yield f"{name}={value}"


def _factors(table: Mapping[str, Any], owner: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads markov.order as a table in a table. Python may give a range, or an array."""
    for key, values in table.items():
        name = f"{owner}{key}".removeprefix("set.")
        if isinstance(values, Mapping):
            yield from _factors(values, f"{name}.")
            continue
        if isinstance(values, range | np.ndarray):
            values = np.asarray(values).tolist()
        if "." not in name:
            name = name.replace("-", "_")
        yield name, values


def read_experiment(path: Path) -> Experiment:
    """Reads an experiment file. Paths in it are relative to its folder."""
    with at(path):
        experiment = _experiment(read_toml(path))
    folder = path.parent

    def file_beside(text: str) -> str:
        return str(folder / text) if exists(folder / text) else text

    def source_beside(source: str) -> str:
        if is_glob(source) and not exists(folder / source):
            return str(Path(glob.escape(str(folder)), source))
        return file_beside(source)

    def labelled_beside(text: str) -> str:
        label, source = split_label(text)
        return f"{label}={source_beside(source)}" if label else source_beside(source)

    return evolve(
        experiment.with_paths(source_beside, file_beside),
        model=tuple(map(labelled_beside, experiment.model)),
        score=tuple(map(labelled_beside, experiment.score)),
        out=experiment.out and str(folder / Path(experiment.out).expanduser()),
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
