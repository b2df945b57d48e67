"""The paper's plan of phrases, such as "A A(sequence) B(turn) C", laid out over the bars.

It says how a phrase develops an earlier one, which `--form` does not: that only repeats sections.
"""

import re
from typing import NamedTuple

from melodyfw.errors import UserError, excerpt, unknown

TECHNIQUES = (
    "repetition",
    "sequence",
    "inversion",
    "retrograde",
    "augmentation",
    "diminution",
    "varied-ending",
    "same-rhythm",
)
_WHOLE_FORM = re.compile(r"(?:\s*[A-Z](?:\([^()]+\))?){1,64}\s*")
_LETTER_AND_MARKS = re.compile(r"([A-Z])(?:\(([^()]+)\))?")


class Phrase(NamedTuple):
    """A phrase's place in the melody, and its role."""

    start: int
    end: int | None
    """None if it runs to a number of notes."""
    source: int | None = None
    """The phrase that it develops; None if it is new."""
    techniques: tuple[str, ...] = ()
    """One is drawn for each melody."""
    turn: bool = False
    closes: bool = False


def parse_form(text: str) -> list[Phrase]:
    """One section, with times counted in phrases."""
    if not _WHOLE_FORM.fullmatch(text):
        raise UserError(
            f'{excerpt(text)} is not a form. Write it like AABA or "A A(sequence) B C".'
        )
    first_place: dict[str, int] = {}
    phrases = []
    for place, (letter, marks) in enumerate(_LETTER_AND_MARKS.findall(text)):
        names = _mark_names(marks)
        is_new = letter not in first_place
        if is_new and set(names) <= {"turn"}:
            first_place[letter] = place
            phrases.append(Phrase(place, place + 1, turn=bool(names)))
        elif not is_new and "turn" not in names:
            phrases.append(Phrase(place, place + 1, first_place[letter], names or ("repetition",)))
        else:
            raise UserError(
                f"In {letter}({marks}): a technique needs an earlier {letter}, and a turn a new "
                "letter."
            )
    if sum(phrase.turn for phrase in phrases) > 1:
        raise UserError("A form can have only one turn.")
    return phrases


def _mark_names(marks: str) -> tuple[str, ...]:
    if not marks:
        return ()
    known = [*TECHNIQUES, "turn"]
    names = tuple(mark.strip().replace(" ", "-") for mark in marks.split("/"))
    for name in names:
        if name not in known:
            raise unknown("technique", name, known)
    return names


def lay_out(section: list[Phrase], bars: int, phrase_bars: int, bar: int) -> list[Phrase]:
    """The section repeats to fill the bars, and always ends with its last phrase.

    Bars left over lengthen the close, which is then written anew.
    """
    count = max(bars // phrase_bars, 1)
    ticks = phrase_bars * bar
    closing_role = len(section) - 1
    phrases = []
    for place in range(count):
        role = closing_role if place == count - 1 else place % len(section)
        phrase = _in_role(section, role, place)
        start = place * ticks
        phrases.append(phrase._replace(start=start, end=start + ticks, closes=role == closing_role))
    if count * phrase_bars != bars:
        phrases[-1] = Phrase(phrases[-1].start, bars * bar, closes=True)
    return phrases


def _in_role(section: list[Phrase], role: int, place: int) -> Phrase:
    """The section's phrase `role`, as it is at some place of the melody. Its times are not set."""
    if place >= len(section):
        return Phrase(0, 0, role, ("repetition",))
    phrase = section[role]
    if phrase.source is not None and phrase.source >= place:  # the melody is too short to hold it
        return Phrase(0, 0)
    return phrase if role <= place else phrase._replace(turn=False)
