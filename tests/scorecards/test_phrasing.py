import numpy as np
import pytest

import melodyfw
from melodyfw import QUARTER, Melodies, parse_notes
from melodyfw_scorecards.phrases import Phrasing, phrases_of
from melodyfw_scorecards.relations import RELATIONS, relations

NAMES = ["related", "related-any", "pop-intervals", "pop-intervals-pooled", "long-endings"]


def test_the_worked_example():
    tune = parse_notes(
        "C4:.5 D4:.5 E4:1 G4:2 D4:.5 E4:.5 F4:1 A4:2 C5:1 B4:1 G4:1 F4:1 E4:.5 D4:.5 D4:1 C4:2"
    )
    scores = melodyfw.measure(
        tune, evaluator=[], enable=NAMES, set={name: {"quarters": 4} for name in NAMES}
    )
    assert [scores[name][0] for name in NAMES] == pytest.approx([2, 3, 50, 100 * 8 / 12, 3])


@pytest.mark.parametrize(
    ("second", "relation"),
    [
        ("C4:1 D4:1 F4:.5 E4:.5 G4:5", "repetition"),
        ("D4:1 E4:1 G4:.5 F4:.5 A4:5", "sequence"),
        ("C4:1 B3:1 G3:.5 A3:.5 F3:5", "inversion"),
        ("G4:1 E4:1 F4:1 D4:1 C4:4", "retrograde"),
        ("C4:2 D4:2 F4:1 E4:3", "augmentation or diminution"),
        ("C4:1 D4:1 F4:1 A4:5", "varied ending"),
        ("G4:1 G4:1 C4:.5 A4:.5 B4:5", "same rhythm"),
        ("C4:1 A4:1 F4:1 G4:5", "variation"),
        ("A4:2 A4:2 B4:4", None),
    ],
)
def test_each_relation(second, relation):
    phrases = phrases_of(
        Melodies.of(parse_notes(f"C4:1 D4:1 F4:.5 E4:.5 G4:5 {second}")), Phrasing(8)
    )
    [found] = relations(phrases, np.array([0]), np.array([1]))
    assert (RELATIONS[found] if found >= 0 else None) == relation


def test_each_batch_and_length_gets_its_own_phrases():
    twinkle = melodyfw.read("folk")[:1]
    assert phrases_of(twinkle, Phrasing()).notes.lengths.tolist() == [7, 7, 7, 7, 7, 7]
    assert phrases_of(twinkle, Phrasing(16)).notes.lengths.tolist() == [14, 14, 14]
    assert phrases_of(twinkle.until(16 * QUARTER), Phrasing(16)).notes.lengths.tolist() == [14]


def test_a_pickup_belongs_to_its_phrase_and_no_notes_are_undefined():
    tune = parse_notes("[3/4] R:2 G4:1 | C5:1 D5:1 E5:1 | C5:2 G4:1 | D5:1 E5:1 D5:1 | C5:2")
    assert phrases_of(Melodies.of(tune), Phrasing(6)).notes.lengths.tolist() == [5, 5]
    scores = melodyfw.measure([melodyfw.Melody([]), tune], evaluator="phrasing")
    assert all(np.isnan(column[0]) and np.isfinite(column[1]) for column in scores.values())
