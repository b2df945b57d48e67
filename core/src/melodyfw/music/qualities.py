"""The grammar of a chord's quality: all that its symbol says between the root and the bass.

A quality stands for a set of degrees, such as {"1", "b3", "5", "b7"}. Many spellings give one set,
and each set has one name. A second counts as a ninth, a fourth as an eleventh, and a sixth as a
thirteenth.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# Where each degree lies on the line of fifths, counted from the root.
DEGREES = {
    "1": 0,
    "b3": -3,
    "3": 4,
    "b5": -6,
    "5": 1,
    "#5": 8,
    "bb7": -9,
    "b7": -2,
    "7": 5,
    "b9": -5,
    "9": 2,
    "#9": 9,
    "11": -1,
    "#11": 6,
    "b13": -4,
    "13": 3,
    "#13": 10,
}
ALTERED_DOMINANT = frozenset({"1", "3", "b5", "#5", "b7", "b9", "#9"})
_BY_SEMITONES = ("1", "b9", "9", "#9", "3", "11", "#11", "5", "b13", "13", "b7", "7")
_COMPOUND = {2: 9, 4: 11, 6: 13}
_EXTENSIONS = (9, 11, 13)

# Applied in order. They leave one word for each idea, with spaces between some of the words.
_SYNONYMS = (
    (r"(?i:add)", "add"),
    (r"(?i:sus)", "sus"),
    (r"(?i:omit|no)", "no"),
    (r"(?i:alt)\.?", "alt"),
    (r"(?i:aug)", "aug"),
    (r"[øØ]|hdim|half[ -]?dim", "ø"),
    (r"(?i:dim)|[°º˚]|(?<![a-z])o", "dim"),
    (r"(?i:minor|min|mi)", "m"),
    (r"7M(?![A-Za-z\d])", "maj7"),
    (r"[Δ∆△^](?!\s*\d)", "maj7"),
    (r"(?i:major|maj|ma(?!dd|lt|ug))|[MΔ∆△^]|j(?=7)", "maj"),
    (r"^\s*dom(?=\d)", ""),
    (r"(?<!sus)(?<!add)\(\s*(?=2|4|9|11|13)", " add"),
    (r"[(),]|/(?=[-+#b]?(?:9|11|13)|[-+#b]5|6|maj)", " "),
    (r"^\s*-(?!5)", "m"),
    (r"^\s*(?:\+(?!5)|5\+$)", "aug"),
    (r"\+(?!\d)", "aug"),
    (r"\+", "#"),
    (r"-", "b"),
    (r"^\s*sus([24]?)(7|9|13)", r"\2sus\1"),
    (r"sus(?:24|42)", "sus2sus4"),
    (r"^\s*4", "sus4"),
    (r"69", "6 9"),
)
_HEAD = re.compile(r"\s*(m(?!aj)|dim|aug|ø)?\s*(maj)?\s*(13|11|[245679])?")
_MODIFIER = re.compile(
    r"\s*(?P<word>alt|aug|maj7|sus\s*[24]?)"
    r"|\s*(?P<verb>add|no|(?=[#b])|(?<=\s))\s*(?P<sign>[#b]?)(?P<number>13|11|[1-79])"
)
_TRIADS = {
    None: ("1", "3", "5"),
    "m": ("1", "b3", "5"),
    "dim": ("1", "b3", "b5"),
    "aug": ("1", "3", "#5"),
    "ø": ("1", "b3", "b5", "b7"),
}


def degree_number(degree: str) -> int:
    """9 for "b9"."""
    return int(degree.lstrip("#b"))


def degree_sharps(degree: str) -> int:
    """Semitones above that degree of the major scale: -1 for "b9"."""
    return degree.count("#") - degree.count("b")


def degree_semitones(degree: str) -> int:
    """Semitones above the root, within an octave."""
    return DEGREES[degree] * 7 % 12


def degree_of(number: int, sharps: int = 0) -> str:
    """A degree of the major scale, raised or lowered. An odd one, such as b11, is respelt."""
    natural = _natural(number)
    sign = "#" if sharps > 0 else "b"
    degree = sign * abs(sharps) + natural
    if degree in DEGREES:
        return degree
    return _BY_SEMITONES[(degree_semitones(natural) + sharps) % 12]


def forms_of(number: int, degrees: Iterable[str]) -> set[str]:
    """Those of the degrees that have this number, whether raised, lowered or natural."""
    return {degree for degree in degrees if degree.lstrip("#b") == _natural(number)}


def _natural(number: int) -> str:
    simple = (number - 1) % 7 + 1
    return str(_COMPOUND.get(simple, simple))


@lru_cache(maxsize=4096)
def parse_quality(text: str) -> frozenset[str] | None:
    """The degrees of a quality such as "m7b5" or "7(#9, b13)". None if the text is no quality."""
    if text.count("(") != text.count(")"):
        return None
    for pattern, replacement in _SYNONYMS:
        text = re.sub(pattern, replacement, text)
    text = text.rstrip()
    head = _HEAD.match(text)
    assert head, "every part of the head is optional"
    degrees = _head_degrees(head[1], bool(head[2]), int(head[3] or 0))
    position = head.end()
    while degrees and position < len(text):
        modifier = _MODIFIER.match(text, position)
        if not modifier:
            return None
        degrees = _modified(degrees, modifier)
        position = modifier.end()
    return _respelt(degrees) or None


def _head_degrees(triad: str | None, major: bool, number: int) -> set[str]:
    """A triad and the number after it. Empty if they make no sense together."""
    degrees = set(_TRIADS[triad])
    if number == 5:
        return set() if triad or major else {"1", "5"}
    if number in _COMPOUND:
        return degrees | {degree_of(number)}
    if not number:
        return set() if triad and major else degrees
    degrees.discard("b7")
    if major:
        degrees.add("7")
    elif triad == "dim":
        degrees.add("bb7")
    else:
        degrees.add("b7")
    return degrees | {str(extension) for extension in _EXTENSIONS if extension <= number}


def _modified(degrees: set[str], modifier: re.Match[str]) -> set[str]:
    """The degrees after one more word of the symbol, such as "sus4", "b9" or "no3"."""
    word = modifier["word"]
    if word == "alt":
        kept = degrees - {"5", "9"}
        return kept | (ALTERED_DOMINANT - {"3"})
    if word == "aug":
        return degrees - {"5"} | {"#5"}
    if word == "maj7" or modifier[0].strip() == "#7":
        return degrees - forms_of(7, degrees) | {"7"}
    if word:
        suspended = "9" if word.endswith("2") else "11"
        return degrees - forms_of(3, degrees) | {suspended}
    number = int(modifier["number"])
    sharps = degree_sharps(modifier["sign"])
    if modifier["verb"] == "no":
        return degrees - forms_of(number, degrees)
    if number == 7:  # a seventh is minor unless it is raised
        return degrees | {"7" if sharps > 0 else "b7"}
    if modifier["verb"] == "add" or not sharps:
        return degrees | {degree_of(number, sharps)}
    return degrees - {degree_of(number)} | {degree_of(number, sharps)}


def _respelt(degrees: Iterable[str]) -> frozenset[str]:
    """With one third and one seventh at most, and a diminished seventh only on its own triad."""
    result = set(degrees)
    if {"b3", "3"} <= result:
        result = result - {"b3"} | {"#9"}
    if {"b7", "7"} <= result:
        result = result - {"b7"} | {"#13"}
    diminished = {"b3", "b5"} <= result and not result & {"5", "b7", "7"}
    if "bb7" in result and not diminished:
        result = result - {"bb7"} | {"13"}
    if "13" in result and diminished and "bb7" not in result:
        result = result - {"13"} | {"bb7"}
    return frozenset(result)


class Parts(NamedTuple):
    """The words of a quality's name, in the order in which they are written."""

    stem: str
    """A triad, sixth, seventh or extended chord, such as "m" or "maj9"."""
    suspension: str
    altered: tuple[str, ...]
    """Degrees that take the place of their natural form, if the stem has that."""
    added: tuple[str, ...]
    omitted: tuple[str, ...]


