"""The kernels of `viewpoints`, against the oracle."""

import numpy as np
import pytest
from attrs import evolve
from scipy.optimize import approx_fprime

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Meter, Training, parse_notes
from melodyfw.models import predict_notes
from melodyfw_markov.viewpoints.beginnings import observe_tunes
from melodyfw_markov.viewpoints.counts import CASE, VALUES, Counts, words_of
from melodyfw_markov.viewpoints.mixture import Mixture, count_tunes
from melodyfw_markov.viewpoints.model import Viewpoints
from melodyfw_markov.viewpoints.options import ViewpointOptions
from melodyfw_markov.viewpoints.tables import column_of, layout_of, pitch_tables, symbol_tables
from melodyfw_markov.viewpoints.weights import Examples, add_gradient, fit_weights
from tests.markov import viewpoints_oracle as oracle

VIEWS = ViewpointOptions().views


def random_tune(seed, notes):
    """It has rests, ties across bar lines and empty bars."""
    rng = np.random.default_rng(seed)
    durations = rng.choice([1, 1, 1, 2, 2, 3, 10], notes) * QUARTER // 2
    spans = durations + rng.choice([0] * 12 + [1, 9], notes) * QUARTER
    rows = np.c_[rng.choice([55, 60, 62, 64, 67, 72], notes), np.cumsum(spans) - spans, durations]
    return melodyfw.Melody(rows.tolist(), key="G", meter="4/4")


def events(tunes):
    return [event for tune in tunes for event in zip(*(one.tolist() for one in tune), strict=True)]


@pytest.fixture(scope="module")
def model():
    tunes = Melodies.of([*melodyfw.read("folk")[:3], random_tune(0, 60)])
    return Viewpoints.fit(Training(tunes, Key(0), Meter(4, 4), None, tunes), ViewpointOptions())


@pytest.mark.parametrize("seed", range(3))
def test_viewpoints_follow_their_definitions(seed):
    tune = random_tune(seed, 80)
    _, [observed] = observe_tunes(Melodies.of(tune), np.array([QUARTER]))
    for number in range(3, len(tune.notes)):
        expected = oracle.viewpoints(tune, number)
        assert {view: observed.views[number, column_of(view)] for view in expected} == expected


def test_predictions_follow_the_formula(model):
    tune = Melodies.of(random_tune(1, 700))  # longer than the melody's memory
    prediction = predict_notes(model, tune)
    corpus_symbols, corpus_pitches = map(events, observe_tunes(model.tunes, model.durations))
    symbols, pitches = map(events, observe_tunes(tune, model.durations))
    notes = [place for place, (_, symbol) in enumerate(symbols) if symbol % 2 == 0]
    for number in (0, 1, 40, 699):
        heard = (pitch_tables(VIEWS).heard, model.listener[1].weights, corpus_pitches)
        expected = oracle.probabilities(*heard, pitches[:number], pitches[number][0], range(128))
        assert prediction.pitch[number] == pytest.approx(expected)

        views, symbol = symbols[notes[number]]
        heard = (symbol_tables(VIEWS).heard, model.listener[0].weights, corpus_symbols)
        of_notes = range(0, 2 * len(model.durations) + 1, 2)
        expected = oracle.probabilities(*heard, symbols[: notes[number]], views, of_notes)
        assert prediction.duration[number] == pytest.approx(expected[symbol // 2])


def test_leaving_a_tune_out_is_never_having_counted_it(model):
    tables = pitch_tables(VIEWS)
    layout = layout_of(tables.all)
    _, tunes = observe_tunes(model.tunes, model.durations)
    words = words_of(layout, *tunes[0])
    event = (tunes[0].views[20], words.astype(np.int32), 20)
    with_all = Mixture(layout, count_tunes(tables, tunes), np.zeros(0))
    without = Mixture(layout, count_tunes(tables, tunes[1:]), np.zeros(0))
    assert with_all.cases(*event, Counts.of(words)).tolist() == without.cases(*event).tolist()
    assert with_all.cases(*event).tolist() != without.cases(*event).tolist()


def test_the_fitted_weights_are_the_optimum():
    rng = np.random.default_rng(0)
    cases = np.zeros(400, CASE)
    cases["table"] = rng.integers(2, size=400)
    cases["memory"] = rng.integers(2, size=400)
    cases["value"] = rng.choice([58, 60, 61, 62, 72, VALUES, VALUES + 1], 400)
    cases["count"] = rng.choice([1, 3, 5000], 400)
    cases["total"] = cases["count"] + rng.integers(9, size=400)
    cases["is_latest"] = rng.integers(2, size=400)
    starts = np.arange(0, 400, 10)
    examples = Examples(cases, starts, starts + 10, rng.choice([60, 61, 72], 40), 60, 13)
    start = np.full((2, 2, 3), 0.1)

    def loss(flat):
        weights = flat.reshape(start.shape)
        return add_gradient(examples, weights, 0 * weights) + np.square(weights).sum()

    gradient = 2 * start
    add_gradient(examples, start, gradient)
    assert gradient.ravel() == pytest.approx(approx_fprime(start.ravel(), loss), abs=1e-3)
    assert abs(approx_fprime(fit_weights(examples, 2).ravel(), loss)).max() < 0.05


def test_a_listener_never_looks_ahead(model):
    tune = evolve(parse_notes("r:3 G4:1 C5:2 r:1 E5:1 D5:4 G4:1 C5:2 E5:1 D5:3"), key="C")
    whole = predict_notes(model, Melodies.of(tune))
    assert whole.pitch.min() > 0
    for count, (_, onset, duration) in enumerate(tune.notes):
        changed = evolve(tune, notes=[*tune.notes[:count], (30, onset, duration)])
        part = predict_notes(model, Melodies.of(changed))
        assert part.pitch == pytest.approx(whole.pitch[: count + 1])
        assert part.duration == pytest.approx(whole.duration[: count + 1])
