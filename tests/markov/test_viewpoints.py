import re

import numpy as np
import pytest
from attrs import evolve

import melodyfw
from melodyfw import QUARTER, Melodies, Request, UserError, parse_notes
from melodyfw.models import Context
from melodyfw.music.progressions import parse_progression
from melodyfw_judges.copies import CopyIndex
from melodyfw_markov.viewpoints import plan

BAR = 4 * QUARTER


@pytest.fixture(scope="module")
def model():
    return melodyfw.train("viewpoints", "folk")


def generate(model, **request):
    return melodyfw.generate(model, count=30, seed=1, **request)


def bar_of(melody, number):
    """The notes that begin in a bar, counted from 1, timed from its bar line."""
    notes = [note for note in melody.notes if note.onset // BAR == number - 1]
    return [(pitch, onset % BAR, duration) for pitch, onset, duration in notes]


def chords_in(melody, first, last):
    beats = range((first - 1) * BAR, last * BAR, QUARTER)
    return [[name for name, onset in melody.chords if onset <= beat][-1] for beat in beats]


def test_the_plan_of_a_known_tune():
    bars = ["C4 D4 E4 G4", "A4 F4 A4 F4", "C4 D4 E4 G4", "D4 E4 F4 A4"]
    pitches, onsets, _ = np.array(parse_notes(":1 ".join(" ".join(bars).split()) + ":1").notes).T
    found = plan.read_bars(pitches, onsets, BAR, 0, 4)
    assert found[["lag", "likeness"]][2:].tolist() == [(2, plan.EXACT), (1, plan.SEQUENCE)]
    assert found["notes_later"].tolist() == [12, 8, 4, 0]


@pytest.mark.parametrize("bars", [1, 3, 16, 100])
@pytest.mark.parametrize("meter", ["4/4", "6/8", "5/4"])
def test_bars_are_filled(model, bars, meter):
    melodies = generate(model, bars=bars, meter=meter, key="Bb")
    assert {melody.end for melody in melodies} == {bars * melodyfw.Meter.parse(meter).bar}


@pytest.mark.parametrize("primer", [None, "G4:1 B4:0.5", "r:3 D6:1 G6:4 A6:1 r:2"])
@pytest.mark.parametrize("size", [{"length": 4}, {"length": 150}, {"bars": 8}])
def test_lengths_and_primers(model, primer, size):
    given = parse_notes(primer).notes if primer else ()
    for melody in generate(model, primer=primer, **size):
        assert melody.notes[: len(given)] == given
        if "length" in size:
            assert len(melody.notes) == size["length"]
        else:
            pickup = BAR if given and given[0].onset else 0
            assert melody.end == pickup + size["bars"] * BAR


def test_constraints_and_chords_hold(model):
    rules = ["range=C3..E4", "end=tonic", "max-copy=6"]
    melodies = generate(model, key="C", chords="C F G7 C", bars=8, constraint=rules)
    assert 48 <= melodies.pitches.min() <= melodies.pitches.max() <= 64
    assert {melody.pitches[-1] % 12 for melody in melodies} == {0}
    assert CopyIndex.of(melodyfw.read("folk")).longest(melodies).notes.max() <= 6
    assert melodyfw.measure(melodies, enable="harmony")["harmony"].min() == 1
    with pytest.raises(UserError, match="max-copy=2"):
        generate(model, bars=8, constraint=["range=G4..G4", "max-copy=2"])


def test_phrases_return_and_tunes_end_at_home(model):
    def returning(melodies):
        plans = [plan.read_bars(*np.array(one.notes).T[:2], BAR, 0, 16) for one in melodies]
        return np.mean([bars["likeness"] == plan.EXACT for bars in plans])

    ours, chain = generate(model, bars=16), generate(melodyfw.train("markov2", "folk"), bars=16)
    assert returning(ours) > 0.25 > 0.1 > returning(chain)
    assert melodyfw.measure(ours)["tonic"].mean() > 0.95


def test_sections_breathe_and_take_their_chords_with_them(model):
    for melody in generate(model, form="AABA"):
        assert chords_in(melody, 1, 4) == chords_in(melody, 5, 8) == chords_in(melody, 13, 16)
        assert all(bar_of(melody, number)[-1][2] >= BAR / 2 for number in (4, 12))
        assert bar_of(melody, 9) + bar_of(melody, 10) != bar_of(melody, 1) + bar_of(melody, 2)
        assert melody.pitches[-1] % 12 == melody.key.tonic


def test_a_bar_is_planned_to_return_only_over_the_same_chords(model):
    asked = Request(count=50, bars=8, key=model.key, meter=model.meter, tempo=120)
    asked = evolve(asked, chords=parse_progression("G C D G Em C D G", BAR, model.key))
    state = model.sampler.start(Context([asked.header] * 50, asked, np.random.default_rng(0)))
    names = [chord.name for chord in asked.chords_until(8 * BAR)]
    repeats = {
        (number, number - bar["lag"])
        for one in state.plans
        for number, bar in enumerate(one.bars)
        if bar["likeness"] == plan.EXACT
    }
    assert repeats
    assert all(names[number] == names[source] for number, source in repeats)


def test_the_plan_gives_way_to_constraints_and_recovers(model):
    rules = ["pin=bar 2 beat 1.5: F#5:1.25", "pin=bar 3 beat 2: R", "end-length=3", "cross-bars=no"]
    for melody in generate(model, key="C", bars=8, constraint=rules):
        assert (78, QUARTER // 2, 5 * QUARTER // 4) in bar_of(melody, 2)
        assert all(bar_of(melody, number) for number in range(4, 9))
        assert melody.notes[-1].duration >= 3 * QUARTER
        assert melody.pitches[-1] % 12 == 0


def test_another_ending_than_the_tonic(model):
    melodies = generate(model, key="C", bars=4, constraint="end=third")
    assert {melody.pitches[-1] % 12 for melody in melodies} == {4}


def test_a_rewritten_bar_is_as_full_as_it_was_but_new(model):
    busy = "E4:0.5 F4:0.5 G4:0.5 A4:0.5 G4:1 E4:1"
    given = parse_notes(f"{busy} D4:2 G4:2 {busy} D4:2 C4:2")
    melodies = generate(model, key="C", primer=given, constraint="rewrite=3")
    rewritten = [tuple(bar_of(melody, 3)) for melody in melodies]
    assert {len(notes) for notes in rewritten} == {6}
    assert len(set(rewritten)) > 10


def test_selected_melodies_go_their_own_ways(model):
    def after(*pitches):
        state = model.sampler.start(Context([melodyfw.Header()]))
        for pitch in pitches:
            state.advance(np.array([0]), np.array([pitch]), np.array([QUARTER]))
        return state

    rows = np.arange(2)
    quarters = np.full(2, QUARTER)
    both = after(60, 62).select(np.array([0, 0]))
    both.advance(rows, np.array([64, 55]), quarters)
    for found, last in zip(both.pitch_probabilities(rows, quarters), (64, 55), strict=True):
        [alone] = after(60, 62, last).pitch_probabilities(rows[:1], quarters[:1])
        assert found == pytest.approx(alone)


def test_evidence_counts_the_training_cases():
    tunes = Melodies.of([parse_notes(f"C4:1 {name}:3") for name in ("D4", "D4", "D4", "G4")])
    tunes = tunes.with_headers(lambda header: evolve(header, key="C"))
    fitted = melodyfw.train("viewpoints", tunes, key="C", held_out=0).sampler
    weights = fitted.listener[1].weights
    weights[:] = 0
    weights[1, 0, 0] = 1  # only the table of the pitch after the last one counts
    state = fitted.start(Context([tunes.headers[0]]))
    state.advance(np.array([0]), np.array([60]), np.array([QUARTER]))
    context, because = state.evidence(0, 62, QUARTER)
    assert context == "Bar 1; after C4"
    assert re.match(
        r"Largest terms: this pitch after the last 1, in 3 of 4 training cases", because
    )


def test_a_saved_model_writes_the_same(model):
    model.save("model.npz")
    assert generate(melodyfw.load_model("model.npz")) == generate(model)


def test_options():
    own = {"views": "interval, degree", "pickup": True}
    melodies = generate(melodyfw.train("viewpoints", "folk", set={"viewpoints": own}), meter="3/4")
    ends = {(melody.notes[0].onset > 0, melody.end // (3 * QUARTER)) for melody in melodies}
    assert (True, 9) in ends
    assert ends <= {(True, 9), (False, 8)}  # a pickup comes on top of the eight bars
    with pytest.raises(UserError, match="Did you mean 'echo'"):
        melodyfw.train("viewpoints", "folk", set={"viewpoints": {"views": "eco"}})


@pytest.mark.parametrize("tune", ["C4:1", "r:3 C4:1", "C4:1 D4:1 E4:2", "C4:16 r:32 C5:0.25"])
def test_a_tiny_corpus(tune):
    assert len(generate(melodyfw.train("viewpoints", Melodies.of(parse_notes(tune))), bars=2)) == 30


def test_it_predicts_better_than_ppm():
    bits = melodyfw.predict(["ppm", "viewpoints"], "folk", folds=2, jobs=1)
    assert bits["viewpoints"].pitch.mean() < bits["ppm"].pitch.mean()


@pytest.mark.parametrize("number", [3, 7, 11])
def test_one_tune_is_enough_to_stay_in_its_key(number):
    tune = melodyfw.read("folk")[number : number + 1]
    melodies = melodyfw.generate(melodyfw.train("viewpoints", tune), count=30, bars=8, seed=1)
    assert np.isin(melodies.pitches % 12, tune[0].key.scale).mean() > 0.97
