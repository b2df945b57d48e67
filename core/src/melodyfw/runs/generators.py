"""The generators that an experiment names: recipes to train, and models that were saved."""

from collections import Counter
from pathlib import Path

from attrs import evolve

from melodyfw.errors import UserError, listed
from melodyfw.plugins.options import settings_of
from melodyfw.plugins.specs import Generator
from melodyfw.request import Request
from melodyfw.runs.capabilities import check_supported, lacks
from melodyfw.runs.experiment import safe_label, split_label
from melodyfw.runs.model import Model
from melodyfw.runs.model_storage import load_model
from melodyfw.runs.recipe import TEMPERATURE, Recipe
from melodyfw.runs.sets import check_distinct
from melodyfw.runs.setup import Setup

ALL = "all"


def recipes_of(setup: Setup) -> list[Recipe]:
    """A recipe for each `--generator`, or for the default if there is no saved model either."""
    asked = setup.experiment
    names = asked.generator
    if not names and not asked.model:
        names = setup.registry.defaults(Generator)
        if not names:
            known = ", ".join(spec.name for spec in setup.registry.all(Generator))
            raise UserError(f"Name a generator with --generator. Installed: {known or 'none'}.")
    recipes = [Recipe.named(setup, name) for name in names if name != ALL]
    if ALL in names:
        for spec in setup.registry.all(Generator):
            if spec.name in names:
                continue
            if not _takes_tokeniser(spec, asked.tokeniser):
                setup.leave_out(spec.name, f"it takes no tokeniser {asked.tokeniser}")
            elif not _repeats_a_preset(setup, spec):
                recipes.append(Recipe.named(setup, spec.name))
    return recipes


def _takes_tokeniser(spec: Generator, tokeniser: str | None) -> bool:
    if not tokeniser or tokeniser == spec.tokeniser:
        return True
    return bool(spec.tokeniser) and spec.any_tokeniser


def _repeats_a_preset(setup: Setup, spec: Generator) -> bool:
    """With no options of its own, a generator would only repeat one of its presets."""
    if spec.preset or spec.name in setup.experiment.set:
        return False
    return any(one.preset and one.model == spec.model for one in setup.registry.all(Generator))


def is_optional(setup: Setup, recipe: Recipe) -> bool:
    """Whether it came with `all`, which means all that can."""
    names = setup.experiment.generator
    return ALL in names and recipe.label not in {split_label(name)[0] or name for name in names}


def able_recipes(setup: Setup, recipes: list[Recipe], request: Request) -> list[Recipe]:
    """One that cannot take the request is left out if it came with `all`, and else is refused."""
    kept = list(recipes)
    for recipe in recipes:
        may_go = is_optional(setup, recipe) and len(kept) > 1
        missing = lacks(recipe.generator, request) if may_go else []
        if not missing:
            check_supported(setup, recipe.generator, request)
            continue
        setup.leave_out(recipe.label, f"it cannot take {listed(missing, 'or')}")
        kept = [one for one in kept if one is not recipe]
        if recipe.tokeniser and all(one.tokeniser != recipe.tokeniser for one in kept):
            del setup.resolved[recipe.tokeniser.name]
    return kept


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
