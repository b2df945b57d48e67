"""Checks that an experiment from a run's folder still has the tunes that the run had."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError, listed
from melodyfw.files.chunks import read_manifest
from melodyfw.files.shell import command_line
from melodyfw.files.sources import is_run
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Header
from melodyfw.runs.experiment import read_experiment, split_label
from melodyfw.runs.model_storage import load_model, stored_corpus
from melodyfw.runs.setup import Setup, announce
from melodyfw.runs.stored import read_stored

_EXPERIMENT = "experiment.toml"
_RELEASE_WITHOUT_KEY_CHANGES = "0.1.0"


class _Change(NamedTuple):
    """A setting whose paths no longer hold what the run read from them."""

    setting: str
    problem: str
    copies: list[str]
    """The values of the setting that name the run's own copies. Empty if those are lost."""


def check_rerun(path: Path, setup: Setup, replaced: Collection[str]) -> None:
    """Refuses the experiment file of a run or sweep whose tunes have changed since.

    It also says if the installed versions differ. The settings in `replaced` were given anew, and
    are not checked. An experiment file that belongs to no run has nothing to be compared with.
    """
    folder = path.parent.absolute()
    if path.name != _EXPERIMENT or not is_run(folder):
        return
    try:
        runs = _runs_with_distinct_tunes(folder)
    except UserError as error:
        announce([f"The tunes cannot be compared with those that the run had. {error}"])
        return
    announce(notice for one in runs.values() for notice in _version_notices(one["versions"], setup))
    for run, manifest in runs.items():
        as_stored = setup.of(read_experiment(run / _EXPERIMENT))
        changes: list[_Change] = []
        if "corpus" not in replaced:
            changes += _corpus_changes(run, manifest, as_stored)
        if "model" not in replaced:
            changes += _model_changes(run, as_stored)
        if "score" not in replaced:
            changes += _set_changes(run, manifest, as_stored)
        if changes:
            swept = read_experiment(path).sweep
            has_one_corpus = len(runs) == 1 and swept.keys().isdisjoint(["corpus", "only"])
            raise _refusal(changes, folder if has_one_corpus else run, whole=has_one_corpus)


def _runs_with_distinct_tunes(folder: Path) -> dict[Path, dict[str, Any]]:
    """The run itself with its manifest or, for a sweep, one of its runs for each corpus."""
    manifest = read_manifest(folder)
    if manifest["kind"] == "run":
        return {folder: manifest}
    by_tunes: dict[object, tuple[Path, dict[str, Any]]] = {}
    for name in manifest["cells"]:
        cell = folder / "cells" / name
        if is_run(cell):  # a sweep that was stopped lacks some
            experiment = read_experiment(cell / _EXPERIMENT)
            own = read_manifest(cell)
            # The digest tells apart the tunes that a swept option reads from the same files.
            tunes = (experiment.corpus, experiment.only, own["corpus"]["digest"])
            by_tunes.setdefault(tunes, (cell, own))
    return dict(by_tunes.values())


def _version_notices(stored: Mapping[str, str], setup: Setup) -> Iterator[str]:
    installed = {**setup.registry.versions(), "numpy": np.__version__}
    names_by_change: dict[tuple[str, str], list[str]] = {}
    for name, then in stored.items():
        now = installed.get(name, then)
        if now != then:
            names_by_change.setdefault((then, now), []).append(name)
    parts = [
        f"version {then} of {listed(names)} (now {now})"
        for (then, now), names in names_by_change.items()
    ]
    if parts:
        yield f"The run was made with {'; '.join(parts)}. Its melodies and scores may differ."


def _corpus_changes(run: Path, manifest: Mapping[str, Any], setup: Setup) -> Iterator[_Change]:
    sources = setup.experiment.corpus
    if not sources or not manifest["corpus"]:
        return
    copy = run / "corpus.npz"
    try:
        then = read_stored(copy, "melodies")
    except UserError:
        then = None  # the manifest's digest of the notes is all that is left
    copies = [] if then is None else [str(copy)]
    try:
        now, name, _ = setup.corpus(sources)
    except UserError as error:
        yield _Change("corpus", f"The run's corpus cannot be read. {error}", copies)
        return
    if manifest["versions"]["melodyfw-core"] == _RELEASE_WITHOUT_KEY_CHANGES:
        # It did not read them, so their absence from its copy says nothing about the files.
        now = _without_key_changes(now)
        then = then and _without_key_changes(then)
    has_same_notes = now.digest() == manifest["corpus"]["digest"]
    if not has_same_notes or (then is not None and not _same_music(now, then)):
        problem = f"The corpus {name} has changed since the run, or is now read differently."
        yield _Change("corpus", problem, copies)


def _model_changes(run: Path, setup: Setup) -> Iterator[_Change]:
    files = dict(map(split_label, setup.experiment.model))
    learnt = {label: stored_corpus(run, label) for label in files}
    copies = []
    if all(learnt.values()):
        copies = [f"{label}={run / 'models' / label}.npz" for label in files]
    for label, file in files.items():
        then = learnt[label]
        if not then:
            continue
        try:
            now = load_model(file, setup.registry).corpus
        except UserError as error:
            yield _Change("model", f"The run's model cannot be read. {error}", copies)
            return
        if not _same_music(now, then[0]):
            problem = f"The model {file} was trained on another corpus than it was for the run."
            yield _Change("model", problem, copies)
            return


def _set_changes(run: Path, manifest: Mapping[str, Any], setup: Setup) -> Iterator[_Change]:
    copies = [str(run)] if manifest["status"] == "finished" else []
    for label, source in map(split_label, setup.experiment.score):
        digest = manifest["sets"].get(label, {}).get("digest")
        if not digest:  # the set came from another run, and a run never changes
            continue
        try:
            now = setup.reading([source]).melodies
        except UserError as error:
            yield _Change("score", f"The melodies that the run scored are gone. {error}", copies)
            return
        if now.digest() != digest:
            yield _Change("score", f"The melodies in {source} have changed since the run.", copies)
            return


def _without_key_changes(tunes: Melodies) -> Melodies:
    return tunes.with_headers(lambda header: evolve(header, key_changes=()))


def _same_music(first: Melodies, second: Melodies) -> bool:
    """Whether the notes, keys, metres, tempos and chords agree. Names and sources may differ."""

    def unnamed(header: Header) -> Header:
        return evolve(header, name="", source="", repairs=())

    return first.with_headers(unnamed) == second.with_headers(unnamed)


def _refusal(changes: list[_Change], folder: Path, whole: bool) -> UserError:
    """Offers to repeat `folder`, which is the `whole` of the work or else one run of a sweep."""
    lines = [change.problem for change in changes]
    flags = listed(f"--{change.setting}" for change in changes)
    lines.append(f"To use other tunes, or these as they are now, name them with {flags}.")
    if not all(change.copies for change in changes):
        return UserError("\n".join(lines))
    offer = "To repeat it with the copy that it stored"
    if not whole:
        offer = "Each run in the sweep's cells folder stored its own tunes. To repeat one"
    words = ["melodyfw", "run", str(folder / _EXPERIMENT)]
    for change in changes:
        for copy in change.copies:
            words += [f"--{change.setting}", copy]
    lines.append(f"{offer}: {command_line(words)}")
    return UserError("\n".join(lines))
