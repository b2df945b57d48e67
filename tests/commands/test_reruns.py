"""A stored experiment is repeated on the same tunes, or refused with a command that works."""

import json
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from attrs import evolve
from typer.testing import CliRunner

import melodyfw
from melodyfw.cli.commands import app
from melodyfw.files import archive
from tests.conftest import ROOT

TUNES = "C4:1 D4:1 E4:1 F4:1 G4:2 E4:1 D4:1 C4:4\nE4:1 G4:1 A4:1 G4:1 F4:1 D4:1 C4:2\n"
SMALL = {"count": 3, "length": 6, "save": 0, "seed": 1, "out": "the run's"}
STORED = Path("the run's/experiment.toml")


@pytest.fixture
def tunes():
    path = Path("my tunes.txt")
    path.write_text(TUNES)
    return path


def change(tunes):
    tunes.write_text(TUNES.replace("G4", "B4"))


def follow_offer(problem, experiment=STORED):
    """Types the command that the refusal ends with, and gives the new scores."""
    with pytest.raises(melodyfw.UserError, match=problem) as refusal:
        melodyfw.run(experiment)
    assert not Path("runs").exists()
    words = shlex.split(str(refusal.value).rpartition(": melodyfw ")[2])
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    [scores] = Path("runs").glob("*/scores.csv")
    return scores.read_text()


def scores_of(result):
    return (result.folder / "scores.csv").read_text()


@pytest.mark.parametrize(("mishap", "problem"), [(change, "has changed"), (Path.unlink, "be read")])
@pytest.mark.parametrize("sweep", [None, {"length": [4, 5]}])
def test_a_changed_corpus_is_refused_and_the_stored_copy_repeats_it(tunes, mishap, problem, sweep):
    settings = SMALL | {"length": None}
    first = melodyfw.run(corpus=tunes, sweep=sweep, **settings)
    mishap(tunes)
    assert follow_offer(problem) == scores_of(first)


def test_a_key_is_a_change_and_a_title_is_not():
    book = Path("tunes.abc")
    book.write_text("X:1\nT:One\nM:4/4\nL:1/4\nK:C\nCDEF|GEDC|\n")
    first = melodyfw.run(corpus=book, **SMALL)
    book.write_text(book.read_text().replace("One", "Two"))
    assert scores_of(melodyfw.run(STORED, out="retitled")) == scores_of(first)
    book.write_text(book.read_text().replace("K:C", "K:Am"))
    assert follow_offer("has changed") == scores_of(first)


def test_tunes_that_are_named_again_are_taken_as_they_are(tunes):
    melodyfw.run(corpus=tunes, **SMALL)
    change(tunes)
    assert 71 in melodyfw.run(STORED, corpus=tunes).corpus().pitches


def test_a_sweep_over_corpora_offers_the_run_that_had_the_tunes(tunes):
    first = melodyfw.run(sweep={"corpus": ["minuet", tunes]}, **SMALL)
    change(tunes)
    assert follow_offer("cells folder") == scores_of(first.rows[1])


def test_a_sweep_over_ways_of_reading_is_not_offered_one_copy_for_all():
    book = Path("tunes.abc")
    book.write_text("X:1\nM:4/4\nL:1/4\nK:C\n|:CDEF|GEDC:|\n")
    first = melodyfw.run(corpus=book, sweep={"abc.repeats": [True, False]}, **SMALL)
    book.write_text(book.read_text().replace("G", "A"))
    assert follow_offer("cells folder") == scores_of(first.rows[0])


def test_a_model_trained_again_on_other_tunes(tunes):
    melodyfw.train("markov1", tunes, out="model.npz")
    first = melodyfw.run(model="model.npz", **SMALL)
    change(tunes)
    Path("model.npz").unlink()
    melodyfw.train("markov1", tunes, out="model.npz")
    assert follow_offer("another corpus") == scores_of(first)


def test_scored_melodies_that_have_changed(tunes):
    first = melodyfw.score(tunes, "minuet", corpus=tunes, disable="motif", out=STORED.parent)
    change(tunes)
    assert follow_offer("melodies in .* have changed") == scores_of(first)


def test_a_lost_copy_is_not_offered(tunes):
    first = melodyfw.run(corpus=tunes, **SMALL)
    (first.folder / "corpus.npz").unlink()
    assert scores_of(melodyfw.run(STORED)) == scores_of(first)
    change(tunes)
    with pytest.raises(melodyfw.UserError, match=r"name them with --corpus\.$"):
        melodyfw.run(STORED)


def test_a_run_stored_in_format_1(tunes):
    shutil.copytree(ROOT / "tests/stored/format-1/run", STORED.parent)
    unchanged = melodyfw.run(STORED, out="unchanged")
    STORED.write_text(STORED.read_text().replace("builtin:minuet", tunes.name))
    assert follow_offer("has changed") == scores_of(unchanged)


def test_changes_of_key_that_the_first_release_did_not_store_are_no_change():
    Path("tunes.abc").write_text("X:1\nM:4/4\nL:1/4\nK:C\nCDEF|GEDC|CEGE|\nK:D\nDFAD|\n")
    run = melodyfw.run(corpus="tunes.abc", **SMALL)
    assert run.corpus()[0].key_changes
    as_then = run.corpus().with_headers(lambda header: evolve(header, key_changes=()))
    archive.save(run.folder / "corpus.npz", "melodies", as_then)
    manifest = run.manifest.to_json()

    manifest["versions"]["melodyfw-core"] = "0.2.0"
    (run.folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(melodyfw.UserError, match="has changed"):
        melodyfw.run(STORED)
    manifest["versions"]["melodyfw-core"] = "0.1.0"
    (run.folder / "manifest.json").write_text(json.dumps(manifest))
    assert scores_of(melodyfw.run(STORED)) == scores_of(run)


def test_another_version_is_noticed(caplog):
    path = melodyfw.run(**SMALL).folder / "manifest.json"
    melodyfw.run(STORED)
    assert caplog.text == ""
    manifest = json.loads(path.read_text())
    manifest["versions"]["melodyfw-core"] = "0.0.9"
    path.write_text(json.dumps(manifest))
    melodyfw.run(STORED)
    assert f"version 0.0.9 of melodyfw-core (now {melodyfw.__version__})" in caplog.text


def test_the_version_is_the_same_everywhere(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert melodyfw.__version__ == version
    assert cli("--version").stdout == f"melodyfw {version}\n"
    assert f"version: {version}" in (ROOT / "CITATION.cff").read_text("utf-8").splitlines()
