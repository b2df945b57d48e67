"""ABC as people type it. The right values are worked out from the standard, version 2.1."""

import pytest

from melodyfw import Melody, format_notes, pitch_name
from melodyfw.files.repairs import is_doubtful
from melodyfw.music.pitch import parse_pitch
from melodyfw.plugins import File
from melodyfw_formats.abc.read import read
from melodyfw_formats.options import ScoreOptions


def book(text, **options):
    return list(read(File(text.encode()), ScoreOptions(**options)))


def tune(body, header="M:2/4\nL:1/4\nK:Cmaj", **options):
    [melody] = book(f"X:1\nT:t\n{header}\n{body}\n", **options)
    assert isinstance(melody, Melody), melody
    return melody


def letters(melody):
    return "".join(pitch_name(pitch)[0] for pitch in melody.pitches)


@pytest.mark.parametrize(
    ("body", "played"),
    [
        ("C2|D2!fine!||E2!D.C.!|]", "CDECD"),
        ('C2|"Fine"D2||"^D.C. al Fine"E2|]', "CDECD"),
        ("C2|D2 Fine||E2 D.C. al Fine|]", "CDECD"),
        ("C2|D2||!fine!\nE2|]!dacapo!", "CDECD"),
        ("C2|D2||\nP:Fine\nE2|]\nP:D.C.", "CDECD"),
        ("C2|SD2|E2+fine+|F2+D.S.+|]", "CDEFDE"),
        ("C2|!segno!D2|E2!coda!|F2!D.S.alcoda!||!coda!G2|]", "CDEFDEG"),
        ('C2|D2"^To Coda"|E2"_D.C. al Coda"||\nP:Coda\n|:G2:|', "CDECDGG"),
        ("C2|D2O|E2!D.C.!||OG2|]", "CDECDG"),
        ("C2!dacoda!|E2!D.C.!||G2|]", "CECG"),
        # After the jump, repeats are not taken, and the last ending is.
        ("|:C2|1D2:|2E2!fine!|:F2!D.C.!:|", "CDCEFFCE"),
        ("|:C2|1D2!fine!:|2E2|F2!D.C.!|]", "CDCEFCD"),
        ('|:C2!fine!:|F2"^D.C. con rep."|]', "CCFCC"),
        ("C2!fine!||D2!D.C.!||E2!D.C.!|]", "CDCEC"),
        ("C2!fine!||D2!D.C.!|]E2!fine!||F2!D.C.!|]", "CDCEFE"),
        # Older books: a fermata for Fine, a second segno for D.S., and no end marked at all.
        ("C2|HD2||E2!D.C.!|]", "CDECD"),
        ('G|"Segno"C2|D2H:|E2"Segno"|]', "GCDGCDECD"),
        ("E2|D2|E2|C2||G2!D.C.!|]", "EDECGEDEC"),
        ("E2|D2||G2!D.C.!|]", "EDGEDG"),
        ("G/|E2|!fine!C3/2 F/|A2!D.C.!|]", "GECFAGEC"),
        ('C2:|E2:|\nP:Trio\nF2"^Menuetto da capo"|G2:|', "CCEEFGFGCE"),
        # These are no jumps.
        ('"^Washington, D.C."C2|D2|]', "CD"),
        ("!segno!C2|D2!fine!|E2|]", "CDE"),
        ("C2|D.CE|]", "CDCE"),
    ],
)
def test_jumps(body, played):
    assert letters(tune(body)) == played


def test_an_order_of_parts_already_holds_its_da_capo():
    assert letters(tune("P:A\nC2!fine!||\nP:B\nD2!D.C.!|]", "P:ABA\nL:1/4\nK:C")) == "CDC"


def test_jumps_count_as_repeats():
    assert letters(tune("C2!fine!||E2!D.C.!|]", repeats=False)) == "CE"


