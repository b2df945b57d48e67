"""Reading MusicXML's chord symbols: a root or numeral, a kind, and degrees that change it."""

import re
from xml.etree.ElementTree import Element

from melodyfw import Key, UserError, parse_chord
from melodyfw.errors import excerpt
from melodyfw.music.chords import NO_CHORD, Symbol
from melodyfw.music.key import MODES
from melodyfw.music.numerals import chord_in_key, is_numeral, scale_degree
from melodyfw.music.pitch import fifths_of, simple_spelling, spelling_of
from melodyfw.music.qualities import (
    degree_of,
    degree_sharps,
    forms_of,
    parse_quality,
    quality_name,
)

# The standard's kinds of chord, with our names for them.
KINDS = {
    "major": "",
    "minor": "m",
    "augmented": "aug",
    "diminished": "dim",
    "dominant": "7",
    "major-seventh": "maj7",
    "minor-seventh": "m7",
    "diminished-seventh": "dim7",
    "augmented-seventh": "7#5",
    "half-diminished": "m7b5",
    "major-minor": "mmaj7",
    "major-sixth": "6",
    "minor-sixth": "m6",
    "dominant-ninth": "9",
    "major-ninth": "maj9",
    "minor-ninth": "m9",
    "dominant-11th": "11",
    "major-11th": "maj11",
    "minor-11th": "m11",
    "dominant-13th": "13",
    "major-13th": "maj13",
    "minor-13th": "m13",
    "suspended-second": "sus2",
    "suspended-fourth": "sus4",
    "power": "5",
}
# Kinds that we read but never write. The augmented sixths stand on their usual bass note.
_OTHER_KINDS = {
    "pedal": "no3no5",
    "Neapolitan": "",
    "Italian": "7no5",
    "French": "7b5",
    "German": "7",
    "Tristan": "m7b5",
    "augmented-ninth": "9#5",
    "seventh-flat-five": "7b5",
    "suspended-fourth-seventh": "7sus4",
    "half-diminished-minor-ninth": "m7b5b9",
    "diminished-minor-ninth": "dim7b9",
}
# music21 joins these words into further kinds, such as augmented-major-ninth.
_KIND_WORDS = {
    "half-diminished": "ø",
    "diminished": "dim",
    "augmented": "aug",
    "dominant": "",
    "minor": "m",
    "major": "maj",
    "seventh": "7",
    "ninth": "9",
    "11th": "11",
    "13th": "13",
}
_RAISED_IN_MINOR = {"harmonic minor": (7,), "melodic minor": (6, 7)}
_STARTS = ("root", "numeral", "function")


def chord_of(
    harmony: Element, shift: int, repairs: list[str], key: Key | None = None
) -> str | None:
    """The chord's name, so many semitones higher. Numerals count from `key`, the sounding key.

    A chord that cannot be named is None, and is told in `repairs`.
    """
    chord, *others = _stacked_chords(harmony)
    try:
        if others and chord.find("root") is not None:
            repairs.append("kept only the first of two stacked chords")
        else:
            for target in reversed(others):  # V/V is written as two chords
                key = _key_on(_symbol(target, shift, key))
        symbol = _symbol(chord, shift, key)
    except UserError as error:
        repairs.append(f"left out a chord: {str(error).removesuffix('.')}")
        return None
    except (ValueError, OverflowError):
        repairs.append("left out a chord whose root, bass or degree cannot be read")
        return None
    return str(symbol) if symbol else NO_CHORD


def _stacked_chords(harmony: Element) -> list[Element]:
    chords = [Element("harmony")]
    for child in harmony:
        if child.tag in _STARTS and any(earlier.tag in _STARTS for earlier in chords[-1]):
            chords.append(Element("harmony"))
        chords[-1].append(child)
    return chords


def _key_on(symbol: Symbol | None) -> Key | None:
    if not symbol:
        return None
    mode = "minor" if "b3" in symbol.degrees else "major"
    return Key.from_signature(fifths_of(symbol.root) + MODES[mode], mode)


