"""The store stage: the folder of a run or sweep. It is a result once its manifest says "finished".

Chunks of melodies and scores are written by journal.py.
"""

import json
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.cache import digest
from melodyfw.files.cells import csv_text
from melodyfw.files.chunks import read_manifest
from melodyfw.files.locations import without_folders
from melodyfw.files.output import replace_bytes, replace_text, write_file, write_new
from melodyfw.files.shell import command_line
from melodyfw.files.sources import exists, is_run
from melodyfw.music.batch import Melodies
from melodyfw.plugins.judging import Finding
from melodyfw.runs.criteria import Scorer
from melodyfw.runs.experiment import Experiment
from melodyfw.runs.manifest import (
    CorpusRecord,
    Manifest,
    RequestRecord,
    RunManifest,
    SavedFiles,
    SetRecord,
    Status,
    how_to_resume,
)
from melodyfw.runs.model import Model
from melodyfw.runs.model_storage import store_model
from melodyfw.runs.request import PICKUP_BAR
from melodyfw.runs.resolve import Plan
from melodyfw.runs.sets import MelodySet
from melodyfw.scratch import remove_abandoned, take_lock

_LOCK = ".lock"


def vacant_folder(out: str | Path | None) -> Path | None:
    """Refuses a folder that holds anything. None leaves the choice to `claim_folder`."""
    if not out:
        return None
    folder = Path(out).expanduser()
    remove_abandoned(folder)
    if exists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        problem = f"{folder} exists, and a run never overwrites. Choose another --out."
        if is_run(folder) and not is_finished(folder):
            problem += f" It holds unfinished work. {how_to_resume(folder)}"
        raise UserError(problem)
    return folder


def is_finished(folder: Path) -> bool:
    """Whether the folder holds a run or sweep that is complete."""
    return is_run(folder) and read_manifest(folder)["status"] == "finished"


def claim_folder(out: Path | None, experiment: Experiment, inputs: Mapping[str, Any]) -> Path:
    """Creates the folder with its experiment file, which no second run can then create."""
    text = experiment.to_toml()
    # Packed first, so that a model that cannot be saved is refused before there is a folder.
    files = {
        name: given.to_bytes() if isinstance(given, Model) else archive.pack("melodies", given)
        for name, given in inputs.items()
        if name in text
    }
    stamp = time.strftime("%Y-%m-%d-%H%M%S")
    for attempt in count(1):
        folder = vacant_folder(out) or Path("runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            write_new(folder / "experiment.toml", text.encode(errors="replace"))
            break
        except (FileExistsError, UserError):
            continue
    for name, data in files.items():
        write_file(folder / name, data)
    return folder


def new_manifest(
    plan: Plan, sets: Sequence[MelodySet], scorers: Mapping[str, Scorer], files_per_set: int
) -> RunManifest:
    """The manifest of a run that has no results yet."""
    scorer = scorers[sets[-1].label]  # all have the same criteria
    return RunManifest(
        fingerprint=plan.fingerprint,
        versions={**plan.setup.registry.versions(), "numpy": np.__version__},
        corpus=_corpus_record(plan),
        request=_request_record(plan),
        sets={
            one.label: SetRecord(one.origin, [chunk.count for chunk in one.chunks]) for one in sets
        },
        criteria={criterion.spec.name: criterion.record() for criterion in scorer.criteria},
        evaluators=scorer.totals,
        unavailable=scorer.unavailable,
        saved=SavedFiles([spec.name for spec, _ in plan.formats], files_per_set),
    )


def _corpus_record(plan: Plan) -> CorpusRecord | None:
    if not plan.corpus:
        return None
    return CorpusRecord(
        name=without_folders(plan.corpus_name),
        tunes=len(plan.corpus),
        notes=len(plan.corpus.pitches),
        digest=plan.corpus.digest(),
        held_out_share=plan.experiment.held_out,
    )


def _request_record(plan: Plan) -> RequestRecord | None:
    if not plan.request:
        return None
    return RequestRecord(
        count=plan.request.count,
        length=plan.request.length,
        bars=plan.request.bars,
        key=str(plan.request.key),
        meter=str(plan.request.meter),
        tempo=plan.experiment.tempo,
        seed=plan.seed,
        chords=plan.experiment.chords,
        form=plan.experiment.form,
        constraints=list(plan.experiment.constraint),
        pickup_bar=PICKUP_BAR,
    )


def store_models(folder: Path, corpus: Melodies | None, sets: Sequence[MelodySet]) -> None:
    """Keeps the corpus and each set's model, for explaining and resuming."""
    if corpus is not None:
        replace_bytes(folder / "corpus.npz", archive.pack("melodies", corpus))
    for one in sets:
        if one.model:
            store_model(folder, one.label, one.model)


def store_findings(
    folder: Path, manifest: RunManifest, findings: Mapping[str, dict[str, Finding]]
) -> None:
    """Puts each set's findings in the manifest, and their details in a CSV file a criterion."""
    details: dict[str, list[dict[str, Any]]] = {}
    for label, by_criterion in findings.items():
        manifest.sets[label].findings = by_criterion
        for name, finding in by_criterion.items():
            for row in finding.rows:
                details.setdefault(name, []).append({"generator": label, **row})
    for name, rows in details.items():
        headings = list(rows[0])
        replace_text(folder / f"{name}.csv", csv_text([headings, *(row.values() for row in rows)]))


def check_unchanged(folder: Path, fingerprint: str) -> None:
    """Refuses to resume with other tunes, settings or code than the work began with."""
    if read_manifest(folder)["fingerprint"] != _with_experiment_file(fingerprint, folder):
        again = command_line(["melodyfw", "run", str(folder / "experiment.toml")])
        raise UserError(
            f"The tunes, experiment.toml or the installed versions have changed since {folder} "
            f"began, so its parts would not match. Restore them, or begin again: {again}"
        )


def _with_experiment_file(fingerprint: str, folder: Path) -> str:
    return digest(fingerprint, (folder / "experiment.toml").read_bytes())


@contextmanager
def under_way(folder: Path, manifest: Manifest, in_sweep: bool = False) -> Iterator[None]:
    """Keeps any other process out of the folder, and writes the manifest at the start and the end.

    A run that is `in_sweep` is resumed with its sweep, so the user is not told how to resume it.
    """

    def write(status: Status) -> None:
        manifest.status = status
        replace_text(folder / "manifest.json", json.dumps(manifest.to_json(), indent=2) + "\n")

    with _locked(folder):
        if is_finished(folder):
            raise UserError(f"Another process has just finished {folder}.")
        manifest.fingerprint = _with_experiment_file(manifest.fingerprint, folder)
        write("running")
        try:
            yield
            write("finished")
        except BaseException as error:
            with suppress(OSError):
                write("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
            if not in_sweep:
                advice = how_to_resume(folder)
                logging.getLogger("melodyfw").warning("What is done is kept. %s", advice)
            raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = take_lock(folder / _LOCK)
    if lock is None:
        raise UserError(f"Another process is still working in {folder}.")
    with closing(lock):
        yield
    (folder / _LOCK).unlink(missing_ok=True)


def remove_drafts(finished: Path) -> None:
    """Removes the drafts and locks that a killed process left in a run that is now finished."""
    remove_abandoned(finished)
    for path in [*finished.rglob("*.partial"), *finished.rglob(_LOCK)]:
        with suppress(OSError):
            path.unlink()
