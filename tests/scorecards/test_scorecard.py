import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import melodyfw
from melodyfw import QUARTER, Melody, parse_notes
from melodyfw.music.ragged import Ragged, offsets_of
from melodyfw_scorecards.repetition import repetition
from tests.scorecards import oracle
from tests.strategies import melodies

PAPER = {"tonic": {"rule": "paper"}, "rhythm": {"k": 3}}
WORKED = {
    "D5:1 G4:0.5 A4:0.5 B4:0.5 C5:0.5 D5:1 G4:1 G4:1 E5:1 C5:0.5 D5:0.5 E5:0.5 F#5:0.5 G5:1 G4:1 "
    "G4:1": [1, 0.8667, 0.6667, 0.2804, 0.7061, 0.7040],
    "E5:1 D4:0.5 D5:1 G4:1 C5:0.5 G5:0.5 E5:0.5 D5:1 B4:3 F#4:3 D5:1 C5:3 G4:0.5 F#4:0.5 B4:3 "
    "C#5:3": [0, 0.8, 0.2667, 0, 0.7045, 0.3542],
    "A4:0.5 B4:0.5 C#5:0.5 D5:0.5 E5:0.5 F#5:0.5 G5:1 F#5:1 E5:1 F#5:1 A4:1 C#5:1 D5:3 E5:0.5 "
    "C#5:0.5 D5:3": [1, 0.9333, 0.8, 0.4177, 0.4434, 0.7189],
    "A4:0.5 G4:1 A4:3 G4:0.5 A4:1 G4:3 A4:0.5 G4:1 A4:3 G4:0.5 A4:1 G4:3 A4:0.5 G4:1 A4:3 G4:0.5": [
        1,
        1,
        1,
        0.7163,
        0.8826,
        0.9198,
    ],
    "A4:1 G4:0.5": [1, 1, 1, 0, 0.3155, 0.6631],
    "G4:1 " * 16: [1, 1, 1, 0, 0, 0.6],
    "G4:1": [1, np.nan, np.nan, np.nan, 0, np.nan],
}


def rows(sequences):
    flat = np.array([value for row in sequences for value in row], np.int64)
    return Ragged(flat, offsets_of(list(map(len, sequences))))


def test_worked_examples():
    scores = melodyfw.measure([*map(parse_notes, WORKED), Melody([])], set=PAPER)
    expected = [*WORKED.values(), [np.nan] * 6]
    np.testing.assert_allclose(np.transpose(list(scores.values())), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "total"), [("minuet", 0.8217), ("minuet-study", 0.8254)])
def test_the_whole_minuet(name, total):
    assert melodyfw.measure(name)["scorecard"] == pytest.approx([total], abs=1e-4)


def test_repetition_by_hand():
    words = ["aaaa", "aba", "abab", "ababa", "abababa", "abababab"]
    found = repetition(rows([word.encode() for word in words]))
    assert found == pytest.approx([0, 0, 0.65, 0.68, 0.7, 0.775])


def test_repetition_of_every_short_sequence():
    grid = np.indices([3] * 9).reshape(9, -1).T.tolist()
    assert repetition(rows(grid)) == pytest.approx(list(map(oracle.repetition, grid)))


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.integers(-1, 2), min_size=1, max_size=70), max_size=8),
    st.sampled_from([1, 40, 10**6]),
)
def test_repetition_equals_the_plain_scan(sequences, scale):
    found = repetition(rows([[value * scale for value in row] for row in sequences]))
    assert found == pytest.approx(list(map(oracle.repetition, sequences)))


@given(st.lists(melodies(min_notes=2, pitches=st.integers(60, 70)), min_size=1, max_size=5))
def test_every_criterion_equals_the_plain_scorer(tunes):
    scores = melodyfw.measure(tunes, corpus="minuet")
    for row, tune in enumerate(tunes):
        durations = [note.duration for note in tune.notes]
        expected = oracle.scorecard(tune.pitches, durations, tune.key.tonic, k=3)
        assert {name: column[row] for name, column in scores.items()} == pytest.approx(expected)


@pytest.mark.parametrize(("k", "rhythm"), [(1, 0), (2, 0.5), (16, 0.25)])
def test_a_fixed_k(k, rhythm):
    melody = Melody([(60, 4 * n * QUARTER, n * QUARTER) for n in (1, 2, 3, 4)])
    assert melodyfw.measure(melody, set={"rhythm": {"k": k}})["rhythm"] == pytest.approx([rhythm])
