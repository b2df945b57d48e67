"""Numbers and note values, as MusicXML writes them."""

import re
from fractions import Fraction
from functools import lru_cache

from melodyfw import UserError
from melodyfw.errors import excerpt

_NAMES = ("breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th", "256th")
NOTE_VALUES = {name: Fraction(8, 2**halvings) for halvings, name in enumerate(_NAMES)}
"""In quarter notes."""
_MOST_DOTS = 9


@lru_cache(maxsize=1024)
def number(text: str | None, element: str) -> int | Fraction:
    """The exact value of a decimal. `element` names it in the error if it is none."""
    if not re.fullmatch(r"\s*[+-]?(\d{1,12}(\.\d{0,20})?|\.\d{1,20})\s*", text or "", re.ASCII):
        raise UserError(f"Its <{element}> is {excerpt(text or '')}, which is not a number.")
    value = Fraction((text or "").strip())
    return value.numerator if value.denominator == 1 else value


def dotted(name: str, dots: int) -> Fraction:
    """The quarter notes in a note value such as "half", with so many dots."""
    return NOTE_VALUES[name] * (2 - Fraction(1, 2 ** min(dots, _MOST_DOTS)))
