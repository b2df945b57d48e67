"""Trains models to predict notes: of the user's stimuli, or of the corpus by cross-validation."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError, at, counted
from melodyfw.music.batch import Melodies
from melodyfw.music.families import families
from melodyfw.music.key import Key
from melodyfw.music.melody import Header
from melodyfw.music.ragged import Array, Ints
from melodyfw.music.time import COMMON_TIME, Meter
from melodyfw.music.transposition import transpose
from melodyfw.plugins.protocols import Training
from melodyfw.runs.generators import is_optional, recipes_of, saved_models
from melodyfw.runs.information import Information
from melodyfw.runs.model import Model, can_predict, check_can_predict, fit_model
from melodyfw.runs.recipe import Recipe
from melodyfw.runs.sets import check_distinct
from melodyfw.runs.setup import Setup, announce
from melodyfw.runs.split import Split
from melodyfw.runs.stimuli import (
    Heard,
    Listener,
    gathered,
    listen_to_stimuli,
    shifts_to,
    warn_of_learnt,
)
from melodyfw.workers.pool import in_order

USUAL_FOLDS = 10


def predictors(setup: Setup) -> tuple[list[Recipe], list[Model]]:
    """The recipes to train, and the saved models. A setting that they would ignore is refused."""
    asked = setup.experiment
    named = recipes_of(setup)
    models = list(saved_models(setup).values())
    setup.check_all_used()
    recipes = []
    for recipe in named:
        if is_optional(setup, recipe) and not can_predict(recipe):
            setup.leave_out(recipe.label, "it gives no probabilities for notes")
        else:
            recipes.append(recipe)
    announce(setup.notices)

    every_recipe = [*recipes, *(model.recipe for model in models)]
    check_distinct([recipe.label for recipe in every_recipe])
    for recipe in every_recipe:
        check_can_predict(recipe)
        for name in asked.set.get(recipe.label, {}):
            if name.replace("-", "_") in recipe.sampling_options():
                raise UserError(
                    f"{recipe.label}.{name} only affects the writing of melodies. Leave it out."
                )
    for name in ("corpus", "only", "tokeniser"):
        if getattr(asked, name) and not recipes:
            raise UserError(f"A saved model is already trained. Give --{name} to melodyfw train.")
    return recipes, models


def predict_stimuli(
    recipe: Recipe, corpus: Melodies, stimuli: Melodies, distributions: bool
) -> Information:
    """Trains on the whole corpus, moved to C, and predicts every note of the stimuli."""
    tunes = transpose(corpus, shifts_to(0, corpus))

    @cache
    def fitted(mode: str, meter: Meter) -> Listener:
        return _listener(recipe, tunes, Key(0, mode), meter)

    def listener_for(mode: str, meter: Meter) -> Listener:
        return fitted("major", COMMON_TIME) if recipe.generator.any_style else fitted(mode, meter)

    with at(recipe.label):
        result = listen_to_stimuli(stimuli, listener_for, corpus, distributions)
    warn_of_learnt(recipe.label, result)
    return result


def cross_validate(
    recipe: Recipe,
    corpus: Melodies,
    folds: int,
    plain: bool,
    jobs: int | None,
    pretraining: Melodies | None = None,
    distributions: bool = False,
) -> Information:
    """Near-duplicates share a fold, unless the folds are `plain`.

    Each fold also learns from `pretraining`, but for any near-duplicates of its test tunes.
    """
    numbers = np.random.default_rng(0).permutation(len(corpus)) if plain else families(corpus)
    _check_enough_tunes(int(numbers.max()) + 1, folds)
    tunes = Melodies.join([corpus, pretraining] if pretraining else [corpus])
    tunes = tunes.with_headers(_without_estimated_key)
    family = families(tunes)
    is_pretraining = np.arange(len(tunes)) >= len(corpus)
    styles = tunes.each(
        lambda header: f"{(header.key or Key(0)).mode} {header.meter or COMMON_TIME}"
    )
    if recipe.generator.any_style:
        styles = np.zeros(len(tunes), int)

    tasks: list[Callable[[], Heard]] = []
    learnt = np.zeros(len(corpus), bool)
    for fold in range(folds):
        tested = np.flatnonzero(numbers % folds == fold)
        is_training = ~(is_pretraining & np.isin(family, family[tested]))
        is_training[tested] = False
        if plain:
            learnt[tested] = np.isin(family[tested], family[is_training])
        for style in np.unique(styles[tested]):
            rows = tested[styles[tested] == style]
            tasks.append(partial(_test, recipe, tunes, is_training, rows, distributions))
    return gathered(corpus, list(in_order(tasks, jobs, f"Testing {recipe.label}")), learnt)


def _check_enough_tunes(size: int, folds: int) -> None:
    if size < folds:
        remedy = f"Ask for --folds {size}." if size > 1 else "Give a --corpus with more."
        raise UserError(
            f"{folds} folds take {folds} different tunes, and there {'is' if size == 1 else 'are'} "
            f"{counted(size, 'tune')}. {remedy}"
        )


def _without_estimated_key(header: Header) -> Header:
    """An estimated key has seen every note. Calling it C leaves the tune where it is."""
    return evolve(header, key=Key(0)) if header.key_estimated else header


def _test(
    recipe: Recipe, tunes: Melodies, is_training: Array, rows: Ints, distributions: bool
) -> Heard:
    training = tunes[is_training]
    test = tunes[rows]
    key = Key(0, (test.headers[0].key or Key(0)).mode)
    meter = test.headers[0].meter or COMMON_TIME
    with at(recipe.label):
        listener = _listener(recipe, transpose(training, shifts_to(0, training)), key, meter)
        expected = listener.expect(test, shifts_to(0, test))
    return Heard.of(rows, test.pitches, expected, distributions)


def _listener(recipe: Recipe, tunes: Melodies, key: Key, meter: Meter) -> Listener:
    """Fitted to tunes that are in C already."""
    if not recipe.generator.any_style:
        model = fit_model(recipe, tunes, Split.of(tunes, 0), "", key, meter)
        return Listener(model.sampler, key, meter)
    codec = recipe.codec_class() and recipe.codec_class().fit(tunes, key, recipe.tokeniser_options)
    training = Training(tunes, key, meter, codec, tunes, seed=recipe.seed, only_predicts=True)
    return Listener(recipe.sampler_class().fit(training, recipe.options), key, meter)