def parts_of(chord: Iterable[str]) -> Parts:
    """Describes degrees as the nearest plain chord, and how they differ from it."""
    degrees = _respelt(chord)
    suspension = _suspension(degrees)
    stem = _stem(degrees, suspension)
    implied = parse_quality(stem + suspension)
    assert implied, "a stem is a quality"
    numbered = stem[-1:].isdigit()
    altered = []
    added = []
    for degree in DEGREES:
        if degree in implied or degree not in degrees:
            continue
        number = degree_number(degree)
        if str(number) not in degrees and (numbered or number == 5):
            altered.append(degree)
        else:
            added.append(degree)
    omitted = [str(n) for n in (1, 3, 5) if forms_of(n, implied) and not forms_of(n, degrees)]
    return Parts(stem, suspension, tuple(altered), tuple(added), tuple(omitted))


def _suspension(degrees: frozenset[str]) -> str:
    if forms_of(3, degrees):
        return ""
    if "11" in degrees:
        return "sus4"
    return "sus2" if "9" in degrees else ""


def _stem(degrees: frozenset[str], suspension: str) -> str:
    minor = "m" if "b3" in degrees else ""
    if "bb7" in degrees:
        return f"dim{_extension(degrees, suspension)}"
    if "7" in degrees:
        return f"{minor}maj{_extension(degrees, suspension)}"
    if "b7" in degrees:
        return f"{minor}{_extension(degrees, suspension)}"
    if "13" in degrees:
        return f"{minor}6"
    if {"b3", "b5"} <= degrees and "5" not in degrees:
        return "dim"
    if {"3", "#5"} <= degrees and "5" not in degrees:
        return "aug"
    return minor


def _extension(degrees: frozenset[str], suspension: str) -> int:
    """The highest natural degree below which no third of the stack is missing."""
    highest = 7
    for number in _EXTENSIONS:
        if not forms_of(number, degrees) or suspension == "sus2":
            break
        suspended = number == 11 and suspension == "sus4"
        if str(number) in degrees and not suspended:
            highest = number
    return highest


def quality_name(chord: Iterable[str]) -> str:
    """The one spelling of these degrees, which `parse_quality` reads back."""
    degrees = frozenset(chord)
    if degrees == ALTERED_DOMINANT:
        return "7alt"
    if degrees == {"1", "5"}:
        return "5"
    stem, suspension, altered, added, omitted = parts_of(degrees)
    if stem.endswith("6") and "9" in added:
        stem += "/9"
        added = tuple(degree for degree in added if degree != "9")
    alterations = "".join(altered)
    if alterations and not stem + suspension:  # or its sign would be taken for the root's
        alterations = f"({alterations})"
    additions = "".join(f"add{degree}" for degree in added)
    omissions = "".join(f"no{degree}" for degree in omitted)
    return stem + suspension + alterations + additions + omissions
