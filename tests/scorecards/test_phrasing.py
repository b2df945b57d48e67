from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import melodyfw
from melodyfw import QUARTER, Melodies, parse_notes
from melodyfw_scorecards.phrases import Phrasing, phrases_of
from melodyfw_scorecards.relations import RELATIONS, relations
from tests.strategies import melodies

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
        Melodies.of(parse_notes(f"C4:1 D4:1 F4:.5 E4:.5 G4:5 {second}")), Phrasing()
    )
    [found] = relations(phrases, np.array([0]), np.array([1]))
    assert (RELATIONS[found] if found >= 0 else None) == relation


def plain_phrase_sizes(tune, width):
    onsets = [note.onset for note in tune.notes]
    bar, cuts = tune.meter.bar, []
    origin = onsets[0] - onsets[0] % bar + bar * (2 * (onsets[0] % bar) >= bar)
    for line in range(origin + width, tune.end, width):
        near = [
            (before - at, abs(at - line), at)
            for before, at in pairwise(onsets)
            if abs(at - line) <= width / 4
        ]
        cuts.append(min(near)[2] if near else line)
    sizes = [
        sum(start <= at < end for at in onsets) for start, end in pairwise([-1, *cuts, tune.end])
    ]
    return [size for size in sizes if size]


@settings(max_examples=200)
@given(st.lists(melodies(), min_size=1, max_size=3))
def test_segmentation_equals_a_plain_loop(tunes):
    expected = [plain_phrase_sizes(tune, 4 * QUARTER) for tune in tunes]
    phrases = phrases_of(Melodies.of(tunes), Phrasing(4))
    assert phrases.notes.lengths.tolist() == [size for sizes in expected for size in sizes]
    assert phrases.melodies.lengths.tolist() == list(map(len, expected))


def test_a_pickup_belongs_to_its_phrase_and_no_notes_are_undefined():
    tune = parse_notes("[3/4] R:2 G4:1 | C5:1 D5:1 E5:1 | C5:2 G4:1 | D5:1 E5:1 D5:1 | C5:2")
    assert phrases_of(Melodies.of(tune), Phrasing()).notes.lengths.tolist() == [5, 5]
    scores = melodyfw.measure([melodyfw.Melody([]), tune], evaluator="phrasing")
    assert all(np.isnan(column[0]) and np.isfinite(column[1]) for column in scores.values())
