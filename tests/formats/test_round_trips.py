import shutil
import subprocess
from pathlib import Path

import music21
import pytest
import symusic
from attrs import evolve
from hypothesis import given, settings

import melodyfw
from melodyfw import QUARTER, Format
from melodyfw.plugins import File
from melodyfw.plugins.registry import Registry
from tests.strategies import lead_sheets, modulating

FORMATS = {spec.name: spec for spec in Registry().all(Format)}


def written(name, melody):
    spec = FORMATS[name]
    return spec.load(spec.write)(melody, spec.options())


@pytest.mark.parametrize("name", ["midi", "text", "abc", "musicxml", "csv", "json"])
@given(melody=lead_sheets())
def test_write_then_read_keeps_everything(name, melody):
    spec = FORMATS[name]
    [back] = spec.load(spec.read)(File(written(name, melody)), spec.options())
    assert evolve(back, source="") == melody


@pytest.mark.parametrize("name", ["text", "abc", "musicxml", "midi"])
@given(melody=modulating(lead_sheets()))
def test_write_then_read_keeps_changes_of_key(name, melody):
    spec = FORMATS[name]
    [back] = spec.load(spec.read)(File(written(name, melody)), spec.options())
    assert back.notes == melody.notes
    for note in melody.notes:
        assert back.key_at(note.onset) == melody.key_at(note.onset)


@pytest.mark.parametrize("suffix", ["abc", "csv", "json", "txt"])
def test_a_book_keeps_its_tunes_apart(suffix):
    tunes = [*melodyfw.read("folk"), evolve(melodyfw.read("minuet")[0], meter=None, tempo=None)]
    melodyfw.convert(tunes, f"book.{suffix}")
    back = melodyfw.read(f"book.{suffix}")
    assert [evolve(tune, source="") for tune in back] == [evolve(t, source="") for t in tunes]


def from_first_note(notes):
    return [(pitch, onset - notes[0][1], length) for pitch, onset, length in notes]


@settings(max_examples=25)
@given(modulating())
def test_music21_opens_our_musicxml(melody):
    score = music21.converter.parseData(written("musicxml", melody).decode()).stripTies()
    notes = [
        (note.pitch.midi, round(note.offset * QUARTER), round(note.quarterLength * QUARTER))
        for note in score.flatten().notes
    ]
    assert from_first_note(notes) == from_first_note(melody.notes)


@pytest.mark.skipif(not shutil.which("abc2midi"), reason="needs the abc2midi program")
@given(melody=modulating())
def test_abc2midi_plays_our_abc(melody):
    Path("a.abc").write_bytes(written("abc", melody))
    subprocess.run(["abc2midi", "a.abc", "-o", "a.mid"], check=True, capture_output=True)
    score = symusic.Score("a.mid").to("quarter")
    theirs = from_first_note(
        [(note.pitch, note.time, note.duration) for note in score.tracks[0].notes]
    )
    ours = [
        (pitch, at / QUARTER, ticks / QUARTER) for pitch, at, ticks in from_first_note(melody.notes)
    ]
    assert theirs == [pytest.approx(note, abs=0.01) for note in ours]


def test_chords_are_a_second_track_that_others_can_play():
    [tune] = melodyfw.read("folk")[:1]
    melody, chords = symusic.Score.from_midi(written("midi", tune)).tracks
    assert [note.pitch for note in melody.notes] == tune.pitches
    assert {note.pitch % 12 for note in chords.notes if note.time == 0} == {0, 4, 7}