def _symbol(chord: Element, shift: int, key: Key | None) -> Symbol | None:
    """None stands for "no chord"."""
    kind = chord.findtext("kind", "").strip()
    function = chord.findtext("function", "").strip()
    if is_numeral(function):
        symbol = parse_chord(chord_in_key(function, key, figured=True))
        if kind in ("none", "other", ""):  # as MuseScore writes it: the numeral says everything
            return symbol
        root = symbol.root
    elif kind == "none":
        return None
    else:
        root = _root(chord, shift, key)
    degrees = _degrees(chord, kind)
    if not degrees:
        raise UserError(f"{root} has no notes.")
    symbol = Symbol(root, quality_name(degrees))
    if chord.find("bass") is None:
        return symbol.inverted(int(chord.findtext("inversion") or 0))
    bass = _tone(chord, "bass", shift)
    return symbol if bass == root else symbol._replace(bass=bass)


def _root(chord: Element, shift: int, key: Key | None) -> str:
    """From a letter, or else from a degree of the scale."""
    if chord.find("root") is not None:
        return _tone(chord, "root", shift)
    nashville = re.fullmatch(r"([#b]?)([1-7])", chord.findtext("function", "").strip())
    if nashville:
        number = int(nashville[2])
        sharps = degree_sharps(nashville[1])
    else:
        number = int(chord.findtext("numeral/numeral-root", ""))
        sharps = _alteration(chord.findtext("numeral/numeral-alter"))
    signature = chord.findtext("numeral/numeral-key/numeral-fifths")
    if signature is not None:
        mode = chord.findtext("numeral/numeral-key/numeral-mode", "").strip()
        key = Key.from_signature(int(signature), "minor" if "minor" in mode else "major")
        key = key.transposed(shift)
        if number in _RAISED_IN_MINOR.get(mode, ()):
            sharps += 1
    if key is None:
        raise UserError("it is a numeral, and there is no key.")
    return simple_spelling(scale_degree(number, key) + 7 * sharps)


def _tone(chord: Element, role: str, shift: int) -> str:
    step = chord.findtext(f"{role}/{role}-step", "").strip()
    if not re.fullmatch("[A-G]", step):
        raise ValueError(step)
    fifths = fifths_of(step) + 7 * _alteration(chord.findtext(f"{role}/{role}-alter"))
    if shift % 12:
        fifths = (fifths + 7 * shift + 5) % 12 - 5  # from Db to F#
    return spelling_of(fifths)


def _alteration(text: str | None) -> int:
    semitones = round(float(text or 0))
    if abs(semitones) > 2:
        raise ValueError(text)
    return semitones


def _degrees(chord: Element, kind: str) -> set[str]:
    changes = chord.findall("degree")
    element = chord.find("kind")
    text = element.get("text", "") if element is not None else ""
    of_kind = _degrees_of_kind(kind)
    if of_kind is None and kind == "other" and changes and not text:
        of_kind = frozenset({"1"})  # the degrees spell the whole chord
    if of_kind is None and text:
        of_kind = parse_quality(text.replace("♯", "#").replace("♭", "b"))
    if of_kind is None:
        raise UserError(f"{excerpt(text or kind)} is not a known kind.")
    if kind == "dominant" and not changes and "alt" in text:
        of_kind = parse_quality(text) or of_kind
    degrees = set(of_kind)
    for change in changes:
        _change(degrees, change)
    return degrees


def _degrees_of_kind(kind: str) -> frozenset[str] | None:
    quality = KINDS.get(kind, _OTHER_KINDS.get(kind))
    if quality is not None:
        return parse_quality(quality)
    words = re.findall("half-diminished|[^-]+", kind)
    if not words or any(word not in _KIND_WORDS for word in words):
        return None
    return parse_quality("".join(_KIND_WORDS[word] for word in words))


def _change(degrees: set[str], change: Element) -> None:
    """An added degree is counted as in a dominant chord, and an altered one as in this chord."""
    number = int(change.findtext("degree-value", ""))
    sharps = _alteration(change.findtext("degree-alter"))
    how = change.findtext("degree-type", "").strip()
    present = forms_of(number, degrees)
    dominant = -1 if number == 7 else 0
    if how == "subtract":
        degrees -= present
    elif how == "alter" and len(present) == 1:
        [own] = present
        degrees.remove(own)
        if number == 5 and sharps * degree_sharps(own) > 0:  # it restates the kind's own fifth
            sharps = 0
        degrees.add(degree_of(number, degree_sharps(own) + sharps))
    elif number == 7 and sharps < 0 and "b5" not in degrees:  # b7, counted from the major scale
        degrees.add("b7")
    else:
        degrees.add(degree_of(number, dominant + sharps))
