"""What a run says of itself in manifest.json."""

import math
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, TypeVar

from attrs import asdict, define, field, fields_dict, frozen

from melodyfw.errors import UserError, at
from melodyfw.files import archive
from melodyfw.files.chunks import read_manifest
from melodyfw.files.shell import command_line
from melodyfw.plugins.judging import Finding
from melodyfw.runs.moments import Moments

T = TypeVar("T")

Status: TypeAlias = Literal["running", "interrupted", "failed", "finished"]


@define(kw_only=True)
class Manifest:
    """What the manifests of runs and sweeps share."""

    kind: ClassVar[str]
    status: Status = "running"
    started: str = field(factory=lambda: time.strftime("%Y-%m-%dT%H:%M:%S%z"))
    fingerprint: str
    """A digest of the tunes, settings and code, which must be the same for it to be resumed."""

    def to_json(self) -> dict[str, Any]:
        """The content of manifest.json."""
        return {"format": archive.FORMAT_VERSION, "kind": self.kind, **asdict(self)}


class Measure(NamedTuple):
    """A column of scores: a criterion, or an evaluator's total."""

    name: str
    better: str
    is_total: bool


@frozen
class CorpusRecord:
    """The corpus that the run learnt from, or judged by."""

    name: str
    tunes: int
    notes: int
    digest: str
    held_out_share: float | None
    """None stands for the default."""


@frozen(kw_only=True)
class RequestRecord:
    """What the generators were asked for, in the words of an experiment file."""

    count: int
    length: int | None
    bars: int | None
    key: str
    meter: str
    tempo: float | None
    seed: int
    chords: str | None
    form: str | None = None
    constraints: list[str]
    pickup_bar: int = 1
    """The number of the bar that holds a pickup. Release 0.1.0 did not record it, and used 1."""


@frozen
class CriterionRecord:
    """A criterion as the run used it."""

    unit: str
    better: str
    per: str
    summary: str
    options: dict[str, Any]
    calibration: dict[str, Any]
    """The settings that it took from the corpus."""


@frozen(kw_only=True)
class Generated:
    """The origin of a set that a model wrote."""

    generator: str
    fit_seed: int
    temperature: float | None = None
    options: dict[str, Any]
    tokeniser: str | None
    tokeniser_options: dict[str, Any] | None
    trained_on: int
    of: int
    """The model was trained on so many tunes of so many."""
    selection: str
    """Which tunes those are, in words."""


@frozen
class Outside:
    """The origin of a set that was read from files, or from an earlier run."""

    source: str
    digest: str = ""


@frozen
class Real:
    """The origin of the set of excerpts from held-out tunes."""

    tunes: int
    real: bool = True


Origin: TypeAlias = Generated | Outside | Real


@define
class SetRecord:
    """One set of melodies. Its results are added up as the chunks are stored."""

    origin: Origin
    chunks: list[int]
    """The number of melodies in each."""
    tallies: dict[str, int] = field(factory=dict)
    """Its notes, and anything that its generator counted, such as restarts."""
    moments: dict[str, Moments] = field(factory=dict)
    findings: dict[str, Finding] = field(factory=dict)

    @property
    def count(self) -> int:
        """The number of melodies."""
        return sum(self.chunks)

    @property
    def is_real(self) -> bool:
        """Whether these are the held-out real tunes."""
        return isinstance(self.origin, Real)

    def to_json(self) -> dict[str, Any]:
        """Its entry in manifest.json."""
        return {
            **asdict(self.origin),
            "count": self.count,
            "chunks": self.chunks,
            "tallies": self.tallies,
            "moments": self.moments,
            "findings": {name: _finding_json(one) for name, one in self.findings.items()},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """From its entry in the manifest of a finished run."""
        origin: Origin
        if "real" in data:
            origin = record_of(Real, data)
        elif "source" in data:
            origin = record_of(Outside, data)
        else:
            origin = record_of(Generated, data)
        moments = {name: Moments(*one) for name, one in data["moments"].items()}
        findings = {name: _finding(one) for name, one in data["findings"].items()}
        return cls(origin, data["chunks"], data["tallies"], moments, findings)


@frozen
class SavedFiles:
    """The first `count` melodies of each set are saved in each of these formats."""

    formats: list[str]
    count: int


@define(kw_only=True)
class RunManifest(Manifest):
    """All that is known of a run without reading its melodies or scores."""

    kind = "run"
    versions: dict[str, str]
    corpus: CorpusRecord | None
    request: RequestRecord | None
    """None for a run that only scores."""
    sets: dict[str, SetRecord]
    criteria: dict[str, CriterionRecord]
    evaluators: dict[str, dict[str, float]]
    """For each total, the weight of each of its criteria."""
    unavailable: dict[str, str]
    """The criteria that could not be given, each with the reason."""
    saved: SavedFiles
    seconds: dict[str, float] = field(factory=dict)

    @property
    def measures(self) -> list[Measure]:
        """The criteria that score each melody, and then the totals."""
        criteria = [
            Measure(name, criterion.better, is_total=False)
            for name, criterion in self.criteria.items()
            if criterion.per == "melody"
        ]
        totals = [Measure(name, "higher", is_total=True) for name in self.evaluators]
        return criteria + totals

    def to_json(self) -> dict[str, Any]:
        """The content of manifest.json."""
        sets = {label: record.to_json() for label, record in self.sets.items()}
        return super().to_json() | {"sets": sets}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """From the content of a finished run's manifest.json."""
        criteria = data["criteria"]
        records = {
            "corpus": data["corpus"] and record_of(CorpusRecord, data["corpus"]),
            "request": data["request"] and record_of(RequestRecord, data["request"]),
            "sets": {label: SetRecord.from_json(one) for label, one in data["sets"].items()},
            "criteria": {name: record_of(CriterionRecord, criteria[name]) for name in criteria},
            "saved": record_of(SavedFiles, data["saved"]),
        }
        return record_of(cls, {**data, **records})


def record_of(kind: type[T], data: Mapping[str, Any]) -> T:
    """An attrs class, filled from those of the keys that name its fields."""
    names = fields_dict(kind)  # type: ignore[arg-type]
    return kind(**{name: data[name] for name in names if name in data})


def _finding_json(finding: Finding) -> dict[str, Any]:
    """JSON has no NaN, and the rows go to a CSV file."""
    return {
        "value": finding.value if math.isfinite(finding.value) else None,
        "interval": finding.interval,
        "remarks": finding.remarks,
        "fault": finding.fault,
    }


def _finding(data: Mapping[str, Any]) -> Finding:
    value = math.nan if data["value"] is None else data["value"]
    return Finding(value, data["interval"], data["remarks"], data["fault"])


def finished_manifest(folder: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    """The content of manifest.json. It is an error if that is not a finished "run" or "sweep"."""
    data = read_manifest(folder)
    with at(folder):
        if data["status"] != "finished":
            raise UserError(
                f"The {data['kind']} is {data['status']}, not finished. {how_to_resume(folder)}"
            )
        if data["kind"] != kind:
            problem = f"It is a {data['kind']}, not a {kind}."
            if kind == "run":
                problem += f" Name one of its runs, in {Path(folder, 'cells')}."
            raise UserError(problem)
    return data


def how_to_resume(folder: str | os.PathLike[str]) -> str:
    """A sentence with the command that goes on with unfinished work."""
    return f"To go on: {command_line(['melodyfw', 'resume', os.fspath(folder)])}"
