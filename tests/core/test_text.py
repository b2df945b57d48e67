from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import melodyfw
from melodyfw import QUARTER, Melody, UserError, parse_notes
from melodyfw.files import text
from melodyfw.plugins import File, Skipped
from tests.strategies import melodies

Q = QUARTER


@pytest.mark.parametrize(
    "line",
    [
        "D5:1 R:0.5 F#4:1/3",
        "d5:1, rest:.5, f♯4:0.333",
        "| D5 : 1.0\tR:0,5 | Gb4:0.33 |",
        "D5:1;R:1/2;F#4:0.3333333333333333",
        "D5:1 \\\n  R:0.5 \\  # a comment\n  F#4:1/3\r\n\r\n",
    ],
)
def test_notes_as_people_type_them(line):
    [melody] = text.read(File(line.encode("utf-8-sig")))
    assert melody.notes == ((74, 0, Q), (66, Q * 3 // 2, Q // 3))


def test_fields_hold_for_the_lines_below_and_a_title_for_one():
    Path("a.txt").write_text("Title: No #1\nkey: E dorian\nmeter: 6/8\nE4:1\nB4:1\n")
    first, second = melodyfw.read("a.txt")
    assert (first.name, second.name) == ("No #1", "a line 5")
    assert (str(second.key), str(second.meter)) == ("E dorian", "6/8")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [("H4:1", "not a pitch"), ("C4", "not a note"), ("C4:0", "no length"), ("C4:-1", "quarter")],
)
def test_a_bad_line_is_named_and_the_rest_are_read(bad, cause):
    Path("a.txt").write_text(f"C4:1\nD4:1 {bad}\nE4:1\n")
    reading = melodyfw.inspect("a.txt")
    assert [tune.pitches for tune in reading.melodies] == [[60], [64]]
    [(source, reason)] = reading.skipped
    assert source == "a.txt, line 2" and cause in reason


@given(melodies())
def test_round_trip(melody):
    [back] = text.read(File(text.write(melody)))
    assert back == Melody.under(back.header, melody.notes)
    assert (back.key, back.meter, back.tempo) == (melody.key, melody.meter, melody.tempo)


@given(st.text("CDR#b4109:./,[]|\\ \nkey", max_size=40))
def test_any_text_is_read_or_refused(noise):
    try:
        items = list(text.read(File(f"C4:1 {noise}".encode())))
    except UserError as error:
        assert "line" in str(error)
    else:
        assert items and all(isinstance(item, Melody | Skipped) for item in items)


def test_chords_and_changes_of_metre():
    melody = parse_notes("[3/4] [Cmin7] C4:3 [2/4] [G7/b] D4:2")
    assert melody.chords == (("Cm7", 0), ("G7/B", 3 * Q))
    assert [(str(meter), at) for meter, at in melody.meter_changes] == [("2/4", 3 * Q)]


def test_changes_of_key_spell_notes_and_numerals():
    line = "[6/8] [I] A#4:3 [Key : D major] [V7] Gb4:3 [C7(b9, #11)] Db5:3 # a [comment]"
    [melody] = text.read(File(f"key: F\n{line}".encode()))
    assert str(melody.key) == "D major"
    assert text.format_notes(melody) == (
        "[key: F major] [F] Bb4:3 | [key: D major] [A7] F#4:3 | [C7b9#11] C#5:3"
    )


@pytest.mark.parametrize(
    ("line", "message"), [("C4:1 [key: D] D4:1", "no stated key"), ("[V7] C4:1", "needs a key")]
)
def test_marks_that_need_a_key(line, message):
    with pytest.raises(UserError, match=message):
        parse_notes(line)
