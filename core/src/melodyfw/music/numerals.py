"""Roman numerals, such as ii7, bVII and V/V, as the chords that they name in a key."""

import re
from collections.abc import Iterable

from melodyfw.errors import UserError, excerpt
from melodyfw.music.chords import Symbol, chord_name, parse_chord, with_ascii_signs
from melodyfw.music.key import MODES, Key
from melodyfw.music.pitch import fifths_of, simple_spelling

NUMERAL = r"[b#]?(?:VII|VI|V|IV|III|II|I|vii|vi|v|iv|iii|ii|i)"
_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii")
_CHORD = re.compile(rf"({NUMERAL})(.*?)(?:/({NUMERAL}(?:/{NUMERAL}){{0,3}}))?")
_MINOR_THIRD = re.compile(r"m(?!a[j\d]|a$)|-(?!5)|dim|[o°º˚øØ]")
# Figured bass: what stands in the figures' place, and the inversion.
_FIGURES = {"63": ("", 1), "64": ("", 2), "65": ("7", 1), "43": ("7", 2), "42": ("7", 3)}
_SHORT_FIGURES = {"6": "63", "2": "42"}


def is_numeral(text: str) -> bool:
    """Whether a chord begins with a Roman numeral rather than a letter."""
    return bool(re.match(NUMERAL, with_ascii_signs(text)))


def chord_in_key(text: str, key: Key | None, figured: bool = False) -> str:
    """The standard name of a chord symbol or a Roman numeral.

    With `figured`, the text is known to be an analysis, in which I6 is a first inversion.
    """
    match = _CHORD.fullmatch(with_ascii_signs(text))
    if not match:
        return chord_name(text)
    if key is None:
        raise UserError(f"{excerpt(text)} is a Roman numeral, which needs a key. Give one.")
    numeral, suffix, targets = match.groups("")
    if targets and numeral not in ("V", "vii"):
        raise UserError(
            f"{excerpt(text)} may be a secondary chord or a chord over a bass note. "
            "Write it with letters, like F/G."
        )
    for target in reversed(targets.split("/") if targets else []):
        mode = "minor" if target[-1].islower() else "major"
        key = Key.from_signature(numeral_root(target, key) + MODES[mode], mode)
    quality, inversion = _without_figures(numeral, suffix, figured)
    if numeral[-1].islower() and not _MINOR_THIRD.match(quality):
        quality = f"m{quality}"
    try:
        symbol = parse_chord(f"C {quality}")
    except UserError:
        raise UserError(
            f"{excerpt(text)} is not a known chord. Write numerals like I, vi, V7, bVII or V/V."
        ) from None
    diminished = {"b3", "b5"} <= symbol.degrees
    if "b3" in symbol.degrees:
        numeral = numeral.lower()
    if diminished and numeral == "vii":  # on the leading note, whatever the mode
        key = Key.from_signature(fifths_of(key.tonic_name))
    root = simple_spelling(numeral_root(numeral, key))
    return chord_name(str(Symbol(root, symbol.quality, symbol.bass).inverted(inversion)))


def _without_figures(numeral: str, suffix: str, figured: bool) -> tuple[str, int]:
    """The quality and the inversion that a suffix such as "°65" or "6/4" stands for."""
    match = re.fullmatch(r"([o°º˚øØ+]?)(\d)/?(\d?)", suffix)
    if not match:
        return suffix, 0
    figures = match[2] + match[3]
    if figures in _SHORT_FIGURES and not figured:
        chord = numeral + match[1]
        raise UserError(
            f"{numeral}{suffix} may be an inversion or have an added note. "
            f"Write {chord}{_SHORT_FIGURES[figures]} or {chord}add{figures}."
        )
    figures = _SHORT_FIGURES.get(figures, figures)
    if figures not in _FIGURES:
        return suffix, 0
    seventh, inversion = _FIGURES[figures]
    return match[1] + seventh, inversion


def numeral_root(numeral: str, key: Key) -> int:
    """The place on the line of fifths of the root of a bare numeral, such as "bVII".

    A flat lowers the major scale's degree, so that bVII is the same chord in major and minor. In
    minor, vi and vii stand on the raised degrees, and VI and VII on the natural ones.
    """
    number = _NUMERALS.index(numeral.lstrip("b#").lower()) + 1
    in_key = scale_degree(number, key)
    in_major = scale_degree(number, Key.from_signature(0)) + fifths_of(key.tonic_name)
    if numeral.startswith("b"):
        return in_major - 7
    if numeral.startswith("#"):
        return min(in_key, in_major) + 7
    if key.mode == "minor" and numeral in ("vi", "vii"):
        return in_major
    return in_key


def scale_degree(number: int, key: Key) -> int:
    """The place on the line of fifths of a degree of the key's scale. The tonic is degree 1."""
    flattest = key.signature - 1
    two_fifths_a_step = fifths_of(key.tonic_name) + 2 * (number - 1)
    return flattest + (two_fifths_a_step - flattest) % 7


def mode_of_numerals(words: Iterable[str]) -> str | None:
    """Major or minor, as the first tonic chord says. None if there is none."""
    for word in words:
        match = _CHORD.fullmatch(with_ascii_signs(word))
        if match and match[1] in ("I", "i"):
            minor = match[1] == "i" or _MINOR_THIRD.match(match[2])
            return "minor" if minor else "major"
    return None
