"""What listeners are asked: the questions file, and the designs that come ready-made."""

import re
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import tomli_w
from attrs import frozen

from melodyfw import Run, UserError, at, option, read_toml, structure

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
ORIGINS, NO_DIFFERENCE = ("human", "computer"), "no difference"
LONGEST_TEXT = 2000

_USUAL_WORDS = {
    "origin": ("A person", "A computer"),
    "pair": ("The first", "The second", "No difference"),
    "group": ("No noticeable difference",),
}
_MOST_QUESTIONS = 100


@frozen(kw_only=True)
class Question:
    name: str = ""
    kind: Kind = "scale"
    text: str = ""
    choices: tuple[str, ...] = ()
    """For a scale, the words for its two ends or for every point."""
    points: int = option(5, "A scale runs from 1 to this.", 2, 100)
    better: Literal["higher", "lower", "neither"] = "higher"
    criterion: str = ""
    """The score that this rating is held against, within each set."""

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(r"[^\W\d_][\w-]{0,39}", self.name) or not self.text.strip():
            raise UserError("It needs a text, and a name of one word, which heads its results.")
        count, usual = len(self.choices), len(_USUAL_WORDS.get(self.kind, ()))
        if len({*self.choices}) < count:
            raise UserError("Two of its choices are the same.")
        if self.kind != "scale" and (self.points, self.better, self.criterion) != (5, "higher", ""):
            raise UserError("Only a scale takes points, better or a criterion.")
        if (
            self.kind == "origin"
            and count == 2
            and (
                re.search(r"(?i)\b(computer|machine|ai|program|algorithm)\b", self.choices[0])
                or re.search(r"(?i)\b(human|person)\b", self.choices[1])
            )
        ):
            raise UserError("Its choices must be the words for human first, and then for computer.")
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

    @property
    def words(self) -> tuple[str, ...]:
        """What stands beside each answer."""
        if self.kind == "scale" and len(self.choices) < self.points:
            low, high = self.choices or ("", "")
            return (low, *[""] * (self.points - 2), high)
        return self.choices or _USUAL_WORDS.get(self.kind, ())

    @property
    def meaning(self) -> str:
        """What a stored answer depends on. The wording is free to change."""
        return {"scale": f"scale of {self.points}"}.get(self.kind, self.kind)


@frozen(kw_only=True)
class Questions:
    title: str = "Listening survey"
    consent: str = ""
    thanks: str = "Your answers are saved."
    question: tuple[Any, ...] = ()

    def of(self, *kinds: Kind) -> list[Question]:
        return [one for one in self.question if one.kind in kinds]

    def on(self, page: str) -> list[Question]:
        return [one for one in self.question if PAGES[one.kind] == page]


def read_questions(path: Path) -> Questions:
    with at(path):
        return parse_questions(read_toml(path))


def parse_questions(content: dict[str, Any]) -> Questions:
    tables, asked = structure(Questions, content).question, []
    if len(tables) > _MOST_QUESTIONS or not all(isinstance(table, dict) for table in tables):
        raise UserError(f"Give up to {_MOST_QUESTIONS} questions, each under a line [[question]].")
    for number, table in enumerate(tables, 1):
        with at(f"question {number}"):
            asked.append(structure(Question, table))
    questions = structure(Questions, content | {"question": asked})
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
    text = "\n".join((folder / f"{name}.toml").read_text("utf-8") for name in ("opening", design))
    if design != "expert":
        return text
    if not run.measures:
        raise UserError("The run has no scores for an expert's ratings to be held against.")
    for name, better, is_total in run.measures:
        question = {
            "name": re.sub(r"[^\w-]", "-", name),
            "text": "How musical is it as a whole?"
            if is_total
            else f"{name.capitalize()}. {run.manifest['criteria'][name]['summary']}",
            "choices": ["Low", "High"],
            "better": better,
            "criterion": name,
        }
        text += "\n[[question]]\n" + tomli_w.dumps(question)
    return text
