"""A finished run, read from its folder."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import field, frozen
from rich.console import RenderableType

from melodyfw.display import Section, TextTable
from melodyfw.errors import UserError, at, unknown
from melodyfw.files import archive
from melodyfw.files.chunks import check_chunks, chunk_path
from melodyfw.files.output import replace_text
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Melody
from melodyfw.music.ragged import Floats
from melodyfw.plugins.judging import Finding
from melodyfw.runs.experiment import Experiment, read_experiment, safe_label
from melodyfw.runs.manifest import Measure, RunManifest, SetRecord, finished_manifest
from melodyfw.runs.model_storage import stored_corpus
from melodyfw.runs.moments import Moments
from melodyfw.runs.split import Split
from melodyfw.runs.summary import summary, summary_html

if TYPE_CHECKING:
    from pandas import DataFrame


def read_stored(path: Path, kind: str) -> Any:
    """The content of one of a run's files of "melodies" or "scores"."""
    with at(path):
        return archive.unpack(kind, path)


@frozen(eq=False)
class Run:
    """A finished run: its sets of melodies, their scores, and what made them."""

    folder: Path
    manifest: RunManifest = field(repr=False)
    reports: dict[str, Any] = field(factory=dict, repr=False)
    """What each report that was just written has to show."""
    plugins: tuple[object, ...] = field(default=(), repr=False)
    """Any that are not installed, for explaining or measuring again."""

    @property
    def labels(self) -> list[str]:
        """The sets: one for each generator or each path that was scored, and any real tunes."""
        return list(self.manifest.sets)

    @property
    def own_labels(self) -> list[str]:
        """The labels, less that of the held-out real tunes."""
        return [label for label, record in self.manifest.sets.items() if not record.is_real]

    @property
    def measures(self) -> list[Measure]:
        """The criteria that score each melody, and then the totals."""
        return self.manifest.measures

    @cached_property
    def experiment(self) -> Experiment:
        """Its settings, with the defaults that it used."""
        return read_experiment(self.folder / "experiment.toml")

    @cached_property
    def scores(self) -> dict[str, dict[str, Floats]]:
        """`scores[label][measure]` has a number for each melody; NaN where it is undefined."""
        return {label: self._scores_of(label) for label in self.labels}

    def _scores_of(self, label: str) -> dict[str, Floats]:
        record = self._record(label)
        columns: dict[str, Floats] = {name: np.empty(record.count) for name in record.moments}
        start = 0
        for number, count in enumerate(record.chunks):
            chunk = read_stored(chunk_path(self.folder, label, number, "scores"), "scores")
            for name, column in chunk["scores"].items():
                columns[name][start : start + count] = column
            start += count
        return columns

    def to_pandas(self) -> "DataFrame":
        """The scores as in scores.csv, but unrounded: a row for each melody of each set."""
        from melodyfw.frames import data_frame

        counts = [record.count for record in self.manifest.sets.values()]
        columns = {
            "generator": np.repeat(np.array(self.labels, dtype=object), counts),
            "melody": np.concatenate([np.arange(1, count + 1) for count in counts]),
        }
        for measure in self.measures:
            of_sets = [self.scores[label][measure.name] for label in self.labels]
            columns[measure.name] = np.concatenate(of_sets)
        return data_frame(columns)

    def moments(self, label: str) -> dict[str, Moments]:
        """The count, mean and spread of each measure, without reading the scores."""
        return dict(self._record(label).moments)

    def findings(self, label: str) -> dict[str, Finding]:
        """What the criteria that judge a whole set said."""
        return dict(self._record(label).findings)

    def chunks(self, label: str) -> Iterator[Melodies]:
        """A set's melodies, a few thousand at a time."""
        for number in range(len(self._record(label).chunks)):
            yield read_stored(chunk_path(self.folder, label, number), "melodies")

    def melodies(self, label: str) -> Melodies:
        """All of a set's melodies."""
        return Melodies.join(list(self.chunks(label)))

    def melody(self, label: str, number: int) -> Melody:
        """One melody of a set. `number` counts from 1."""
        record = self._record(label)
        row = number - 1
        for chunk, count in enumerate(record.chunks):
            if 0 <= row < count:
                melodies: Melodies = read_stored(chunk_path(self.folder, label, chunk), "melodies")
                return melodies[row]
            row -= count
        raise UserError(f"{label} has melodies 1 to {record.count:,}, not {number}.")

    def _record(self, label: str) -> SetRecord:
        if label not in self.manifest.sets:
            raise unknown("set", label, self.labels)
        return self.manifest.sets[label]

    def corpus(self) -> Melodies | None:
        """The tunes that it learnt from or judged by, held-out ones included."""
        if not self.manifest.corpus:
            return None
        corpus: Melodies = read_stored(self.folder / "corpus.npz", "melodies")
        return corpus

    def training_tunes(self, label: str) -> Melodies | None:
        """The tunes that a set's model could learn from. None if the run lacks the model."""
        stored = stored_corpus(self.folder, label)
        if not stored:
            return None
        corpus, split = stored
        return split.training(corpus)

    @cached_property
    def split(self) -> Split | None:
        """`split.held` marks the tunes of the corpus that none of the run's models learnt."""
        corpus = self.corpus()
        if corpus is None or not self.manifest.corpus:
            return None
        found = (stored_corpus(self.folder, label) for label in self.own_labels)
        of_models = [one for one in found if one]
        if self.manifest.request and not self.experiment.corpus and of_models:
            # The corpus and its split came with a saved model.
            split = of_models[0][1]
        else:
            split = Split.of(corpus, self.manifest.corpus.held_out_share)
        return split.unseen_by(corpus, (own.training(tunes) for tunes, own in of_models))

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

    def __rich__(self) -> RenderableType:
        return summary(self.manifest)

    def _repr_html_(self) -> str:
        return summary_html(self.manifest)


def _contains(path: Path, text: str) -> bool:
    return path.is_file() and text.encode() in path.read_bytes()


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def open_run(folder: str | os.PathLike[str], plugins: Iterable[object] = ()) -> Run:
    """A finished run. It is an error if any of its chunks is missing or damaged."""
    data = finished_manifest(folder, "run")
    check_chunks(Path(folder), data)
    return Run(Path(folder), RunManifest.from_json(data), plugins=tuple(plugins))


def open_fresh_run(folder: str | os.PathLike[str], plugins: Iterable[object] = ()) -> Run:
    """A finished run whose chunks were just written, or have been checked already."""
    manifest = RunManifest.from_json(finished_manifest(folder, "run"))
    return Run(Path(folder), manifest, plugins=tuple(plugins))
