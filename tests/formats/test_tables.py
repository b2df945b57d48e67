from pathlib import Path

import pytest

import melodyfw
from melodyfw import UserError


def read(name, text):
    Path(name).write_text(text, "utf-8-sig")
    return melodyfw.read(name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "pitch,onset,duration\n60,0,1\n66,1.5,0.3333\n"),
        ("a.csv", "My tune;;\n\nNote;Start (beats);End\r\nC4;0;1\r\n;;\r\nF#4;1,5;1,8333\r\n"),
        ("a.csv", "name,pitch,offset,quarterLength\nC4,60,0,1\nF#4,66,1.5,1/3"),
        ("a.tsv", "Pitch\tLength\nC4\t1\nrest\t.5\nGb4\t1/3"),
        ("a.csv", ',velocity,MIDI note,onset,dur\n0,90, "66.0",1.5,0.333\n1,90,60,0,1E+00'),
        (
            "a.json",
            '[{"pitch": "C4", "duration": 1}, {"pitch": "R", "duration": 0.5}, {"pitch": 66, "duration": "1/3"}]',
        ),
        ("a.json", '{"pitches": [60, null, 66], "durations": [1, 0.5, 0.3333333]}'),
        (
            "a.json",
            '[{"notes": [{"pitch": 60, "start": 0, "end": 1}, {"pitch": 66, "start": 1.5, "end": 1.83333}]}]',
        ),
    ],
)
def test_tables_as_people_make_them(name, text):
    [melody] = read(name, text)
    assert melody.notes == melodyfw.parse_notes("C4:1 R:0.5 F#4:1/3").notes


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "bar,beat,pitch,duration\n1,2,60,1", "Add an onset column"),
        ("a.csv", "pitch,onset\n60,0", "none called duration"),
        ("a.csv", "pitch,start (s),duration\n60,0,1", "must be in quarter notes"),
        ("a.csv", "pitch,onset,duration\n60,0,480", "ticks or milliseconds"),
        ("a.csv", 'pitch,onset,duration\n60,"1,024",1', "decimal or thousands"),
        ("a.csv", "pitch,onset,duration\n60,0,0,5", "line 2 has more cells"),
        ("a.csv", "pitch,onset,duration\n60,0,1\n62,,1", "line 3: The onset is missing"),
        ("a.csv", "pitch,onset,duration\n,0,1", "pitch is missing"),
        ("a.csv", "pitch,duration,meter\n60,1,04-Mar", "not a metre"),
        ("a.csv", "pitch,duration\n261.6,1", "not a pitch"),
        ("a.json", '{"pitches": [60, 62], "durations": [1]}', "differ in length"),
        ("a.json", '{"pitches": [60,]}', "not valid JSON"),
    ],
)
def test_what_is_ambiguous_is_refused(name, text, cause):
    with pytest.raises(UserError, match=cause):
        read(name, text)


def test_a_mode_column_completes_the_key():
    assert str(read("a.csv", "pitch,duration,key,mode\n60,1,A,minor")[0].key) == "A minor"
