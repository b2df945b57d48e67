"""Checks of a generator."""

import pickle
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.text import parse_notes
from melodyfw.models import Prediction, Reason, predict_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.music.time import COMMON_TIME
from melodyfw.plugins.protocols import Explains, Predicts, Training
from melodyfw.plugins.specs import Generator
from melodyfw.runs.capabilities import is_note_model
from melodyfw.runs.explanation import reasons_for
from melodyfw.runs.model_storage import load_model
from melodyfw.runs.selection import select_tunes
from melodyfw.testing.trial import Trial, folk, require

# For each constraint, settings that a generator would not meet by luck. They are in G major.
_TO_REWRITE = "G4:2 B4:2 | A4:4 | F#4:2 A4:2 | G4:4"
_DEMANDS: dict[str, dict[str, Any]] = {
    "range": {"constraint": "range=G4..D5"},
    "end": {"constraint": "end=second"},
    "end-length": {"constraint": "end-length=1"},
    "scale": {"constraint": "scale=major-pentatonic"},
    "max-leap": {"constraint": "max-leap=3"},
    "max-copy": {"constraint": "max-copy=4"},
    "pin": {"constraint": "pin=note 3: B"},
    "cross-bars": {"constraint": "cross-bars=no"},
    "contour": {"constraint": "contour=G4 D5"},
    "rewrite": {"constraint": "rewrite=2..3", "primer": _TO_REWRITE, "bars": None},
    "chords": {"chords": "G Em7 Am7 D7"},
    "form": {"form": "AABA'", "bars": 8},
}
_MELODIES_TO_CHECK = 24


def seeding(trial: Trial) -> None:
    model = trial.train()
    first = trial.generate(model)
    require(
        trial.generate(model, seed=2) != first or len({melody.notes for melody in first}) == 1,
        "Its melodies vary, but not with the seed. Use the rng that sample is given, not your own.",
    )
    require(
        trial.generate(model) == first,
        "One seed gave different melodies. Draw all chance from the rng that sample is given, "
        "and keep nothing from one call to the next.",
    )
    require(
        trial.generate(trial.train()) == first,
        "Training twice gave different models. Seed any chance in fit with training.seed.",
    )


def global_random_state(trial: Trial) -> None:
    def state() -> bytes:
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    trial.spec.load(trial.spec.model)  # an import may draw
    before = state()
    trial.generate(trial.train())
    require(
        state() == before,
        "It used or seeded Python's random or numpy's global generator. Use rng in sample, and "
        "numpy.random.default_rng(training.seed) in fit.",
    )


def count_and_length(trial: Trial) -> None:
    """Sampling itself refuses a wrong count, and a melody that is too long."""
    model, units = trial.train(), [unit for unit in ("length", "bars") if trial.takes(unit)]
    require(units, 'It can take no request. Add "length" or "bars" to its supports.')
    for count, size in ((1, 2), (3, 9)):
        for unit in units:
            melodies = trial.generate(model, count=count, **{unit: size})
            ends = melodies.by_melody(melodies.onsets + melodies.durations).last(0)
            require(
                unit == "length"
                or (melodies.lengths.all() and ends.max() > (size - 2) * model.meter.bar),
                f"Asked for {size} bars, it stopped far short. Write until request.ticks, as "
                "request.melody does.",
            )


def key_and_meter(trial: Trial) -> None:
    key, meter = Key.parse("Eb major"), trial.meter("3/4")
    melodies = trial.generate(trial.train(key=key, meter=meter), count=20)
    require(
        all(header.key == key and header.meter == meter for header in melodies.headers),
        "Its melodies state another key or metre than was asked for. Use request.header.",
    )
    classes = melodies.pitches % 12
    require(
        np.isin(classes, key.scale).mean() >= np.isin(classes, Key(0).scale).mean() - 0.2
        and np.isin(classes, key.scale).mean() >= np.isin(classes, Key(7).scale).mean() - 0.2,
        "Asked for E flat major, it wrote in C or G. Take pitches from training.tunes, which are "
        "in the key, or from request.key.",
    )


def inputs_untouched(trial: Trial) -> None:
    """Batches are read-only, but numpy can be told otherwise, and compiled code does not ask."""
    model = trial.train()
    tunes = select_tunes(
        archive.unpack("melodies", archive.pack("melodies", folk())), model.key, model.meter
    )[0]
    recipe, before = model.recipe, tunes.digest()
    codec = recipe.codec_class() and recipe.codec_class().fit(
        tunes, model.key, recipe.tokeniser_options
    )
    sampler = recipe.sampler_class().fit(
        Training(tunes, model.key, model.meter, codec, tunes), recipe.options
    )
    trial.generate(evolve(model, sampler=sampler))
    require(tunes.digest() == before, "It changed the tunes that it learnt from. Work on a copy.")


