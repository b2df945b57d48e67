"""Chord symbols and the notes that they stand for."""

import re
from functools import lru_cache
from typing import NamedTuple

from melodyfw.errors import UserError, excerpt
from melodyfw.music.pitch import fifths_of, pitch_class, pitch_name, simple_spelling, spelling_of
from melodyfw.music.qualities import (
    DEGREES,
    degree_semitones,
    forms_of,
    parse_quality,
    quality_name,
)

NO_CHORD = "N.C."

# The qualities that `name_chord` finds in notes, as semitones above the root. Where notes fit two,
# the earlier one names them. A written symbol may have any quality that `parse_quality` reads.
QUALITIES = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "7": (0, 4, 7, 10),
    "m7": (0, 3, 7, 10),
    "maj7": (0, 4, 7, 11),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "sus4": (0, 5, 7),
    "sus2": (0, 2, 7),
    "6": (0, 4, 7, 9),
    "m6": (0, 3, 7, 9),
    "dim7": (0, 3, 6, 9),
    "m7b5": (0, 3, 6, 10),
    "mmaj7": (0, 3, 7, 11),
    "7sus4": (0, 5, 7, 10),
    "7#5": (0, 4, 8, 10),
    "7b5": (0, 4, 6, 10),
    "maj7#5": (0, 4, 8, 11),
    "add9": (0, 4, 7, 14),
    "9": (0, 4, 7, 10, 14),
    "m9": (0, 3, 7, 10, 14),
    "maj9": (0, 4, 7, 11, 14),
    "7b9": (0, 4, 7, 10, 13),
    "7#9": (0, 4, 7, 10, 15),
    "11": (0, 4, 7, 10, 14, 17),
    "m11": (0, 3, 7, 10, 14, 17),
    "maj11": (0, 4, 7, 11, 14, 17),
    "13": (0, 4, 7, 10, 14, 17, 21),
    "m13": (0, 3, 7, 10, 14, 17, 21),
    "maj13": (0, 4, 7, 11, 14, 17, 21),
    "5": (0, 7),
}
_SYMBOL = re.compile(r"([A-G](?:##|bb|[#b])?)(.*?)(?:/ ?([A-Ga-g](?:##|bb|[#b])?))?")
_NO_CHORD = re.compile(r"N|(?i:n[./]? ?c\.?|no chord)")
_WORDS = ("Do", "Go")  # far more often words than diminished chords
_LONGEST_SYMBOL = 80
_ASCII_SIGNS = str.maketrans(
    {"♯": "#", "♭": "b", "𝄪": "##", "𝄫": "bb", "\N{MINUS SIGN}": "-", "–": "-", "—": "-"}
    | dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾", "°123456789+-()", strict=True))
)


class Chord(NamedTuple):
    """A symbol such as "Am7" or "D/F#", which holds from `onset` until the next chord."""

    name: str
    onset: int


class Symbol(NamedTuple):
    """A chord's name taken apart. `bass` is empty unless it is a slash chord."""

    root: str
    quality: str
    bass: str = ""

    def __str__(self) -> str:
        slash = f"/{self.bass}" if self.bass else ""
        return self.root + self.quality + slash

    @property
    def degrees(self) -> frozenset[str]:
        """Its notes as degrees above the root, such as "1", "b3" and "5"."""
        degrees = parse_quality(self.quality)
        if degrees is None:
            raise UserError(f"{excerpt(self.quality)} is not a known quality of chord.")
        return degrees

    @property
    def tones(self) -> frozenset[int]:
        """Pitch classes, without the bass of a slash chord."""
        return _tones(self)

    def inverted(self, inversion: int) -> "Symbol":
        """With its third (1), fifth (2), seventh (3) or a higher note in the bass."""
        if inversion == 0:
            return self
        stack = [degree for degree in DEGREES if degree in self.degrees]
        if not forms_of(3, stack):  # a suspended note stands where the third would
            suspended = "11" if "11" in stack else "9"
            stack.sort(key=lambda degree: degree not in ("1", suspended))
        if not 0 < inversion < len(stack):
            raise UserError(f"{self} has no inversion {inversion}.")
        bass = fifths_of(self.root) + DEGREES[stack[inversion]]
        return self._replace(bass=simple_spelling(bass))


@lru_cache(maxsize=4096)
def _tones(symbol: Symbol) -> frozenset[int]:
    root = pitch_class(symbol.root)
    return frozenset((root + degree_semitones(degree)) % 12 for degree in symbol.degrees)


def with_ascii_signs(text: str) -> str:
    """With printed sharps, flats, dashes and raised digits as they are typed."""
    return text.strip().translate(_ASCII_SIGNS)


def _bare(text: str) -> str:
    """A chord in parentheses is optional to a player, but still that chord."""
    plain = with_ascii_signs(text)
    if plain.startswith("(") and plain.endswith(")"):
        return plain[1:-1].strip()
    return plain


@lru_cache(maxsize=4096)
def parse_chord(text: str) -> Symbol:
    """Reads the usual spellings, so that Cmin7, C-7 and Cm7 are one chord."""
    plain = _bare(text)
    if plain in _WORDS:
        raise UserError(f"{excerpt(text)} is not a known chord. Write {plain[0]}dim if it is one.")
    match = _SYMBOL.fullmatch(plain) if len(plain) <= _LONGEST_SYMBOL else None
    degrees = parse_quality(match[2]) if match else None
    if not match or not degrees:
        raise UserError(f"{excerpt(text)} is not a known chord. Write it like C, F#m, G7 or D/F#.")
    root = match[1]
    bass = (match[3] or root).capitalize()
    return Symbol(root, quality_name(degrees), "" if bass == root else bass)


def chord_name(text: str) -> str:
    """The standard spelling of a chord, or of "no chord"."""
    if _NO_CHORD.fullmatch(_bare(text)):
        return NO_CHORD
    return str(parse_chord(text))


@lru_cache(maxsize=4096)
def name_chord(tones: frozenset[int], bass: int, signature: int = 0) -> str | None:
    """The chord whose pitch classes are exactly `tones`; its root is the bass if it can be."""
    for roots in ([bass], sorted(tones)):
        for quality in QUALITIES:
            for root in roots:
                symbol = Symbol(_class_name(root, signature), quality)
                if symbol.tones == tones:
                    slash = "" if root == bass else _class_name(bass, signature)
                    return str(symbol._replace(bass=slash))
    return None


@lru_cache(maxsize=4096)
def transpose_chord(name: str, semitones: int) -> str:
    """The chord so many semitones higher. Its bass keeps its interval from the root."""
    if name == NO_CHORD or semitones % 12 == 0:
        return name
    root, quality, bass = parse_chord(name)
    moved = _class_name(pitch_class(root) + semitones, -1)
    if bass:
        bass = spelling_of(fifths_of(bass) + fifths_of(moved) - fifths_of(root))
    if len(bass) > len("F#"):
        bass = _class_name(pitch_class(bass), 0)
    return str(Symbol(moved, quality, bass))


def _class_name(tone: int, signature: int) -> str:
    return pitch_name(60 + tone % 12, max(-3, min(3, signature)))[:-1]


class Progression(NamedTuple):
    """Chords that come round again every `cycle` ticks."""

    chords: tuple[Chord, ...]
    cycle: int

    def until(self, end: int) -> tuple[Chord, ...]:
        return tuple(
            Chord(name, start + onset)
            for start in range(0, end, self.cycle)
            for name, onset in self.chords
            if start + onset < end
        )
