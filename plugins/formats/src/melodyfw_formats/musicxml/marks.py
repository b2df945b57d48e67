"""What MusicXML writes around the notes: signatures, tempo, repeats, endings and signs of form."""

import re
from contextlib import suppress
from xml.etree.ElementTree import Element

from melodyfw import Key, Meter, UserError
from melodyfw.files.signatures import Signature
from melodyfw.music.time import parse_tempo
from melodyfw_formats.musicxml.values import NOTE_VALUES, dotted, number
from melodyfw_formats.notation.measures import nominal_major, stated_key
from melodyfw_formats.notation.signs import JUMPS, Sign, signs_in

_TRUST_IN_MAJOR = 2.0  # in nats
_SOUND_ATTRIBUTES = {
    "dacapo": Sign.DA_CAPO,
    "dalsegno": Sign.DAL_SEGNO,
    "segno": Sign.SEGNO,
    "fine": Sign.FINE,
    "tocoda": Sign.TO_CODA,
    "coda": Sign.CODA,
}
_SYMBOLS = {"segno": Sign.SEGNO, "coda": Sign.CODA, "fermata": Sign.FERMATA}


def meter_of(time: Element) -> Meter | None:
    """Several fractions are added up. None stands for free time, or a home-made signature."""
    with suppress(UserError, ValueError):
        pairs = zip(time.iterfind("beats"), time.iterfind("beat-type"), strict=True)
        meters = [Meter.parse(f"{beats.text}/{unit.text}") for beats, unit in pairs]
        unit = max(meter.unit for meter in meters)
        return Meter(sum(meter.beats * unit // meter.unit for meter in meters), unit)
    return None


def signature_of(key: Element, major_is_meant: bool) -> Signature | None:
    """The written key. Most programs write "major" whatever the mode, so that word is weighed."""
    try:
        sharps = int(number(key.findtext("fifths"), "fifths"))
    except UserError:  # a signature outside the circle of fifths
        return None
    try:
        mode = Key.parse(f"C {key.findtext('mode') or '?'}").mode
    except UserError:  # it is missing, or "none"
        return nominal_major(Key.from_signature(sharps), 0)
    if mode == "major" and not major_is_meant:
        return nominal_major(Key.from_signature(sharps), 0, _TRUST_IN_MAJOR)
    return stated_key(Key.from_signature(sharps, mode), 0)


def tempo_of(direction: Element) -> float | None:
    """Quarter notes a minute: as it is played, or else as it is printed."""
    for sound in direction.iter("sound"):
        with suppress(UserError):
            return parse_tempo(f"{float(number(sound.get('tempo'), 'sound')):.2f}")
    for mark in direction.iter("metronome"):
        unit = mark.findtext("beat-unit", "")
        per_minute = re.search(r"\d{1,4}(\.\d+)?", mark.findtext("per-minute", ""))  # as in "c. 60"
        if unit in NOTE_VALUES and per_minute:
            beat = dotted(unit, len(mark.findall("beat-unit-dot")))
            with suppress(UserError):
                return parse_tempo(f"{float(beat) * float(per_minute[0]):.2f}")
    return None


def signs_of(element: Element) -> list[Sign]:
    """The signs of form in a direction, sound or bar line: printed, in words, or for playback."""
    signs: list[Sign] = []
    words = []
    for inside in element.iter():
        if inside.tag in ("sound", "barline"):
            played = {name for name, value in inside.items() if value != "no"}
            signs += [sign for name, sign in _SOUND_ATTRIBUTES.items() if name in played]
        elif inside.tag in _SYMBOLS:
            signs.append(_SYMBOLS[inside.tag])
            words.append(inside.tag)
        elif inside.tag in ("words", "symbol", "rehearsal"):
            words.append(inside.text or "")
    for text in (*words, " ".join(words)):
        if (
            len(text.strip()) > 1 or not text.isascii()
        ):  # a lone letter is a rehearsal mark or a cue
            signs += signs_in(text)
    if {*JUMPS, Sign.TO_CODA} & set(signs):  # there, the symbols only say where to go
        signs = [sign for sign in signs if sign not in (Sign.SEGNO, Sign.CODA)]
    return list(dict.fromkeys(signs))


def passes_of(ending: Element) -> frozenset[int]:
    """The passes that an ending is for. Its printed text may list more than its number does."""
    passes: set[int] = set()
    for text in (ending.get("number", ""), ending.text or ""):
        if re.fullmatch(r"[\d\s.,+&–-]*", text) or not passes:
            for first, last in re.findall(r"([1-9]\d{0,3})(?:\.? *[-–] *(\d{1,3}))?", text):
                passes.update(range(int(first), int(last or first) + 1))
    return frozenset(passes)
