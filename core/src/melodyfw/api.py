"""Each command as one call. Keywords have the names of the flags.

Wherever a path is wanted, melodies or a model in memory will do too. `plugins` adds modules or
objects with hooks to the installed ones.
"""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from melodyfw.errors import UserError, counted, excerpt, unknown
from melodyfw.files.corpus import Reading
from melodyfw.files.output import check_new, write_new
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import with_keys
from melodyfw.music.melody import Melody
from melodyfw.music.ragged import Floats
from melodyfw.music.time import Meter
from melodyfw.plugins.judging import Reference
from melodyfw.plugins.options import checked
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Report
from melodyfw.runs.conversion import target_format, write_melodies
from melodyfw.runs.experiment import Experiment, read_experiment, safe_label
from melodyfw.runs.explanation import Explanation, Hindsight
from melodyfw.runs.holdout import Split
from melodyfw.runs.model import Model
from melodyfw.runs.prediction import Information, cross_validate, information_csv
from melodyfw.runs.request import make_request
from melodyfw.runs.runner import execute, reports_of, write_reports
from melodyfw.runs.sampling import new_seed, sampled_chunks
from melodyfw.runs.scoring import Scorer
from melodyfw.runs.sets import check_distinct, load_corpus, recipes_of
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import Run, open_run
from melodyfw.workers import in_order

Source: TypeAlias = str | os.PathLike[str]
Tunes: TypeAlias = Source | Melody | Melodies | Iterable[Melody]

_SELECTING = ("generator", "evaluator", "report", "tokeniser")
_REQUEST = ("count", "length", "bars", "key", "meter", "tempo", "primer", "chords", "constraint")
_MEASURED_AT_ONCE = 1 << 17  # notes


def run(experiment: Source | None = None, /, **settings: Any) -> Run:
    """Trains, generates, scores and reports into a new folder. Keywords override the file."""
    stored = read_experiment(Path(experiment)) if experiment is not None else Experiment()
    reselected = any(settings.get(name) is not None for name in _SELECTING)
    excused = stored.set.keys() - (settings.get("set") or {}).keys() if reselected else ()
    return execute(_setup(settings, stored=stored), excused)


def score(*paths: Tunes | Mapping[str, Tunes], **settings: Any) -> Run:
    """Scores melodies into a new folder. Each path is a set; a mapping gives sets by label."""
    if not paths:
        raise UserError("Name some melodies to score.")
    return run(score=list(paths), **settings)


def report(run: Source | Run, report: str | Iterable[str] = (), **settings: Any) -> Run:
    """Writes reports on a finished run, generating nothing. They keep the run's options."""
    plugins = settings.get("plugins", ())
    run = open_run(run.folder if isinstance(run, Run) else run, plugins)
    own = read_experiment(run.folder / "experiment.toml").set
    stored = Experiment(
        set={
            spec.name: own[spec.name] for spec in Registry(plugins).all(Report) if spec.name in own
        }
    )
    setup = _setup({"report": report, **settings}, "report", "set", stored=stored)
    reports = reports_of(setup, setup.experiment.report or setup.registry.defaults(Report))
    if not reports:
        raise UserError("Name a report with --report; melodyfw plugins lists those installed.")
    setup.check_all_used(stored.set.keys() - (settings.get("set") or {}).keys())
    return write_reports(run, reports)


def train(generator: str | None = None, corpus: Any = None, **settings: Any) -> Model:
    """Fits one generator, and saves it if `out` names a file."""
    settings |= {"generator": generator, "corpus": corpus}
    setup = _setup(
        settings,
        "generator",
        "corpus",
        "only",
        "held_out",
        "tokeniser",
        "key",
        "meter",
        "set",
        "jobs",
        "out",
    )
    out = Path(setup.experiment.out).expanduser() if setup.experiment.out else None
    if out:
        check_new(out)
    recipe, *others = recipes_of(setup)
    if others:
        raise UserError("A model is of one generator. Train each on its own.")
    setup.check_all_used()
    tunes, name, _ = load_corpus(setup, setup.experiment.corpus, [recipe.generator])
    request = make_request(setup, tunes, [])
    model = recipe.fit(
        tunes, Split.of(tunes, setup.experiment.held_out), name, request.key, request.meter
    )
    if out:
        model.save(out)
    return model


