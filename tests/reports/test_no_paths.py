"""Files that people pass on say nothing of the folders that they were made in."""

from pathlib import Path

import pytest

import melodyfw
from melodyfw.files.locations import without_folders
from melodyfw_survey import api as survey

PRIVATE = "private-folder"


@pytest.fixture
def books():
    """Two tune books with the same name, by their absolute paths."""
    paths = [Path(PRIVATE, side, "book.abc").absolute() for side in ("left", "right")]
    for path in paths:
        melodyfw.convert(melodyfw.read("folk")[:60], path)
    return paths


def leaks(paths):
    return [path for path in paths if path.is_file() and PRIVATE.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/me/book.abc, X:3", "book.abc, X:3"),
        (r"C:\Users\me\book.abc, line 2", "book.abc, line 2"),
        (r"\\server\share\tunes", "tunes"),
        ("folk, /home/me/tunes/, ~/more, ../../me/old", "folk, tunes, more, old"),
        ("/home/me/tunes/**/*.mid", "tunes/**/*.mid"),
        ("tunes/a.mid, music21:bach/bwv1", "tunes/a.mid, music21:bach/bwv1"),
    ],
)
def test_a_path_is_cut_to_its_name(text, expected):
    assert without_folders(text) == expected


def test_a_model_names_its_tunes_but_not_their_folder(books):
    melodyfw.train("markov2", books[0], out="model.npz")
    assert leaks([Path("model.npz")]) == []
    model = melodyfw.load_model("model.npz")
    assert model.corpus_name == "book.abc"
    assert books[0].parent / model.corpus[1].source == Path(melodyfw.read(books[0])[1].source)
    asked = {"corpus": books[0], "count": 20, "seed": 1, "enable": ["copied", "copying"]}
    saved = melodyfw.run(model="model.npz", **asked)
    assert saved.manifest.sets == melodyfw.run(**asked).manifest.sets


def test_pages_and_surveys_hold_no_paths_and_the_run_can_be_repeated(books):
    asked = {"count": 10, "report": "html"}
    run = melodyfw.run(corpus=books[0], out=Path("run").absolute(), **asked)
    melodyfw.score(books[1], corpus=books[0], report="html", out="scored")
    melodyfw.run(sweep={"corpus": books}, out="swept", **asked)
    survey.create(run, out="survey", count=2, design="rating")
    files = [path for path in Path().rglob("*") if path.parts[0] != ".cache"]
    assert {path.name for path in leaks(files)} == {"experiment.toml"}
    assert "left/book.abc" in Path("swept/report.html").read_text("utf-8")
    again = melodyfw.run("run/experiment.toml", report=[])
    assert again.melodies("markov2") == run.melodies("markov2")
