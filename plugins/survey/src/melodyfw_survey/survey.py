"""A survey's folder: the record of its sample, its questions, its sound and its answers."""

import json
import os
from functools import cached_property
from pathlib import Path

from attrs import asdict, field, frozen

from melodyfw import Run, UserError, open_run, replace_text
from melodyfw.errors import at
from melodyfw_survey.questions import Questions, read_questions

FORMAT_VERSION = 2
"""Of survey.json and answers.sqlite. Every earlier format is read too."""


@frozen
class Item:
    """A melody in the sample, under a name that does not say where it came from."""

    name: str
    set: str
    number: int
    """In the run's set, from 1."""
    title: str
    seconds: float
    scores: dict[str, float]
    """The run's scores, if the clip is the melody that the run scored. Otherwise it is empty."""
    changes: list[str] = field(factory=list)
    """What was done to the melody to make the clip, in words."""
    notes: str = ""
    """What is heard, as typed notes. Surveys made by release 0.1.0 do not record it."""


@frozen(kw_only=True, slots=False)
class Survey:
    """It holds all that serving and analysing need, so the folder can go to another machine."""

    folder: Path
    id: str
    run: str
    """The run's folder, from this one."""
    run_started: str
    seed: int
    drawn: bool
    """By chance, and not picked."""
    tempo: float
    each: int
    """Melodies of each set that one listener hears."""
    groups: dict[str, str]
    """A letter for each set."""
    human: list[str]
    totals: list[str]
    items: list[Item] = field(repr=False)
    cues: list[str] = field(factory=list)
    """Differences in length, opening, ending, key or register that could give a set away."""

    @property
    def questions_file(self) -> Path:
        """The file that holds every word of the pages."""
        return self.folder / "questions.toml"

    @cached_property
    def questions(self) -> Questions:
        """The questions file as it was when this was first asked for."""
        questions = read_questions(self.questions_file)
        with at(self.questions_file):
            self.check(questions)
        return questions

    def check(self, questions: Questions) -> None:
        """Refuses questions that cannot be asked of this sample."""
        if questions.of("group") and len(questions.letters) < len(self.groups):
            raise UserError(f"words.letters needs a letter for each of {len(self.groups)} groups.")
        if questions.of("pair", "group") and len(self.groups) < 2:
            raise UserError(
                "A preference takes two sets. Run two generators, add --real, or use --design "
                "rating."
            )
        if questions.of("origin") and not 0 < len(self.human) < len(self.groups):
            raise UserError(
                "Human or computer takes melodies of both kinds. Create the survey with --real, "
                "or say which sets people wrote with --human LABEL."
            )
        scored = {name for item in self.items for name in item.scores}
        for question in questions.of("scale"):
            if question.criterion and question.criterion not in scored:
                raise UserError(f"These melodies have no score for {question.criterion!r}.")

    @cached_property
    def by_name(self) -> dict[str, Item]:
        """The items, by their names."""
        return {item.name: item for item in self.items}

    def names(self, label: str) -> list[str]:
        """The names of one set's items."""
        return [item.name for item in self.items if item.set == label]

    def audio(self, name: str) -> Path:
        """An item's sound file."""
        return self.folder / "audio" / f"{name}.wav"

    def own_run(self) -> Run | None:
        """None if the folder has been parted from it."""
        try:
            run = open_run(self.folder / self.run)
        except UserError:
            return None
        return run if run.manifest.started == self.run_started else None

    def save(self) -> None:
        """Writes survey.json."""
        record = asdict(self, filter=lambda field, _: field.name != "folder")
        text = json.dumps({"format": FORMAT_VERSION, **record}, indent=1)
        replace_text(self.folder / "survey.json", text + "\n")


def open_survey(folder: str | os.PathLike[str] | Survey) -> Survey:
    """A run's folder stands for its survey, if it has just one."""
    folder = folder.folder if isinstance(folder, Survey) else Path(folder).expanduser()
    found = [*folder.glob("survey.json"), *sorted(folder.glob("surveys/*/survey.json"))]
    if not found:
        raise UserError(f"{folder} holds no survey. Make one with: melodyfw survey create RUN")
    if len(found) > 1:
        names = ", ".join(str(path.parent) for path in found)
        raise UserError(f"{folder} has several surveys. Name one: {names}")
    with at(found[0]):
        try:
            record = json.loads(found[0].read_bytes())
            version = record.pop("format")
            if version not in range(1, FORMAT_VERSION + 1):
                raise UserError(f"It is stored in format {version}. Upgrade melodyfw-survey.")
            items = [Item(**item) for item in record.pop("items")]
            return Survey(folder=found[0].parent, items=items, **record)
        except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError):
            raise UserError("It is damaged. Restore it from a copy.") from None