def generate(model: Model, **settings: Any) -> Melodies:
    """The melodies that `run` would give for this model and seed, with no folder."""
    if not isinstance(model, Model):
        raise UserError(f"generate takes a model from train or load_model, not {excerpt(model)}.")
    setup = _setup(settings, *_REQUEST, "seed", "jobs")
    request = make_request(setup, model.corpus, [model.recipe.generator], (model.key, model.meter))
    seed = new_seed() if setup.experiment.seed is None else setup.experiment.seed
    chunks = sampled_chunks(model.suited_to(request), request, seed)
    samples = in_order([chunk.make for chunk in chunks], setup.experiment.jobs or 1, "Generating")
    return Melodies.join([sample.melodies for sample in samples])


def measure(melodies: Tunes, **settings: Any) -> dict[str, Floats]:
    """A column of scores for each criterion and evaluator, with no folder."""
    setup = _setup(settings, "corpus", "evaluator", "enable", "disable", "set", "jobs")
    scorer = Scorer.of(setup)
    setup.check_all_used(setup.experiment.disable)
    paths = melodies if isinstance(melodies, list | tuple) else [melodies]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        batch = load_corpus(setup, list(map(str, paths)))[0]
    else:
        batch = Melodies.of(cast(Melodies, melodies))
    corpus = load_corpus(setup, setup.experiment.corpus)[0] if setup.experiment.corpus else batch
    for spec, _, _ in scorer.criteria:
        if spec.per == "set" or (spec.needs and corpus is batch):
            raise UserError(
                f"{spec.name} needs {'a corpus' if spec.per == 'melody' else 'whole sets'}. Use "
                "score."
            )
    scorer = scorer.calibrated(lambda: Reference(corpus, corpus))
    step = max(1, _MEASURED_AT_ONCE * len(batch) // max(len(batch.pitches), 1))
    parts = [scorer(with_keys(batch[at : at + step])) for at in range(0, len(batch) or 1, step)]
    return {name: np.concatenate([part[name] for part in parts]) for name in scorer.columns}


def predict(
    generator: Any = None,
    corpus: Any = None,
    folds: int = 10,
    plain_folds: bool = False,
    **settings: Any,
) -> dict[str, Information]:
    """Each generator's cross-validated bits for every note. `out` names a CSV file for them."""
    settings |= {"generator": generator, "corpus": corpus}
    setup = _setup(settings, "generator", "corpus", "only", "tokeniser", "set", "jobs", "out")
    if checked("folds", folds, int) < 2:
        raise UserError(f"folds must be at least 2, not {folds}.")
    recipes, out = (
        recipes_of(setup),
        setup.experiment.out and Path(setup.experiment.out).expanduser(),
    )
    setup.check_all_used()
    check_distinct([recipe.label for recipe in recipes])
    if out:
        check_new(out)
    tunes = load_corpus(setup, setup.experiment.corpus or ["builtin:folk"])[0]
    results = {
        recipe.label: cross_validate(recipe, tunes, folds, plain_folds, setup.experiment.jobs)
        for recipe in recipes
    }
    if out:
        write_new(out, information_csv(tunes, results).encode(errors="replace"))
    return results


def explain(run: Source | Run, melody: str | int) -> Explanation:
    """`melody` is a number, "LABEL/NUMBER", or the path of one of the run's saved files."""
    run = run if isinstance(run, Run) else open_run(run)
    if not (
        match := re.fullmatch(r"(?:(?:.*[/\\])?([^/\\:]+)[/\\:])?(\d{1,12})(?:\.\w+)?", str(melody))
    ):
        raise UserError(f"{excerpt(melody)} names no melody. Write it like {run.labels[0]}/1.")
    if not match[1] and len(run.entrants) > 1:
        raise UserError(f"The run has several sets. Say which, as in {run.labels[0]}/{match[2]}.")
    return Hindsight(run).explain(match[1] or run.labels[0], int(match[2]))


def encode(melody: Melody, format: str, **options: Any) -> bytes:
    """A melody as the content of a file. Keywords are the format's options."""
    spec, settings = _setup({"set": {format: options}}).writer(format)
    return bytes(spec.load(spec.write or "")(melody, settings))


def installed(name: str) -> bool:
    """Whether a plugin of this name is installed, for a feature that needs another's help."""
    return any(entry.spec.name == name for entry in Registry().installed())


def inspect(*paths: Source, **settings: Any) -> Reading:
    """What was read from files, folders, globs or built-in corpora, and what was skipped."""
    setup = _setup({"corpus": paths, **settings}, "corpus", "only", "set", "jobs")
    setup.check_all_used()
    return setup.reading(setup.experiment.corpus)


def read(*paths: Source, **settings: Any) -> Melodies:
    """The melodies of `inspect`. It is an error if there are none."""
    return inspect(*paths, **settings).required([str(path) for path in paths])


def convert(source: Tunes, target: Source, **settings: Any) -> list[Path]:
    """Writes melodies to a file, whose suffix gives the format, or with `format` to a folder."""
    setup = _setup({"corpus": source, **settings}, "corpus", "only", "format", "set", "jobs")
    spec, options = target_format(setup, Path(target))
    setup.check_all_used()
    melodies = load_corpus(setup, setup.experiment.corpus)[0]
    if repaired := int(melodies.each(lambda header: bool(header.repairs)).sum()):
        told = "Reading changed or left out something in %s; melodyfw inspect says what."
        logging.getLogger("melodyfw").warning(told, counted(repaired, "melody"))
    return write_melodies(melodies, Path(target).expanduser(), spec, options, setup.experiment.jobs)


def _setup(settings: dict[str, Any], *allowed: str, stored: Experiment | None = None) -> Setup:
    """Turns Python objects into settings that an experiment file can hold."""
    plugins = settings.pop("plugins", ())
    for name in settings.keys() - {*allowed} if allowed else ():
        raise unknown("setting", name, allowed)
    inputs: dict[str, Any] = {}

    def source(value: Any, kind: str) -> Any:
        if value is None or isinstance(value, str | os.PathLike):
            return value
        if not isinstance(value, Model):
            value = with_keys(Melodies.of(value))
            if not len(value) or (kind == "corpus" and not value.lengths.all()):
                raise UserError(f"The {kind} is empty, or has a melody with no notes.")
        inputs[name := f"inputs/{kind}-{len(inputs) + 1}.npz"] = value
        return name

    def sources(value: Any, kind: str) -> list[Any]:
        if isinstance(value, Mapping):
            return [f"{safe_label(k)}={source(v, kind)}" for k, v in value.items()]
        if isinstance(value, list | tuple) and not any(isinstance(v, Melody) for v in value):
            if not value and kind == "corpus":
                raise UserError("The corpus is empty.")
            return [name for item in value for name in sources(item, kind)]
        return [source(value, kind)]

    for name, kind in (("corpus", "corpus"), ("model", "model"), ("score", "set")):
        if settings.get(name) is not None:
            settings[name] = sources(settings[name], kind)
    if isinstance(settings.get("primer"), Melody | Melodies):
        settings["primer"] = source(settings["primer"], "primer")
    for name in ("key", "meter"):
        if isinstance(settings.get(name), Key | Meter):
            settings[name] = str(settings[name])
    setup = Setup((stored or Experiment()).overridden(settings), plugins)
    setup.inputs.update(inputs)
    return setup
