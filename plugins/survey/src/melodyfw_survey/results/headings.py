"""What each column of a sheet holds, going by its heading."""

import re
from itertools import combinations, product
from typing import NamedTuple

from melodyfw import UserError
from melodyfw.errors import at, excerpt
from melodyfw_survey.questions import Question
from melodyfw_survey.results.cells import words_of
from melodyfw_survey.survey import Survey

_ROLES = {
    "listener": "listener|participant|respondent|subject|rater|expert",
    "melody": "melody|clip|stimulus|tune",
    "other": "other|other melody",
    "question": "question",
    "value": "value|answer|response",
    "finished": "finished",
    "page": "page",
    "generator": "generator|set",
    "number": "number",
}
_CONSENT = re.compile(r"\bconsent|\b(agree|willing|happy) to (take part|participate)")
_FILLING = re.compile(r"melody|melodies|clip|tune|wav|vs|or|and|of|for|the|please|rate|q?\d+")


class Column(NamedTuple):
    place: int
    question: Question | None
    """None where each row names its own."""
    melodies: tuple[str, ...]


def form_headings(survey: Survey) -> list[str]:
    """For a sheet with a row for each listener. The sets take turns to come first in a pair."""
    sets = combinations(map(survey.names, survey.groups), 2)
    pairs = [pair for one, other in sets for pair in zip(one, other, strict=True)]
    subjects = {
        "melody": sorted(survey.by_name, key=lambda name: (name[0], len(name), name)),
        "pair": [" vs ".join(pair[:: (-1) ** turn]) for turn, pair in enumerate(pairs)],
    }
    return ["listener"] + [
        f"{subject} {question.name}".strip()
        for page in ("listener", "melody", "pair", "end")
        for subject, question in product(subjects.get(page, [""]), survey.questions.on(page))
    ]


class Layout:
    """Columns of answers, and the places of columns with a role, such as naming the listener."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.questions = {words_of(one.name): one for one in survey.questions.question}
        self.names = {name.casefold(): name for name in survey.by_name}
        self.roles: dict[str, int] = {}
        self.columns: list[Column] = []
        self.ignored: list[int] = []
        self.guessed: dict[str, str] = {}
        """For a question, the first heading that says more than its name."""

    def knows(self, headings: list[str]) -> bool:
        return sum(bool(self._role(h) or self.asked(h) or self.melodies(h)) for h in headings) > 1

    def take(self, headings: list[str]) -> None:
        for place, heading in enumerate(headings):
            with at(f"the column {excerpt(heading)}"):
                self._take(place, heading)
        if "question" in self.roles and "value" in self.roles:
            self.columns.append(Column(self.roles["value"], None, ()))

    def melodies(self, text: str) -> tuple[str, ...]:
        named = (self.names[word] for word in words_of(text).split() if word in self.names)
        return tuple(dict.fromkeys(named))

    def asked(self, text: str) -> list[Question]:
        """By its whole text if that is there, since one's text may hold another's name."""
        words, named = f" {words_of(text)} ", self.questions
        found = {part: q for q in named.values() if f" {(part := words_of(q.text))} " in words}
        found = found or {name: q for name, q in named.items() if f" {name} " in words}
        return [q for part, q in found.items() if sum(f" {part} " in f" {w} " for w in found) == 1]

    def _role(self, heading: str) -> str | None:
        if (words := words_of(heading)) in self.questions:
            return None
        words = re.sub(r" (id|no|number|name|code)$", "", words)
        role = next((role for role, names in _ROLES.items() if re.fullmatch(names, words)), None)
        return role or ("consent" if _CONSENT.search(words) else None)

    def _take(self, place: int, heading: str) -> None:
        asked, melodies = self.asked(heading), self.melodies(heading)
        if (role := self._role(heading)) and not melodies:
            if self.roles.setdefault(role, place) != place:
                raise UserError(f"Another column holds the {role} too. Delete or rename one.")
            return
        rest = {
            w
            for w in words_of(heading).split()
            if w not in self.names and not _FILLING.fullmatch(w)
        }
        if melodies and not asked and not rest:
            asked = self.survey.questions.on("melody" if len(melodies) == 1 else "pair")
        if len(asked) > 1 or (melodies and not asked):
            names = ", ".join(question.name for question in asked or self.questions.values())
            raise UserError(
                f"Which question is it? Put one of these in its heading, or delete it: {names}."
            )
        if not asked:
            self.ignored.append(place)
            return
        if rest - {*words_of(f"{asked[0].name} {asked[0].text}").split()}:
            self.guessed.setdefault(asked[0].name, heading)
        self.columns.append(Column(place, asked[0], melodies))
