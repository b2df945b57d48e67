"""The values of ABC's fields: key, metre, note length, tempo, order of parts, and text."""

import html
import re
import unicodedata
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from melodyfw import Key, Meter, UserError
from melodyfw.errors import excerpt
from melodyfw.files.repairs import doubtful
from melodyfw.music.key import MODES
from melodyfw.music.pitch import LINE_OF_FIFTHS, fifths_of
from melodyfw.music.time import parse_tempo
from melodyfw_formats.notation.repeats import MOST_BARS

SHARPS = {"=": 0, "^": 1, "^^": 2, "_": -1, "__": -2}

_MODES = {mode[:3]: mode for mode in MODES} | {"m": "minor", "aeo": "minor", "ion": "major"}
_CLEF = r"(?:treble|bass|alto|tenor|baritone|mezzosoprano|soprano|perc)\d?"
_GERMAN_TONICS = {"H": "B", "As": "Ab", "Es": "Eb"}
_GERMAN_TONICS |= {f"{letter}is": f"{letter}#" for letter in "CDFGA"}
_GERMAN_TONICS |= {f"{letter}es": f"{letter}b" for letter in "CDG"}
_TONIC = re.compile(rf"({'|'.join(_GERMAN_TONICS)})(?=m?\b)|[A-Ga-g] ?#|[A-Ga-g]b?")
_PROPERTY = re.compile(rf'\b[a-z]+=(?![A-Ga-g](?:$|[\s^_=]))(?:"[^"]*"|\S+)|(?i:\b{_CLEF})\S*')
_ACCENTS = dict(zip("`'^~\"c", "\u0300\u0301\u0302\u0303\u0308\u0327", strict=True))
_LIGATURES = {
    "ss": "ß",
    "ae": "æ",
    "AE": "Æ",
    "oe": "œ",
    "aa": "å",
    "AA": "Å",
    "/o": "ø",
    "/O": "Ø",
}


class KeyField(NamedTuple):
    """What a K field says. With no tonic, `sharps` only alters the signature in force."""

    key: Key | None
    sharps: dict[str, int]
    """For each letter that the field speaks of."""
    is_bare: bool = False
    """It names a tonic and no mode, which people also write for the signature alone."""
    repair: str | None = None


@lru_cache(maxsize=256)
def parse_key(value: str) -> KeyField:
    """Reads values such as "G", "F#m", "A Dorian clef=bass", "Dphr ^f" and "D exp _b _e ^f"."""
    text = _PROPERTY.sub(" ", value.replace("♯", "#").replace("♭", "b")).strip()
    if re.match(r"H[Pp]\b", text):  # the Highland pipes
        return KeyField(Key.parse("A mixolydian"), _signature(2))
    accidentals = {
        letter.upper(): SHARPS[sign]
        for sign, letter in re.findall(r"(\^\^?|__?|=)([A-Ga-g])", text)
    }
    if text.lower().startswith("none"):
        return KeyField(None, _signature(0) | accidentals)
    found = _TONIC.match(text)
    if not found:
        if re.match(r"[^\W\d_]", text):
            raise UserError(f"K:{value[:20]} is not a key such as K:G, K:Em or K:Ador.")
        return KeyField(None, accidentals)

    tonic = _GERMAN_TONICS.get(found[0], found[0].replace(" ", ""))
    words = re.findall(r"(?<![\w^=+-])[a-z]+", text[found.end() :].lower())
    mode_word = next((word for word in words if word != "exp"), "")
    mode = _MODES.get(mode_word[:3])
    tonic_fifths = fifths_of(tonic)
    sharps_in_key = tonic_fifths + MODES[mode or "major"]
    sharps = _signature(0 if "exp" in words else sharps_in_key) | accidentals
    key = Key.from_signature(sharps_in_key, mode or "major")
    for other_mode, difference in MODES.items():  # K:D =c is D mixolydian
        if sharps == _signature(tonic_fifths + difference):
            key = Key.from_signature(tonic_fifths + difference, other_mode)
    is_bare = not (mode or accidentals or "exp" in words)
    guessed = found[0] in _GERMAN_TONICS or (mode_word and not mode)
    repair = doubtful(f"read {excerpt('K:' + value)} as {key}") if guessed else None
    return KeyField(key, sharps, is_bare, repair)


