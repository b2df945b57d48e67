"""Imported ratings keep their participant codes only when asked."""

import csv
from pathlib import Path

import pytest

from melodyfw import UserError
from melodyfw_survey import api

SHEET = "Participant ID,A1 overall,B1 overall\n007,4,2\n=Pq7,5,\n,1,\n"


def analysed(survey, sheet, **settings):
    Path("sheet.csv").write_text(sheet)
    folder = api.analyse(survey, ratings="sheet.csv", report=False, **settings).folder
    with (folder / "answers.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return rows, [path.name for path in folder.iterdir() if b"Pq7" in path.read_bytes()]


def test_codes_are_kept_as_text_in_the_answers_alone(run):
    survey = api.create(run, seed=1)
    rows, files_with_codes = analysed(survey, SHEET, keep_codes=True)
    kept = [(row["listener"], row["code"], row["value"]) for row in rows]
    assert kept == [("1", "007", "4"), ("1", "007", "2"), ("2", "'=Pq7", "5"), ("3", "", "1")]
    assert files_with_codes == ["answers.csv"]

    copy = (survey.folder / "results/answers.csv").read_text("utf-8-sig")
    rows, files_with_codes = analysed(survey, copy)
    assert [row["value"] for row in rows] == ["4", "2", "5", "1"]
    assert "code" not in rows[0] and files_with_codes == []
    assert analysed(survey, SHEET)[1] == []


def test_asking_for_codes_where_there_are_none_is_refused(run, cli):
    survey = api.create(run, seed=1)
    with pytest.raises(UserError, match="no column of participants' codes"):
        analysed(survey, "A1 overall,B1 overall\n4,2\n", keep_codes=True)
    refusal = cli("survey", "analyse", survey.folder, "--keep-codes", fails=True)
    assert "is for --ratings" in refusal.stderr
