"""The criterion `surprise`."""

import numpy as np
import pytest

import melodyfw
from melodyfw import UserError
from melodyfw.files.text import parse_notes
from melodyfw.plugins import Reference
from melodyfw_markov.surprise import SurpriseOptions, calibrate, surprise


def test_it_is_the_mean_of_the_bits_after_any_primer(caplog):
    corpus = melodyfw.read("folk")
    tune = parse_notes("G4:1 A4:1 B4:1 D#5:1 G4:2", key="G", meter="4/4")
    short = parse_notes("G4:1 A4:1", key="G", meter="4/4")
    bits = melodyfw.train("markov1", corpus).predict(tune).pitch
    settings = calibrate(Reference(corpus, corpus, given=2), SurpriseOptions("markov1"))
    scores = surprise(melodyfw.Melodies.of([short, tune, corpus[0]]), settings)
    assert scores[:2] == pytest.approx([np.nan, bits[2:].mean()], nan_ok=True)
    assert "already learnt" not in caplog.text


def test_held_out_tunes_are_not_learnt():
    corpus = melodyfw.read("folk")
    settings = calibrate(Reference(corpus, corpus, corpus[:5]), SurpriseOptions("markov1"))
    assert settings.model.corpus == corpus[:5]


def test_random_notes_are_more_surprising_than_those_of_a_chain():
    run = melodyfw.run(
        generator=["markov2", "random"], corpus="folk", count=20, seed=1, enable="surprise", save=0
    )
    assert run.scores["markov2"]["surprise"].mean() < run.scores["random"]["surprise"].mean()


def test_a_generator_with_no_probabilities_is_refused():
    with pytest.raises(UserError, match="surprise: hmm gives no probabilities"):
        melodyfw.measure(
            "minuet", corpus="folk", enable="surprise", set={"surprise": {"generator": "hmm"}}
        )
