"""Conformance files: our own, and the public MIDI and MusicXML suites."""

import json
import re

import pytest

import melodyfw
from melodyfw import QUARTER, Key
from melodyfw.files.plain_data import plain_data
from melodyfw.music.melody import KeyChange
from tests.conftest import ROOT

CASES = ROOT / "tests/cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
MORE_CASES = ROOT / "tests/more-cases"
MORE_EXPECTED = json.loads((MORE_CASES / "expected.json").read_text())
CAUSES = {
    "no ticks per quarter": "no ticks per quarter",
    "timed in frames, not beats": "frames, not beats",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_cases(name):
    reading, expected = melodyfw.inspect(CASES / name), EXPECTED[name]
    if cause := expected.get("refused"):
        assert not len(reading.melodies)
        assert CAUSES.get(cause, cause).lower() in reading.skipped[0].reason.lower()
    else:
        [found] = map(plain_data, reading.melodies)
        found["chords"] = [chord["name"] for chord in found["chords"]]
        assert {field: found[field] for field in expected} == expected


@pytest.mark.parametrize("name", MORE_EXPECTED)
def test_more_cases(name):
    [found] = map(plain_data, melodyfw.read(MORE_CASES / name))
    found["chords"] = [chord["name"] for chord in found["chords"]]
    found["chord_count"] = len(found["chords"])
    expected = {field: value for field, value in MORE_EXPECTED[name].items() if field != "note"}
    assert {field: found[field] for field in expected} == expected


def test_criteria_use_the_key_in_force():
    tunes = melodyfw.read(MORE_CASES / "ends-in-new-key.abc")
    assert (str(tunes[0].key), str(tunes[0].key_at(tunes[0].end))) == ("G major", "D major")
    assert melodyfw.measure(tunes, enable="tonic")["tonic"].tolist() == [1]
    modulating = melodyfw.parse_notes(
        "F4:4 G4:4 F#4:1 F4:1", key="C", key_changes=(KeyChange(Key.parse("G"), 8 * QUARTER),)
    )
    assert melodyfw.measure(modulating, enable="in-scale")["in-scale"].tolist() == [0.75]


def test_the_midi_suite(data):
    expected = json.loads((data / "midi-edge/expected.json").read_text())
    scale = expected["test-c-major-scale.mid"]
    expected |= {
        "test-rpn-00-02-coarse-tuning.mid": scale,
        "test-sysex-7f-04-04-master-coarse-tuning.mid": scale,
    }
    expected["test-multichannel-chords-2.mid"] = {"pitches": [67, 69, 71, 72, 74, 76, 77, 79]}
    for name, notes in expected.items():
        assert (
            melodyfw.inspect(data / "midi-edge" / name).melodies.pitches.tolist()
            == notes["pitches"]
        )
    assert all("no notes" in reason for _, reason in melodyfw.inspect(data / "midi-edge").skipped)
    assert len(melodyfw.read(data / "midi-edge/test-2-tracks-type-2.mid")) == 2


def test_the_musicxml_suite(data):
    reading = melodyfw.inspect(data / "musicxml-edge")
    skipped = [re.search(r"(\d\d\w+)-[^/]*$", source)[1] for source, _ in reading.skipped]
    assert skipped == ["02a", "02c", "45a", "45c", "45d"]  # only rests
    lines = {
        re.search(r"(\d\d\w+)-[^/]*$", tune.source)[1]: melodyfw.format_notes(tune)
        for tune in reading.melodies
    }
    assert lines["23f"] == "F4:1 G4:1 A4:2/3 B4:2/3 C5:2/3"
    assert lines["45b"] == " | ".join(["C5:4"] * 5)
    assert lines["46d"] == "R:2.5 E4:1 E4:0.5 | F4:1 G4:1 A4:1 B4:1 | C5:1 D5:1"
    assert lines["71g"] == "[C] A4:1~ [F#m6] A4:1 [Dm7] G4:1~ [G7] G4:1"
    assert lines["72a"] == "C4:1 D4:1 E4:1 F4:1 | G4:1 A4:1 B4:1 C5:1"
    assert lines["72c"] == "Eb4:4 | Bb3:4 | Bb3:4"


def test_nottingham_abc(data):
    reading = melodyfw.inspect(data / "nottingham/abc")
    assert (len(reading.melodies), reading.skipped) == (1034, ())
    assert reading.melodies.each(lambda header: bool(header.chords)).sum() == 1021
