"""What the words in one cell of a sheet mean."""

import re
import unicodedata

from melodyfw import UserError
from melodyfw.errors import excerpt
from melodyfw_survey.questions import NO_DIFFERENCE, ORIGINS, Question
from melodyfw_survey.survey import Survey

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—"}
_POINT = re.compile(r"(\d{1,3})(?:[.,]0{1,2})?(?: ?/ ?(\d{1,3}))?(?:[\s\-–:=(.)]+([^\W\d].*))?")
"""Such as 4, 4.0, 4/5 or "4 - Agree"."""


def plain_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> str:
    """Without case or punctuation, and with M01 as m1."""
    return re.sub(r"\b([a-z])0+(?=\d)", r"\1", " ".join(re.findall(r"[^\W_]+", plain_text(text))))


def person(text: str) -> str:
    """The same for 7, 07 and 7.0; empty for a missing value or a spreadsheet's error."""
    who = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", plain_text(text))
    return "" if who in MISSING or re.fullmatch(r"#\D+[!?]", who) else who


def value_of(survey: Survey, question: Question, text: str, melodies: tuple[str, ...]) -> int | str:
    if question.kind == "text":
        return text
    if question.kind == "scale" and (match := _POINT.fullmatch(text)):
        point, top, words = (
            int(match[1]),
            int(match[2] or question.points),
            words_of(match[3] or ""),
        )
        if 1 <= point <= top == question.points and words in (
            "",
            words_of(question.words[point - 1]),
        ):
            return point
    meanings = _meanings(survey, question, melodies)
    if (value := meanings.get(text.casefold(), meanings.get(words_of(text)))) is None:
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
    loose = {words_of(words): value for words, value in pairs if words_of(words)}
    return loose | {words.casefold(): value for words, value in pairs if words}
