"""The notation that we write, against what an engraver would print."""

import music21
import pytest
import verovio
from hypothesis import given, settings

import melodyfw
from melodyfw import QUARTER, parse_notes
from melodyfw_formats.abc import write as abc
from melodyfw_formats.musicxml import write as musicxml
from tests.conftest import ROOT
from tests.strategies import melodies


def bars_in_abc(line, **header):
    """In eighth notes. A space breaks a beam."""
    return abc.write(parse_notes(line, **header)).decode().splitlines()[-1].removesuffix(" |]")


@pytest.mark.parametrize(
    ("meter", "line", "printed"),
    [
        ("6/8", "C4:1 D4:1 E4:1", "C2 D- D E2"),
        ("6/8", "C4:2 D4:1", "C3- C D2"),
        ("6/8", "C4:2.5 D4:0.5", "C3- C2 D"),
        ("6/8", "C4:0.5 D4:2.5", "C D2- D3"),
        ("6/8", "C4:3", "C6"),
        ("6/8", "C4:0.5 R:2 D4:0.5", "C z z z2 D"),
        ("6/8", "C4:0.75 D4:0.25 E4:0.5 F4:0.5 G4:0.5 A4:0.5", "C3/2D/2E FGA"),
        ("9/8", "C4:4.5", "C6- C3"),
        ("12/8", "C4:1.5 D4:3 E4:1.5", "C3 D6 E3"),
        ("12/8", "C4:4 D4:2", "C6- C2 D- D3"),
        ("6/4", "C4:4 D4:2", "C6- C2 D4"),
        ("4/4", "C4:1 D4:2 E4:1", "C2 D4 E2"),
        ("4/4", "C4:1 D4:3", "C2 D6"),
        ("4/4", "C4:1.5 D4:1.5 E4:1", "C3 D- D2 E2"),
        ("4/4", "C4:0.5 D4:1 E4:1 F4:1 G4:0.5", "C D2 E- E F2 G"),
        ("4/4", "C4:0.75 D4:0.75 E4:0.5 R:2", "C3/2D/2- DE z4"),
        ("4/4", "C4:0.5", "C z z2 z4"),
        ("4/4", "C4:1 R:2 D4:1", "C2 z2 z2 D2"),
        ("3/4", "C4:1.5 D4:1.5", "C3 D- D2"),
        ("3/4", "C4:1 D4:2", "C2 D4"),
        ("3/4", "C4:1", "C2 z2 z2"),
        ("5/8", "C4:0.5 D4:0.5 E4:0.5 F4:0.5 G4:0.5", "CDE FG"),
        ("2/4", "C4:2/3 D4:2/3 E4:2/3", "(3C2 D2 E2"),
        ("2/4", "C4:4/3 D4:1/3 E4:1/3", "C2- (3CDE"),
        ("2/4", "C4:0.5 D4:1/6 E4:1/6 F4:1/6 G4:1", "C (3D/2E/2F/2 G2"),
        ("6/8", "R:2.5 C4:0.5 D4:3", "C | D6"),
        ("2/4", "R:5/3 C4:1/3 D4:2", "(3:2:2z2 C | D4"),
        ("3/4", "R:2 [C] C4:1 D4:3", '"C"C2 | D6'),
        ("3/4", "R:1 [C] R:1 C4:1 D4:3", '"C"z2 C2 | D6'),
    ],
)
def test_rhythm_shows_the_beat(meter, line, printed):
    assert bars_in_abc(line, meter=meter) == printed


def in_music21(melody):
    return music21.converter.parseData(musicxml.write(melody).decode())


@pytest.mark.parametrize(
    ("key", "line"),
    [
        ("C", "C4 C#4 D4 D#4 E4 F4 F#4 G4 G#4 A4 A#4 B4 C5"),
        ("C", "C5 B4 Bb4 A4 Ab4 Ab4 G4 Gb4 F4 E4 Eb4 D4 Db4 C4"),
        ("C", "C5 Bb4 C5 Ab4 F4 G4 F#4 E4"),
        ("F", "Bb4 B4 C5 D5 Db5 C5"),
        ("Am", "A4 G#4 G4 F#4 F4 E4"),
        ("G#m", "G#4 F##4 G#4"),
        ("C", "[E7] G#4 [C7] G4 Bb4 [G] B4 [B7] D#5 [Dm] D5"),
    ],
)
def test_chromatic_notes_are_spelt_by_key_chord_and_direction(key, line):
    words = line.split()
    typed = " ".join(word if "[" in word else f"{word}:1" for word in words)
    notes = in_music21(parse_notes(typed, key=key)).flatten().getElementsByClass("Note")
    printed = [note.nameWithOctave.replace("-", "b") for note in notes]
    assert printed == [word for word in words if "[" not in word]


def test_changes_of_key_are_written():
    line = "[key: Bb] Bb4:2 | [key: G] F4:1 [key: Bm] F#5:1 | B4:2 | [key: G] G4:2 | G4:2 | G4:2"
    melody = parse_notes(line, meter="2/4")
    assert abc.write(melody).decode().splitlines()[-3:] == [
        "K:Bbmaj",
        "B4 | [K:Gmaj] =F2 [K:Bm] ^f2 | B4 | [K:Gmaj] G4 |",
        "G4 | G4 |]",
    ]
    keys = in_music21(melody).flatten().getElementsByClass("Key")
    assert [(key.name, key.offset) for key in keys] == [
        ("B- major", 0),
        ("G major", 2),
        ("B minor", 3),
        ("G major", 6),
    ]


def test_notes_before_a_change_of_key_in_their_bar_are_right_under_either_signature():
    line = "[key: F] Bb4:1 F4:1 G4:1 [key: G] D4:1"
    assert bars_in_abc(line, meter="4/4") == "_B2 =F2 G2 [K:Gmaj] D2"


def check_verovios_times(melody):
    toolkit = verovio.toolkit()
    toolkit.loadData(musicxml.write(melody).decode())
    heads = in_music21(melody).flatten().getElementsByClass("Note")
    times = [event["qstamp"] for event in toolkit.renderToTimemap() if "on" in event]
    onsets = [
        time - times[0]
        for time, head in zip(times, heads, strict=True)
        if not head.tie or head.tie.type == "start"
    ]
    first = melody.notes[0].onset
    ours = [(note.onset - first) / QUARTER for note in melody.notes]
    assert onsets == pytest.approx(ours, abs=1e-4)


def test_verovio_times_tuplets_that_begin_off_the_beat():
    [tune] = melodyfw.read(ROOT / "tests/more-cases/off-beat-tuplets.abc")
    check_verovios_times(tune)


@settings(max_examples=25)
@given(melodies())
def test_verovio_times_any_melody(melody):
    check_verovios_times(melody)
