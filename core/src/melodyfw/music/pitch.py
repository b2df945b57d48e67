"""Pitch names. C4 is MIDI number 60."""

import re
from functools import lru_cache

from melodyfw.errors import UserError, excerpt

LINE_OF_FIFTHS = "FCGDAEB"
SPELLING = r"[A-Ga-g](?:##|bb|[#b♯♭])?"


def fifths_of(spelling: str) -> int:
    """Where a name lies on the line of fifths: F is -1, C is 0, G is 1, F# is 6."""
    sharps = sum(1 if sign in "#♯" else -1 for sign in spelling[1:])
    return LINE_OF_FIFTHS.index(spelling[0].upper()) - 1 + 7 * sharps


def spelling_of(fifths: int) -> str:
    """The name at a place on the line of fifths."""
    sharps, letter = divmod(fifths + 1, 7)
    return LINE_OF_FIFTHS[letter] + ("#" * sharps or "b" * -sharps)


def simple_spelling(fifths: int) -> str:
    """As `spelling_of`, but with one sharp or flat at most: G for F##."""
    while fifths > fifths_of("B#"):
        fifths -= 12
    while fifths < fifths_of("Fb"):
        fifths += 12
    return spelling_of(fifths)


def pitch_class(spelling: str) -> int:
    return fifths_of(spelling) * 7 % 12


def spell(pitch: int, signature: int = 0) -> tuple[str, int, int]:
    """Letter, sharps (negative for flats) and octave, in a key with `signature` sharps.

    Notes outside the scale take the nearest names: in C they are Eb, Bb, F#, C# and G#.
    """
    flattest = signature - 3
    sharps, letter = divmod(flattest + (pitch * 7 - flattest) % 12 + 1, 7)
    return LINE_OF_FIFTHS[letter], sharps, (pitch - sharps) // 12 - 1


def pitch_name(pitch: int, signature: int = 0) -> str:
    letter, sharps, octave = spell(pitch, signature)
    return f"{letter}{'#' * sharps or 'b' * -sharps}{octave}"


@lru_cache(maxsize=1024)
def parse_pitch(name: str) -> int:
    """The MIDI number of a name such as F#4 or Bb3."""
    if not (match := re.fullmatch(rf"({SPELLING})(-1|[0-9])", name)):
        raise UserError(f"{excerpt(name)} is not a pitch. Write it like C4, F#5 or Bb3.")
    spelling, octave = match.groups()
    sharps = (fifths_of(spelling) + 1) // 7
    pitch = 12 * (int(octave) + 1) + pitch_class(spelling[0]) + sharps
    if not 0 <= pitch <= 127:
        raise UserError(f"{name} is outside MIDI's range, C-1 to G9.")
    return pitch
