"""What each released format stored must open whole. Never regenerate these files: migrate them."""

import csv
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import melodyfw
from melodyfw.files import archive
from melodyfw_survey import api
from melodyfw_survey.site.app import make_app
from melodyfw_survey.survey import open_survey
from tests.survey.listeners import filled

FORMATS = sorted(run.parent for run in Path(__file__).parent.glob("format-*/run"))
"""Those with a run, a sweep and models. Format 2 is of surveys alone, and has its own tests."""


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request):
    return shutil.copytree(request.param, Path("stored"))


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_run(stored):
    run = melodyfw.open_run(stored / "run")
    for row in rows(run.folder / "scores.csv"):
        found = melodyfw.explain(run, f"{row.pop('generator')}/{row.pop('melody')}")
        assert found.scores == pytest.approx({name: float(text) for name, text in row.items()})
        assert len(found.reasons) == len(found.melody.notes) == 3
    assert len(run.corpus().pitches) == 126 and "diversity" in run.findings("random")
    melodyfw.report(run, ["stats", "html"])
    assert "A simulated listener’s comment" in (run.folder / "report.html").read_text("utf-8")


def test_a_sweep(stored):
    sweep = melodyfw.report(stored / "sweep", "stats")
    means = [float(row["scorecard"]) for row in rows(sweep.folder / "means.csv")]
    assert [row.moments["scorecard"].mean for row in sweep.rows] == pytest.approx(means)


@pytest.mark.parametrize("name", ["markov2", "random", "hmm", "hmm-gp"])
def test_a_model_writes_what_it_wrote(stored, name):
    written = json.loads((stored / "models/written.json").read_text())
    model = melodyfw.load_model(stored / f"models/{name}.npz")
    [melody] = melodyfw.generate(model, count=1, bars=4, seed=1)
    assert " ".join(melodyfw.format_notes(melody).split()) == written[name]


@pytest.mark.parametrize(
    "name", ["ppm", "viewpoints", "constrained", "phrased", "decision-tree", "modal-forest"]
)
def test_a_model_whose_way_of_drawing_has_changed_opens_whole(stored, name, caplog):
    path = stored / f"models/{name}.npz"
    content = archive.unpack("model", path)
    model = melodyfw.load_model(path)
    warnings = [message for message in caplog.messages if "Compiling" not in message]
    assert len(warnings) == model.selection.count("refitted from its stored corpus")
    assert model.corpus == content["corpus"]
    assert model.trained_on == content["trained_on"]
    assert (str(model.key), str(model.meter)) == (content["key"], content["meter"])
    options = json.loads(json.dumps(model.recipe.to_json()["options"]))
    for option, value in content["recipe"]["options"].items():
        assert options.get(option) == value or f"{option}={value}" in model.selection

    melodies = melodyfw.generate(model, count=3, bars=4, seed=1)
    for melody in melodies:
        assert (melody.key, melody.meter) == (model.key, model.meter)
        assert 3 * model.meter.bar < melody.end <= 4 * model.meter.bar  # a rest may close it
    in_key = [pitch % 12 in model.key.scale for pitch in melodies.pitches.tolist()]
    assert sum(in_key) >= 0.8 * len(in_key)

    model.save("again.npz")
    caplog.clear()
    again = melodyfw.load_model("again.npz")
    assert not caplog.messages
    assert melodyfw.generate(again, count=3, bars=4, seed=1) == melodies


def test_a_survey_keeps_its_answers_and_its_unfinished_listener(stored):
    survey = open_survey(stored / "run")
    results = api.analyse(survey, report=False)
    assert rows(results.folder / "answers.csv") == rows(stored / "answers.csv")
    with closing(sqlite3.connect(survey.folder / "answers.sqlite")) as base, base:
        draft = json.dumps({"page": "3-bdb33976", "heard": "yes", "q2": "5"})
        base.execute("UPDATE listeners SET draft = ? WHERE number = 2", (draft,))
    check_second_listener_carries_on(survey, stored / "answers.csv")


def check_second_listener_carries_on(survey, earlier_answers):
    """They find their tick on page 3 and finish, and every earlier answer is kept."""
    client = make_app(survey).test_client()
    client.set_cookie(f"listener-{survey.id}", "b" * 32)
    page = client.get("/").text
    assert "Page 3 of 4" in page
    radios = re.findall(r'<input type="radio".*?>', page)
    assert [place for place, radio in enumerate(radios, 1) if "checked" in radio] == [10]
    for _ in range(2):
        assert client.post("/answer", data=filled(client.get("/").text)).status_code == 204
    results = api.analyse(survey, report=False)
    assert results.finished == 2
    before = [(row["question"], row["value"]) for row in rows(earlier_answers)]
    after = [(row["question"], row["value"]) for row in rows(results.folder / "answers.csv")]
    assert after[: len(before)] == before
    assert len(after) == len(before) + 6
