"""What stands in quotes in ABC: chord symbols, signs of form, and other text."""

import re
from functools import lru_cache
from typing import NamedTuple

from melodyfw import UserError, chord_name
from melodyfw.errors import excerpt
from melodyfw.files.repairs import doubtful
from melodyfw_formats.notation.signs import Sign, signs_in

ALTERNATIVES_LEFT_OUT = "left out alternative chords"

_PLACEMENTS = tuple("^_<>@")
_NOTTINGHAM_QUALITIES = {"d": "dim", "a": "aug"}
_DYNAMICS = re.compile(r"f+[pz]?")
_LIKE_A_CHORD = re.compile(r"\(?(?:[A-Ha-h]|Do|Re|Mi|Fa|Sol|La|Si)[#b]?(?:m|\S*[\d#+/(]\S*)?\)?")


class Quote(NamedTuple):
    """Several chords share the length of their note."""

    chords: tuple[str, ...] = ()
    signs: tuple[Sign, ...] = ()
    repair: str | None = None


@lru_cache(maxsize=4096)
def parse_quote(text: str) -> Quote:
    """Reads the text between the quotes. One that begins with a placement is never a chord."""
    text = text.strip()
    if text.startswith(_PLACEMENTS) or text.endswith((" MAJOR", " MINOR")):  # a heading
        return Quote(signs=signs_in(text))

    first, *alternatives = re.split(r";|\\n|(?<=\S) ?\((?=[A-G])", text)
    whole = _chord(first)
    chords = [whole] if whole else [_chord(word) for word in first.split()]
    if chords and all(chords):
        repair = ALTERNATIVES_LEFT_OUT if alternatives else None
        return Quote(tuple(filter(None, chords)), repair=repair)

    signs = signs_in(text)
    if signs:
        return Quote(signs=signs)
    if (_LIKE_A_CHORD.fullmatch(text) and not _DYNAMICS.fullmatch(text)) or any(chords):
        return Quote(repair=doubtful(f"left out an unknown chord, {excerpt(text)}"))
    if re.match("[A-G]", text):
        return Quote(repair=f"took {excerpt(text)} for text, and not for a chord")
    return Quote()


def _chord(text: str) -> str | None:
    """Also reads Nottingham's dialect: Cd is diminished, Ca augmented, and D/f+ is D/F#."""
    text = re.sub(r"^\((.*)\)$", r"\1", text.strip())
    text = re.sub(r"(?<=/[a-g])\+$", "#", text)
    dialect = re.fullmatch(r"([A-G][#b]?)([da])(7?(?:/.*)?)", text)
    if dialect:
        text = dialect[1] + _NOTTINGHAM_QUALITIES[dialect[2]] + dialect[3]
    if re.fullmatch(r"[a-g][#b]?m7?", text):
        text = text.capitalize()
    try:
        return chord_name(text)
    except UserError:
        return None
