import wave
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from attrs import evolve

import melodyfw
from melodyfw import UserError, parse_notes
from melodyfw_survey import api
from melodyfw_survey.plans import plan, williams_row
from melodyfw_survey.survey import open_survey


def samples(survey, name):
    with wave.open(str(survey.audio(name))) as file:
        return np.frombuffer(file.readframes(-1), np.int16).astype(float)


def test_a_seed_fixes_the_sample_and_nothing_is_overwritten(run):
    first, again, other = (api.create(run, seed=seed) for seed in (1, 1, 2))
    assert first.items == again.items == open_survey(again.folder).items != other.items
    assert [one.folder.name for one in (first, again)] == ["paper", "paper-2"]
    for item in first.items:
        assert item.scores["scorecard"] == run.scores[item.set]["scorecard"][item.number - 1]
    with pytest.raises(UserError, match="never overwrites"):
        api.create(run, out=first.folder)
    with pytest.raises(UserError, match="several surveys"):
        open_survey(run.folder)


def test_sound_depends_on_the_notes_alone():
    tune = parse_notes("C4:1 E4:0.5 G4:1.5")
    late = [(pitch, at + 30240, held) for pitch, at, held in tune.notes]
    dressed = evolve(tune, notes=late, tempo=60, chords=(melodyfw.Chord("C", 0),), name="Ours")
    busy = parse_notes("C6:0.25 " * 12)
    survey = api.create(melodyfw.score({"a": tune, "b": dressed, "c": busy}), tempo=120)
    a, b, c = (samples(survey, survey.names(label)[0]) for label in "abc")
    assert np.array_equal(a, b)
    assert len(a) == len(c) and (a**2).mean() == pytest.approx((c**2).mean(), rel=0.01)
    assert max(abs(a).max(), abs(c).max()) < 32000


def test_real_tunes_are_cut_to_the_same_length(run):
    survey = api.create(run, design="human", count=2, seed=1)
    assert survey.human == ["real tunes"]
    assert all("Minuet" in item.title for item in survey.items if item.set == "real tunes")
    generated = [item.seconds for item in survey.items if item.set != "real tunes"]
    assert all(item.seconds in generated for item in survey.items)


def test_real_tunes_are_held_out_ones_where_there_are_any():
    run = melodyfw.run(corpus="folk", held_out=0.4, bars=2, count=5)
    survey = api.create(run, real=True, count=2)
    learnt = melodyfw.load_model(run.folder / "models" / f"{run.own_labels[0]}.npz")
    real = [item for item in survey.items if item.set in survey.human]
    assert len(real) == 2
    assert all(learnt.split.held[item.number - 1] for item in real)


def test_real_tunes_are_learnt_ones_if_no_held_out_tune_has_the_metre():
    split = melodyfw.train("markov2", "folk", held_out=0.1).split
    meters = melodyfw.read("folk").each(lambda header: str(header.meter))
    meter = min(set(meters) - set(meters[split.held]), key=lambda one: (-sum(meters == one), one))
    run = melodyfw.run(corpus="folk", held_out=0.1, meter=meter, bars=2, count=5, seed=1)
    survey = api.create(run, real=True, count=1, seed=1)
    [real] = [item for item in survey.items if item.set in survey.human]
    assert run.split.held.any() and meters[real.number - 1] == meter


@pytest.mark.parametrize("count", range(1, 9))
def test_williams_squares_balance_places_and_neighbours(count):
    rows = [williams_row([*range(count)], row) for row in range(2 * count)]
    assert Counter(cell for row in rows for cell in enumerate(row)) == dict.fromkeys(
        np.ndindex(count, count), 2
    )
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert list(neighbours.values()) == [2] * (count * (count - 1))


@pytest.mark.parametrize("design", ["paper", "pairwise"])
def test_subsets_are_balanced(run, design):
    survey = api.create(run, design=design, count=5, each=3, real=True)
    plans = [plan(survey, listener) for listener in range(90)]
    for pages in plans:
        names = {name for page in pages for name in page.melodies}
        of_each_set = Counter(survey.by_name[name].set for name in names)
        assert len(of_each_set) == 3 and min(of_each_set.values()) >= 3
    heard = Counter(name for pages in plans for page in pages for name in page.melodies)
    assert len(heard) == 15 and len({*heard.values()}) == 1
    firsts = Counter(survey.by_name[pages[1].melodies[0]].set for pages in plans)
    assert max(firsts.values()) - min(firsts.values()) <= (0 if design == "paper" else 2)
    sides = Counter(survey.by_name[page.melodies[0]].set for pages in plans for page in pages[1:-1])
    assert len({*sides.values()}) == 1
    shown = Counter(page.melodies for pages in plans for page in pages)
    assert all(shown[melodies[::-1]] == times for melodies, times in shown.items())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"count": 31}, "has 30 melodies"),
        ({"each": 4}, "Raise --count"),
        ({"generator": "markov"}, "Did you mean 'markov2'"),
        ({"generator": "random"}, "takes two sets"),
        ({"human": "me"}, "Unknown set 'me'"),
        ({"design": "human", "human": ["random", "markov2"]}, "both kinds"),
        ({"melody": ["random/1", "random/2", "markov2/1"]}, "as many melodies"),
        ({"melody": ["random/99", "markov2/1"]}, "1 to 30"),
        ({"tempo": 0}, "not a tempo"),
        ({"questions": "none.toml"}, "No such file"),
    ],
)
def test_mistakes_leave_nothing(run, settings, message):
    with pytest.raises(UserError, match=message):
        api.create(run, **settings)
    assert not (run.folder / "surveys").exists()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            'name = "a"\ntext = "?"\npoint = 7',
            "question 1: Unknown setting 'point'. Did you mean 'points'",
        ),
        ('name = "a"\ntext = "?"\nchoices = ["x", "y", "z"]', "all 5 points, not 3"),
        ('name = "a"\ntext = "?"\nkind = "text"', "about no melody"),
        ('name = "a"\ntext = "?"\ncriterion = "swing"', "no score for 'swing'"),
        (
            'name = "a"\ntext = "?"\n[[question]]\nname = "A"\ntext = "!"',
            "Two questions are called",
        ),
        ('name = "a"\ntext = "?"\nkind = "origin"\nchoices = ["Computer", "Human"]', "human first"),
        ('name = "a"\ntext = "?"\nkind = "pair"\nbetter = "lower"', "Only a scale"),
        ("name = “a”", "straight quotes"),
    ],
)
def test_mistakes_in_questions(run, lines, message):
    Path("mine.toml").write_text(f'consent = "May we?"\n[[question]]\n{lines}', "utf-8")
    with pytest.raises(UserError, match=message):
        api.create(run, questions="mine.toml")
