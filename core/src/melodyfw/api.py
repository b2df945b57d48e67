"""Each command as one call. Keywords have the names of the flags.

Wherever a path is wanted, melodies or a model in memory will do too. `plugins` adds modules or
objects with hooks to the installed ones.
"""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, cast, overload

import numpy as np

from melodyfw.errors import UserError, counted, excerpt
from melodyfw.files.cache import remove_abandoned_drafts
from melodyfw.files.chunks import read_manifest
from melodyfw.files.corpus import Reading
from melodyfw.files.output import check_new, write_new
from melodyfw.music.batch import Melodies
from melodyfw.music.keyfinding import with_keys
from melodyfw.music.melody import Melody
from melodyfw.music.ragged import Floats
from melodyfw.plugins.judging import Reference
from melodyfw.plugins.options import checked
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Report
from melodyfw.runs import runner
from melodyfw.runs.capabilities import check_supported
from melodyfw.runs.conversion import target_format, write_melodies
from melodyfw.runs.experiment import Experiment, read_experiment
from melodyfw.runs.explanation import Explanation, Hindsight
from melodyfw.runs.folder import remove_drafts
from melodyfw.runs.generating import is_optional, leave_out, recipes_of, with_set_options
from melodyfw.runs.holdout import Split
from melodyfw.runs.keywords import setup_of
from melodyfw.runs.model import Model, fit_model
from melodyfw.runs.prediction import Information, can_predict, cross_validate, information_csv
from melodyfw.runs.request import make_request
from melodyfw.runs.sampling import new_seed, sampled_chunks
from melodyfw.runs.scoring import Scorer
from melodyfw.runs.sets import check_distinct
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import Run, open_run
from melodyfw.scratch import remove_abandoned
from melodyfw.sweeps import runner as sweeping
from melodyfw.sweeps.stored import Sweep, open_sweep
from melodyfw.workers.pool import in_order

Source: TypeAlias = str | os.PathLike[str]
Tunes: TypeAlias = Source | Melody | Melodies | Iterable[Melody]

_SELECTING = ("generator", "evaluator", "report", "tokeniser")
_REQUEST: tuple[str, ...] = ("count", "length", "bars", "key", "meter", "tempo", "primer", "chords")
_REQUEST += ("form", "constraint")
_MEASURED_AT_ONCE = 1 << 17  # notes


@overload
def run(experiment: None = None, /, *, sweep: None = None, **settings: Any) -> Run: ...
@overload
def run(experiment: Source | None = None, /, **settings: Any) -> Run | Sweep: ...
def run(experiment: Source | None = None, /, **settings: Any) -> Run | Sweep:
    """Trains, generates, scores and reports into a new folder. Keywords override the file."""
    stored = read_experiment(Path(experiment)) if experiment is not None else Experiment()
    reselected = any(settings.get(name) is not None for name in _SELECTING)
    excused = stored.set.keys() - (settings.get("set") or {}).keys() if reselected else ()
    return _execute(setup_of(settings, stored=stored), excused)


def resume(folder: Source, **settings: Any) -> Run | Sweep:
    """Goes on with a run or sweep that was stopped, from where it had got to."""
    finished = read_manifest(folder := Path(folder).expanduser())["status"] == "finished"
    setup = setup_of(
        settings, "jobs", "scheduler", stored=read_experiment(folder / "experiment.toml")
    )
    # First, since they may be what filled the disk.
    remove_abandoned()
    remove_abandoned_drafts()
    if finished:  # though perhaps not its reports
        result = _reported(_opened(folder, setup.plugins), setup, setup.experiment.report)
    else:
        result = _execute(setup, setup.experiment.set, folder)
    remove_drafts(folder)
    return result


def _execute(setup: Setup, excused: Iterable[str], resumed: Path | None = None) -> Run | Sweep:
    asked = setup.experiment
    _writers(setup, asked.report, bool(asked.sweep))
    execute = sweeping.execute if asked.sweep else runner.execute
    result = execute(setup, excused, resumed)
    remove_abandoned()  # such as the files of a worker that was killed
    return _reported(result, setup, asked.report)


def _opened(folder: Source, plugins: Iterable[object]) -> Run | Sweep:
    return (open_sweep if read_manifest(folder)["kind"] == "sweep" else open_run)(folder, plugins)


def _writers(setup: Setup, names: Iterable[str], sweep: bool) -> list[tuple[Report, Any, Any]]:
    reports = [
        (spec, spec.write_sweep if sweep else spec.write, options)
        for spec, options in setup.reports(names)
    ]
    for spec in (spec for spec, code, _ in reports if not code):
        raise UserError(
            f"The report {spec.name} takes no sweep. Give it one of the runs in cells/."
        )
    return reports


def _reported(result: Run | Sweep, setup: Setup, names: Iterable[str]) -> Run | Sweep:
    for spec, code, options in _writers(setup, names, isinstance(result, Sweep)):
        result.reports[spec.name] = spec.load(code)(result, options)
    return result


def score(*paths: Tunes | Mapping[str, Tunes], **settings: Any) -> Run:
    """Scores melodies into a new folder. Each path is a set; a mapping gives sets by label."""
    if not paths:
        raise UserError("Name some melodies to score.")
    return cast(Run, run(score=list(paths), **settings))


