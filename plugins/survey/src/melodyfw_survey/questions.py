"""What listeners are asked: the questions file, and the designs that come ready-made."""

import re
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import tomli_w
from attrs import evolve, field, frozen

from melodyfw import Run, UserError, option
from melodyfw.errors import at
from melodyfw.files.settings import read_toml
from melodyfw.plugins import structure
from melodyfw_survey.words import ENGLISH, WORDS_FILE, Direction, check_words, direction_of

Design = Literal["paper", "rating", "pairwise", "human", "expert"]
Kind = Literal["choice", "scale", "origin", "pair", "group", "text"]

PER_SET: dict[Design, int] = {"paper": 3, "rating": 8, "pairwise": 5, "human": 5, "expert": 15}
PAGES = {
    "choice": "listener",
    "scale": "melody",
    "origin": "melody",
    "pair": "pair",
    "group": "end",
    "text": "end",
}
"""The page that each kind of question is asked on."""
ORIGINS = ("human", "computer")
NO_DIFFERENCE = "no difference"
LONGEST_TEXT = 2000

_USUAL_WORDS = {
    "origin": ("A person", "A computer"),
    "pair": ("The first", "The second", "No difference"),
    "group": ("No noticeable difference",),
}
_MOST_QUESTIONS = 100
_USUAL_POINTS = 5
_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
_COMPUTER = re.compile(r"(?i)\b(computer|machine|ai|program|algorithm)\b")
_HUMAN = re.compile(r"(?i)\b(human|person)\b")


@frozen(kw_only=True)
class Question:
    """One [[question]] of the questions file."""

    name: str = ""
    kind: Kind = "scale"
    text: str = ""
    choices: tuple[str, ...] = ()
    """For a scale, the words for its two ends or for every point."""
    points: int = option(_USUAL_POINTS, "A scale runs from 1 to this.", 2, 100)
    better: Literal["higher", "lower", "neither"] = "higher"
    criterion: str = ""
    """The score that this rating is held against, within each set."""
    former: dict[str, str] = field(factory=dict, hash=False)
    """For choices that are no longer offered, the choice that each became, or "" for none."""

    def __attrs_post_init__(self) -> None:
        if not _NAME.fullmatch(self.name) or not self.text.strip():
            raise UserError("It needs a text, and a name of one word, which heads its results.")
        scale_settings = (self.points, self.better, self.criterion)
        if self.kind != "scale" and scale_settings != (_USUAL_POINTS, "higher", ""):
            raise UserError("Only a scale takes points, better or a criterion.")
        self._check_choices()
        self._check_former()

    def _check_choices(self) -> None:
        count = len(self.choices)
        usual = len(_USUAL_WORDS.get(self.kind, ()))
        if len(set(self.choices)) < count:
            raise UserError("Two of its choices are the same.")
        if self.kind == "choice":
            if count < 2:
                raise UserError('It needs two choices or more, as in choices = ["Yes", "No"].')
        elif self.kind == "scale":
            if count not in (0, 2, self.points):
                raise UserError(
                    f"Give words for both ends or all {self.points} points, not {count}."
                )
        elif count not in (0, usual):
            raise UserError(
                f"A question of the kind {self.kind} takes {usual} choices, not {count}."
            )
        if self.kind == "origin":
            human, computer = self.words
            if _COMPUTER.search(human) or _HUMAN.search(computer):
                raise UserError(
                    "Its choices must be the words for human first, and then for computer."
                )

    def _check_former(self) -> None:
        if self.former and self.kind != "choice":
            raise UserError("Only a question of the kind choice takes former.")
        for old, new in self.former.items():
            if old in self.choices:
                raise UserError(f"{old!r} is still a choice. Take it out of former.")
            if new and new not in self.choices:
                raise UserError(f"former says that {old!r} became {new!r}, which is not a choice.")

    @property
    def words(self) -> tuple[str, ...]:
        """What stands beside each answer."""
        if self.kind == "scale" and len(self.choices) < self.points:
            low, high = self.choices or ("", "")
            between = ["" for _ in range(self.points - 2)]
            return (low, *between, high)
        return self.choices or _USUAL_WORDS.get(self.kind, ())


