"""The files of a survey's results folder, and their removal once the answers are discarded."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

from attrs import fields

from melodyfw import csv_text, replace_text
from melodyfw_survey.results.comments import comment
from melodyfw_survey.results.findings import Findings
from melodyfw_survey.store import Answer, Responses
from melodyfw_survey.survey import Survey

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read a CSV file as UTF-8
_ANSWER_COLUMNS = (
    "listener",
    "finished",
    "page",
    "question",
    "melody",
    "generator",
    "number",
    "other",
    "other_generator",
    "value",
    "chosen",
)


def folder_of(survey: Survey) -> Path:
    """Where the survey's results are written."""
    return survey.folder / "results"


def paths(survey: Survey) -> list[Path]:
    """Every file that `write` makes."""
    tables = [f"{kind.name}.csv" for kind in fields(Findings)]
    names = ["answers.csv", *tables, "results.json", "source.json"]
    return [folder_of(survey) / name for name in names]


def write(
    survey: Survey, responses: Responses, found: Findings, as_json: dict[str, Any], mark: str | None
) -> None:
    """Writes the results. `mark` identifies the served answers, or is None if none were used."""
    folder = folder_of(survey)
    folder.mkdir(exist_ok=True)
    headings = (*_ANSWER_COLUMNS, "code") if responses.codes else _ANSWER_COLUMNS
    _write_csv(folder / "answers.csv", [headings, *_answer_rows(survey, responses)])
    for kind in fields(Findings):
        [row_type] = get_args(kind.type)
        _write_csv(folder / f"{kind.name}.csv", [row_type._fields, *getattr(found, kind.name)])
    replace_text(folder / "results.json", json.dumps(as_json, indent=1) + "\n")
    replace_text(folder / "source.json", json.dumps({"served": mark}) + "\n")


def _write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    replace_text(path, _BYTE_ORDER_MARK + csv_text(rows))


def _answer_rows(survey: Survey, responses: Responses) -> Iterator[tuple[object, ...]]:
    kinds = {question.name: question.kind for question in survey.questions.question}
    set_of_melody = {item.name: item.set for item in survey.items}
    set_of_letter = {letter: label for label, letter in survey.groups.items()}

    def chosen(answer: Answer) -> str | None:
        """What the labels in an answer stand for."""
        if kinds[answer.question] == "pair":
            return set_of_melody.get(str(answer.value))
        if kinds[answer.question] == "group":
            return set_of_letter.get(str(answer.value))
        if kinds[answer.question] == "text":
            return comment(survey, answer, responses.pages).meant
        return None

    for answer in responses.answers:
        row = (
            answer.listener,
            "yes" if responses.finished[answer.listener] else "no",
            answer.page,
            answer.question,
            answer.melody,
            set_of_melody.get(answer.melody),
            survey.by_name[answer.melody].number if answer.melody else None,
            answer.other,
            set_of_melody.get(answer.other),
            answer.value,
            chosen(answer),
        )
        yield (*row, responses.codes.get(answer.listener)) if responses.codes else row


def are_discarded(survey: Survey, mark: str | None) -> bool:
    """Whether the written results come from other served answers than those with this `mark`."""
    source = folder_of(survey) / "source.json"
    if source.exists():
        written = json.loads(source.read_bytes())["served"]
        return written not in (None, mark)
    # Release 0.1.0 recorded no source, but its served answers have page numbers.
    answers = folder_of(survey) / "answers.csv"
    if mark or not answers.exists():
        return False
    with answers.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return any(row.get("page") for row in csv.DictReader(file))
