"""MusicXML's chord symbols: a root, a kind, and any degrees added to or altered in it."""

from xml.etree.ElementTree import Element

from melodyfw import (
    NO_CHORD,
    UserError,
    excerpt,
    fifths_of,
    name_chord,
    parse_chord,
    pitch_class,
    spelling_of,
)

KINDS: dict[str, tuple[str, tuple[tuple[int, int, str], ...]]] = {
    "": ("major", ()),
    "m": ("minor", ()),
    "7": ("dominant", ()),
    "m7": ("minor-seventh", ()),
    "maj7": ("major-seventh", ()),
    "dim": ("diminished", ()),
    "aug": ("augmented", ()),
    "sus4": ("suspended-fourth", ()),
    "sus2": ("suspended-second", ()),
    "6": ("major-sixth", ()),
    "m6": ("minor-sixth", ()),
    "dim7": ("diminished-seventh", ()),
    "m7b5": ("half-diminished", ()),
    "mmaj7": ("major-minor", ()),
    "7sus4": ("suspended-fourth", ((7, 0, "add"),)),
    "7#5": ("augmented-seventh", ()),
    "7b5": ("dominant", ((5, -1, "alter"),)),
    "maj7#5": ("major-seventh", ((5, 1, "alter"),)),
    "add9": ("major", ((9, 0, "add"),)),
    "9": ("dominant-ninth", ()),
    "m9": ("minor-ninth", ()),
    "maj9": ("major-ninth", ()),
    "7b9": ("dominant", ((9, -1, "add"),)),
    "7#9": ("dominant", ((9, 1, "add"),)),
    "11": ("dominant-11th", ()),
    "m11": ("minor-11th", ()),
    "maj11": ("major-11th", ()),
    "13": ("dominant-13th", ()),
    "m13": ("minor-13th", ()),
    "maj13": ("major-13th", ()),
    "5": ("power", ()),
}
_QUALITIES = {kind: quality for quality, kind in KINDS.items()}
_ALIASES = {"dominant-seventh": "dominant", "half-diminished-seventh": "half-diminished"}
_UNNAMED = {
    "augmented-ninth": "7#5",
    "suspended-fourth-seventh": "7sus4",
    "augmented-major-seventh": "maj7#5",
}
_DEGREES = (0, 2, 4, 5, 7, 9, 10)  # an added degree is counted as in a dominant chord


def chord_of(harmony: Element, shift: int, repairs: list[str]) -> str | None:
    """Its name, so many semitones higher."""
    kind = harmony.findtext("kind", "").strip()
    if (kind := _ALIASES.get(kind, kind)) == "none":
        return NO_CHORD
    if harmony.find("root") is None:  # a numeral, or a function
        repairs.append("left out chords that are written as numerals")
        return None
    try:
        root, bass = (_tone(harmony, role, shift) for role in ("root", "bass"))
        changes = tuple(
            (
                int(one.findtext("degree-value", "")),
                int(one.findtext("degree-alter") or 0),
                one.findtext("degree-type", "").strip(),
            )
            for one in harmony.iterfind("degree")
        )
    except (ValueError, OverflowError):
        raise UserError("A chord symbol's root, bass or degree cannot be read.") from None
    slash = f"/{bass}" * (bass not in ("", root))
    if (kind, changes) in _QUALITIES:
        return root + _QUALITIES[kind, changes] + slash
    if (quality := _QUALITIES.get((kind, ()), _UNNAMED.get(kind))) is None:
        repairs.append(f"left out a chord, {excerpt(f'{root} {kind}')}")
        return None
    tones = {(tone - pitch_class(root)) % 12 for tone in parse_chord(root + quality).tones}
    for degree, alter, how in changes:
        usual = _DEGREES[(degree - 1) % 7]
        changing = how != "add" and degree in (3, 5, 7)  # which the kind may have lowered or raised
        own = next((t for t in (usual, usual - 1, usual + 1) if changing and t in tones), usual)
        tones -= {own} if how != "add" else set()
        tones |= {(own + alter) % 12} if how != "subtract" else set()
    name = name_chord(
        frozenset((pitch_class(root) + tone) % 12 for tone in tones), pitch_class(root)
    )
    if changes and name and pitch_class((symbol := parse_chord(name)).root) == pitch_class(root):
        return root + symbol.quality + slash
    if changes or kind == "augmented-ninth":
        repairs.append(f"simplified a chord to {root}{quality}{slash}")
    return root + quality + slash


def _tone(harmony: Element, role: str, shift: int) -> str:
    if (step := harmony.findtext(f"{role}/{role}-step")) is None and role == "bass":
        return ""
    alter = round(float(harmony.findtext(f"{role}/{role}-alter") or 0))
    if (step := (step or "").strip()) not in [*"ABCDEFG"] or abs(alter) > 2:
        raise ValueError(step)
    fifths = fifths_of(step) + 7 * alter
    return spelling_of((fifths + 7 * shift + 5) % 12 - 5 if shift % 12 else fifths)