@pytest.mark.parametrize(
    ("body", "notes"),
    [
        ("C>\nD|", "C4:1.5 D4:0.5"),
        ("C\n>D|", "C4:1.5 D4:0.5"),
        ("C\n/D3/|", "C4:0.5 D4:1.5"),
        ('C"G">{^f}D|', "C4:1.5 [G] D4:0.5"),
        ("[CE]>[DF]|C<<D|", "E4:1.5 F4:0.5 | C4:0.25 D4:1.75"),
        ("^F=3DF|=20", "F#4:1 F4:1"),
        ("z>D|", "R:1.5 D4:0.5"),
        ("{^f}F F|F2|", "F#4:1 F#4:1 | F4:2"),
        ("(3z[CE]{g}D|", "R:2/3 E4:2/3 D4:2/3"),
        ("(3:2:2C2D|(3(3CDE|", "C4:4/3 D4:2/3 | C4:2/3 D4:2/3 E4:2/3"),
        ("(3:2:5CD(3E/F/G/|", "C4:2/3 D4:2/3 E4:2/9 F4:2/9 G4:2/9"),
        ("[C/E/]4|+CE+ +ff+D|", "E4:2 | E4:1 D4:1"),
        ("C//D//E/F|", "C4:0.25 D4:0.25 E4:0.5 F4:1"),
        ('"C G7"C2|"am"y2A2|', "[C] C4:1~ [G7] C4:1 | [Am] A4:2"),
        ('"G"|C2|["Am"CE]2|', "[G] C4:2 | [Am] E4:2"),
        ("C.-C|(,D)('E)|", "C4:2 | D4:1 E4:1"),
        ("(&C2|D2&G2|A2&)|E2|", "C4:2 | D4:2 | E4:2"),
        ("C2!D2|!E2|", "C4:2 | D4:2 | E4:2"),
        ("%%propagate-accidentals octave\n^Ff|", "F#4:1 F5:1"),
        ("%%MIDI transpose -12\nC2|", "C3:2"),
    ],
)
def test_music(body, notes):
    melody = tune(body)
    assert format_notes(melody).replace("[2/4] ", "") == notes
    assert not any(map(is_doubtful, melody.repairs))


@pytest.mark.parametrize(
    ("body", "played"),
    [
        ('|:C2|["1."D2:|["2."E2|]', "CDCE"),
        ('|:C2|["first time"D2:|["second time"E2|]', "CDCE"),
        ("|:C2|1-2D2:|3E2|]", "CDCDCE"),
        ("|:C2|1D2:|\n2E2|]", "CDCE"),
        ("|:C2 :| : D2 : |", "CCDD"),
        ("|:C2|\nP:B\nD2:|", "CDCD"),
        ("C2|\n\nAlternative bar: |G2|\nA2|", "C"),
        ("C2|\n\nOr play the last bar so\n\nG2|", "C"),
        ("C2|]\n\nG2|", "C"),
        ("C2||\n\nD2|]", "CD"),
    ],
)
def test_endings_and_the_end_of_the_tune(body, played):
    assert letters(tune(body)) == played


@pytest.mark.parametrize(
    ("body", "played", "repair"),
    [
        ("C=|D2|", "CD", "ignored 1 stray character"),
        (",C D|^3", "CD", "ignored 3 stray characters"),
        ("C2|[CE|D2|", "CED", "closed a chord"),
        ("C softly D|", "CD", "ignored the word 'softly'"),
        ('"Cq7"C2|', "C", "left out an unknown chord, 'Cq7'"),
        ('"H7"C2|', "C", "left out an unknown chord, 'H7'"),
        ("C2|D2!D.S.!|", "CD", "did not follow a D.S."),
        ("C0D2|", "D", "left out 'C0'"),
    ],
)
def test_what_is_left_out_is_reported(body, played, repair):
    melody = tune(body)
    assert letters(melody) == played
    assert [one for one in melody.repairs if one.startswith(repair) and is_doubtful(one)]


@pytest.mark.parametrize(
    ("field", "key", "scale"),
    [
        ("Dmix=c", "D mixolydian", "C4 D4 E4 F#4 G4 A4 B4"),
        ("D =c", "D mixolydian", "C4 D4 E4 F#4 G4 A4 B4"),
        ("Dm =b clef=bass", "D dorian", "C4 D4 E4 F4 G4 A4 B4"),
        ("D Phr ^f", "D phrygian", "C4 D4 D#4 F#4 G4 A4 A#4"),
        ("D exp _b _e ^f", "D major", "C4 D4 D#4 F#4 G4 A4 A#4"),
        ("EM", "E minor", "C4 D4 E4 F#4 G4 A4 B4"),
        ("F# minor", "F# minor", "C#4 D4 E4 F#4 G#4 A4 B4"),
        ("Bbmaj treble-8", "Bb major", "C3 D3 D#3 F3 G3 A3 A#3"),
        ("Am middle=d transpose=2", "B minor", "D4 E4 F#4 G4 A4 B4 C#5"),
        ("Es", "Eb major", "C4 D4 D#4 F4 G4 G#4 A#4"),
        ("HP", "A mixolydian", "C#4 D4 E4 F#4 G4 A4 B4"),
        ("bass", "None", "C4 D4 E4 F4 G4 A4 B4"),
    ],
)
def test_key_fields(field, key, scale):
    melody = tune("CDEFGAB", f"K:{field}", keys="written")
    assert str(melody.key) == key
    assert melody.pitches == [parse_pitch(name) for name in scale.split()]


