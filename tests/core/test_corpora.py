import json
import os
from pathlib import Path

import pytest

import melodyfw
from melodyfw import UserError
from melodyfw.files import corpus


@pytest.fixture
def shelf():
    Path("tunes/more [old]").mkdir(parents=True)
    melodyfw.convert("minuet", "tunes/tune10.MID")
    melodyfw.convert("folk", "tunes/more [old]/book.abc")
    Path("tunes/tune2.txt").write_text("C4:1 D4:1")
    Path("tunes/broken.mid").write_text("oops")
    for name in (
        "README.txt",
        "cover.png",
        "list.csv",
        "settings.json",
        "feed.xml",
        "._tune10.MID",
    ):
        Path("tunes", name).write_text("{}")


def test_a_mixed_folder(shelf):
    reading = melodyfw.inspect("tunes", "tunes/tune2.txt")
    assert [tune.name for tune in reading.melodies][:3] == [
        "tune2",
        "Minuet in G",
        "Twinkle, Twinkle, Little Star",
    ]
    assert (len(reading.melodies), len(reading.ignored)) == (24, 5)
    assert [source for source, _ in reading.skipped] == ["tunes/broken.mid"]
    assert len(melodyfw.read("tunes/**/*.abc")) == len(melodyfw.read("tunes/more [old]")) == 22
    assert melodyfw.read("tunes", jobs=2) == melodyfw.read("tunes", jobs=1)
    with pytest.raises(UserError, match=r"No installed format reads \.png"):
        melodyfw.read("tunes/cover.png")


def test_filters():
    assert [tune.name for tune in melodyfw.read("folk", only=["6/8", "minor"])] == ["Greensleeves"]
    assert len(melodyfw.read("folk", only=["3/4", "6/8"])) == 6
    with pytest.raises(UserError, match=r"No tune is in 5/4.*major 4/4 \(12\)"):
        melodyfw.run(corpus="folk", only="5/4")


def test_a_folder_named_like_a_built_in_corpus_is_the_users():
    Path("minuet").mkdir()
    Path("minuet/a.txt").write_text("C4:1 D4:1 E4:1")
    assert melodyfw.run(corpus="minuet").manifest.corpus.notes == 3
    assert melodyfw.run().manifest.corpus.notes == 126


def test_the_cache_goes_by_content_and_options(monkeypatch):
    monkeypatch.setattr(corpus, "_WORTH_KEEPING", -1)
    book = Path("a.abc")
    book.write_text("X:1\nK:C\n|:C:|\n\nX:2\nK:Q\nC|")
    first, stamp = melodyfw.inspect("a.abc"), book.stat().st_mtime_ns
    with monkeypatch.context() as patch:
        patch.setattr("melodyfw_formats.abc.read.read", None)
        assert melodyfw.inspect("a.abc") == first
        Path("b.abc").write_bytes(book.read_bytes())
        assert melodyfw.read("b.abc")[0].source == "b.abc, X:1"
    assert melodyfw.read("a.abc", set={"abc": {"repeats": False}}).pitches.tolist() == [60]
    book.write_text(book.read_text().replace(":C:", ":D:"))
    os.utime(book, ns=(stamp, stamp))
    assert melodyfw.read("a.abc").pitches.tolist() == [62, 62]
    for entry in Path(".cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:99])
    assert melodyfw.read("a.abc").pitches.tolist() == [62, 62]


def test_inspect(cli, shelf):
    found = json.loads(cli("inspect", "tunes", "--json").stdout)
    assert found["melodies"][0]["onsets"] == [0, 1] and "MIDI" in found["skipped"][0]["reason"]
    assert "Skipped tunes/broken.mid" in cli("inspect", "tunes").stdout
    nothing = cli("inspect", "tunes/broken.mid", "--json", fails=True)
    assert json.loads(nothing.stdout)["melodies"] == []


def test_convert_keeps_every_tune_and_overwrites_nothing(cli):
    Path("a.txt").write_text("title: ../up\nC4:1\ntitle: ../up\nD4:1\n")
    cli("convert", "a.txt", "out/x.mid")
    cli("convert", "a.txt", "out", "--format", "musicxml")
    names = ["1-up.musicxml", "2-up.musicxml", "x-1-up.mid", "x-2-up.mid"]
    assert sorted(path.name for path in Path("out").iterdir()) == names
    assert "never overwritten" in cli("convert", "a.txt", "a.txt", fails=True).stderr
    assert ".abc" in cli("convert", "a.txt", "b.pdf", fails=True).stderr
