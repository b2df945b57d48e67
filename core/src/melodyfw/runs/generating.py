"""The sets that a run generates: its models, its corpus and its request."""

import logging
from collections import Counter
from functools import partial
from pathlib import Path

from attrs import evolve

from melodyfw.errors import UserError, listed
from melodyfw.files.locations import without_folders
from melodyfw.files.text import format_notes
from melodyfw.music.melody import Melody
from melodyfw.plugins.options import settings_of
from melodyfw.plugins.specs import Generator
from melodyfw.request import Request
from melodyfw.runs.capabilities import check_supported, lacks
from melodyfw.runs.experiment import safe_label, split_label
from melodyfw.runs.holdout import Split
from melodyfw.runs.model import Model, fit_model
from melodyfw.runs.model_storage import load_model
from melodyfw.runs.recipe import TEMPERATURE, Recipe
from melodyfw.runs.request import make_request
from melodyfw.runs.sets import Entrant, Sets, check_distinct
from melodyfw.runs.setup import Setup

ALL = "all"


def recipes_of(setup: Setup) -> list[Recipe]:
    asked = setup.experiment
    names = asked.generator or (() if asked.model else setup.registry.defaults(Generator))
    if not names and not asked.model:
        known = ", ".join(spec.name for spec in setup.registry.all(Generator))
        raise UserError(f"Name a generator with --generator. Installed: {known or 'none'}.")
    named = {name: Recipe.named(setup, name) for name in names if name != ALL}
    recipes = [named[name] for name in names if name != ALL]
    specs = setup.registry.all(Generator) if ALL in names else []
    for spec in (spec for spec in specs if spec.name not in named):
        takes = (
            not asked.tokeniser
            or (spec.tokeniser and spec.any_tokeniser)
            or asked.tokeniser == spec.tokeniser
        )
        # With no options of its own it would only repeat one of its presets.
        repeats = (
            not spec.preset
            and spec.name not in asked.set
            and any(one.preset and one.model == spec.model for one in specs)
        )
        if not takes:
            leave_out(setup, spec.name, f"it takes no tokeniser {asked.tokeniser}")
        elif not repeats:
            recipes.append(Recipe.named(setup, spec.name))
    return recipes


def is_optional(setup: Setup, recipe: Recipe) -> bool:
    """It came with `all`, which means all that can."""
    names = setup.experiment.generator
    return ALL in names and recipe.label not in {split_label(name)[0] or name for name in names}


def leave_out(setup: Setup, name: str, why: str) -> None:
    setup.resolved.pop(name, None)
    setup.shared(
        (name, why), lambda: logging.getLogger("melodyfw").warning("Left out %s: %s.", name, why)
    )


