"""MusicXML and kern as notation programs and editions write them."""

import zipfile

import pytest

import melodyfw
from melodyfw import format_notes, pitch_name
from melodyfw.plugins import File
from melodyfw_formats.kern import read as kern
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


def direction(inside="", sound=""):
    return f"<direction><direction-type>{inside}</direction-type><sound {sound}/></direction>"


def words(text):
    return direction(f"<words>{text}</words>")


def letters(melody):
    return "".join(pitch_name(pitch)[0] for pitch in melody.pitches)


@pytest.mark.parametrize(
    ("segno", "to_coda", "jump", "coda"),
    [
        (direction("<segno/>"), words("To Coda"), words("D.S. al Coda"), words("Coda")),
        (direction("<segno/>"), direction("<coda/>"), words("D.S."), direction("<coda/>")),
        (
            direction(sound='segno="a"'),
            direction("<coda/>", 'tocoda="b"'),
            direction("<segno/>", 'dalsegno="a"'),
            direction(sound='coda="b"'),
        ),
        (words("\U0001d10b"), words("To \ue048"), words("Dal Segno al \ue048"), words("\ue048")),
    ],
)
def test_dal_segno_al_coda_above_another_part(segno, to_coda, jump, coda):
    plain = [note(name) for name in ("C5", "D5", "E5", "F5", "G5")]
    marked = [plain[0], segno + plain[1], plain[2] + to_coda, plain[3] + jump, coda + plain[4]]
    assert letters(score(Flute=marked, Voice=plain)) == "CDEFDEG"


def test_lyrics_mark_the_sung_part_but_figures_do_not():
    def under(text):
        return [note("E4", more=f"<lyric><text>{text}</text></lyric>")]

    assert letters(score(Flute=[note("C6")], Other=under("la"))) == "E"
    assert letters(score(Flute=[note("C6")], Other=under("6/5"))) == "C"
    assert letters(score(Flute=[note("C6")], Other=under("V7"))) == "C"
    assert letters(score(Piano=[note("C6")], Choir=[note("E4")])) == "E"


def test_a_change_of_key_and_of_transposition():
    key = "<attributes><key><fifths>{}</fifths><mode>minor</mode></key>{}</attributes>"
    down = "<transpose><chromatic>-2</chromatic></transpose>"
    melody = score(
        Clarinet=[key.format(0, "") + note("A4"), note("A4"), key.format(1, down) + note("E5")]
    )
    assert format_notes(melody) == "[key: A minor] A4:2 | A4:2 | [key: D minor] D5:2"


def test_a_timewise_score():
    bars = "".join(
        f'<measure><part id="a">{note(high, 1)}</part><part id="b">{note(low, 1)}</part></measure>'
        for high, low in (("C5", "E3"), ("D5", "F3"))
    )
    [melody] = read.read(File(f"<score-timewise>{bars}</score-timewise>".encode()), ScoreOptions())
    assert format_notes(melody) == "C5:1 D5:1"


@pytest.mark.parametrize("container", ["<container", '<a><rootfile full-path="gone.xml"/></a>', ""])
def test_a_broken_container(container):
    text = f"<score-partwise><part><measure>{note('C5', 1)}</measure></part></score-partwise>"
    with zipfile.ZipFile("a.mxl", "w") as archive:
        archive.writestr("META-INF/container.xml", container)
        archive.writestr("__MACOSX/._a.xml", "")
        archive.writestr("a.xml", text)
    assert melodyfw.read("a.mxl")[0].pitches == [72]


def test_kerns_da_capo_and_lyrics():
    lines = ["**kern,**text,**kern", "2c,la,2gg", "!LO:TX:a:t=Fine,!,!", "=||,=||,=||", "2d,lo,2aa"]
    lines += ["!!LO:TX:t=D.C.", "==,==,==", "*-,*-,*-"]
    [melody] = kern.read(File("\n".join(lines).replace(",", "\t").encode()), ScoreOptions())
    assert letters(melody) == "CDC"


def test_a_trill_that_is_spelt_out_in_hidden_notes():
    hidden = [
        note(name, 256).replace("<note>", '<note print-object="no">') for name in ("D5", "C5")
    ]
    back = "<backup><duration>512</duration></backup>"
    melody = score(Flute=[note("C5") + back + "".join(hidden), "".join(hidden)])
    assert format_notes(melody) == "C5:2 | D5:1 C5:1"
