import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Meter, UserError, parse_notes
from melodyfw.models import predict_notes
from melodyfw_modal_tree import windows
from melodyfw_modal_tree.logic.learner import cells_of
from melodyfw_modal_tree.pianoroll import PianoRoll
from tests.core.midi_files import midi_file

GENERATORS = ["modal-tree", "modal-forest", "decision-tree"]


def test_windows():
    tunes = Melodies.of(
        [parse_notes("G4:1"), parse_notes("[2/4] R:3 C4:0.5 D4:0.25 R:0.25 C#5:0.5")]
    )
    roll = PianoRoll().roll(tunes)
    assert roll.pitches.values.tolist() == [67] * 4 + [-1] * 4 + [60, 60, 62, -1, 73, 73]
    [cells] = cells_of(
        windows.pitch_words(roll.pitches, np.array([13]), np.array([61]), windows.View(12, 12)), 12
    )
    assert np.argwhere(cells.reshape(25, 12)).tolist() == [[11, 7], [11, 8], [13, 9], [24, 11]]
    [rows] = cells_of(windows.rhythm_words(roll, np.array([12]), Meter(2, 4), 6), 6)
    assert ["".join(map(str, row)) for row in rows.reshape(6, 6)] == [
        "001110",
        "001010",
        "000001",
        "000001",
        "010001",
        "010101",
    ]


def test_cells_are_balanced_cropped_and_on_the_scale():
    line = PianoRoll().roll(Melodies.of(parse_notes("C4:1 F#4:1 G4:2 " * 20))).pitches
    cells, share = windows.draw_cells(line, Key(0).scale, 400, 0.3, True, np.random.default_rng(0))
    assert (cells.sounding().mean(), share) == (0.3, 0.75 / 5)
    assert (
        set(cells.pitches) == {60, 62, 64, 65, 67}
        and len(set(zip(cells.moments, cells.pitches, strict=True))) == 400
    )


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_pattern_is_learnt_and_a_primer_continued(generator):
    pattern = "C4:1 E4:0.5 R:0.5 G4:1.5 F4:0.5 | "
    model = melodyfw.train(
        generator,
        parse_notes(pattern * 80, key=Key(0), meter=Meter(4, 4)),
        set={generator: {"temperature": 0}},
    )
    [melody] = melodyfw.generate(model, primer=pattern * 4 + "C4:1", bars=8, count=1)
    assert melody.notes == parse_notes(pattern * 8).notes


@pytest.mark.parametrize("generator", GENERATORS)
def test_lengths_saving_and_jobs(generator):
    model = melodyfw.train(generator, out="m.npz")
    assert set(melodyfw.generate(model, length=21, primer="G4:1/3 A4:1/3").lengths) == {21}
    assert {
        melody.end <= 9 * QUARTER for melody in melodyfw.generate(model, bars=3, meter="6/8")
    } == {True}
    run = melodyfw.run(model="m.npz", count=300, seed=1, jobs=2, evaluator="scorecard")
    assert run.melodies(generator) == melodyfw.generate(model, count=300, seed=1)


def test_samples_follow_the_stated_probabilities():
    model, primer = melodyfw.train("modal-tree"), parse_notes("G4:1 A4:1 B4:1")
    melodies = melodyfw.generate(model, primer=primer, length=4, count=4000, seed=0, key="G")
    at_once = melodies[melodies.by_melody(melodies.onsets).last() == 3 * QUARTER]
    probabilities = predict_notes(model.sampler, at_once[:1]).pitch
    assert probabilities.sum(axis=1) == pytest.approx(1)
    seen, expected = (
        Counter(at_once.by_melody(at_once.pitches).last().tolist()),
        probabilities[-1, model.sampler.candidates],
    )
    assert (
        chisquare(
            [seen[p] for p in model.sampler.candidates], expected / expected.sum() * len(at_once)
        )[1]
        > 1e-3
    )


def test_the_papers_recipe_sticks_when_it_takes_the_majority():
    def longest(temperature):
        model = melodyfw.train(
            "modal-tree", set={"modal-tree": {"recipe": "cells", "temperature": temperature}}
        )
        melodies = melodyfw.generate(model, bars=16, primer="G4:1 A4:1", count=9, seed=0)
        return (
            np.median([max(note.duration for note in melody.notes) for melody in melodies])
            / QUARTER
        )

    assert longest(0) >= 8 > longest(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"set": {"modal-tree": {"beats": 17}}}, "68 steps, and the limit is 64"),
        ({"tokeniser": "joint"}, "only the tokeniser pianoroll"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(UserError, match=message):
        melodyfw.run(generator="modal-tree", **settings)


def test_a_markov_chain_can_use_the_roll():
    tune = parse_notes("C4:1/3 D4:1/3 E4:1/3 F4:1 " * 4)
    assert not (
        melodyfw.generate(melodyfw.train("markov2", tune, tokeniser="pianoroll")).onsets
        % (QUARTER // 4)
    ).any()


def test_every_track_can_be_training_data():
    Path("a.mid").write_bytes(midi_file([(72, 0, 1)], [(48, 0, 1)]))
    assert melodyfw.read("a.mid", set={"midi": {"track": "all"}}).pitches.tolist() == [72, 48]


def test_the_commands(cli):
    melodyfw.train("modal-tree", out="m.npz")
    assert "classify" in cli("--help").stdout
    tree = cli("rules", "m.npz", "--tree", "pitch").stdout
    leaf = re.search(r"support ([\d,]+).*\[leaf (\d+)\]", tree)
    rule = cli("rules", "m.npz", "--tree", "pitch", "--leaf", leaf[2]).stdout
    assert "⟨" in rule and "If " in rule and f"support {leaf[1]}" in rule
    found = json.loads(cli("classify", "--repeats", "1", "--windows", "1000", "--json").stdout)
    assert list(found) == ["modal, global start", "modal, anchored", "flat tree", "previous step"]
    assert all(scores["balanced_accuracy"] > 0.6 for scores in found.values())
