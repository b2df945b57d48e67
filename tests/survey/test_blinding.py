"""Clips are distinct and alike in all but their music, or `create` names the difference."""

import json
import subprocess
import sys

import numpy as np
import pytest
from attrs import evolve

import melodyfw
from melodyfw import QUARTER, UserError, parse_notes
from melodyfw.music.families import families
from melodyfw_survey import api
from melodyfw_survey.cues import find_cues
from melodyfw_survey.survey import open_survey
from tests.survey.blindness import FAST, blindness

FOLK = "builtin:folk"
CLOSING = "C4:1 D4:1 E4:1 G4:1 A4:2 G4:2 E4:2 D4:2 C4:3"
# Two phrases of four bars, each with an upbeat. Only the second closes on the tonic.
WITH_UPBEAT = (
    "R:3 D4:1 G4:2 B4:2 C5:2 A4:2 B4:2 G4:2 A4:3 D4:1 G4:2 A4:2 B4:2 D5:2 A4:2 F#4:2 G4:3 D5:1 "
    "E5:2 C5:2 D5:2 B4:2 C5:2 B4:2 A4:3"
)


def tune(notes, key="C", meter="4/4"):
    return evolve(parse_notes(notes), key=key, meter=meter)


def heard(survey, label):
    return [parse_notes(item.notes) for item in survey.items if item.set == label]


def steps(melody):
    return tuple(np.diff(melody.pitches)), tuple(np.diff([note.onset for note in melody.notes]))


@pytest.fixture
def folk_run():
    return melodyfw.run(generator="markov2", corpus="folk", count=100, seed=1, format=[], out="run")


def test_a_classifier_cannot_tell_real_from_generated(folk_run):
    found = blindness(folk_run, range(15))
    assert found.forest < 0.68
    assert found.linear < 0.65
    assert found.named <= 0.2


def test_the_classifier_and_create_both_notice_a_cue_that_cannot_be_removed():
    folk = melodyfw.read(FOLK)
    machine = [tune(f"{CLOSING} R:1 {'E4:2 ' * count} C4:24") for count in range(5)]
    found = blindness(
        melodyfw.score({"people": folk, "machine": machine}), range(5), human="people"
    )
    assert found.linear > 0.9
    assert found.named == 1


@pytest.mark.parametrize("seed", range(3))
def test_real_tunes_are_distinct_and_of_distinct_families(folk_run, seed):
    survey = api.create(folk_run, design="rating", real=True, seed=seed, tempo=FAST)
    family = families(folk_run.corpus())
    real = [item for item in survey.items if item.set == "real tunes"]
    assert len({family[item.number - 1] for item in real}) == 8
    assert len({steps(melody) for melody in heard(survey, "real tunes")}) == 8


def test_copies_are_never_played(caplog):
    copies = [
        tune(CLOSING),
        tune(CLOSING),
        melodyfw.transpose(melodyfw.Melodies.of(tune(CLOSING)), 2)[0],
    ]
    run = melodyfw.score({"a": [*copies, tune("C4:1 E4:1 C4:2")], "b": melodyfw.read(FOLK)})
    survey = api.create(run, design="rating", tempo=FAST)
    assert [len(survey.names(label)) for label in "ab"] == [2, 2]
    assert len({steps(melody) for melody in heard(survey, "a")}) == 2
    assert "a has 2 melodies to play without repeating one" in caplog.text
    with pytest.raises(UserError, match=r"not 3\. Lower --count"):
        api.create(run, count=3)


def test_a_close_is_matched_by_a_whole_phrase_in_its_key_and_octave():
    run = melodyfw.score({"people": tune(WITH_UPBEAT, "G"), "machine": tune(CLOSING)})
    machine, people = sorted(
        api.create(run, design="human", human="people").items, key=lambda item: item.set
    )
    assert people.notes == "C4:2 D4:2 | E4:2 G4:2 | D4:2 B3:2 | C4:3"
    assert people.changes == [
        "taken from bar 5 to bar 8, as whole phrases",
        "moved down 7 semitones, to C major",
    ]
    assert people.scores == {}
    assert machine.changes == []
    assert machine.scores["scorecard"] == run.scores["machine"]["scorecard"][0]


