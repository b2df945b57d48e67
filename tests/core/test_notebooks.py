"""Tables for pandas, what a notebook shows, and the objects of mido and music21."""

import io
import json
import os
import re
import subprocess
import sys
import wave
from base64 import b64decode
from pathlib import Path

import mido
import music21
import pandas as pd
import pytest
from attrs import evolve

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Melody, UserError, parse_notes
from tests.conftest import ROOT

TUNE = evolve(parse_notes("D5:1 G4:0.5 A4:0.5 R:1 F#4:3", key=Key.parse("G")), meter="3/4")
MARKUP = '<script>alert("x")</script> $5 & $6'

RUN_NOTEBOOK = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
shown = []
for cell in json.load(open(sys.argv[1], encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        done = shell.run_cell("".join(cell["source"]))
        done.raise_error()
        shown.append(shell.display_formatter.format(done.result)[0]["text/html"])
with open("shown.json", "w") as file:
    json.dump(shown, file)
"""


def embedded(html, media_type):
    return b64decode(re.search(f'"data:{re.escape(media_type)};base64,(.*?)"', html)[1])


def seconds_of(html):
    with wave.open(io.BytesIO(embedded(html, "audio/wav"))) as sound:
        return sound.getnframes() / sound.getframerate()


def midi_of(*tracks):
    midi = mido.MidiFile(ticks_per_beat=96)
    for channel, pitches in enumerate(tracks):
        track = midi.add_track()
        for pitch in pitches:
            track.append(mido.Message("note_on", note=pitch, channel=channel))
            track.append(mido.Message("note_off", note=pitch, channel=channel, time=96))
    return midi


def stream_of(notes):
    return music21.converter.parse(f"tinyNotation: 4/4 {notes}")


def test_notes_as_a_table():
    batch = Melodies.of([evolve(TUNE, name="=one"), Melody([]), Melody([(60, QUARTER, QUARTER)])])
    frame = batch.to_pandas()
    assert frame.to_dict("list") == {
        "melody": [1, 1, 1, 1, 3],
        "name": ["=one"] * 4 + [""],
        "note": [1, 2, 3, 4, 1],
        "pitch": [74, 67, 69, 66, 60],
        "onset": [0, 1, 1.5, 3, 1],
        "duration": [1, 0.5, 0.5, 3, 1],
    }
    assert batch[0].to_pandas().equals(frame[:4])
    assert list(Melodies.of([]).to_pandas()) == list(frame)


def test_scores_as_a_table_are_those_of_the_file():
    run = melodyfw.open_run(ROOT / "tests/stored/format-1/run")
    expected = pd.read_csv(run.folder / "scores.csv")
    pd.testing.assert_frame_equal(run.to_pandas(), expected, check_dtype=False, atol=1e-5)


def test_predictions_as_a_table_are_those_of_the_file():
    frame = melodyfw.predict("markov1", "folk", on="minuet", out="bits.csv")["markov1"].to_pandas()
    expected = pd.read_csv("bits.csv").drop(columns="generator")
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False, atol=1e-5)


def test_without_pandas_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(UserError, match="pip install pandas"):
        TUNE.to_pandas()


def test_a_melody_shows_as_notation_and_sound_and_its_name_as_text():
    html = evolve(TUNE, name=MARKUP, tempo=60)._repr_html_()
    assert embedded(html, "image/svg+xml").count(b'class="notehead"') == 4
    assert 6 <= seconds_of(html) < 7
    assert "&lt;script&gt;alert(&quot;x&quot;)&lt;/script&gt; $5 &amp; $6, G major, 3/4" in html
    assert "<script" not in html and "shown" not in html


def test_a_long_melody_shows_its_first_minute():
    notes = [(60, 4 * QUARTER * bar, 4 * QUARTER) for bar in range(1000)]
    html = Melody(notes, tempo=120)._repr_html_()
    assert "1,000 notes (the first 30 are shown)" in html
    assert 60 <= seconds_of(html) < 61
    assert "0 notes" in Melody([])._repr_html_()


def test_a_run_shows_as_its_table_and_its_corpus_as_text():
    Path("a&lt;b.txt").write_text("C4:1 D4:1 E4:1 C4:1")
    run = melodyfw.run(corpus="a&lt;b.txt", count=2, length=4, save=0)
    html = run._repr_html_()
    assert "a&amp;lt;b.txt: 1 tune" in html
    assert f"<tr><td>stepwise</td><td>{run.moments('markov2')['stepwise']}</td></tr>" in html


@pytest.mark.parametrize("given", [midi_of([60, 62, 64, 60]), stream_of("c4 d e c")])
def test_an_object_will_do_for_a_path(given):
    pitches = [60, 62, 64, 60]
    [melody] = melodyfw.read(given)
    assert melody.notes == parse_notes("C4:1 D4:1 E4:1 C4:1").notes
    assert melodyfw.measure([given, given])["stepwise"] == pytest.approx([2 / 3, 2 / 3])
    assert len(melodyfw.train("markov1", [given, "minuet"]).corpus) == 2
    assert len(melodyfw.score(given, given, save=0).labels) == 2
    assert len(melodyfw.score({"both": [given, given]}, save=0).melodies("both")) == 2
    assert melodyfw.read(*melodyfw.convert(given, "out.txt"))[0].pitches == pitches
    run = melodyfw.run(corpus=given, primer=given, count=1, length=6, save=0)
    assert run.melody("markov2", 1).pitches[:4] == pitches
    assert melodyfw.run(run.folder / "experiment.toml").corpus()[0].pitches == pitches


def test_objects_will_do_for_stimuli():
    midi = midi_of([60, 62, 64, 60])
    midi.save("same.mid")
    model = melodyfw.train("markov1")
    bits = model.predict("same.mid").pitch.tolist()
    assert model.predict(midi).pitch.tolist() == bits
    assert model.predict([midi, stream_of("c4 d e")]).melodies.lengths.tolist() == [4, 3]
    assert melodyfw.predict(model=model, on=midi)["markov1"].pitch.tolist() == bits


def test_an_object_is_read_by_the_options_of_its_format():
    midi = midi_of([72, 74, 76], [48, 50, 52])
    midi.save("two.mid")
    chosen = []
    for track in (1, 2):
        options = {"midi": {"track": track}}
        chosen += melodyfw.read(midi, set=options)
        assert chosen[-1].notes == melodyfw.read("two.mid", set=options)[0].notes
    assert chosen[0].pitches != chosen[1].pitches


def test_an_opus_gives_each_score_with_its_title():
    book = "X:1\nT:One\nM:2/4\nL:1/4\nK:C\nCD|EF|\n\nX:2\nT:Two\nM:2/4\nL:1/4\nK:G\nGF|GA|\n"
    tunes = melodyfw.read(music21.converter.parse(book, format="abc"))
    assert [(tune.name, tune.pitches) for tune in tunes] == [
        ("One", [60, 62, 64, 65]),
        ("Two", [67, 66, 67, 69]),
    ]


def test_objects_that_hold_no_melody_are_refused():
    with pytest.raises(UserError, match="No melody could be read from MidiFile"):
        melodyfw.read(midi_of([]))
    with pytest.raises(UserError, match="No melody could be read from Stream"):
        melodyfw.read(music21.stream.Stream())
    broken = midi_of([60])
    broken.tracks[0][0].time = 0.5
    with pytest.raises(UserError, match="must be int"):
        melodyfw.read(broken)


def test_a_melody_converts_to_both():
    midi = TUNE.to_mido()
    assert [one.note for one in midi if one.type == "note_on" and one.velocity] == TUNE.pitches
    score = TUNE.to_music21()
    notes = [(one.nameWithOctave, one.offset, one.quarterLength) for one in score.flatten().notes]
    assert notes == [("D5", 0, 1), ("G4", 1, 0.5), ("A4", 1.5, 0.5), ("F#4", 3, 3)]
    for [back] in (melodyfw.read(midi), melodyfw.read(score)):
        assert (back.notes, back.key, back.meter) == (TUNE.notes, TUNE.key, TUNE.meter)


def test_the_example_notebook_runs():
    command = [sys.executable, "-c", RUN_NOTEBOOK, ROOT / "examples/tour.ipynb"]
    environment = os.environ | {"IPYTHONDIR": "ipython", "PYTHONUTF8": "1"}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    run, scores, melody, notes, higher, bits = json.loads(Path("shown.json").read_text())
    assert all("<table" in html for html in (run, scores, notes, bits))
    assert all("<img" in html and "<audio" in html for html in (melody, higher))
