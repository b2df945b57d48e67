"""MusicXML and kern as notation programs and editions write them."""

import pytest

from melodyfw import File, format_notes
from melodyfw_formats import kern
from melodyfw_formats.musicxml import read
from melodyfw_formats.options import ScoreOptions

REPEAT = '<barline location="right"><repeat direction="backward"/></barline>'


def note(name, duration=512, more=""):
    return f"<note><pitch><step>{name[0]}</step><octave>{name[1]}</octave></pitch><duration>{duration}</duration>{more}</note>"


def ending(number, bar):
    start = f'<barline location="left"><ending number="{number}" type="start"/></barline>'
    return (
        f'{start}{bar}<barline location="right"><ending number="{number}" type="stop"/></barline>'
    )


def chord(root, kind, degree=""):
    return (
        f"<harmony><root><root-step>{root}</root-step></root><kind>{kind}</kind>{degree}</harmony>"
    )


def score(**parts):
    head = "<attributes><divisions>256</divisions><time><beats>2</beats><beat-type>4</beat-type></time></attributes>"
    names = "".join(
        f'<score-part id="{name}"><part-name>{name}</part-name></score-part>' for name in parts
    )
    body = "".join(
        f'<part id="{name}"><measure>{head}{"</measure><measure>".join(bars)}</measure></part>'
        for name, bars in parts.items()
    )
    [melody] = read.read(
        File(f"<score-partwise><part-list>{names}</part-list>{body}</score-partwise>".encode()),
        ScoreOptions(),
    )
    return melody


@pytest.mark.parametrize("last", [85, 86])
def test_rounded_triplets(last):
    mark = "<type>eighth</type><time-modification><actual-notes>3</actual-notes><normal-notes>2</normal-notes></time-modification>"
    triplet = "".join(note("C5", length, mark) for length in (85, 85, last))
    melody = score(
        Flute=[
            triplet
            + note("D5", 256)
            + "<backup><duration>256</duration></backup>"
            + note("E5", 256),
            note("F5"),
        ]
    )
    assert format_notes(melody) == "C5:1/3 C5:1/3 C5:1/3 E5:1 | F5:2"


def test_endings_and_chords_above_another_part():
    melody = score(
        Flute=[
            chord("F", "major") + note("G5"),
            ending(1, note("G5") + REPEAT),
            ending(2, note("G5")),
        ],
        Voice=[note("C5"), note("D5") + REPEAT, note("E5")],
    )
    assert format_notes(melody) == "[F] C5:2 | D5:2 | [F] C5:2 | E5:2"


def test_a_tie_into_the_first_ending_only():
    bars = [
        note("C5", more='<tie type="start"/>'),
        ending(1, note("C5", more='<tie type="stop"/>') + REPEAT),
        ending(2, note("C5")),
    ]
    assert [held // 10080 for _, _, held in score(Flute=bars).notes] == [4, 2, 2]


@pytest.mark.parametrize(
    ("value", "alter", "name"), [(11, 1, "C7"), (13, -1, "C7"), (5, 1, "C7#5"), (9, -1, "C7b9")]
)
def test_altered_degrees(value, alter, name):
    degree = f"<degree><degree-value>{value}</degree-value><degree-alter>{alter}</degree-alter><degree-type>alter</degree-type></degree>"
    melody = score(Voice=[chord("C", "dominant", degree) + note("C5")])
    assert (melody.chords[0].name, bool(melody.repairs)) == (name, name == "C7")


def test_a_voice_that_crosses_staves_and_a_bassoon():
    crossing = note("C5", 256, "<voice>1</voice><staff>1</staff>") + note(
        "A3", 256, "<voice>1</voice><staff>2</staff>"
    )
    melody = score(
        Bassoon=[crossing, note("B4", more="<notehead>slash</notehead>")], Piano=[note("G5")] * 2
    )
    assert melody.pitches == [72, 57] and "left out slashes" in melody.repairs


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        (
            "**kern,**kern *M2/2,*M2/2 =1,=1 1C,2c .,1d =2,=2 1G,. .,2e =3,=3 1C,1f",
            "C4:2 D4:2~ | D4:2 E4:2 | F4:4",
        ),
        (
            "**kern *>[A,B,A] *M2/4 *>A =1 2c =2 2c *>B =3 *M3/4 2.e =4 2.e",
            "C4:2 | C4:2 | [3/4] E4:3 | E4:3 | [2/4] C4:2 | C4:2",
        ),
        ("**kern *M2/4 2c =2 2c *M3/4 =3 2.e", "C4:2 | C4:2 | [3/4] E4:3"),
    ],
)
def test_kerns_bar_lines(text, notes):
    [melody] = kern.read(
        File(
            text.replace(" ", "\n")
            .replace(",B,", "|B|")
            .replace(",", "\t")
            .replace("|", ",")
            .encode()
        ),
        ScoreOptions(),
    )
    assert " ".join(format_notes(melody).split()) == notes


def test_kerns_named_key_outlasts_its_signature():
    [melody] = kern.read(File(b"**kern\n*d:\n*k[]\n4d\n4f\n4a\n*-"), ScoreOptions())
    assert str(melody.key) == "D minor"
    [melody] = kern.read(File(b"**kern\n*k[]\n*a:\n4a\n=\n*k[f#]\n1e\n*-"), ScoreOptions())
    assert str(melody.key) == "E minor"