@frozen(kw_only=True)
class Questions:
    """The questions file."""

    language: str = "en"
    direction: Direction | None = None
    """Of the writing. Without it, the language decides."""
    title: str = "Listening survey"
    consent: str = ""
    thanks: str = "Your answers are saved."
    question: tuple[Any, ...] = ()
    words: dict[str, str] = field(factory=dict, hash=False)
    """Those of the pages' own words that the file sets."""

    def of(self, *kinds: Kind) -> list[Question]:
        """The questions of these kinds."""
        return [one for one in self.question if one.kind in kinds]

    def on(self, page: str) -> list[Question]:
        """The questions that are asked on this kind of page."""
        return [one for one in self.question if PAGES[one.kind] == page]

    def say(self, key: str, **values: object) -> str:
        """One of the pages' own words or sentences, with its placeholders filled in."""
        text = self.words.get(key, ENGLISH[key])
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    @property
    def letters(self) -> list[str]:
        """What listeners know the groups by."""
        return self.say("letters").split()

    def meanings(self) -> dict[str, str]:
        """For each question, what its stored answers depend on. The wording is free to change."""
        meanings = {}
        for question in self.question:
            meaning = question.kind
            if question.kind == "scale":
                meaning = f"scale of {question.points}"
            elif question.kind == "group" and self.letters != ENGLISH["letters"].split():
                meaning = f"group with the letters {' '.join(self.letters)}"  # comments use them
            meanings[question.name] = meaning
        return meanings

    def left_in_english(self) -> list[str]:
        """The settings that a survey in another language has not translated."""
        if self.language.lower().partition("-")[0] == "en":
            return []
        usual = Questions()
        left = [key for key in ("title", "thanks") if getattr(self, key) == getattr(usual, key)]
        for question in self.question:
            if question.words == _USUAL_WORDS.get(question.kind):
                left.append(f"the choices of {question.name}")
        for key, english in ENGLISH.items():
            if key != "letters" and self.say(key) == english:
                left.append(f"words.{key}")
        return left


def read_questions(path: Path) -> Questions:
    """Reads and checks a questions file."""
    with at(path):
        return parse_questions(read_toml(path))


def parse_questions(content: dict[str, Any]) -> Questions:
    """Checks the content of a questions file."""
    questions = structure(Questions, content)
    tables = questions.question
    if len(tables) > _MOST_QUESTIONS or not all(isinstance(table, dict) for table in tables):
        raise UserError(f"Give up to {_MOST_QUESTIONS} questions, each under a line [[question]].")
    asked = []
    for number, table in enumerate(tables, 1):
        with at(f"question {number}"):
            asked.append(structure(Question, table))
    usual_direction = direction_of(questions.language)
    questions = evolve(
        questions, question=tuple(asked), direction=questions.direction or usual_direction
    )
    check_words(questions.words)
    if not questions.consent.strip():
        raise UserError('It needs consent = "...", the text that a listener agrees to.')
    if not questions.of("scale", "origin", "pair"):
        raise UserError(
            "It asks about no melody. Add a question of the kind scale, origin or pair."
        )
    name, uses = Counter(one.name.casefold() for one in asked).most_common(1)[0]
    if uses > 1:
        raise UserError(f"Two questions are called {name}. Rename one.")
    return questions


def design_text(design: Design, run: Run) -> str:
    """A ready-made questions file. The expert's has a question for each of the run's criteria."""
    folder = files("melodyfw_survey") / "designs"
    parts = [(folder / f"{name}.toml").read_text("utf-8") for name in ("opening", design)]
    if design == "expert":
        parts += _expert_questions(run)
    parts.append(WORDS_FILE.read_text("utf-8"))
    return "\n".join(parts)


def _expert_questions(run: Run) -> list[str]:
    if not run.measures:
        raise UserError("The run has no scores for an expert's ratings to be held against.")
    tables = []
    for name, better, is_total in run.measures:
        if is_total:
            text = "How musical is it as a whole?"
        else:
            text = f"{name.capitalize()}. {run.manifest.criteria[name].summary}"
        question = {
            "name": re.sub(r"[^\w-]", "-", name),
            "text": text,
            "choices": ["Low", "High"],
            "better": better,
            "criterion": name,
        }
        tables.append("[[question]]\n" + tomli_w.dumps(question))
    return tables