def save_and_load(trial: Trial) -> None:
    model = trial.train()
    advice = (
        "Make the model an attrs class whose fields have types, and hold only numbers, text, "
        "lists, dicts, numpy arrays, Melodies and such classes."
    )
    with tempfile.TemporaryDirectory() as folder:
        try:
            model.save(path := Path(folder, "model.npz"))
            loaded = load_model(path, trial.plugins)
        except UserError as error:
            raise AssertionError(f"{error} {advice}") from error
    require(
        trial.generate(loaded) == trial.generate(model),
        f"Once loaded, it writes other melodies. {advice}",
    )


def workers(trial: Trial) -> None:
    model = trial.train()
    try:
        copy = pickle.loads(pickle.dumps(model.sampler))
    except Exception as error:
        raise AssertionError(
            f"The model cannot go to another process ({error}). Define its class at the top of a "
            "module, and keep no open file, lock or generator in it."
        ) from error
    require(
        trial.generate(evolve(model, sampler=copy)) == trial.generate(model),
        "A copy writes other melodies. Keep all that fit learns in the model's own fields.",
    )


def primer(trial: Trial) -> None:
    opening = parse_notes("G4:0.5 B4:0.5 A4:0.5 G4:0.5")
    melodies = trial.generate(trial.train(key="G"), primer=opening)
    require(
        all(melody.notes[:4] == opening.notes and len(melody.notes) > 4 for melody in melodies),
        "Its melodies do not go on from the primer. Begin with request.primer's notes, as "
        'request.melody does, or take "primer" out of its supports.',
    )


def constraints(trial: Trial) -> None:
    """Core checks every melody that is generated, so it is enough to ask for each constraint."""
    model = trial.train(key="G")
    for name, settings in _DEMANDS.items():
        is_for_common_time = name == "rewrite" and model.meter != COMMON_TIME
        if trial.takes(name) and not is_for_common_time:
            trial.generate(model, count=_MELODIES_TO_CHECK, **settings)


def probabilities(trial: Trial) -> None:
    model = trial.train()
    tunes = model.tunes

    def predict(tune: Melody) -> Prediction:
        if isinstance(model.sampler, Predicts):
            return model.sampler.predict(Melodies.of(tune))
        assert model.note_model
        return predict_notes(model.note_model, Melodies.of(tune))

    tune = tunes[0]
    leap = [
        (pitch + 1 * (place >= 8), at, held) for place, (pitch, at, held) in enumerate(tune.notes)
    ]
    pitch, duration = predict(tune)
    changed = predict(evolve(tune, notes=leap)).pitch
    require(
        np.shape(pitch) == (len(tune.notes), 128) and np.shape(duration) == (len(tune.notes),),
        "predict must give a row of 128 chances for each note, and one chance for its duration.",
    )
    require(
        np.allclose(pitch.sum(axis=1), 1, atol=1e-4)
        and (pitch >= 0).all()
        and ((duration > 0) & (duration <= 1 + 1e-9)).all(),
        "Its chances are not probabilities. Each row of pitches must sum to 1.",
    )
    require(
        (changed[np.arange(len(leap)), [note[0] for note in leap]] > 0).all(),
        "It gives no chance to a note that it has not seen, which costs infinite bits. Smooth it.",
    )
    require(
        np.allclose(pitch[:9], changed[:9], atol=1e-6),
        "The chances of a pitch depend on that pitch, or on later ones. Use earlier notes only.",
    )


def explanations(trial: Trial) -> None:
    model = trial.train()
    melody = trial.generate(model)[0]
    reasons = reasons_for(model, melody, trial.request(model))
    require(
        len(reasons) == len(melody.notes) and all(isinstance(one, Reason) for one in reasons),
        "explain must give one Reason for each note.",
    )


ALWAYS = (
    seeding,
    global_random_state,
    count_and_length,
    key_and_meter,
    inputs_untouched,
    save_and_load,
    workers,
)


def applicable(spec: Generator) -> Iterator[Callable[[Trial], None]]:
    """The further checks that apply to what a generator declares. A note model gets them all."""
    model = spec.load(spec.model)
    is_general = is_note_model(spec)
    if is_general or "primer" in spec.supports:
        yield primer
    if is_general or _DEMANDS.keys() & spec.supports:
        yield constraints
    if is_general or issubclass(model, Predicts):
        yield probabilities
    if is_general or issubclass(model, Explains):
        yield explanations
