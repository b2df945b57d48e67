"""Each command as one call. Keywords have the names of the flags and of an experiment's settings.

Wherever a path is wanted, melodies or a model in memory will do too, and so will a `mido.MidiFile`
or a music21 stream. Each function begins by gathering its keywords, with `locals()`, into a
`Setup`.
"""

# Left as text, the annotations show in `help` by their short names.
from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union, cast

import numpy as np

from melodyfw.errors import UserError, at, counted, excerpt
from melodyfw.files.cache import remove_abandoned_drafts
from melodyfw.files.chunks import read_manifest
from melodyfw.files.corpus import Reading
from melodyfw.files.output import check_new, write_new
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import with_keys
from melodyfw.music.melody import Melody, Target
from melodyfw.music.ragged import Floats
from melodyfw.music.time import Meter
from melodyfw.parameters import takes_settings
from melodyfw.plugins.judging import Reference
from melodyfw.plugins.options import checked
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Report
from melodyfw.runs.capabilities import check_supported
from melodyfw.runs.conversion import target_format, write_melodies
from melodyfw.runs.criteria import Scorer
from melodyfw.runs.experiment import Experiment, read_experiment
from melodyfw.runs.explanation import Explainer, Explanation
from melodyfw.runs.generate import generated_set, seed_of
from melodyfw.runs.generators import recipes_of, with_set_options
from melodyfw.runs.information import Information, distributions_csv, information_csv
from melodyfw.runs.keywords import setup_of
from melodyfw.runs.model import Model, fit_model
from melodyfw.runs.pipeline import execute
from melodyfw.runs.prediction import USUAL_FOLDS, cross_validate, predict_stimuli, predictors
from melodyfw.runs.reporting import write_reports
from melodyfw.runs.request import make_request
from melodyfw.runs.setup import Setup, announce, batch_of, with_objects_read
from melodyfw.runs.split import Split
from melodyfw.runs.store import remove_drafts
from melodyfw.runs.stored import Run, open_run
from melodyfw.runs.sweep import Sweep, open_sweep
from melodyfw.scratch import remove_abandoned
from melodyfw.workers.pool import in_order

if TYPE_CHECKING:
    from mido import MidiFile
    from music21.stream import Stream

Source: TypeAlias = str | os.PathLike[str]
Tune: TypeAlias = Union[Source, Melody, Melodies, "MidiFile", "Stream[Any]"]
Tunes: TypeAlias = Tune | Iterable[Melody]
Corpus: TypeAlias = Tunes | Sequence[Tunes]
Sets: TypeAlias = Corpus | Mapping[str, Tunes]
Models: TypeAlias = Source | Model | Sequence[Source | Model] | Mapping[str, Source | Model]
Names: TypeAlias = str | Sequence[str]
Options: TypeAlias = Mapping[str, Mapping[str, Any]]

_SELECTING = ("generator", "evaluator", "report", "tokeniser")
_NOTES_MEASURED_AT_ONCE = 1 << 17
_MELODY_NAME = re.compile(r"(?:(?:.*[/\\])?(?P<label>[^/\\:]+)[/\\:])?(?P<number>\d{1,12})(\.\w+)?")


