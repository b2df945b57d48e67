"""The sets that a run only scores, read from files and earlier runs."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from melodyfw.files.chunks import chunk_path
from melodyfw.files.locations import without_folders
from melodyfw.files.sources import BUILTIN, is_glob, is_run, pinned
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.plugins.protocols import Sample
from melodyfw.runs.experiment import safe_label, split_label
from melodyfw.runs.manifest import Outside
from melodyfw.runs.model_storage import stored_model
from melodyfw.runs.sets import MelodySet, check_distinct, in_key, numbered_chunks
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import open_fresh_run, open_run, read_stored

_MOST_PARTS_IN_A_LABEL = 4


def outside_sets(setup: Setup) -> tuple[list[MelodySet], tuple[str, ...]]:
    """The sets of the experiment's `score`, and that setting as it would work from any folder."""
    asked = setup.experiment
    key = Key.parse(asked.key) if asked.key is not None else None
    named = [split_label(text) for text in asked.score]
    sets = []
    paths = []
    for (given_label, path), label in zip(named, _labels(named), strict=True):
        if not is_run(path):
            melodies = setup.reading([path]).required([path])
            origin = Outside(without_folders(path), melodies.digest())
            sets.append(MelodySet.of(label, melodies, origin, key))
            paths.append(f"{label}={setup.pinned(path)}")
        elif given_label or len(named) > 1:
            sets += _sets_of_run(setup, path, f"{label}-", key)
            paths.append(f"{label}={pinned(path)}")
        else:
            sets += _sets_of_run(setup, path, "", key)
            paths.append(pinned(path))
    check_distinct([one.label for one in sets])
    return sets, tuple(paths)


def corpus_of_runs(scored: Iterable[str]) -> tuple[Melodies | None, str, float | None]:
    """The corpus of the first earlier run that has one, with its name and held-out share."""
    for _, path in map(split_label, scored):
        if is_run(path):
            run = open_fresh_run(path)
            record = run.manifest.corpus
            if record:
                return run.corpus(), record.name, record.held_out_share
    return None, "", None


def _sets_of_run(setup: Setup, path: str, prefix: str, key: Key | None) -> list[MelodySet]:
    run = open_run(path)
    sets = []
    for own_label in run.own_labels:
        label = safe_label(prefix + own_label)
        parts = [
            (count, partial(_stored_chunk, chunk_path(run.folder, own_label, number), key))
            for number, count in enumerate(run.manifest.sets[own_label].chunks)
        ]
        origin = Outside(without_folders(path))
        model = stored_model(run.folder, own_label, setup.registry)
        sets.append(MelodySet(label, numbered_chunks(label, parts), origin, model))
    return sets


def _stored_chunk(path: Path, key: Key | None) -> Sample:
    return in_key(read_stored(path, "melodies"), key)


def _labels(named: list[tuple[str, str]]) -> list[str]:
    """The last part of each path, with as many parts before it as it takes to tell them apart."""
    paths = [Path(path.removeprefix(BUILTIN)).resolve() for _, path in named]
    parts = [[p for p in (*path.parent.parts, path.stem) if not is_glob(p)] for path in paths]
    for depth in range(1, _MOST_PARTS_IN_A_LABEL + 1):
        labels = [safe_label("-".join(names[-depth:])) for names in parts]
        if len({label.casefold() for label in labels}) == len(labels):
            break
    else:
        labels = [safe_label(path.name) for path in paths]
    return [given or label for (given, _), label in zip(named, labels, strict=True)]