def _signature(sharps: int) -> dict[str, int]:
    return {letter: (sharps - place + 6) // 7 for place, letter in enumerate(LINE_OF_FIFTHS)}


def parse_shifts(properties: str) -> dict[str, int]:
    """The semitones that each property of a K or V field adds to the written pitch."""
    properties = re.sub(r'"[^"]*"', "", properties)
    shifts = {}
    for name, number in re.findall(r"\b(octave|transpose)=([+-]?\d{1,3})", properties):
        shifts[name] = int(number) * (12 if name == "octave" else 1)
    clef = re.search(rf"(?:\b{_CLEF}|\bclef=[CFG]\d?)([+-](?:8|15))?", properties)
    if clef:
        shifts["clef"] = {"+8": 12, "-8": -12, "+15": 24, "-15": -24}.get(clef[1], 0)
    return shifts


def parse_meter(value: str, repairs: list[str]) -> Meter | None:
    """None stands for free time."""
    if value.lower() in ("", "none", "free"):
        return None
    with suppress(UserError):
        return Meter.parse(value)
    fraction = re.search(r"\d+(?:\+\d+)* ?/ ?\d+", value)
    with suppress(UserError):
        meter = Meter.parse(fraction[0] if fraction else "")
        repairs.append(f"read {excerpt('M:' + value)} as {meter}")
        return meter
    repairs.append(doubtful(f"read {excerpt('M:' + value)} as no metre"))
    return None


def default_unit(meter: Meter | None) -> Fraction:
    """The note length, in whole notes, of a tune with no L field."""
    is_short = meter is not None and meter.beats / meter.unit < 0.75
    return Fraction(1, 16 if is_short else 8)


def parse_unit(value: str) -> Fraction:
    """The note length of an L field, in whole notes."""
    found = re.fullmatch(r"([1-9]\d?)(?: ?/ ?([1-9]\d{0,2}))?[^\w/]*", value)
    if not found:
        raise UserError(f"L:{value[:20]} is not a note length such as L:1/8.")
    return Fraction(int(found[1]), int(found[2] or 1))


def parse_tempo_field(value: str, unit: Fraction) -> float | None:
    """Quarter notes a minute, from "3/8=60" or "1/4 3/8=40". The older "120" counts the unit."""
    beats, _, count = re.sub(r'"[^"]*"', "", value[:200]).rpartition("=")
    per_minute = re.search(r"\d{1,4}(?:\.\d+)?", count)
    if not per_minute:
        return None
    fractions = re.findall(r"(\d{1,3})/([1-9]\d{0,2})", beats)
    multiple = re.fullmatch(r"\s*[CL](\d)\s*", beats)
    if fractions:
        beat = sum(Fraction(int(top), int(bottom)) for top, bottom in fractions)
    else:
        beat = unit * int(multiple[1] if multiple else 1)
    with suppress(UserError):
        return parse_tempo(f"{float(per_minute[0]) * 4 * float(beat):.2f}")
    return None


def parse_order(value: str) -> list[str]:
    """The labels of an order of parts such as A(BC)2. Empty if the field holds something else."""
    order = re.sub(r"[\s.]", "", value)
    repeated = re.compile(r"(?:\(([A-Z]*)\)|([A-Z])(?=\d))(\d{0,9})(?!\d)")
    for _ in range(100):
        found = repeated.search(order)
        if not found:
            break
        labels = found[1] or found[2] or ""
        times = int(found[3] or 1)
        if len(order) + len(labels) * times > MOST_BARS:
            raise UserError(
                f"The order of parts {excerpt(value)} passes the limit of {MOST_BARS:,}."
            )
        order = order[: found.start()] + labels * times + order[found.end() :]
    return list(order) if re.fullmatch("[A-Z]*", order) else []


def parse_text(escaped: str) -> str:
    """Undoes ABC's escapes, as in \\'e, \\%, \\u00e9 and &eacute;."""

    def unescaped(escape: re.Match[str]) -> str:
        if escape["sign"]:
            return escape["sign"]
        if escape["ligature"]:
            return _LIGATURES[escape["ligature"]]
        if escape["code"]:
            return chr(int(escape["code"], 16))
        if escape["accent"]:
            return escape["letter"] + _ACCENTS[escape["accent"]]
        return html.unescape(escape[0])

    pattern = (
        rf"""\\(?:(?P<sign>[%&\\])|(?P<ligature>{"|".join(_LIGATURES)})"""
        r"""|u(?P<code>[0-9a-cA-C][0-9a-fA-F]{3})|(?P<accent>[`'^~"c])(?P<letter>[A-Za-z]))|&\w+;"""
    )
    return unicodedata.normalize("NFC", re.sub(pattern, unescaped, escaped))
