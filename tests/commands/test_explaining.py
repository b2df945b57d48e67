import csv
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from attrs import evolve

import melodyfw
from melodyfw import QUARTER
from melodyfw.models import predict_notes
from melodyfw.plugins import Predicts

PREDICTORS = [
    "random",
    "markov1",
    "markov2",
    "constrained",
    "modal-tree",
    "decision-tree",
    "ppm",
    "viewpoints",
]


@pytest.mark.parametrize("generator", PREDICTORS)
def test_a_prediction_sums_to_one_and_never_sees_its_note(generator):
    model, tune = melodyfw.train(generator=generator, corpus="folk"), melodyfw.read("minuet")[:1]

    def predict(melodies):
        if isinstance(model.sampler, Predicts):
            return model.sampler.predict(melodies)
        return predict_notes(model.note_model, melodies)

    chances = predict(tune).pitch
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances.min() > 0
    for place in (0, 1, 9, 40):
        after = np.arange(len(chances)) - place
        changed = evolve(
            tune,
            pitches=tune.pitches + 3 * (after >= 0),
            onsets=tune.onsets + QUARTER * (after > 0),
        )
        for other in (changed, tune.keep_notes(after <= 0)):
            assert predict(other).pitch[: place + 1] == pytest.approx(chances[: place + 1])


def test_an_estimated_key_tells_predict_nothing():
    tunes = melodyfw.read("folk")
    guesses = (
        tunes.with_headers(partial(evolve, key=key, key_estimated=True)) for key in ("D", "Fm")
    )
    one, other = (melodyfw.predict("markov1", guess, folds=2)["markov1"].pitch for guess in guesses)
    assert one == pytest.approx(other)


def test_predict_writes_every_note(cli):
    cli(
        "predict",
        "--generator",
        "markov1",
        "--generator",
        "random",
        "--corpus",
        "folk",
        "--out",
        "bits.csv",
    )
    rows = list(csv.DictReader(Path("bits.csv").read_text("utf-8").splitlines()))
    chain, chance = np.array([float(row["pitch_bits"]) for row in rows]).reshape(2, -1)
    assert len(chain) == len(melodyfw.read("folk").pitches)
    assert chain.mean() < chance.mean()


@pytest.mark.parametrize("generator", [*PREDICTORS, "modal-forest", "phrased", "hmm", "hmm-gp"])
def test_every_generator_explains_every_note(generator):
    run = melodyfw.run(
        generator=generator,
        corpus="folk",
        bars=4,
        count=1,
        seed=1,
        save=0,
        enable=["harmony", "related", "long-endings"],
    )
    melody, reasons, scores, blames = melodyfw.explain(run, 1)
    assert len(reasons) == len(melody.notes)
    assert all(reason.because and reason.options for reason in reasons)
    assert blames["stepwise"].notes.sum() == pytest.approx(
        (1 - scores["stepwise"]) * (len(melody.notes) - 1)
    )
    assert blames["tonic"].notes.sum() == 1 - scores["tonic"]


def test_a_chain_names_its_counts_and_source(cli):
    Path("air.abc").write_text("X:1\nT:Air\nL:1/4\nK:C\nCDCD|CECD|\n")
    cli(
        "run",
        "--generator",
        "markov1",
        "--corpus",
        "air.abc",
        "--primer",
        "C4:1",
        "--length",
        2,
        "--out",
        "run",
    )
    given, reason = melodyfw.explain("run", 1).reasons
    assert (given.because, reason.context) == ("Given in the primer.", "After C4")
    assert reason.options == {"D4": 0.75, "E4": 0.25}
    assert "of 4 such places, first in Air" in " ".join(cli("explain", "run", 1).stdout.split())
    assert "melodies 1 to 75" in cli("explain", "run", 76, fails=True).stderr