MINOR_HYMN = "D2|F2G2|A2A2|B2G2|A4|d2^c2|d2A2|G2E2|D4|]"


def test_a_bare_major_key_is_weighed_and_a_stated_mode_wins():
    assert str(tune(MINOR_HYMN, "K:F").key) == "D minor"
    assert str(tune(MINOR_HYMN, "K:Fmaj").key) == "F major"
    assert str(tune(MINOR_HYMN, "K:F", keys="written").key) == "F major"
    major = tune("F2|A2B2|c2c2|d2B2|c4|f2e2|f2c2|B2G2|F4|]", "K:F")
    assert (str(major.key), major.key_estimated) == ("F major", False)


def test_chords_and_the_final_bass_decide_between_relative_keys():
    notes = "{}E2D2|{}C2D2|{}E2B2|{}c2E2|]"
    assert str(tune(notes.format('"C"', '"F"', '"G7"', '"C"'), "K:C").key) == "C major"
    assert str(tune(notes.format('"Am"', '"Dm"', '"E7"', '"Am"'), "K:C").key) == "A minor"
    voices = "V:1\nE2D2|C2D2|E2B2|c2E2|]\nV:2\nx4|x4|x4|x2[{}C]2|]"
    assert str(tune(voices.format("C,"), "K:C").key) == "C major"
    assert str(tune(voices.format("A,,"), "K:C").key) == "A minor"


def test_a_da_capo_returns_to_its_key_and_tempo():
    melody = tune("G2|G2!fine!||\nK:Dm\nQ:1/4=60\nD2!D.C.!|]", "M:2/4\nL:1/4\nQ:1/4=90\nK:Gmaj")
    assert format_notes(melody).endswith("G4:2 | [key: D minor] D4:2 | [key: G major] G4:2 | G4:2")
    assert (str(melody.key), melody.tempo) == ("G major", 90)


@pytest.mark.parametrize(
    ("field", "tempo"),
    [("3/8=60", 90), ('"Slow" 1/4 = 50', 50), ("1/4 3/8=40", 100), ("120", 60), ("C2=70", 70)],
)
def test_tempo_fields(field, tempo):
    assert tune("C", f"Q:{field}\nL:1/8\nK:C").tempo == tempo


@pytest.mark.parametrize(
    ("header", "body", "played"),
    [
        ("", "V:1\nc2|\nV:2\nE2|\nw:la", "E"),
        ("", "V:1\nc2|\nV:2\nE2|\nw:6", "C"),
        ("%%score (1 2)\n", "V:1\nc2|\nV:2\nE2|\nw:la", "C"),
        ("V:S name=Soprano\nV:A name=Alto\n", "[V:S]c2|\n[V:A]E2|\nw:la", "C"),
        ('V:1 name="Piano"\nV:2 name="Choir"\n', "[V:1]c2|\n[V:2]E2|", "E"),
        ("", 'V:1\nc2|d2|\nV:2 name=Voice\nE2|F2|\nV:3\nC2!fine!|C2"^D.C."|', "EFE"),
    ],
)
def test_the_sung_voice(header, body, played):
    assert letters(tune(body, f"{header}L:1/4\nK:C")) == played


def test_books_as_people_keep_them():
    double_spaced = "X:1\n\nT:One\n\nK:C\n\nCD|]\n\nEF|]\n"
    without_numbers = "X:2\nT:Two\nK:C\nGA|\n\nT:Stra\\sse &eacute;\nM:3/4\nK:G\nB|\n"
    tunes = book(double_spaced + "\n" + without_numbers)
    assert [(one.name, letters(one)) for one in tunes] == [
        ("One", "CDEF"),
        ("Two", "GA"),
        ("Straße é", "B"),
    ]