@takes_settings(experiment="An experiment file, which the keywords override.")
def run(
    experiment: Source | None = None,
    /,
    *,
    generator: Names | None = None,
    model: Models | None = None,
    score: Sets | None = None,
    corpus: Corpus | None = None,
    only: Names | None = None,
    held_out: float | None = None,
    tokeniser: str | None = None,
    count: int | None = None,
    length: int | None = None,
    bars: int | None = None,
    key: str | Key | None = None,
    meter: str | Meter | None = None,
    tempo: float | None = None,
    primer: Tune | None = None,
    chords: str | None = None,
    form: str | None = None,
    constraint: Names | Mapping[str, Any] | None = None,
    evaluator: Names | None = None,
    enable: Names | None = None,
    disable: Names | None = None,
    report: Names | None = None,
    format: Names | None = None,
    save: int | Literal["all"] | None = None,
    seed: int | None = None,
    fit_seed: int | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    out: Source | None = None,
    set: Options | None = None,
    sweep: Mapping[str, Any] | None = None,
    plugins: Iterable[object] = (),
) -> Run | Sweep:
    """Trains, generates, scores and reports into a new folder.

    It gives a `Run`, or a `Sweep` if any setting is swept.
    """
    settings = _without(locals(), "experiment")
    stored = Experiment() if experiment is None else read_experiment(Path(experiment))
    # The file may have options for plugins that the keywords replace.
    is_reselected = any(settings[name] is not None for name in _SELECTING)
    excused = stored.set.keys() - (set or {}).keys() if is_reselected else ()
    setup = setup_of(settings, stored)
    if experiment is not None:
        from melodyfw.runs.rerun import check_rerun

        given = [name for name, value in settings.items() if value is not None]
        check_rerun(Path(experiment), setup, replaced=[*given, *(sweep or ())])
    return execute(setup, excused)


@takes_settings(folder="The folder of a run or sweep.")
def resume(
    folder: Source,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    plugins: Iterable[object] = (),
) -> Run | Sweep:
    """Goes on with a run or sweep that was stopped, from where it had got to."""
    settings = _without(locals(), "folder")
    folder = Path(folder).expanduser()
    is_finished = read_manifest(folder)["status"] == "finished"
    setup = setup_of(settings, read_experiment(folder / "experiment.toml"))
    # First, since they may be what filled the disk.
    remove_abandoned()
    remove_abandoned_drafts()
    if is_finished:  # though perhaps not its reports
        result = _opened(folder, setup.plugins)
        write_reports(result, setup, setup.experiment.report)
    else:
        result = execute(setup, excused=setup.experiment.set, resumed=folder)
    remove_drafts(folder)
    return result


