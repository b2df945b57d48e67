"""The settings of a run. Files, flags and Python use the same names."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs import evolve, frozen

from melodyfw.constraints.words import constraint_name
from melodyfw.errors import UserError, at
from melodyfw.files.settings import read_toml
from melodyfw.files.sources import exists, is_glob
from melodyfw.music.time import FASTEST, SLOWEST
from melodyfw.plugins.options import option, structure

Names = tuple[str, ...]


@frozen(kw_only=True)
class Experiment:
    """None stands for a default that depends on the plugins or the corpus."""

    generator: Names = option((), "A generator, or LABEL=GENERATOR to run one twice.")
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
    constraint: Names = option((), "Such as end=tonic, range=D4..G5 or max-copy=8.")
    evaluator: Names | None = option(None, "A weighted selection of criteria.")
    enable: Names = option((), "Also measure this criterion.")
    disable: Names = option((), "Leave this criterion out, of totals too.")
    report: Names = option((), "An analysis to write.")
    format: Names | None = option(None, "How to save melodies (midi).")
    save: int | Literal["all"] = option(100, "Files to save of each set: a number, or all.", 0)
    seed: int | None = option(None, "Makes the run repeatable (a new one).", 0, 2**63 - 1)
    jobs: int | None = option(None, "Processes (one; every core for long work).", 1, 1024)
    out: str | None = option(None, "The run's folder (a new one under runs/).")
    set: dict[str, dict[str, Any]] = attrs.field(
        factory=dict, metadata={"help": "A plugin's option, as NAME.OPTION=VALUE."}
    )

    def __attrs_post_init__(self) -> None:
        if self.length and self.bars:
            raise UserError("Give a length in notes or in bars, not both.")
        if both := sorted({*self.enable} & {*self.disable}):
            raise UserError(f"{both[0]} is both enabled and disabled. Choose one.")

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
        changes["set"] = options
        return evolve(self, **changes)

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
    return structure(Experiment, settings)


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

    primer = experiment.primer
    return evolve(
        experiment,
        corpus=tuple(map(beside, experiment.corpus)),
        model=tuple(map(labelled, experiment.model)),
        score=tuple(map(labelled, experiment.score)),
        primer=str(path.parent / primer) if primer and exists(path.parent / primer) else primer,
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
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:60] or "melodies"
