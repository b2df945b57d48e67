"""Cross-validated bits a note."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError, at, counted
from melodyfw.files.cells import csv_text
from melodyfw.models import predict_notes
from melodyfw.models.one_at_a_time import as_note_model
from melodyfw.music.batch import Melodies
from melodyfw.music.families import families
from melodyfw.music.key import Key
from melodyfw.music.melody import Header
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.music.time import COMMON_TIME, QUARTER, Meter
from melodyfw.music.transposition import transpose
from melodyfw.plugins.protocols import Predicts, Training
from melodyfw.runs.capabilities import is_note_model
from melodyfw.runs.model import fit_model
from melodyfw.runs.recipe import Recipe
from melodyfw.runs.split import Split
from melodyfw.workers.pool import in_order


class Information(NamedTuple):
    """For each note of the corpus, in bits, from a model that never saw its tune."""

    pitch: Floats
    duration: Floats
    entropy: Floats
    """Of the pitch's whole distribution."""

    def summary(self) -> dict[str, float]:
        """The mean of each, and the number of notes."""
        return {
            "pitch_bits": float(self.pitch.mean()),
            "duration_bits": float(self.duration.mean()),
            "pitch_entropy": float(self.entropy.mean()),
            "notes": len(self.pitch),
        }


def without_hindsight(corpus: Melodies) -> Melodies:
    """A tune with a stated key moves to C. An estimated key has seen every note, so it goes."""

    def blind(header: Header) -> Header:
        return evolve(header, key=Key(0)) if header.key_estimated else header

    corpus = corpus.with_headers(blind)
    return transpose(
        corpus, corpus.each(lambda header: (6 - (header.key or Key(0)).tonic) % 12 - 6)
    )


def can_predict(recipe: Recipe) -> bool:
    """Whether its generator gives probabilities for notes."""
    return is_note_model(recipe.generator) or issubclass(recipe.sampler_class(), Predicts)


def cross_validate(
    recipe: Recipe, corpus: Melodies, folds: int, plain: bool, jobs: int | None
) -> Information:
    """Near-duplicates share a fold, unless the folds are `plain`."""
    if not can_predict(recipe):
        raise UserError(f"{recipe.generator.name} gives no probabilities for notes.")
    numbers = np.random.default_rng(0).permutation(len(corpus)) if plain else families(corpus)
    size = int(numbers.max()) + 1
    if size < folds:
        remedy = f"Ask for --folds {size}." if size > 1 else "Give a --corpus with more."
        raise UserError(
            f"{folds} folds take {folds} different tunes, and there {'is' if size == 1 else 'are'} "
            f"{counted(size, 'tune')}. {remedy}"
        )
    tunes = without_hindsight(corpus)
    found = np.empty((3, len(corpus.pitches)))
    styles = tunes.each(
        lambda header: f"{(header.key or Key(0)).mode} {header.meter or COMMON_TIME}"
    )
    if recipe.generator.any_style:
        styles = np.zeros(len(tunes), int)
    tasks: list[Callable[[], tuple[Ints, Array]]] = []
    for held in (numbers % folds == fold for fold in range(folds)):
        tasks += [
            partial(_bits, recipe, tunes, held, np.flatnonzero(held & (styles == style)))
            for style in sorted({*styles[held]})
        ]
    for notes, bits in in_order(tasks, jobs, f"Testing {recipe.label}"):
        found[:, notes] = bits
    return Information(*found)


def _fitted(recipe: Recipe, tunes: Melodies, key: Key, meter: Meter) -> object:
    if not recipe.generator.any_style:
        return fit_model(recipe, tunes, Split.of(tunes, 0), "", key, meter).sampler
    codec = recipe.codec_class() and recipe.codec_class().fit(tunes, key, recipe.tokeniser_options)
    training = Training(tunes, key, meter, codec, tunes, seed=recipe.seed, only_predicts=True)
    return recipe.sampler_class().fit(training, recipe.options)


def _bits(recipe: Recipe, tunes: Melodies, held: Array, rows: Ints) -> tuple[Ints, Array]:
    test = tunes[rows]
    key = test.headers[0].key or Key(0)
    meter = test.headers[0].meter or COMMON_TIME
    with at(recipe.label):
        fitted = _fitted(recipe, tunes[~held], key, meter)
        if isinstance(fitted, Predicts):
            pitch, duration = fitted.predict(test)
        else:
            model = as_note_model(fitted, Header(key=key, meter=meter))
            assert model, "a generator that cannot predict was refused"
            pitch, duration = predict_notes(model, test)
    entropy = -(pitch * np.log2(np.where(pitch > 0, pitch, 1))).sum(axis=1)
    own = pitch[np.arange(len(pitch)), test.pitches]
    return tunes.by_melody(tunes.pitches).index(rows).values, np.stack(
        [-np.log2(own), -np.log2(duration), entropy]
    )


def information_csv(corpus: Melodies, results: dict[str, Information]) -> str:
    """A row for each generator and each note of the corpus."""
    notes = corpus.by_melody(corpus.pitches)
    about = [
        notes.spread(corpus.each(lambda header: header.name)),
        notes.places() + 1,
        corpus.pitches,
    ]
    about += [corpus.onsets / QUARTER, corpus.durations / QUARTER]
    rows: list[tuple[object, ...]] = [
        (
            "generator",
            "melody",
            "note",
            "pitch",
            "onset",
            "duration",
            "pitch_bits",
            "duration_bits",
            "pitch_entropy",
        )
    ]
    for label, bits in results.items():
        columns = [column.tolist() for column in (*about, *np.round(bits, 6))]
        rows += [(label, *row) for row in zip(*columns, strict=True)]
    return csv_text(rows)
