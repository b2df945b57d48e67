import json
from pathlib import Path

import pytest

import melodyfw
from melodyfw import UserError


def run_file(text, **settings):
    Path("lab").mkdir(exist_ok=True)
    Path("lab/e.toml").write_text(text, "utf-8-sig")
    return melodyfw.run("lab/e.toml", **settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cuont = 3", "Did you mean 'count'"),
        ("count = 2.9", "count must be a whole number, not 2.9"),
        ("count = true", "whole number"),
        ('count = "3"', "whole number"),
        ("count = 0", "at least 1"),
        ("tempo = nan", "must be a number"),
        ("length = 4\nbars = 2", "not both"),
        ('save = "most"', '"all"'),
        ("key = G", "not valid TOML.*line 1"),
        ('key = "G dorain"', "Did you mean 'dorian'"),
        ('meter = "3/5"', "not a metre"),
        ('generator = ["markov", "markov"]', "Two sets are called markov"),
        ('generator = "../x=markov"', "Unknown generator"),
        ('generator = "a.b=markov"', "names a folder"),
        ('generator = "scorecard"', "listed under evaluator"),
        ('disable = "motiv"', "Did you mean 'motif'"),
        ("[set.markov]\norder = 3", "does not train or use"),
        ("[set.markov2]\norder = 3", "preset"),
        ("[set.tonik]\nrule = 'paper'", "Did you mean 'tonic'"),
        ("[set.tonic]\nrlue = 'paper'", "Did you mean 'rule'"),
        ("[set.tonic]\nrule = 'papre'", '"key" or "paper"'),
        ("[set.rhythm]\nk = 0", "at least 1"),
        ("[set.scorecard]\ntonic = -1", "at least 0"),
        ("[set.scorecard]\ntonik = 1", "Did you mean 'tonic'"),
        ('disable = ["tonic", "smoothness", "stepwise", "motif", "rhythm"]', "No criterion"),
        ('primer = "G4:1 A4:1"\nlength = 2', "fills the whole melody"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(text, message):
    with pytest.raises(UserError, match=message):
        run_file(text)
    assert not Path("runs").exists()


def test_flags_beat_the_file_and_paths_are_relative_to_it():
    Path("lab").mkdir()
    Path("lab/tune.txt").write_text("key: C\nC4:1 D4:1 E4:1 C4:1 D4:1")
    text = """
        corpus = "tune.txt"
        generator = ["low=markov", "high=markov"]
        length = 5
        disable = "motif"
        set = {low = {order = 0}, high = {order = 3, tokeniser = "joint"}}
    """
    run = run_file(text, bars=2, enable="motif", set={"high": {"order": 1}})
    sets = run.manifest.sets
    assert [sets[label].origin.options["order"] for label in run.labels] == [0, 1]
    assert sets["high"].origin.tokeniser == "joint"
    assert {tune.end for tune in run.melodies("low")} == {8 * melodyfw.QUARTER}
    assert "motif" in run.scores["low"]


def test_the_run_records_what_made_its_total():
    run = melodyfw.run(disable=["motif", "rhythm"], set={"scorecard": {"tonic": 2}})
    weights = json.loads((run.folder / "manifest.json").read_text())["evaluators"]["scorecard"]
    assert weights == {"tonic": 2, "smoothness": 1, "stepwise": 1}
    scores = run.scores["markov2"]
    total = (2 * scores["tonic"] + scores["smoothness"] + scores["stepwise"]) / 4
    assert scores["scorecard"] == pytest.approx(total)
    assert "motif" not in scores
