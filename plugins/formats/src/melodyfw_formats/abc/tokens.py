"""Cuts a line of ABC music into tokens.

The reader is our own because abcnotes, the one fast library, misread rhythm around grace notes
and line breaks, shared one key between voices, and refused 52 of the 14,012 tunes in Nottingham
and music21's collections.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from melodyfw_formats.abc.fields import SHARPS


class Kind(Enum):
    """The kinds of token. `PASSED_OVER` is for slurs, spacers and the like: they change no note."""

    NOTE = auto()
    BAR_LINE = auto()
    FIELD = auto()
    ENDING = auto()
    CHORD_START = auto()
    CHORD_END = auto()
    QUOTE = auto()
    WORDS = auto()
    OLD_CHORD = auto()
    DECORATION = auto()
    GRACES = auto()
    REST = auto()
    TUPLET = auto()
    OVERLAY = auto()
    TIE = auto()
    BROKEN_RHYTHM = auto()
    PASSED_OVER = auto()
    SYMBOL = auto()
    STRAY = auto()


_LENGTH = r"\d*(?:/+\d*)?"
_ACCIDENTAL = r"(?:[\^_]\d*/\d*|\^\^?|__?|=)?"
_NOTE = rf"{_ACCIDENTAL}[A-Ga-g][,']*{_LENGTH}"
_PASSES = r"\d+(?:[,-]\d+)*"
# The first pattern that matches decides.
_PATTERNS = {
    Kind.NOTE: _NOTE,
    Kind.BAR_LINE: rf"(?:(?::+ ?|\.)?(?:\[?\|\]*)+:*|::+|:\])(?:{_PASSES})?",
    Kind.FIELD: r"\[[A-Za-z]:(?![|:])[^\]]*\]",
    Kind.ENDING: rf'\[{_PASSES}|\["[^"]*"(?![^|\[\]]*\])',
    Kind.CHORD_START: r"\[",
    Kind.CHORD_END: rf"\]{_LENGTH}",
    Kind.QUOTE: r'"(?:\\"(?=[AEIOUYaeiouy][^"]*")|[^"])*"',
    Kind.WORDS: r"\0[^\0]*\0",
    Kind.OLD_CHORD: rf"\+(?!f+\+)(?:{_NOTE} ?){{2,12}}\+",
    Kind.DECORATION: r"![^!|\[\]:\s]+!|!D\.[CS]\.[^!|]*!|![Tt]o [Cc]oda!|\+[^+|\s]+\+",
    Kind.GRACES: r"\{[^{}|]*\}",
    Kind.REST: rf"[zx]{_LENGTH}|[ZX]\d*",
    Kind.TUPLET: r"\([1-9]\d?(?::\d{0,2}(?![|:]\|)){0,2}",
    Kind.OVERLAY: r"\(&|&\)|&",
    Kind.TIE: r"-[,']?",
    Kind.BROKEN_RHYTHM: r"<{1,3}|>{1,3}",
    Kind.PASSED_OVER: rf"\([,']?|y{_LENGTH}|[).~\\$`!+*;#?@]",
    Kind.SYMBOL: r"[H-Wh-w]",
    Kind.STRAY: r"\d+|\S",
}
_TOKEN = re.compile("|".join(_PATTERNS.values()))
_KINDS = [(kind, re.compile(pattern)) for kind, pattern in _PATTERNS.items()]
_NOTE_PARTS = re.compile(r"([\^_=\d/]*)([A-Ga-g])([,']*)(.*)")

# Words typed without quotes, such as a bare "Fine", would otherwise be read as notes.
_QUOTED = "|".join(_PATTERNS[kind] for kind in (Kind.QUOTE, Kind.DECORATION, Kind.FIELD))
_FREE_LETTER = re.compile("[h-jl-tw]")
_BARE_WORDS = re.compile(
    rf"{_QUOTED}|(\bD\.[CS]\.(?: al \w+|(?=\s*(?:$|:?\|)))"
    r"|\b(?:Coda|[A-Za-z][a-z]{0,20}[h-jl-tw][a-z]{0,20}[h-jl-tw][a-z]{0,20})\b)"
)


class Token(NamedTuple):
    """The pitch is that of a note; the length, in unit note lengths, that of a note or rest."""

    kind: Kind
    text: str
    letter: str = ""
    octave: int = 0
    """Above the one that begins at middle C."""
    sharps: int | None = None
    is_microtone: bool = False
    numerator: int = 1
    denominator: int = 1


def tokens_of(music: str) -> list[Token]:
    """Every character but white space goes into some token."""
    music = music.replace("\0", " ")
    if _FREE_LETTER.search(music) or "D.C." in music or "D.S." in music:
        music = _BARE_WORDS.sub(lambda found: f"\0{found[1]}\0" if found[1] else found[0], music)
    return [_token(text) for text in _TOKEN.findall(music)]


@lru_cache(maxsize=8192)
def _token(text: str) -> Token:
    kind = next(kind for kind, pattern in _KINDS if pattern.fullmatch(text))
    if kind in (Kind.REST, Kind.CHORD_END):
        numerator, denominator = _length(text[1:])
        return Token(kind, text, numerator=numerator, denominator=denominator)
    parts = _NOTE_PARTS.fullmatch(text) if kind is Kind.NOTE else None
    if not parts:
        return Token(kind, text)
    accidental, letter, marks, length = parts.groups()
    octave = letter.islower() + marks.count("'") - marks.count(",")
    is_microtone = "/" in accidental
    sharps = SHARPS.get(accidental[:1] if is_microtone else accidental)
    return Token(kind, text, letter.upper(), octave, sharps, is_microtone, *_length(length))


def _length(text: str) -> tuple[int, int]:
    """The fraction in "3", "3/2", "/" or "//". Each slash with no number after it halves."""
    top, _, bottom = text[:40].partition("/")
    halvings = text[:40].count("/")
    bottom = bottom.lstrip("/")
    denominator = int(bottom) * 2 ** (halvings - 1) if bottom else 2**halvings
    return int(top or 1), denominator
