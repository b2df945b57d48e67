"""A survey in format 2 opens whole, without its run. Never regenerate its files: migrate them.

Its listeners are simulated. The first finished, the second stopped on page 3 with one answer
ticked, and the third only consented.
"""

import shutil
from pathlib import Path

import pytest

from melodyfw_survey import api
from melodyfw_survey.survey import open_survey
from tests.stored.test_stored import check_second_listener_carries_on, rows

STORED = Path(__file__).parent / "format-2"


@pytest.fixture
def survey():
    return open_survey(shutil.copytree(STORED / "survey", Path("survey")))


def test_it_keeps_its_clips_cues_and_answers(survey):
    assert survey.by_name["A1"].notes == "G5:0.5 C5:0.5"
    assert survey.by_name["A1"].changes == ["moved up 3 semitones, to C minor"]
    results = api.analyse(survey, report=False)
    assert "Mode: people has 1 in minor; machine has 1 in major." in results.cues
    assert (results.listeners, results.finished, results.only_consented) == (2, 1, 1)
    assert rows(results.folder / "answers.csv") == rows(STORED / "answers.csv")


def test_its_unfinished_listener_carries_on(survey):
    check_second_listener_carries_on(survey, STORED / "answers.csv")


def test_its_answers_follow_a_reworded_choice(survey):
    text = survey.questions_file.read_text("utf-8")
    survey.questions_file.write_text(text.replace('"Beginner"', '"Novice"'), "utf-8")
    assert ("training", "Novice", 1) in api.analyse(survey, report=False).findings.counts
