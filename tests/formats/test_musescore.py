import os
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import melodyfw
from melodyfw_formats import musescore

PROGRAM = musescore.find_program()
needs_musescore = pytest.mark.skipif(not PROGRAM, reason="needs the MuseScore program")


def convert_in_musescore(source, target):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    subprocess.run(
        [PROGRAM, "-o", target, source], env=environment, check=True, capture_output=True
    )


@needs_musescore
@pytest.mark.parametrize("suffix", ["mscz", "mscx"])
def test_a_score_saved_by_musescore(suffix):
    tune = melodyfw.read("folk")[0]
    melodyfw.convert(tune, "tune.musicxml")
    convert_in_musescore("tune.musicxml", f"tune.{suffix}")
    [back] = melodyfw.read(f"tune.{suffix}")
    assert (back.notes, back.meter, back.key) == (tune.notes, tune.meter, tune.key)
    assert back.chords == tune.chords


@needs_musescore
def test_a_damaged_score_is_skipped_with_advice():
    Path("bad.mscz").write_bytes(b"PK not a score")
    [skipped] = melodyfw.inspect("bad.mscz").skipped
    assert "could not convert it" in skipped.reason and "Export > MusicXML" in skipped.reason


@needs_musescore
def test_a_missing_program_is_explained_and_not_remembered(monkeypatch):
    melodyfw.convert(melodyfw.parse_notes("C4:2 E4:2"), "tune.musicxml")
    convert_in_musescore("tune.musicxml", "tune.mscz")
    with monkeypatch.context() as patch:
        # Slow enough that any other reading would be cached.
        patch.setattr(musescore, "find_program", lambda: time.sleep(0.05))
        with pytest.raises(melodyfw.UserError, match=r"not found.*File > Export > MusicXML"):
            melodyfw.read("tune.mscz", jobs=1)
    assert melodyfw.read("tune.mscz", jobs=1)[0].pitches == [60, 64]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_the_program_is_found_in_its_windows_place_and_given_a_time_limit(monkeypatch):
    program = Path("Programs/MuseScore 4/bin/MuseScore4.exe").absolute()
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\nexec /bin/sleep 30\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PROGRAMFILES", str(Path("Programs").absolute()))
    monkeypatch.setattr(musescore, "TIME_LIMIT", 0.2)
    Path("a.mscz").write_bytes(b"PK")
    [skipped] = melodyfw.inspect("a.mscz", jobs=1).skipped
    assert "within 0.2 seconds" in skipped.reason


@needs_musescore
@pytest.mark.parametrize(
    ("odd_bar", "lengths"), [("d2", [4, 2, 4, 4]), ("d2e/", [4, 2.5, 4, 4])], ids=["2/4", "5/8"]
)
def test_musescore_finds_our_bar_lines_after_a_short_bar(odd_bar, lengths):
    Path("a.abc").write_text(f"X:1\nM:4/4\nL:1/4\nK:G\nGABc|{odd_bar}|dcBA|G4|]\n")
    melodyfw.convert("a.abc", "a.mid")
    convert_in_musescore("a.mid", "a.musicxml")
    score = ElementTree.parse("a.musicxml")
    divisions = int(score.findtext(".//divisions"))
    found = [
        sum(int(note.findtext("duration")) for note in measure.iter("note")) / divisions
        for measure in score.iter("measure")
    ]
    assert found == lengths