def report(
    run: Source | Run | Sweep, report: str | Iterable[str] = (), **settings: Any
) -> Run | Sweep:
    """Writes reports on a finished run or sweep, generating nothing. They keep its options.

    If none is named, it writes the default reports and rewrites those that the folder has.
    """
    plugins = settings.get("plugins", getattr(run, "plugins", ()))
    result = _opened(run.folder if isinstance(run, Run | Sweep) else run, plugins)
    own, reports = (
        read_experiment(result.folder / "experiment.toml").set,
        Registry(plugins).all(Report),
    )
    stored = Experiment(set={spec.name: own[spec.name] for spec in reports if spec.name in own})
    setup = setup_of(
        {"report": report, **settings, "plugins": plugins}, "report", "set", stored=stored
    )
    written = [spec.name for spec in reports if spec.file and (result.folder / spec.file).exists()]
    names = setup.experiment.report or (*setup.registry.defaults(Report), *written)
    if not names:
        raise UserError("Name a report with --report; melodyfw plugins lists those installed.")
    setup.reports(names)
    setup.check_all_used(stored.set.keys() - (settings.get("set") or {}).keys())
    return _reported(result, setup, names)


def train(generator: str | None = None, corpus: Any = None, **settings: Any) -> Model:
    """Fits one generator, and saves it if `out` names a file."""
    settings |= {"generator": generator, "corpus": corpus}
    setup = setup_of(
        settings,
        "generator",
        "corpus",
        "only",
        "held_out",
        "fit_seed",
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
    tunes, name, _ = setup.corpus(setup.experiment.corpus, [recipe.generator])
    request = make_request(setup, tunes, [])
    model = fit_model(
        recipe, tunes, Split.of(tunes, setup.experiment.held_out), name, request.key, request.meter
    )
    if out:
        model.save(out)
    return model


def generate(model: Model, **settings: Any) -> Melodies:
    """The melodies that `run` would give for this model and seed, with no folder."""
    if not isinstance(model, Model):
        raise UserError(f"generate takes a model from train or load_model, not {excerpt(model)}.")
    setup = setup_of(settings, *_REQUEST, "seed", "set", "jobs")
    model = with_set_options(setup, model)
    request = make_request(setup, model.corpus, [model.recipe.generator], (model.key, model.meter))
    check_supported(setup, model.recipe.generator, request)
    setup.check_all_used()
    seed = new_seed() if setup.experiment.seed is None else setup.experiment.seed
    chunks = sampled_chunks(model.suited_to(request), request, seed)
    samples = in_order([chunk.make for chunk in chunks], setup.experiment.jobs or 1, "Generating")
    return Melodies.join([sample.melodies for sample in samples])


def measure(melodies: Tunes, **settings: Any) -> dict[str, Floats]:
    """A column of scores for each criterion and evaluator, with no folder."""
    setup = setup_of(settings, "corpus", "evaluator", "enable", "disable", "set", "jobs")
    scorer = Scorer.of(setup)
    setup.check_all_used(setup.experiment.disable)
    paths = melodies if isinstance(melodies, list | tuple) else [melodies]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        batch = setup.corpus(list(map(str, paths)))[0]
    else:
        batch = Melodies.of(cast(Melodies, melodies))
    corpus = setup.corpus(setup.experiment.corpus)[0] if setup.experiment.corpus else batch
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
    setup = setup_of(settings, "generator", "corpus", "only", "tokeniser", "set", "jobs", "out")
    if checked("folds", folds, int) < 2:
        raise UserError(f"folds must be at least 2, not {folds}.")
    recipes, out = (
        recipes_of(setup),
        setup.experiment.out and Path(setup.experiment.out).expanduser(),
    )
    setup.check_all_used()
    for recipe in [one for one in recipes if is_optional(setup, one) and not can_predict(one)]:
        leave_out(setup, recipe.label, "it gives no probabilities for notes")
        recipes.remove(recipe)
    check_distinct([recipe.label for recipe in recipes])
    if out:
        check_new(out)
    tunes = setup.corpus(setup.experiment.corpus or ["builtin:folk"])[0]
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
    spec, settings = setup_of({"set": {format: options}}).writer(format)
    return bytes(spec.load(spec.write or "")(melody, settings))


def installed(name: str) -> bool:
    """Whether a plugin of this name is installed, for a feature that needs another's help."""
    return any(entry.spec.name == name for entry in Registry().installed())


def inspect(*paths: Source, **settings: Any) -> Reading:
    """What was read from files, folders, globs or built-in corpora, and what was skipped."""
    setup = setup_of({"corpus": paths, **settings}, "corpus", "only", "set", "jobs")
    setup.check_all_used()
    return setup.reading(setup.experiment.corpus)


def read(*paths: Source, **settings: Any) -> Melodies:
    """The melodies of `inspect`. It is an error if there are none."""
    return inspect(*paths, **settings).required([str(path) for path in paths])


def convert(source: Tunes, target: Source, **settings: Any) -> list[Path]:
    """Writes melodies to a file, whose suffix gives the format, or with `format` to a folder."""
    setup = setup_of({"corpus": source, **settings}, "corpus", "only", "format", "set", "jobs")
    spec, options = target_format(setup, Path(target))
    setup.check_all_used()
    melodies = setup.corpus(setup.experiment.corpus)[0]
    if repaired := int(melodies.each(lambda header: bool(header.repairs)).sum()):
        told = "Reading changed or left out something in %s; melodyfw inspect says what."
        logging.getLogger("melodyfw").warning(told, counted(repaired, "melody"))
    return write_melodies(melodies, Path(target).expanduser(), spec, options, setup.experiment.jobs)
