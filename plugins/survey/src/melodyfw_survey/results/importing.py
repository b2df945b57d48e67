"""Answers from a form service or a spreadsheet.

A cell is an answer once its column's heading and its row, together, name a question and the
melodies that it needs. So a row may hold one listener, one melody or one answer.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from melodyfw import UserError, at, csv_table, excerpt, unknown
from melodyfw_survey.questions import NO_DIFFERENCE, ORIGINS, PAGES, Question
from melodyfw_survey.store import Answer, Responses
from melodyfw_survey.survey import Survey

LARGEST_FILE = 200 << 20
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
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—"}
_YES = re.compile(r"(yes|y|true|1|x|ok|checked|(i )?(agree|consent|accept))\b")
_NO = re.compile(r"(no|n|false|0|(i )?(do not|don t|disagree|decline))\b")
_TOTALS = re.compile(r"(grand )?(totals?|sum|mean|average|median|count|sd|stdev)")
_POINT = re.compile(r"(\d{1,3})(?:[.,]0{1,2})?(?: ?/ ?(\d{1,3}))?(?:[\s\-–:=(.)]+([^\W\d].*))?")
"""Such as 4, 4.0, 4/5 or "4 - Agree"."""
_MELODIES = {"melody": 1, "pair": 2}


class Column(NamedTuple):
    place: int
    question: Question | None
    melodies: tuple[str, ...]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _plain(text)))


def form_headings(survey: Survey) -> list[str]:
    """For a sheet with a row for each listener."""
    sets = [survey.names(label) for label in survey.groups]
    subjects = {
        "melody": sorted(survey.by_name, key=lambda name: (name[0], len(name), name)),
        "pair": [
            f"{a} vs {b}"
            for i, one in enumerate(sets)
            for other in sets[:i]
            for a, b in zip(one, other, strict=True)
        ],
    }
    return ["listener"] + [
        f"{subject} {question.name}".strip()
        for page in ("listener", "melody", "pair", "end")
        for subject, question in product(subjects.get(page, [""]), survey.questions.on(page))
    ]


def read_ratings(survey: Survey, paths: Iterable[Path]) -> tuple[Responses, list[str]]:
    """The answers, and notes on what was left out. Listeners get numbers in place of any names."""
    responses, notes = Responses([], {}), []
    for path in paths:
        with at(path):
            if path.stat().st_size > LARGEST_FILE:
                raise UserError(f"It is over the limit of {LARGEST_FILE >> 20} MB.")
            sheet = Sheet(survey, path.read_text("utf-8-sig", errors="replace"))
            notes += [f"{path.name}: {note}" for note in sheet.read_into(responses)]
    return responses, notes


class Sheet:
    def __init__(self, survey: Survey, text: str) -> None:
        self.survey, self.questions = survey, {_words(q.name): q for q in survey.questions.question}
        self.names = {name.casefold(): name for name in survey.by_name}
        self.headings, self.rows = csv_table(text, self._are_headings)
        if not self.headings:
            example = ",".join(form_headings(survey)[:4])
            raise UserError(
                f"It has no row of headings such as {example}. Save it as CSV, in UTF-8."
            )
        self.roles: dict[str, int] = {}
        self.columns: list[Column] = []
        self.ignored: list[str] = []
        for place, heading in enumerate(self.headings):
            with at(f"the column {excerpt(heading)}"):
                self._take(place, heading)
        if "question" in self.roles and "value" in self.roles:
            self.columns.append(Column(self.roles["value"], None, ()))
        if {"melody", "question"} & self.roles.keys() and "listener" not in self.roles:
            self.roles["listener"] = -1  # one listener, such as an expert

    def _role(self, heading: str) -> str | None:
        if (words := _words(heading)) in self.questions:
            return None
        words = re.sub(r" (id|no|number|name|code)$", "", words)
        role = next((role for role, names in _ROLES.items() if re.fullmatch(names, words)), None)
        return role or ("consent" if _CONSENT.search(words) else None)

    def _are_headings(self, headings: list[str]) -> bool:
        known = [h for h in headings if self._role(h) or self._asked(h) or self._melodies(h)]
        return len(known) > 1

    def _melodies(self, text: str) -> tuple[str, ...]:
        words = re.sub(r"\b([a-z])0+(?=\d)", r"\1", _words(text)).split()
        return tuple(dict.fromkeys(self.names[word] for word in words if word in self.names))

    def _asked(self, heading: str) -> list[Question]:
        """By its whole text if that is there, since one's text may hold another's name."""
        words, questions = f" {_words(heading)} ", self.questions
        found = {_words(q.text): q for q in questions.values() if f" {_words(q.text)} " in words}
        found = found or {name: q for name, q in questions.items() if f" {name} " in words}
        return [
            q
            for part, q in found.items()
            if not any(f" {part} " in f" {w} " for w in found if w != part)
        ]

    def _take(self, place: int, heading: str) -> None:
        asked, melodies = self._asked(heading), self._melodies(heading)
        if (role := self._role(heading)) and not melodies:
            if self.roles.setdefault(role, place) != place:
                raise UserError(f"Another column holds the {role} too. Delete or rename one.")
            return
        if melodies and not asked:
            asked = self.survey.questions.on("melody" if len(melodies) == 1 else "pair")
        if len(asked) > 1 or (melodies and not asked):
            names = ", ".join(question.name for question in asked or self.questions.values())
            raise UserError(f"Which question is it? Put one of these in its heading: {names}.")
        if asked:
            self.columns.append(Column(place, asked[0], melodies))
        elif any(row[place] for row in self.rows.values()):
            self.ignored.append(heading or f"column {place + 1}")

    def _cell(self, row: list[str], role: str) -> str:
        return row[place] if (place := self.roles.get(role, -1)) >= 0 else ""

    def read_into(self, responses: Responses) -> Iterator[str]:
        """Adds its listeners after those that are there, and yields notes."""
        people: dict[object, list[int]] = {}
        for line, row in self.rows.items():
            who = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", _plain(self._cell(row, "listener")))
            who = "" if who in _MISSING or re.fullmatch(r"#\D+[!?]", who) else who
            if _TOTALS.fullmatch(_words(who or next(filter(None, row)))):
                yield (
                    f"line {line}, {excerpt(next(filter(None, row)))}, is no listener's, and is "
                    "left out."
                )
            elif who or self.roles.get("listener") == -1:
                people.setdefault(who, []).append(line)
            elif {"melody", "question"} & self.roles.keys():
                raise UserError(f"line {line} names no listener. Fill that in on every row.")
            else:
                people[line] = [line]
        declined, before = 0, len(responses.answers)
        for lines in people.values():
            if self._declined(lines):
                declined += 1
            elif answers := self._answers(len(responses.finished) + 1, lines):
                responses.answers.extend(answers)
                responses.finished[answers[0].listener] = self._finished(lines, answers)
        if len(responses.answers) == before:
            raise UserError(
                "It holds no answers to this survey's questions."
                + " No one consented." * bool(declined)
            )
        if declined:
            yield f"{declined:,} did not consent, and their rows are left out."
        if self.ignored:
            yield (
                "these columns name no question, and are left out: "
                f"{', '.join(map(excerpt, self.ignored))}."
            )

    def _declined(self, lines: list[int]) -> bool:
        if "consent" not in self.roles:
            return False
        said = {
            line: words
            for line in lines
            if (words := _words(self._cell(self.rows[line], "consent")))
        }
        for line, words in said.items():
            if not (_NO.match(words) or _YES.match(words)):
                raise UserError(f"line {line}: is {excerpt(words)} consent? Write yes or no.")
        return not said or any(map(_NO.match, said.values()))

    def _finished(self, lines: list[int], answers: list[Answer]) -> bool:
        """As the sheet says, or else if they rated as many melodies as a listener is dealt."""
        if said := _words(self._cell(self.rows[lines[0]], "finished")):
            return bool(_YES.match(said))
        sets, questions = len(self.survey.groups), self.survey.questions
        due = (
            len(questions.on("melody")) * sets + len(questions.on("pair")) * sets * (sets - 1) // 2
        )
        return sum(bool(answer.melody) for answer in answers) >= due * self.survey.each

    def _answers(self, listener: int, lines: list[int]) -> list[Answer]:
        answers: dict[object, Answer] = {}
        for line, column in product(lines, self.columns):
            row = self.rows[line]
            try:
                if not (answer := self._answer(listener, row, column)):
                    continue
                key = answer.question, frozenset([answer.melody, answer.other])
                earlier = answers.setdefault(key, answer)
                # What is said of the listener may stand on each of their rows.
                if earlier is not answer and (answer.melody or earlier.value != answer.value):
                    what = " ".join(filter(None, [answer.melody, answer.other, answer.question]))
                    raise UserError(
                        f"The same listener answers {what} twice. Keep one, or number the "
                        "listeners in a column called listener."
                    )
            except UserError as error:
                raise UserError(
                    f"line {line}, {excerpt(self.headings[column.place])}: {error}"
                ) from None
        return list(answers.values())

    def _answer(self, listener: int, row: list[str], column: Column) -> Answer | None:
        text, question = row[column.place], column.question
        if not text:
            return None
        if not question:
            name = self._cell(row, "question")
            if not (question := self.questions.get(_words(name))):
                if len(asked := self._asked(name)) != 1:
                    raise unknown("question", name, [one.name for one in self.questions.values()])
                question = asked[0]
        if (
            text.casefold() in _MISSING - {*map(str.casefold, question.choices)}
            and question.kind != "text"
        ):
            return None
        needed = _MELODIES.get(PAGES[question.kind], 0)
        melodies = (column.melodies or self._row_melodies(row)) if needed else ()
        if len(melodies) != needed:
            many = (
                ("one melody", "a column called melody")
                if needed == 1
                else ("two melodies", "columns called melody and other")
            )
            raise UserError(
                f"{question.name} is about {many[0]}, such as {self.survey.items[0].name}. "
                f"Say which, in its heading or in {many[1]}."
            )
        if needed == 2 and len({self.survey.by_name[name].set for name in melodies}) < 2:
            raise UserError(f"{' and '.join(melodies)} are of one set, so they compare no sets.")
        page = self._cell(row, "page")
        value = self._value(question, text, melodies)
        melody, other, *_ = (*melodies, "", "")
        return Answer(
            listener, int(page) if page.isdecimal() else None, question.name, melody, other, value
        )

    def _row_melodies(self, row: list[str]) -> tuple[str, ...]:
        melodies: tuple[str, ...] = ()
        for text in filter(None, (self._cell(row, "melody"), self._cell(row, "other"))):
            if not (named := self._melodies(text)):
                raise UserError(
                    f"The survey has no melody {excerpt(text)}. Its audio folder has their names."
                )
            melodies += named
        if melodies and self._cell(row, "generator") in self.survey.groups:
            item, number = self.survey.by_name[melodies[0]], self._cell(row, "number")
            if item.set != self._cell(row, "generator") or (
                number.isdecimal() and int(number) != item.number
            ):
                raise UserError(
                    f"{item.name} is {item.set}/{item.number} here. Is this file another survey's?"
                )
        return melodies

    def _value(self, question: Question, text: str, melodies: tuple[str, ...]) -> int | str:
        if question.kind == "text":
            return text
        if question.kind == "scale" and (match := _POINT.fullmatch(text)):
            point, top, words = (
                int(match[1]),
                int(match[2] or question.points),
                _words(match[3] or ""),
            )
            if 1 <= point <= top == question.points and words in (
                "",
                _words(question.words[point - 1]),
            ):
                return point
        meanings = _meanings(self.survey, question, melodies)
        if (value := meanings.get(text.casefold(), meanings.get(_words(text)))) is None:
            if question.kind == "scale":
                words = ", ".join(filter(None, question.words))
                raise UserError(
                    f"{excerpt(text)} is not a whole number from 1 to {question.points}"
                    + f", nor one of {words}" * bool(words)
                    + "."
                )
            raise UserError(
                f"{excerpt(text)} is not one of "
                f"{', '.join(map(str, dict.fromkeys(meanings.values())))}."
            )
        return value


def _meanings(
    survey: Survey, question: Question, melodies: tuple[str, ...]
) -> dict[str, int | str]:
    """What each way of writing an answer stands for."""
    ties = [
        (words, NO_DIFFERENCE)
        for words in (NO_DIFFERENCE, "neither", "tie", "same", "no preference")
    ]
    pairs: list[tuple[str, int | str]] = []
    if question.kind == "scale":
        pairs += [(words, point) for point, words in enumerate(question.words, 1)]
    elif question.kind == "origin":
        pairs += zip([*ORIGINS, *question.words, "person", "machine"], ORIGINS * 3, strict=True)
    elif question.kind == "pair":
        pairs += zip([*melodies, "first", "second"], melodies * 2, strict=True)
        pairs += [*zip(question.words, [*melodies, NO_DIFFERENCE], strict=True), *ties]
    elif question.kind == "group":
        pairs += [
            (f"{group}{letter}", letter)
            for letter in sorted(survey.groups.values())
            for group in ("", "group ")
        ]
        pairs += [(question.words[0], NO_DIFFERENCE), *ties]
    else:
        pairs += [(choice, choice) for choice in question.choices]
    loose = {_words(words): value for words, value in pairs if _words(words)}
    return loose | {words.casefold(): value for words, value in pairs if words}
