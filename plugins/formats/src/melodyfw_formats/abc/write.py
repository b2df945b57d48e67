"""Melodies as ABC 2.1."""

from collections.abc import Iterable
from fractions import Fraction

from melodyfw import QUARTER, Key, Melody
from melodyfw_formats.notation.engraving import Head, engrave, opening_key

_ACCIDENTALS = {-2: "__", -1: "_", 0: "=", 1: "^", 2: "^^"}
_BARS_A_LINE = 4
_LARGEST_TUPLET = 9  # ABC has no sign for larger ones, so their notes get exact lengths


def write(melody: Melody, options: object = None) -> bytes:
    """A file of one tune."""
    return write_many([melody])


def write_many(melodies: Iterable[Melody], options: object = None) -> bytes:
    """A tune book."""
    tunes = [_tune(melody, number) for number, melody in enumerate(melodies, 1)]
    return "\n".join(["%abc-2.1\n", *tunes]).encode(errors="replace")


def _tune(melody: Melody, number: int) -> str:
    title = " ".join(melody.name.split()).replace("\\", "\\\\").replace("%", "\\%")
    lines = [f"X:{number}", f"T:{title}", f"M:{melody.meter or 'none'}", "L:1/8"]
    if melody.tempo:
        lines.append(f"Q:1/4={round(melody.tempo)}")
    lines.append(f"K:{_key(opening_key(melody))}")
    meter_changes = {onset for _, onset in melody.meter_changes}
    bars = []
    for bar, heads in engrave(melody):
        change = f"[M:{bar.meter}] " if bar.start in meter_changes else ""
        bars.append(f"{change}{''.join(map(_head, heads))}|")
    for first in range(0, len(bars), _BARS_A_LINE):
        lines.append(" ".join(bars[first : first + _BARS_A_LINE]))
    return "\n".join(lines) + "]\n"


def _key(key: Key | None) -> str:
    """The mode is always stated, since a bare K:G may be no more than a signature."""
    if not key:
        return "none"
    return key.tonic_name + ("m" if key.mode == "minor" else key.mode[:3])


def _head(head: Head) -> str:
    text = f"[K:{_key(head.new_key)}] " if head.new_key else ""
    text += _tuplet_sign(head)
    if head.chord:
        text += f'"{head.chord}"'
    text += _pitch(head) + _length(head)
    if head.tied_on:
        text += "-"
    if head.beam in ("", "end"):
        text += " "
    return text


def _tuplet_sign(head: Head) -> str:
    value = head.value
    if not head.tuplet_size or value.actual > _LARGEST_TUPLET:
        return ""
    if value.actual == head.tuplet_size == 3:
        return "(3"
    return f"({value.actual}:{value.normal}:{head.tuplet_size}"


def _pitch(head: Head) -> str:
    if not head.spelling:
        return "z"
    letter, sharps, octave = head.spelling
    accidental = _ACCIDENTALS[sharps] if head.accidental else ""
    if octave > 4:
        return accidental + letter.lower() + "'" * (octave - 5)
    return accidental + letter + "," * (4 - octave)


def _length(head: Head) -> str:
    value = head.value
    quarters = Fraction(value.ticks, QUARTER) if value.actual > _LARGEST_TUPLET else value.written
    eighths = 2 * quarters
    return str(eighths).removeprefix("1") if eighths.numerator == 1 else str(eighths)
