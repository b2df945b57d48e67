"""Writing a chord symbol as MusicXML's <harmony>.

Some programs print a chord's degrees after its kind's text even when told not to. So the text
names the kind alone, and each degree is left to print itself.
"""

from melodyfw import parse_chord
from melodyfw.music.chords import NO_CHORD
from melodyfw.music.pitch import fifths_of
from melodyfw.music.qualities import degree_number, degree_sharps, forms_of, parts_of
from melodyfw_formats.musicxml.chords import KINDS
from melodyfw_formats.musicxml.tags import tag

_KIND_OF = {quality: kind for kind, quality in KINDS.items()}
_SUSPENDED = {"sus2": "9", "sus4": "11"}


def harmony(name: str) -> str:
    """The element for a chord, or for "no chord"."""
    if name == NO_CHORD:
        root = tag("root", tag('root-step text=""', "C"))
        return tag("harmony", root, tag('kind text="N.C."', "none"))
    symbol = parse_chord(name)
    bass = _tone("bass", symbol.bass) if symbol.bass else ""
    if symbol.quality in _KIND_OF:
        quality = symbol.quality
        degrees: list[str] = []
    else:
        quality, degrees = _kind_and_degrees(symbol.degrees)
    opening = f'kind text="{quality}"'
    if quality == "mmaj7" and degrees:  # given this text, MuseScore would print no degrees
        opening = "kind"
    kind = tag(opening, _KIND_OF[quality])
    return tag("harmony", _tone("root", symbol.root), kind, bass, *degrees)


def _tone(role: str, spelling: str) -> str:
    sharps = (fifths_of(spelling) + 1) // 7
    alter = tag(f"{role}-alter", sharps) if sharps else ""
    return tag(role, tag(f"{role}-step", spelling[0]), alter)


def _kind_and_degrees(wanted: frozenset[str]) -> tuple[str, list[str]]:
    """A quality that the standard has a kind for, and the elements that make it this chord."""
    parts = parts_of(wanted)
    quality = parts.stem or parts.suspension
    if quality not in _KIND_OF:  # the standard has no extensions of mmaj7 and dim7
        quality = quality.rstrip("139") + "7"
    if quality == "7" and parts.altered[:2] == ("b5", "#5"):  # or music21 keeps one fifth only
        quality = "7#5"
    present = set(parse_chord(f"C{quality}").degrees)
    elements = []
    if parts.stem and parts.suspension:
        elements += _suspension(parts.suspension)
        present.remove("3")
        present.add(_SUSPENDED[parts.suspension])
    for degree in sorted(wanted - present, key=lambda one: (degree_number(one), one[0] == "#")):
        number = degree_number(degree)
        replaced = str(number) in present - wanted
        if replaced:
            present.remove(str(number))
        present.add(degree)
        elements.append(_degree("alter" if replaced else "add", number, degree_sharps(degree)))
    for number in (1, 3, 5):
        if forms_of(number, present - wanted):
            elements.append(_degree("subtract", number))
    return quality, elements


def _suspension(suspension: str) -> list[str]:
    """The third gives way to a second or fourth. Verovio prints that as "(sus4, no3)"."""
    number = int(suspension.removeprefix("sus"))
    return [_degree("add", number, text="sus"), _degree("subtract", 3, text=", no")]


def _degree(how: str, number: int, sharps: int = 0, text: str = "") -> str:
    opening = f'degree-type text="{text}"' if text else "degree-type"
    return tag(
        "degree", tag("degree-value", number), tag("degree-alter", sharps), tag(opening, how)
    )
