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


def test_each_familys_model_writes_what_it_wrote(stored):
    for name, notes in json.loads((stored / "models/written.json").read_text()).items():
        model = melodyfw.load_model(stored / f"models/{name}.npz")
        [melody] = melodyfw.generate(model, count=1, bars=4, seed=1)
        assert " ".join(melodyfw.format_notes(melody).split()) == notes, name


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
