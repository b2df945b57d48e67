"""Answers from a form service or a spreadsheet.

A cell is an answer once its column's heading and its row, together, name a question and the
melodies that it needs. So a row may hold one listener, one melody or one answer.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from melodyfw import UserError
from melodyfw.errors import at, excerpt, unknown
from melodyfw.files.cells import csv_table
from melodyfw_survey.questions import PAGES
from melodyfw_survey.results.cells import MISSING, person, value_of, words_of
from melodyfw_survey.results.headings import Column, Layout, form_headings
from melodyfw_survey.results.names import melody_name, set_name
from melodyfw_survey.store import Answer, Responses
from melodyfw_survey.survey import Item, Survey

LARGEST_FILE = 200 << 20
_YES = re.compile(r"(yes|y|true|1|x|ok|checked|(i )?(agree|consent|accept))\b")
_NO = re.compile(r"(no|n|false|0|(i )?(do not|don t|disagree|decline))\b")
_TOTALS = re.compile(
    r"(\w+ ){0,2}((sub)?totals?|sum|mean|average|avg|median|count|sd|stdev|minimum|maximum)"
    r"( \w+){0,2}"
)
_MELODIES = {"melody": 1, "pair": 2}


def read_ratings(
    survey: Survey, paths: Iterable[Path], responses: Responses, keep_codes: bool = False
) -> list[str]:
    """Adds to `responses`, with numbers in place of listeners' names, and gives notes.

    With `keep_codes`, the names are kept beside the numbers.
    """
    notes = []
    for path in paths:
        with at(path):
            if path.stat().st_size > LARGEST_FILE:
                raise UserError(f"It is over the limit of {LARGEST_FILE >> 20} MB.")
            try:
                text = path.read_text("utf-8-sig")
            except UnicodeDecodeError:
                raise UserError("It is not UTF-8 text. Save it as CSV, in UTF-8.") from None
            sheet = Sheet(survey, text, keep_codes)
            notes += [f"{path.name}: {note}" for note in sheet.read_into(responses)]
    return notes


class Sheet:
    def __init__(self, survey: Survey, text: str, keep_codes: bool = False) -> None:
        self.survey = survey
        self.layout = Layout(survey)
        self.keep_codes = keep_codes
        self.headings, self.rows = csv_table(text, self.layout.knows)
        if not self.headings:
            example = ",".join(form_headings(survey)[:4])
            raise UserError(
                f"It has no row of headings such as {example}. Save it as CSV, in UTF-8."
            )
        self.layout.take(self.headings)
        if keep_codes and "listener" not in self.layout.roles:
            raise UserError(
                "It has no column of participants' codes to keep. Head that column participant, "
                "or leave out --keep-codes."
            )

    def _cell(self, row: list[str], role: str) -> str:
        return row[self.layout.roles[role]] if role in self.layout.roles else ""

    def read_into(self, responses: Responses) -> Iterator[str]:
        """Adds its listeners after those that are there, and yields notes."""
        if others := self._others():
            yield (
                "these lines are totals, previews or headings, and are left out: "
                f"{', '.join(map(str, others))}."
            )
        declined, before = 0, len(responses.answers)
        for lines in self._people(others):
            if self._declined(lines):
                declined += 1
            elif answers := self._answers(max(responses.finished, default=0) + 1, lines):
                responses.answers.extend(answers)
                responses.finished[answers[0].listener] = self._finished(lines, answers)
                if self.keep_codes:
                    code = self._cell(self.rows[lines[0]], "listener")
                    responses.codes[answers[0].listener] = code
        if len(responses.answers) == before:
            raise UserError(
                "It holds no answers to this survey's questions."
                + " No one consented." * bool(declined)
            )
        if declined:
            yield f"{declined:,} did not consent, and their rows are left out."
        if ignored := [
            excerpt(self.headings[place] or f"column {place + 1}")
            for place in self.layout.ignored
            if any(row[place] for row in self.rows.values())
        ]:
            yield f"these columns name no question, and are left out: {', '.join(ignored)}."
        for name, heading in self.layout.guessed.items():
            yield f"{excerpt(heading)} is taken to be {name}."
        sets = {item.name: item.set for item in self.survey.items}
        orders = Counter(
            (sets[a.melody], sets[a.other]) for a in responses.answers[before:] if a.other
        )
        for (first, second), times in orders.items():
            if times > 2 * orders[second, first] + 1:
                yield (
                    f"{first} mostly comes before {second}, so a liking for one side looks like a "
                    "preference."
                )

    def _others(self) -> list[int]:
        """Lines that are no listener's. Max and Min are names, unless both are there."""
        labels = {
            line: words_of(self._cell(row, "listener") or next(filter(None, row)))
            for line, row in self.rows.items()
        }
        totals = {label for label in labels.values() if _TOTALS.fullmatch(label)}
        totals -= self.layout.questions.keys()
        if {"min", "max"} <= {*labels.values()}:
            totals |= {"min", "max"}
        lines = {line for line, label in labels.items() if label in totals}
        for line, row in self.rows.items():  # Qualtrics has more headings, down to a row of its ids
            if row[0].startswith('{"ImportId"'):
                lines.update(above for above in self.rows if above <= line)
            elif "Survey Preview" in row:
                lines.add(line)
        return sorted(lines)

    def _people(self, others: list[int]) -> Iterable[list[int]]:
        """The lines of each. With no column of listeners, rows of melodies are all one person's."""
        people: dict[object, list[int]] = {}
        roles = self.layout.roles
        for line in sorted(self.rows.keys() - others):
            who = person(self._cell(self.rows[line], "listener"))
            if "melody" not in roles and "question" not in roles:
                people.setdefault(who or line, []).append(line)
            elif who or "listener" not in roles:
                people.setdefault(who, []).append(line)
            else:
                raise UserError(f"line {line} names no listener. Fill that in on every row.")
        return people.values()

    def _declined(self, lines: list[int]) -> bool:
        if "consent" not in self.layout.roles:
            return False
        said = {
            line: words
            for line in lines
            if (words := words_of(self._cell(self.rows[line], "consent")))
        }
        for line, words in said.items():
            if not (_NO.match(words) or _YES.match(words)):
                raise UserError(f"line {line}: is {excerpt(words)} consent? Write yes or no.")
        return not said or any(map(_NO.match, said.values()))

    def _finished(self, lines: list[int], answers: list[Answer]) -> bool:
        """As the sheet says, or else if they rated as many melodies as a listener is dealt."""
        if said := words_of(self._cell(self.rows[lines[0]], "finished")):
            return bool(_YES.match(said))
        sets, questions = len(self.survey.groups), self.survey.questions
        due = (
            len(questions.on("melody")) * sets + len(questions.on("pair")) * sets * (sets - 1) // 2
        )
        return sum(bool(answer.melody) for answer in answers) >= due * self.survey.each

    def _answers(self, listener: int, lines: list[int]) -> list[Answer]:
        answers: dict[object, Answer] = {}
        for line, column in product(lines, self.layout.columns):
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
            if not (question := self.layout.questions.get(words_of(name))):
                if len(asked := self.layout.asked(name)) != 1:
                    raise unknown(
                        "question", name, [one.name for one in self.layout.questions.values()]
                    )
                question = asked[0]
        if (
            text.casefold() in MISSING - {*map(str.casefold, question.choices)}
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
        value = value_of(self.survey, question, text, melodies)
        melody, other, *_ = (*melodies, "", "")
        return Answer(
            listener, int(page) if page.isdecimal() else None, question.name, melody, other, value
        )

    def _row_melodies(self, row: list[str]) -> tuple[str, ...]:
        melodies: tuple[str, ...] = ()
        for text in filter(None, (self._cell(row, "melody"), self._cell(row, "other"))):
            if not (named := self.layout.melodies(text)):
                raise UserError(
                    f"The survey has no melody {excerpt(text)}. Its audio folder has their names."
                )
            melodies += named
        if melodies:
            self._check_source(row, self.survey.by_name[melodies[0]])
        return melodies

    def _check_source(self, row: list[str], item: Item) -> None:
        """A row that says which set and number its melody has must agree with the survey."""
        label = set_name(self._cell(row, "generator"))
        if label not in map(set_name, self.survey.groups):
            return
        number = self._cell(row, "number")
        if label != set_name(item.set) or (number.isdecimal() and int(number) != item.number):
            raise UserError(
                f"{item.name} is {melody_name(item)} here. Is this file another survey's?"
            )