@takes_settings(
    paths="Each is a set: a file, folder, glob, run or melodies. A mapping gives sets by label.",
    corpus="The tunes that they were learnt from.",
    key="Take every melody to be in this key.",
)
def score(
    *paths: Sets,
    corpus: Corpus | None = None,
    only: Names | None = None,
    held_out: float | None = None,
    key: str | Key | None = None,
    evaluator: Names | None = None,
    enable: Names | None = None,
    disable: Names | None = None,
    report: Names | None = None,
    format: Names | None = None,
    save: int | Literal["all"] | None = None,
    seed: int | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    out: Source | None = None,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> Run:
    """Scores and compares any melodies, into a new folder."""
    settings = _without(locals(), "paths")
    if not paths:
        raise UserError("Name some melodies to score.")
    return cast(Run, execute(setup_of({**settings, "score": paths})))


@takes_settings(
    run="A finished run or sweep, or its folder.",
    plugins="Modules or objects with hooks (those of the run, if it is given as an object).",
)
def report(
    run: Source | Run | Sweep,
    report: Names | None = None,
    *,
    set: Options | None = None,
    plugins: Iterable[object] | None = None,
) -> Run | Sweep:
    """Writes reports on a finished run or sweep, generating nothing. They keep its options.

    If none is named, it writes the default reports and rewrites those that the folder has.
    """
    if isinstance(run, Run | Sweep):
        if plugins is None:
            plugins = run.plugins
        run = run.folder
    result = _opened(run, plugins or ())
    installed = Registry(result.plugins).all(Report)
    options = read_experiment(result.folder / "experiment.toml").set
    kept = {spec.name: options[spec.name] for spec in installed if spec.name in options}
    settings = {"report": report, "set": set, "plugins": result.plugins}
    setup = setup_of(settings, Experiment(set=kept))
    written = [one.name for one in installed if one.file and (result.folder / one.file).exists()]
    names = setup.experiment.report or (*setup.registry.defaults(Report), *written)
    if not names:
        raise UserError("Name a report with --report; melodyfw plugins lists those installed.")
    setup.reports(names)
    setup.check_all_used(kept.keys() - (set or {}).keys())
    write_reports(result, setup, names)
    return result


@takes_settings(generator="What to train, as NAME or LABEL=NAME.", out="A file to save it in.")
def train(
    generator: str | None = None,
    corpus: Corpus | None = None,
    *,
    only: Names | None = None,
    held_out: float | None = None,
    tokeniser: str | None = None,
    key: str | Key | None = None,
    meter: str | Meter | None = None,
    fit_seed: int | None = None,
    jobs: int | None = None,
    out: Source | None = None,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> Model:
    """Fits one generator."""
    setup = setup_of(locals())
    path = _new_file(setup)
    recipe, *others = recipes_of(setup)
    if others:
        raise UserError("A model is of one generator. Train each on its own.")
    setup.check_all_used()
    announce(setup.notices)
    tunes, name, _ = setup.corpus(setup.experiment.corpus, [recipe.generator])
    request = make_request(setup, tunes, [])
    split = Split.of(tunes, setup.experiment.held_out)
    model = fit_model(recipe, tunes, split, name, request.key, request.meter)
    if path:
        model.save(path)
    return model


@takes_settings(
    model="A model from `train` or `load_model`.",
    key='Such as "E dorian" (that of the model).',
    meter="Such as 3/4 (that of the model).",
    jobs="Processes (one).",
)
def generate(
    model: Model,
    *,
    count: int | None = None,
    length: int | None = None,
    bars: int | None = None,
    key: str | Key | None = None,
    meter: str | Meter | None = None,
    tempo: float | None = None,
    primer: Tune | None = None,
    chords: str | None = None,
    form: str | None = None,
    constraint: Names | Mapping[str, Any] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> Melodies:
    """The melodies that `run` would give for this model and seed, with no folder."""
    setup = setup_of(_without(locals(), "model"))
    if not isinstance(model, Model):
        raise UserError(f"generate takes a model from train or load_model, not {excerpt(model)}.")
    model = with_set_options(setup, model)
    request = make_request(setup, model.corpus, [model.recipe.generator], (model.key, model.meter))
    check_supported(setup, model.recipe.generator, request)
    setup.check_all_used()
    chunks = generated_set(model.suited_to(request), request, seed_of(setup.experiment)).chunks
    samples = in_order([chunk.make for chunk in chunks], setup.experiment.jobs or 1, "Generating")
    return Melodies.join([sample.melodies for sample in samples])


@takes_settings(
    melodies="Melodies, or the paths of some.",
    corpus="Tunes to calibrate the criteria on (the melodies themselves).",
)
def measure(
    melodies: Corpus,
    *,
    corpus: Corpus | None = None,
    evaluator: Names | None = None,
    enable: Names | None = None,
    disable: Names | None = None,
    jobs: int | None = None,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> dict[str, Floats]:
    """A column of scores for each criterion and evaluator, with no folder."""
    setup = setup_of(_without(locals(), "melodies"))
    scorer = Scorer.of(setup)
    setup.check_all_used(setup.experiment.disable)
    for spec in (criterion.spec for criterion in scorer.criteria):
        if spec.per == "set":
            raise UserError(f"{spec.name} needs whole sets. Use score.")
        if spec.needs and not setup.experiment.corpus:
            raise UserError(f"{spec.name} needs a corpus. Use score.")
    batch = _as_batch(setup, melodies)
    tunes = setup.corpus(setup.experiment.corpus)[0] if setup.experiment.corpus else batch
    scorer = scorer.calibrated(lambda: Reference(tunes, tunes))
    step = max(1, _NOTES_MEASURED_AT_ONCE * len(batch) // max(len(batch.pitches), 1))
    starts = range(0, len(batch) or 1, step)
    parts = [scorer(with_keys(batch[start : start + step])) for start in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in scorer.columns}


@takes_settings(
    corpus="Tunes to learn from (folk).",
    folds="The number of parts to split the tunes into (10).",
    plain_folds="Let near-duplicates fall in different folds, as in most papers.",
    on="Stimuli to predict, in place of a cross-validation.",
    model="Trained models, or their files, to predict the stimuli with.",
    pretrain="More tunes for every fold of a cross-validation to learn from.",
    out="A CSV file for every note's bits.",
    distributions="A CSV file for the probability of every pitch at every note, or True to have "
    "them in the result alone.",
)
def predict(
    generator: Names | None = None,
    corpus: Corpus | None = None,
    folds: int | None = None,
    plain_folds: bool = False,
    *,
    on: Corpus | None = None,
    model: Models | None = None,
    pretrain: Corpus | None = None,
    only: Names | None = None,
    tokeniser: str | None = None,
    jobs: int | None = None,
    out: Source | None = None,
    distributions: Source | bool = False,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> dict[str, Information]:
    """Each model's bits for every note of the stimuli, or of the corpus by cross-validation."""
    setup = setup_of(_without(locals(), "folds", "plain_folds", "on", "pretrain", "distributions"))
    if on is None and setup.experiment.model:
        raise UserError("A saved model cannot be cross-validated. Name its stimuli with --on.")
    if on is not None and (folds is not None or plain_folds or pretrain is not None):
        raise UserError(
            "--folds, --plain-folds and --pretrain are for a cross-validation. With --on, the "
            "model learns from every --corpus."
        )
    folds = USUAL_FOLDS if folds is None else checked("folds", folds, int)
    if folds < 2:
        raise UserError(f"folds must be at least 2, not {folds}.")
    recipes, models = predictors(setup)
    path = _new_file(setup)
    distributions_path = _distributions_file(distributions, path)
    keep = bool(distributions)

    stimuli = None if on is None else _unfiltered(setup, on, "--on")
    pretraining = None if pretrain is None else _unfiltered(setup, pretrain, "--pretrain")
    results = {}
    for recipe in recipes:
        tunes = setup.corpus(setup.experiment.corpus or ["builtin:folk"])[0]
        if stimuli is None:
            results[recipe.label] = cross_validate(
                recipe, tunes, folds, plain_folds, setup.experiment.jobs, pretraining, keep
            )
        else:
            results[recipe.label] = predict_stimuli(recipe, tunes, stimuli, keep)
    for saved in models:
        assert stimuli is not None
        results[saved.recipe.label] = saved.predict(stimuli, keep)

    if path:
        write_new(path, information_csv(results).encode(errors="replace"))
    if distributions_path:
        write_new(distributions_path, distributions_csv(results).encode(errors="replace"))
    return results


@takes_settings(
    run="A finished run, or its folder.",
    melody='A number from 1, "LABEL/NUMBER", or the path of one of the run\'s saved files.',
)
def explain(run: Source | Run, melody: str | int) -> Explanation:
    """Why each note of a melody was written, and which notes cost it points."""
    if not isinstance(run, Run):
        run = open_run(run)
    first = run.labels[0]
    match = _MELODY_NAME.fullmatch(str(melody))
    if not match:
        raise UserError(f"{excerpt(melody)} names no melody. Write it like {first}/1.")
    if not match["label"] and len(run.own_labels) > 1:
        raise UserError(f"The run has several sets. Say which, as in {first}/{match['number']}.")
    return Explainer(run).explain(match["label"] or first, int(match["number"]))


def encode(melody: Melody, format: str, **options: Any) -> bytes:
    """A melody as the content of a file. Keywords are the format's options."""
    spec, settings = setup_of({"set": {format: options}}).writer(format)
    return bytes(spec.load(spec.write or "")(melody, settings))


def installed(name: str) -> bool:
    """Whether a plugin of this name is installed, for a feature that needs another's help."""
    return any(entry.spec.name == name for entry in Registry().installed())


@takes_settings(paths="Files, folders, globs or built-in names.")
def inspect(
    *paths: Corpus,
    only: Names | None = None,
    jobs: int | None = None,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> Reading:
    """What was read, and what was repaired or skipped."""
    setup = setup_of({"corpus": paths, "only": only, "jobs": jobs, "set": set, "plugins": plugins})
    setup.check_all_used()
    return setup.reading(setup.experiment.corpus)


@takes_settings(paths="Files, folders, globs or built-in names.")
def read(
    *paths: Corpus,
    only: Names | None = None,
    jobs: int | None = None,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> Melodies:
    """The melodies of `inspect`. It is an error if there are none."""
    reading = inspect(*paths, only=only, jobs=jobs, set=set, plugins=plugins)
    return reading.required([str(path) for path in paths])


@takes_settings(
    source="Melodies, or a file, folder, glob or built-in name.",
    target="A file, whose suffix gives the format, or a folder.",
    format="The format to write, which is needed for a folder.",
)
def convert(
    source: Corpus,
    target: Source,
    *,
    only: Names | None = None,
    format: Names | None = None,
    jobs: int | None = None,
    set: Options | None = None,
    plugins: Iterable[object] = (),
) -> list[Path]:
    """Writes melodies in another format, and gives the paths of the new files."""
    setup = setup_of({**_without(locals(), "source", "target"), "corpus": source})
    spec, options = target_format(setup, Path(target))
    setup.check_all_used()
    melodies = setup.corpus(setup.experiment.corpus)[0]
    repaired = int(melodies.each(lambda header: bool(header.repairs)).sum())
    if repaired:
        notice = "Reading changed or left out something in %s; melodyfw inspect says what."
        logging.getLogger("melodyfw").warning(notice, counted(repaired, "melody"))
    return write_melodies(melodies, Path(target).expanduser(), spec, options, setup.experiment.jobs)


def _converted(melody: Melody, target: Target) -> Any:
    """Serves `Melody.to_mido` and the like, with code that the command line never imports."""
    from melodyfw.files import objects, preview

    match target:
        case "pandas":
            return Melodies.of(melody).to_pandas()
        case "mido":
            return objects.to_mido(melody)
        case "music21":
            return objects.to_music21(melody)
        case "html":
            return preview.melody_html(melody)


Melody._convert = _converted


def _without(parameters: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name not in names}


def _opened(folder: Source, plugins: Iterable[object]) -> Run | Sweep:
    if read_manifest(folder)["kind"] == "sweep":
        return open_sweep(folder, plugins)
    return open_run(folder, plugins)


def _new_file(setup: Setup) -> Path | None:
    """The file that `out` names, if it names one. It is an error if that exists."""
    if not setup.experiment.out:
        return None
    path = Path(setup.experiment.out).expanduser()
    check_new(path)
    return path


def _distributions_file(distributions: Source | bool, out: Path | None) -> Path | None:
    """The file that is named, if one is. It is an error if that exists, or is also `out`."""
    if not isinstance(distributions, str | os.PathLike):
        return None
    path = Path(distributions).expanduser()
    check_new(path)
    if out and path.resolve() == out.resolve():
        raise UserError("--out and --distributions name the same file. Give each its own.")
    return path


def _unfiltered(setup: Setup, melodies: Corpus, flag: str) -> Melodies:
    """Melodies that are read as the corpus is, but to which `only` does not apply."""
    asked = setup.experiment
    settings = {"corpus": melodies, "jobs": asked.jobs, "set": asked.set, "plugins": setup.plugins}
    with at(flag):
        reader = setup_of(settings)
        return reader.corpus(reader.experiment.corpus)[0]


def _as_batch(setup: Setup, melodies: Corpus) -> Melodies:
    paths = melodies if isinstance(melodies, list | tuple) else [melodies]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return setup.corpus(list(map(str, paths)))[0]
    return batch_of(with_objects_read(melodies, setup.read_object))
