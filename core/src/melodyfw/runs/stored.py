"""A finished run, read from its folder."""

import hashlib
import json
import math
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from attrs import field, frozen

from melodyfw.display import Section, TextTable
from melodyfw.errors import UserError, at, unknown
from melodyfw.files import archive
from melodyfw.files.chunks import check_chunks, chunk_path, read_manifest
from melodyfw.files.output import replace_text
from melodyfw.files.shell import command_line
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Melody
from melodyfw.music.ragged import Floats
from melodyfw.plugins.judging import Finding
from melodyfw.runs.experiment import safe_label
from melodyfw.runs.moments import Moments


class Measure(NamedTuple):
    """A column of scores: a criterion, or an evaluator's total."""

    name: str
    better: str
    is_total: bool


def read_stored(path: Path, kind: str) -> Any:
    with at(path):
        return archive.unpack(kind, path)


@frozen(eq=False)
class Run:
    folder: Path
    manifest: dict[str, Any] = field(repr=False)
    reports: dict[str, Any] = field(factory=dict, repr=False)
    """What each report that was just written has to show."""
    plugins: tuple[object, ...] = field(default=(), repr=False)
    """Any that are not installed, for explaining or measuring again."""

    @property
    def labels(self) -> list[str]:
        """The sets of melodies: one for each generator, or for each path that was scored."""
        return list(self.manifest["sets"])

    @property
    def entrants(self) -> list[str]:
        """The labels, less that of the held-out real tunes."""
        return [label for label, about in self.manifest["sets"].items() if "real" not in about]

    def findings(self, label: str) -> dict[str, Finding]:
        """What the criteria that judge a whole set said."""
        found = self.manifest["sets"][label]["findings"]
        return {
            name: Finding(**one | {"value": math.nan if one["value"] is None else one["value"]})
            for name, one in found.items()
        }

    @property
    def measures(self) -> list[Measure]:
        criteria = self.manifest["criteria"].items()
        totals = [Measure(name, "higher", True) for name in self.manifest["evaluators"]]
        return [
            Measure(name, about["better"], False)
            for name, about in criteria
            if about["per"] == "melody"
        ] + totals

    @cached_property
    def scores(self) -> dict[str, dict[str, Floats]]:
        """`scores[label][measure]` has a number for each melody; NaN where it is undefined."""
        scores = {}
        for label, about in self.manifest["sets"].items():
            scores[label], start = {name: np.empty(about["count"]) for name in about["moments"]}, 0
            for number, count in enumerate(about["chunks"]):
                chunk = read_stored(chunk_path(self.folder, label, number, "scores"), "scores")
                for name, column in chunk["scores"].items():
                    scores[label][name][start : start + count] = column
                start += count
        return scores

    def moments(self, label: str) -> dict[str, Moments]:
        """Of each measure, without reading the scores."""
        return {
            name: Moments(*one) for name, one in self.manifest["sets"][label]["moments"].items()
        }

    def chunks(self, label: str) -> Iterator[Melodies]:
        """A set's melodies, a few thousand at a time."""
        if label not in self.labels:
            raise unknown("set", label, self.labels)
        for number in range(len(self.manifest["sets"][label]["chunks"])):
            yield read_stored(chunk_path(self.folder, label, number), "melodies")

    def melodies(self, label: str) -> Melodies:
        return Melodies.join(list(self.chunks(label)))

    def melody(self, label: str, number: int) -> Melody:
        """`number` counts from 1."""
        if label not in self.labels:
            raise unknown("set", label, self.labels)
        row = number - 1
        for chunk, count in enumerate(self.manifest["sets"][label]["chunks"]):
            if 0 <= row < count:
                melodies: Melodies = read_stored(chunk_path(self.folder, label, chunk), "melodies")
                return melodies[row]
            row -= count
        raise UserError(
            f"{label} has melodies 1 to {self.manifest['sets'][label]['count']:,}, not {number}."
        )

    def corpus(self) -> Melodies | None:
        path = self.folder / "corpus.npz"
        return read_stored(path, "melodies") if self.manifest["corpus"] else None

    def curves(self, label: str) -> dict[str, list[float]]:
        """What a generator recorded step by step, such as its fitness by generation."""
        path = self.folder / "curves.json"
        return dict(json.loads(path.read_bytes())[label]) if path.exists() else {}

    def add_section(
        self,
        name: str,
        section: Section,
        source: Path | None = None,
        mark: str = "",
        outputs: Iterable[Path] = (),
    ) -> None:
        """Adds findings for reports to show, in place of any of the same name.

        Findings that come from a `source` file stand only while that file exists and contains the
        text `mark`. So the file may grow or be copied, but not be replaced by another. `outputs`
        are other files that hold the same findings, and are withdrawn with them.
        """
        record = section._asdict()
        if source:
            record["source"] = {
                "path": self._relative(source),
                "mark": mark,
                "outputs": {self._relative(path): _digest(path) for path in outputs},
            }
        replace_text(self._section_path(name), json.dumps(record))

    def remove_section(self, name: str) -> None:
        """Removes the section of that name, if there is one."""
        self._section_path(name).unlink(missing_ok=True)

    def sections(self) -> list[Section]:
        """The sections that still stand. Those whose source has gone are withdrawn."""
        sections = []
        for path in sorted(self.folder.glob("sections/*.json")):
            record = json.loads(path.read_bytes())
            source = record.pop("source", None)
            if source and not _contains(self.folder / source["path"], source["mark"]):
                self._withdraw(path, source["outputs"])
                continue
            record["tables"] = [TextTable._make(table) for table in record["tables"]]
            sections.append(Section(**record))
        return sections

    def _withdraw(self, section_path: Path, outputs: dict[str, str]) -> None:
        """Deletes nothing that lies outside the run's folder, or has changed since it was added."""
        for name, digest in outputs.items():
            path = (self.folder / name).resolve()
            is_inside = path.is_relative_to(self.folder.resolve())
            if is_inside and path.is_file() and _digest(path) == digest:
                path.unlink()
        section_path.unlink()

    def _section_path(self, name: str) -> Path:
        return self.folder / "sections" / f"{safe_label(name)}.json"

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self.folder.resolve())).as_posix()

    def __rich__(self) -> Any:
        from melodyfw.runs.summary import summary

        return summary(self)


def _contains(path: Path, text: str) -> bool:
    return path.is_file() and text.encode() in path.read_bytes()


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def to_resume(folder: str | os.PathLike[str]) -> str:
    return f"To go on: {command_line(['melodyfw', 'resume', os.fspath(folder)])}"


def finished_manifest(folder: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    manifest = read_manifest(folder)
    with at(folder):
        if manifest["status"] != "finished":
            raise UserError(
                f"The {manifest['kind']} is {manifest['status']}, not finished. {to_resume(folder)}"
            )
        if manifest["kind"] != kind:
            inside = f" Name one of its runs, in {Path(folder, 'cells')}." * (kind == "run")
            raise UserError(f"It is a {manifest['kind']}, not a {kind}.{inside}")
    return manifest


def open_run(folder: str | os.PathLike[str], plugins: Iterable[object] = ()) -> Run:
    """A finished run. It is an error if any of its chunks is missing or damaged."""
    run = open_unchecked(folder, plugins)
    check_chunks(run.folder, run.manifest)
    return run


def open_unchecked(folder: str | os.PathLike[str], plugins: Iterable[object] = ()) -> Run:
    """A finished run whose chunks were just written, or have been checked already."""
    return Run(Path(folder), finished_manifest(folder, "run"), plugins=tuple(plugins))
