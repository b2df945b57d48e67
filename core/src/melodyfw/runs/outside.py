"""The sets that a run only scores, read from files and earlier runs."""

from functools import partial
from pathlib import Path

from melodyfw.errors import UserError
from melodyfw.files.chunks import chunk_path
from melodyfw.files.locations import without_folders
from melodyfw.files.sources import BUILTIN, is_glob, is_run, pinned
from melodyfw.music.key import Key
from melodyfw.plugins.protocols import Sample
from melodyfw.runs.experiment import safe_label, split_label
from melodyfw.runs.holdout import Split
from melodyfw.runs.model_storage import stored_model
from melodyfw.runs.sampling import Chunk
from melodyfw.runs.sets import MelodySet, Sets, check_distinct, in_key
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import open_run, read_stored

_GENERATING = (
    "generator",
    "model",
    "tokeniser",
    "count",
    "length",
    "bars",
    "meter",
    "tempo",
    "primer",
    "chords",
    "form",
    "constraint",
    "fit_seed",
)


def scored_sets(setup: Setup, seed: int) -> Sets:
    asked = setup.experiment
    if extra := [name for name in _GENERATING if getattr(asked, name)]:
        raise UserError(f"Scoring generates nothing, so it takes no {extra[0]}.")
    key = Key.parse(asked.key) if asked.key is not None else None
    corpus, name, sources = setup.corpus(asked.corpus) if asked.corpus else (None, "", ())
    named = [split_label(text) for text in asked.score]
    sets, paths, share = [], [], asked.held_out
    for (given, path), label in zip(named, _labels(named), strict=True):
        shown = without_folders(path)
        if is_run(path):
            run = open_run(path)
            if corpus is None and (corpus := run.corpus()) is not None:
                name = run.manifest["corpus"]["name"]
                share = run.manifest["corpus"]["held_out_share"] if share is None else share
            prefix = f"{label}-" if given or len(named) > 1 else ""
            for inner, about in ((name, run.manifest["sets"][name]) for name in run.entrants):
                chunks = [
                    Chunk(count, partial(_stored, chunk_path(run.folder, inner, number), key))
                    for number, count in enumerate(about["chunks"])
                ]
                model = stored_model(run.folder, inner, setup.registry)
                sets.append(MelodySet(safe_label(prefix + inner), chunks, {"source": shown}, model))
            paths.append(f"{label}={pinned(path)}" if prefix else pinned(path))
            continue
        melodies = setup.reading([path]).required([path])
        sets.append(
            MelodySet.of(label, melodies, {"source": shown, "digest": melodies.digest()}, key)
        )
        paths.append(f"{label}={setup.pinned(path)}")
    check_distinct([one.label for one in sets])
    settings = {"score": tuple(paths), "corpus": sources, "seed": seed, "held_out": share}
    return Sets(sets, corpus, name, settings, Split.of(corpus, share) if corpus else None)


def _labels(named: list[tuple[str, str]]) -> list[str]:
    """The last part of each path, with as many parts before it as it takes to tell them apart."""
    paths = [Path(path.removeprefix(BUILTIN)).resolve() for _, path in named]
    parts = [[p for p in (*path.parent.parts, path.stem) if not is_glob(p)] for path in paths]
    for depth in range(1, 5):
        labels = [safe_label("-".join(names[-depth:])) for names in parts]
        if len({label.casefold() for label in labels}) == len(labels):
            break
    else:
        labels = [safe_label(path.name) for path in paths]
    return [given or label for (given, _), label in zip(named, labels, strict=True)]


def _stored(path: Path, key: Key | None) -> Sample:
    return in_key(read_stored(path, "melodies"), key)
