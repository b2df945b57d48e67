import numpy as np
import pytest

import melodyfw
from melodyfw import QUARTER, Melodies, UserError, parse_notes
from melodyfw_judges.copies import CopyIndex
from melodyfw_markov.viewpoints import plan

BAR = 4 * QUARTER


@pytest.fixture(scope="module")
def model():
    return melodyfw.train("viewpoints", "folk")


def generate(model, **request):
    return melodyfw.generate(model, count=30, seed=1, **request)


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
    assert melodyfw.measure(ours)["tonic"].mean() > 0.8


def test_a_saved_model_writes_the_same(model):
    model.save("model.npz")
    assert generate(melodyfw.load_model("model.npz")) == generate(model)


def test_options():
    own = {"views": "interval, degree", "pickup": True}
    melodies = generate(melodyfw.train("viewpoints", "folk", set={"viewpoints": own}), meter="3/4")
    assert any(melody.notes[0].onset for melody in melodies)
    with pytest.raises(UserError, match="Did you mean 'echo'"):
        melodyfw.train("viewpoints", "folk", set={"viewpoints": {"views": "eco"}})


@pytest.mark.parametrize("tune", ["C4:1", "r:3 C4:1", "C4:1 D4:1 E4:2", "C4:16 r:32 C5:0.25"])
def test_a_tiny_corpus(tune):
    assert len(generate(melodyfw.train("viewpoints", Melodies.of(parse_notes(tune))), bars=2)) == 30


def test_it_predicts_better_than_ppm():
    bits = melodyfw.predict(["ppm", "viewpoints"], "folk", folds=2, jobs=1)
    assert bits["viewpoints"].pitch.mean() < bits["ppm"].pitch.mean()
