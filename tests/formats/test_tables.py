import tracemalloc
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import melodyfw
from melodyfw import UserError
from melodyfw.music.time import parse_ticks
from melodyfw.plugins import File
from melodyfw_formats.tables import csv_files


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


def keys_of(melody):
    return [str(melody.key_at(note.onset)) for note in melody.notes]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "pitch,duration,key\n60,1,Am\n62,1,Am\n64,4,C\n65,1,C"),
        ("a.csv", "pitch,duration,key,mode\n60,1,A,minor\n62,1,A,\n64,4,C,\n65,1,,"),
        ("a.csv", "pitch,onset,duration,key\n64,2,4,C\n65,6,1,\n60,0,1,Am\n62,1,1,"),
        (
            "a.json",
            '{"pitches": [60, 62, 64, 65], "onsets": [0, 1, 2, 6], "durations": [1, 1, 4, 1],'
            ' "key": "Am", "key_changes": [{"key": "C", "onset": 2}]}',
        ),
    ],
)
def test_a_key_that_changes_is_a_change_of_key(name, text):
    [melody] = read(name, text)
    assert keys_of(melody) == ["A minor", "A minor", "C major", "C major"]
    assert str(melody.key) == "C major"
    for target in ("b.csv", "b.json"):
        [again] = melodyfw.read(*melodyfw.convert(melody, target))
        assert (again.key, again.key_changes) == (melody.key, melody.key_changes)


def test_melodies_may_be_named_like_notes():
    melodies = [melodyfw.parse_notes("C4:1 D4:1", name=name) for name in "AB"]
    assert [one.name for one in melodyfw.read(*melodyfw.convert(melodies, "a.csv"))] == ["A", "B"]


def test_a_bad_row_costs_only_its_melody_and_is_named_by_its_line():
    rows = ['a,60,1,"two\nlines"', "b,62,1,", "melody,pitch,duration,remark", "a,64,1,", "b,H,1,"]
    Path("a.csv").write_text("\n".join(["Title", "melody,pitch,duration,remark", *rows]))
    reading = melodyfw.inspect("a.csv")
    assert [melody.pitches for melody in reading.melodies] == [[60, 64]]
    [skipped] = reading.skipped
    assert skipped.source == "a.csv, b" and skipped.reason.startswith("line 8: 'H' is not a pitch")


def test_a_large_table_is_read_whole_in_little_memory():
    lengths = [1 + number % 997 for number in range(1000)]
    tunes = [
        f"{n},{n % 128},1\n" + f",{n % 128},0.5\n" * (size - 1) for n, size in enumerate(lengths)
    ]
    Path("a.csv").write_text("melody,pitch,duration\n" + "".join(tunes))
    tracemalloc.start()
    melodies = melodyfw.read("a.csv")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert melodies.lengths.tolist() == lengths
    assert melodies.pitches.tolist() == [n % 128 for n, k in enumerate(lengths) for _ in range(k)]
    ends = melodies.by_melody(melodies.onsets + melodies.durations).last()
    assert ends.tolist() == [(size + 1) * melodyfw.QUARTER // 2 for size in lengths]
    assert peak < 20 * Path("a.csv").stat().st_size


@given(st.from_regex(r"[0-9]{1,4}\.[0-9]{5,20}", fullmatch=True))
@example("0.33333")
@example("0.003125")
def test_precise_times_are_read_as_typed_notes_read_them(text):
    [melody] = csv_files.read(File(f"pitch,onset,duration\n60,{text},1".encode()))
    assert melody.notes[0].onset == parse_ticks(text)
