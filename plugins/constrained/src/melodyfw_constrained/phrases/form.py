"""A form such as "A A(sequence) B(turn) C", laid out over the bars."""

import re
from typing import NamedTuple

from melodyfw import UserError, excerpt, unknown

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


class Phrase(NamedTuple):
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
    if not re.fullmatch(r"(?:\s*[A-Z](?:\([^()]+\))?){1,64}\s*", text):
        raise UserError(
            f'{excerpt(text)} is not a form. Write it like AABA or "A A(sequence) B C".'
        )
    first: dict[str, int] = {}
    phrases = []
    for place, (letter, marks) in enumerate(re.findall(r"([A-Z])(?:\(([^()]+)\))?", text)):
        names = tuple(mark.strip().replace(" ", "-") for mark in marks.split("/") if marks)
        for name in {*names} - {*TECHNIQUES, "turn"}:
            raise unknown("technique", name, [*TECHNIQUES, "turn"])
        if letter not in first and {*names} <= {"turn"}:
            first[letter] = place
            phrases.append(Phrase(place, place + 1, turn=bool(names)))
        elif letter in first and "turn" not in names:
            phrases.append(Phrase(place, place + 1, first[letter], names or ("repetition",)))
        else:
            raise UserError(
                f"In {letter}({marks}): a technique needs an earlier {letter}, and a turn a new "
                "letter."
            )
    if sum(phrase.turn for phrase in phrases) > 1:
        raise UserError("A form can have only one turn.")
    return phrases


def lay_out(section: list[Phrase], bars: int, phrase_bars: int, bar: int) -> list[Phrase]:
    """The section repeats to fill the bars, and always ends with its last phrase.

    Bars left over lengthen the close, which is then written anew.
    """
    count, size = max(bars // phrase_bars, 1), phrase_bars * bar
    phrases = []
    for place in range(count):
        role = len(section) - 1 if place == count - 1 else place % len(section)
        phrase = section[role] if role <= place else section[role]._replace(turn=False)
        if place >= len(section):
            phrase = Phrase(0, 0, role, ("repetition",))
        if phrase.source is not None and phrase.source >= place:
            phrase = Phrase(0, 0)
        phrases.append(
            phrase._replace(
                start=place * size, end=(place + 1) * size, closes=role == len(section) - 1
            )
        )
    if count * size != bars * bar:
        phrases[-1] = Phrase(phrases[-1].start, bars * bar, closes=True)
    return phrases
