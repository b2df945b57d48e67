"""The phrase finder, against the lines of known songs and against brute force."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import melodyfw
from melodyfw import QUARTER, Melodies, Melody, parse_notes
from melodyfw.music.phrase_cues import WEIGHTS, edges_of, span_cues, start_cues, weighted
from melodyfw.music.phrases import MOST_NOTES, phrase_numbers, phrase_starts
from tests.strategies import melodies


def sizes(tune, ticks=None):
    starts = np.flatnonzero(phrase_starts(Melodies.of(tune), ticks))
    return np.diff(starts, append=len(tune.notes)).tolist()


def cues_of(text):
    batch = Melodies.of(parse_notes(text))
    return start_cues(batch, *edges_of(batch))


@pytest.mark.parametrize(
    ("name", "notes_in_each_line"),
    [
        ("Twinkle, Twinkle, Little Star", [7, 7, 7, 7, 7, 7]),
        ("Oh! Susanna", [15, 15, 10, 15]),
        ("Au clair de la lune", [11, 11, 11, 11]),
        ("Red River Valley", [10, 9, 10, 9]),
    ],
)
def test_phrases_are_the_lines_of_a_song_with_their_pickups(name, notes_in_each_line):
    [tune] = [tune for tune in melodyfw.read("folk") if tune.name == name]
    assert sizes(tune) == notes_in_each_line


def test_each_melody_numbers_its_phrases_from_zero():
    twinkle = melodyfw.read("folk")[0]
    one_note = Melody([(60, 0, 1)])
    numbers = phrase_numbers(Melodies.of([twinkle, Melody([]), one_note, twinkle]))
    lines = [note // 7 for note in range(42)]
    assert numbers.tolist() == [*lines, 0, *lines]
    assert phrase_numbers(Melodies.of([])).tolist() == []
    assert phrase_numbers(Melodies.of(Melody([]))).tolist() == []


@settings(max_examples=25)
@given(melodies(min_notes=5))
def test_no_division_scores_higher(tune):
    """A bonus for any start makes several phrases worth having in so few notes."""
    weights = {**WEIGHTS, "any start": 3, "size squared": -0.2}
    batch = Melodies.of(evolve(tune, notes=tune.notes[:8]))
    count = len(batch.onsets)
    before, after = edges_of(batch)
    start_scores = weighted(start_cues(batch, before, after), weights)

    def total(starts):
        score = start_scores[starts].sum()
        for first, stop in pairwise([*starts, count]):
            cues = span_cues(stop - first, before.take(first), after.take(stop - 1))
            score += weighted(cues, weights)
        return score

    divisions = [[0, *cuts] for n in range(count) for cuts in combinations(range(1, count), n)]
    found = np.flatnonzero(phrase_starts(batch, weights=weights))
    assert total(found) == pytest.approx(max(map(total, divisions)))


@settings(max_examples=25)
@given(st.lists(melodies(min_notes=0), min_size=2, max_size=4), st.sampled_from([None, QUARTER]))
def test_a_melody_has_the_same_phrases_in_any_batch(tunes, ticks):
    alone = [phrase_starts(Melodies.of(tune), ticks) for tune in tunes]
    assert phrase_starts(Melodies.of(tunes), ticks).tolist() == np.concatenate(alone).tolist()


def test_a_repeat_begins_and_ends_where_its_surroundings_differ():
    passage = "C4:1 D4:1 E4:1 F4:1 G4:1 A4:1 B4:1 C5:1 D5:1"
    cues = cues_of(f"G3:1 A3:1 {passage} F5:1 G5:1 {passage} B3:1 F3:1")
    assert np.flatnonzero(cues["a repeat begins"]).tolist() == [2, 13]
    # The cue looks two notes ahead, so it also holds one note early.
    assert np.flatnonzero(cues["a repeat has ended"]).tolist() == [10, 11, 21, 22]


def test_a_rest_lengthens_the_note_before_it():
    held = cues_of("C4:1 D4:1 E4:4 F4:1")["after a long note"]
    rested = cues_of("C4:1 D4:1 E4:1 R:3 F4:1")["after a long note"]
    assert held.tolist() == rested.tolist() == [-0.5, -0.5, -0.5, 1.5]


def test_a_length_that_is_asked_for_holds_for_any_number_of_notes():
    run = Melody([(60, note * QUARTER, QUARTER) for note in range(300)])
    assert max(sizes(run)) <= MOST_NOTES
    assert sizes(run, 96 * QUARTER) == [96, 96, 96, 12]
    assert sizes(run, 4 * QUARTER) == [4] * 75


def test_a_long_rest_does_not_split_a_phrase_of_the_length_asked_for():
    tune = parse_notes("C4:1 D4:1 E4:1 F4:1 R:16 G4:1 F4:1 E4:1 D4:1 C4:2")
    assert sizes(tune, 4 * QUARTER) == [4, 4, 1]