def generated_sets(
    setup: Setup, recipes: list[Recipe], by_file: dict[str, Model], seed: int
) -> Sets:
    asked = setup.experiment
    saved = list(by_file.values())
    check_distinct([recipe.label for recipe in (*recipes, *(model.recipe for model in saved))])
    for name in ("tokeniser", "only", "held_out", "fit_seed") if not recipes else ():
        if getattr(asked, name):
            raise UserError(
                f"A saved model is already trained. Give --{name.replace('_', '-')} to melodyfw "
                "train."
            )
    generators = [recipe.generator for recipe in (*recipes, *(model.recipe for model in saved))]
    if asked.corpus or not saved:
        corpus, name, sources = setup.corpus(asked.corpus, generators)
        split = setup.shared(
            ("split", id(corpus), asked.held_out), partial(Split.of, corpus, asked.held_out)
        )
    else:
        corpus, name, sources, split = saved[0].corpus, saved[0].corpus_name, (), saved[0].split
        if len({model.corpus.digest() for model in saved}) > 1:
            raise UserError("The models learnt from different tunes. Name a --corpus to judge by.")
    if any(
        m.corpus.digest() == corpus.digest() and (split.held > m.split.held).any() for m in saved
    ):
        raise UserError(
            "A saved model learnt from tunes that this run holds out. Give both the same "
            "--held-out."
        )
    usual = (saved[0].key, saved[0].meter) if saved else None
    request = make_request(setup, corpus, generators, usual)
    for recipe in [*recipes, *(model.recipe for model in saved)]:
        if (
            recipe in recipes
            and is_optional(setup, recipe)
            and len(recipes) > 1
            and (parts := lacks(recipe.generator, request))
        ):
            leave_out(setup, recipe.label, f"it cannot take {listed(parts, 'or')}")
            recipes = [one for one in recipes if one is not recipe]
            if recipe.tokeniser and all(one.tokeniser != recipe.tokeniser for one in recipes):
                del setup.resolved[recipe.tokeniser.name]
        else:
            check_supported(setup, recipe.generator, request)
    entrants = [
        *(
            Entrant(r, partial(fit_model, r, corpus, split, name, request.key, request.meter))
            for r in recipes
        ),
        *(Entrant(model.recipe, partial(_suited, model, request, name)) for model in saved),
    ]
    settings = {
        "generator": tuple(
            r.label if r.label == r.generator.name else f"{r.label}={r.generator.name}"
            for r in recipes
        ),
        "model": tuple(by_file),
        "corpus": sources,
        "count": request.count,
        "length": request.length,
        "bars": request.bars,
        "key": str(request.key),
        "meter": str(request.meter),
        "tempo": request.tempo if request.tempo_is_given else None,
        "primer": request.primer and format_notes(_as_given(request, asked.chords)),
        "seed": seed,
        "held_out": asked.held_out if recipes or asked.corpus else None,
    }
    return Sets([], corpus, name, settings, split, request, entrants)


def _suited(model: Model, request: Request, corpus_name: str) -> Model:
    model = model.suited_to(request)
    elsewhere = f"; from {model.corpus_name}, not the corpus above" * (
        model.corpus_name != without_folders(corpus_name)
    )
    return evolve(model, selection=model.selection + elsewhere)


def _as_given(request: Request, chords: str | None) -> Melody:
    """The primer, with the chords that came with it."""
    assert request.primer
    own = request.chords_until(request.ticks or 0) if not chords else ()
    return evolve(request.primer, chords=own)


def saved_models(setup: Setup) -> dict[str, Model]:
    """The experiment's saved models by LABEL=FILE, each with the options that are set on it.

    A model goes by the label that it was trained under or, if that is taken, by its file.
    """
    named = [split_label(text) for text in setup.experiment.model]
    models = [setup.inputs.get(path) or load_model(path, setup.registry) for _, path in named]
    taken = Counter(model.recipe.label for model in models)
    taken.update(split_label(text)[0] or text for text in setup.experiment.generator)
    labelled = []
    files = []
    for (label, path), model in zip(named, models, strict=True):
        own = model.recipe.label
        label = label or safe_label(own if taken[own] == 1 else Path(path).stem)
        labelled.append(evolve(model, recipe=evolve(model.recipe, label=label)))
        files.append(f"{label}={setup.pinned(path)}")
    if labelled:
        check_distinct([model.recipe.label for model in labelled])
    return {
        file: with_set_options(setup, model) for file, model in zip(files, labelled, strict=True)
    }


def with_set_options(setup: Setup, model: Model) -> Model:
    """A trained model with the sampling options that are set for its label, which are recorded."""
    label = model.recipe.label
    given = setup.given(label)
    model = model.with_sampling_options(given)
    in_force = {TEMPERATURE: model.recipe.temperature} | settings_of(model.recipe.options)
    for name in given:
        value = in_force.get(name.replace("-", "_"))
        if value is None:
            # An experiment file has no way to write None, so a rerun would not agree.
            raise UserError(f"{label}.{name} needs a value, to be set on a saved model.")
        setup.resolved[label][name] = value
    return model
