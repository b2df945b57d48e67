"""Checks of a generator."""

import pickle
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.text import parse_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.ragged import Array
from melodyfw.plugins.protocols import Reason, Training
from melodyfw.runs.model import load_model
from melodyfw.runs.training import select_tunes
from melodyfw.testing.trial import Trial, folk, require

RULES: dict[str, tuple[str, Callable[[Array], Array]]] = {
    "range": ("G3..A4", lambda pitches: (pitches >= 55) & (pitches <= 69)),
    "end": ("tonic", lambda pitches: pitches[-1:] % 12 == 7),
    "max-leap": ("4", lambda pitches: abs(np.diff(pitches)) <= 4),
    "scale": ("major-pentatonic", lambda pitches: np.isin(pitches % 12, (7, 9, 11, 2, 4))),
}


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
    model, units = trial.train(), {"length", "bars"} & {*trial.spec.supports}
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
    """Of those that it declares, the ones that pitches alone can show."""
    model = trial.train(key="G")
    for name, (value, holds) in RULES.items():
        if name in trial.spec.supports:
            require(
                all(
                    holds(np.array(one.pitches)).all()
                    for one in trial.generate(model, constraint=f"{name}={value}")
                ),
                f"It breaks {name}={value}. Obey request.constraints, or take {name!r} out of its "
                "supports.",
            )


def probabilities(trial: Trial) -> None:
    model = trial.train()
    tunes, predictor = select_tunes(folk(), model.key, model.meter)[0], model.sampler
    if code := trial.spec.predictor:
        predictor = trial.spec.load(code).fit(
            Training(tunes, model.key, model.meter, None, tunes), model.recipe.options
        )
    tune = tunes[0]
    leap = [
        (pitch + 1 * (place >= 8), at, held) for place, (pitch, at, held) in enumerate(tune.notes)
    ]
    (pitch, duration), (changed, _) = (
        predictor.predict(Melodies.of(one))  # type: ignore[attr-defined]
        for one in (tune, evolve(tune, notes=leap))
    )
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
    melody, tunes = trial.generate(model)[0], select_tunes(folk(), model.key, model.meter)[0]
    reasons = list(model.sampler.explain(melody, trial.request(model), tunes))  # type: ignore[attr-defined]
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