def test_a_last_note_that_fills_the_bar_is_let_go_with_the_real_one():
    filled = tune(CLOSING.replace("C4:3", "C4:4"))
    run = melodyfw.score({"people": tune(WITH_UPBEAT, "G"), "machine": filled})
    survey = api.create(run, design="human", human="people")
    people, machine = survey.items
    assert people.seconds == machine.seconds
    assert machine.changes == ["last note shortened from 4 to 3 quarter notes"]
    assert machine.scores == {}


def test_an_upbeat_is_matched_by_an_upbeat():
    run = melodyfw.score({"people": tune(WITH_UPBEAT, "G"), "machine": tune(f"R:3 G3:1 {CLOSING}")})
    [clip] = heard(api.create(run, design="human", human="people"), "people")
    assert clip.notes[0] == (55, 3 * QUARTER, QUARTER)
    assert clip.pitches[-1] == 60


def test_excerpts_keep_their_tunes_notes(folk_run):
    survey = api.create(folk_run, design="rating", real=True, seed=1, tempo=FAST)
    for item in survey.items:
        if item.set == "real tunes":
            whole = list(zip(*steps(folk_run.corpus()[item.number - 1]), strict=True))
            part = list(zip(*steps(parse_notes(item.notes)), strict=True))
            assert any(whole[start : start + len(part)] == part for start in range(len(whole)))


@pytest.mark.parametrize("bars", [2, 64])
def test_whichever_side_is_longer_is_cut(bars):
    made = melodyfw.run(generator="markov2", corpus="folk", bars=bars, count=5, seed=1, format=[])
    run = melodyfw.score({"people": melodyfw.read(FOLK), "machine": made.melodies("markov2")})
    survey = api.create(run, design="human", human="people", seed=1, tempo=FAST)
    people, machine = (np.mean([m.end for m in heard(survey, label)]) for label in run.labels)
    assert people == pytest.approx(machine, rel=0.1)
    assert all(bool(item.scores) != bool(item.changes) for item in survey.items)


def test_generators_alone_and_picked_melodies_are_left_as_they_are(run):
    for settings in ({}, {"melody": ["markov2/1", "random/2"], "human": "random"}):
        for item in api.create(run, **settings).items:
            assert parse_notes(item.notes).notes == run.melody(item.set, item.number).notes
            assert item.scores


def test_a_cue_is_said_and_recorded(caplog):
    waltz = tune("A4:1 C5:1 E5:1 D5:2 B4:1 C5:2 B4:1 G#4:2 B4:1 A4:3", "A minor", "3/4")
    run = melodyfw.score({"people": waltz, "machine": tune(CLOSING)})
    survey = api.create(run, design="human", human="people")
    cue = "Metre: people has 1 in 3/4; machine has 1 in 4/4."
    assert cue in open_survey(survey.folder).cues
    assert "Mode: people has 1 in minor; machine has 1 in major." in survey.cues
    assert cue in caplog.text
    command = ["-m", "melodyfw", "survey", "create", run.folder, "--human", "people"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert cue in " ".join(done.stderr.split())


def test_chance_differences_are_seldom_named(folk_run):
    melodies = list(folk_run.melodies("markov2"))
    named = 0
    for seed in range(100):
        drawn = [melodies[row] for row in np.random.default_rng(seed).permutation(100)[:10]]
        named += bool(find_cues({"a": drawn[:5], "b": drawn[5:]}, {}))
    assert named <= 15


def test_a_record_without_changes_or_cues_opens(run):
    path = api.create(run).folder / "survey.json"
    record = json.loads(path.read_text("utf-8"))
    del record["cues"]
    for item in record["items"]:
        del item["changes"], item["notes"]
    path.write_text(json.dumps(record), "utf-8")
    survey = open_survey(path.parent)
    assert (len(survey.items), survey.cues, survey.items[0].changes) == (6, [], [])
