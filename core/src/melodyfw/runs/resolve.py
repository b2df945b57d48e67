"""The resolve stage: from an experiment to a plan, with every default filled in and checked."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.files.cache import digest
from melodyfw.files.text import format_notes
from melodyfw.music.batch import Melodies
from melodyfw.plugins.specs import Baseline, Decoder, Format, Spec
from melodyfw.request import Request
from melodyfw.runs.capabilities import check_supported
from melodyfw.runs.criteria import Scorer
from melodyfw.runs.experiment import Experiment
from melodyfw.runs.generators import able_recipes, recipes_of, saved_models
from melodyfw.runs.limits import check_request
from melodyfw.runs.manifest import Outside
from melodyfw.runs.model import Model
from melodyfw.runs.outside import corpus_of_runs, outside_sets
from melodyfw.runs.recipe import Recipe
from melodyfw.runs.request import make_request
from melodyfw.runs.sets import MelodySet, check_distinct
from melodyfw.runs.setup import Setup
from melodyfw.runs.split import Split

_FOR_TRAINING = ("tokeniser", "only", "held_out", "fit_seed")
_FOR_GENERATING = (
    *("generator", "model", "tokeniser", "count", "length", "bars", "meter", "tempo"),
    *("primer", "chords", "form", "constraint", "fit_seed"),
)


@frozen(eq=False, kw_only=True)
class Plan:
    """All that a run will do, short of doing it. It can be sent to a worker."""

    experiment: Experiment
    """With its defaults filled in, so that running it again gives the same."""
    setup: Setup
    seed: int
    scorer: Scorer
    formats: tuple[tuple[Format, Any], ...]
    """Those to save melodies in, each with its options."""

    corpus: Melodies | None = None
    corpus_name: str = ""
    split: Split | None = None
    """The recipes learn from the tunes that this does not hold out."""
    unseen: Split | None = None
    """The same, but it holds out no tune that a saved model learnt. The sets are judged by it."""
    baseline: Baseline | None = None
    """What cuts real excerpts from those tunes, if there are any."""

    request: Request | None = None
    """What each model is to write. None for a run that only scores."""
    recipes: tuple[Recipe, ...] = ()
    saved_models: tuple[Model, ...] = ()
    outside_sets: tuple[MelodySet, ...] = ()
    """The sets of a run that only scores."""

    versions: dict[str, str]
    """Of each distribution whose code makes the result."""
    notices: tuple[str, ...] = ()
    """What the user should be told, such as that a generator is left out."""

    @property
    def primer_notes(self) -> int:
        """The number of opening notes in each melody that are the user's own."""
        return len(self.request.primer.notes) if self.request and self.request.primer else 0

    def uses(self, name: str) -> bool:
        """Whether the options of a plugin or label bear on the run."""
        return name in self.setup.resolved

    def files_to_save(self, count: int) -> int:
        """How many of so many melodies are saved as files."""
        return count if self.experiment.save == "all" else min(self.experiment.save, count)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the tunes or the code, so that a run is not resumed with others."""
        parts = [repr(self.versions), np.__version__]
        for one in self.outside_sets:
            assert isinstance(one.origin, Outside)
            parts.append(one.origin.digest)
        if self.corpus:
            styles = self.corpus.each(
                lambda header: f"{header.key} {header.meter} {len(header.chords)}"
            )
            parts += [self.corpus.digest(), *styles.tolist()]
        return digest(*parts, self.experiment.primer or "")


def make_plan(setup: Setup, seed: int, excused: Iterable[str] = ()) -> Plan:
    """The plan for an experiment, or a `UserError` that names its first mistake.

    It reads the tunes and models that the experiment names. It changes none of its arguments,
    draws nothing at random and writes no result, so the same experiment gives the same plan.
    The plugins named in `excused` may have options without being part of the run.
    """
    setup = setup.of(setup.experiment)  # a copy, to gather the options that are in force
    asked = setup.experiment

    # First the names and options, which are quick to check.
    recipes = [] if asked.score else recipes_of(setup)
    saved = {} if asked.score else saved_models(setup)
    scorer = Scorer.of(setup)
    format_names = setup.registry.defaults(Format) if asked.format is None else asked.format
    formats = tuple(setup.writer(name) for name in dict.fromkeys(format_names))
    setup.reports(asked.report)
    decoders = {spec.name for spec in setup.registry.all(Decoder)}
    setup.check_all_used([*excused, *asked.disable, *decoders])

    # Then all that depends on the tunes.
    plan = Plan(
        experiment=asked, setup=setup, seed=seed, scorer=scorer, formats=formats, versions={}
    )
    plan = _for_scoring(plan) if asked.score else _for_generating(plan, recipes, saved)
    # Only the request shows whether a decoder is used.
    setup.check_all_used([*excused, *(asked.set.keys() - decoders)])
    plan = _with_held_out_tunes(plan)

    experiment = evolve(
        plan.experiment,
        seed=seed,
        evaluator=scorer.evaluators,
        format=tuple(spec.name for spec, _ in formats),
        set={name: options for name, options in setup.resolved.items() if options},
        out=None,
        jobs=None,
        scheduler=None,
    )
    versions = setup.registry.versions([spec.name for spec in _specs_in_use(plan)])
    return evolve(plan, experiment=experiment, versions=versions, notices=tuple(setup.notices))


def _for_scoring(plan: Plan) -> Plan:
    """With the sets to score, and the corpus that they are judged by, if there is one."""
    setup = plan.setup
    asked = plan.experiment
    for name in _FOR_GENERATING:
        if getattr(asked, name):
            raise UserError(f"Scoring generates nothing, so it takes no {name}.")
    share = asked.held_out
    corpus: Melodies | None
    sources: tuple[str, ...] = ()
    if asked.corpus:
        corpus, corpus_name, sources = setup.corpus(asked.corpus)
    sets, paths = outside_sets(setup)
    if not asked.corpus:
        corpus, corpus_name, own_share = corpus_of_runs(asked.score)
        if share is None:
            share = own_share
    return evolve(
        plan,
        experiment=evolve(asked, score=paths, corpus=sources, held_out=share),
        corpus=corpus,
        corpus_name=corpus_name,
        split=Split.of(corpus, share) if corpus else None,
        outside_sets=tuple(sets),
    )


def _for_generating(plan: Plan, recipes: list[Recipe], saved: dict[str, Model]) -> Plan:
    """With the corpus, the request, and the generators that can take it."""
    setup = plan.setup
    asked = plan.experiment
    models = list(saved.values())
    every_recipe = [*recipes, *(model.recipe for model in models)]
    generators = [recipe.generator for recipe in every_recipe]
    check_distinct([recipe.label for recipe in every_recipe])
    if not recipes:
        _check_no_training_settings(asked)

    if asked.corpus or not models:
        corpus, corpus_name, sources = setup.corpus(asked.corpus, generators)
        split_key = ("split", id(corpus), asked.held_out)
        split = setup.shared(split_key, partial(Split.of, corpus, asked.held_out))
    else:
        if len({model.corpus.digest() for model in models}) > 1:
            raise UserError("The models learnt from different tunes. Name a --corpus to judge by.")
        corpus = models[0].corpus
        corpus_name = models[0].corpus_name
        sources = ()
        split = models[0].split
    _check_same_split(models, corpus, split)

    usual_style = (models[0].key, models[0].meter) if models else None
    request = make_request(setup, corpus, generators, usual_style)
    recipes = able_recipes(setup, recipes, request)
    for model in models:
        check_supported(setup, model.recipe.generator, request)
    if asked.save:
        for spec, _ in plan.formats:
            check_request(spec, request)

    experiment = evolve(
        _with_request(asked, request),
        generator=tuple(map(_as_typed, recipes)),
        model=tuple(saved),
        corpus=sources,
        held_out=asked.held_out if recipes or asked.corpus else None,
    )
    return evolve(
        plan,
        experiment=experiment,
        corpus=corpus,
        corpus_name=corpus_name,
        split=split,
        request=request,
        recipes=tuple(recipes),
        saved_models=tuple(models),
    )


def _check_no_training_settings(asked: Experiment) -> None:
    for name in _FOR_TRAINING:
        if getattr(asked, name):
            flag = "--" + name.replace("_", "-")
            raise UserError(f"A saved model is already trained. Give {flag} to melodyfw train.")


def _check_same_split(models: list[Model], corpus: Melodies, split: Split) -> None:
    for model in models:
        if model.corpus.digest() == corpus.digest() and (split.held & ~model.split.held).any():
            raise UserError(
                "A saved model learnt from tunes that this run holds out. Give both the same "
                "--held-out."
            )


def _as_typed(recipe: Recipe) -> str:
    name = recipe.generator.name
    return name if recipe.label == name else f"{recipe.label}={name}"


def _with_request(asked: Experiment, request: Request) -> Experiment:
    """With what the request settled. The primer is written out, with any chords that it brought."""
    primer = None
    if request.primer:
        own_chords = () if asked.chords else request.chords_until(request.ticks or 0)
        primer = format_notes(evolve(request.primer, chords=own_chords))
    return evolve(
        asked,
        count=request.count,
        length=request.length,
        bars=request.bars,
        key=str(request.key),
        meter=str(request.meter),
        tempo=request.tempo if request.tempo_is_given else None,
        primer=primer,
    )


def _with_held_out_tunes(plan: Plan) -> Plan:
    if plan.corpus is None or plan.split is None:
        return plan
    trained = [*plan.saved_models, *(one.model for one in plan.outside_sets if one.model)]
    learnt = (model.split.training(model.corpus) for model in trained)
    unseen = plan.split.unseen_by(plan.corpus, learnt)
    baseline = plan.setup.registry.preferred(Baseline) if unseen.held.any() else None
    return evolve(plan, unseen=unseen, baseline=baseline)


def _specs_in_use(plan: Plan) -> list[Spec]:
    specs: list[Spec | None] = [plan.baseline]
    for recipe in [*plan.recipes, *(model.recipe for model in plan.saved_models)]:
        specs += [recipe.generator, recipe.tokeniser]
    specs += [spec for spec in plan.setup.registry.all(Decoder) if plan.uses(spec.name)]
    specs += [criterion.spec for criterion in plan.scorer.criteria]
    specs += [spec for spec, _ in plan.formats]
    return [spec for spec in specs if spec]
