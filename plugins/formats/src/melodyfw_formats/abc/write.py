"""Melodies as ABC 2.1."""

from collections.abc import Iterable
from fractions import Fraction

from melodyfw import QUARTER, Key, Melody
from melodyfw_formats.notation.engraving import Head, engrave

_ACCIDENTALS = {-2: "__", -1: "_", 0: "=", 1: "^", 2: "^^"}
_BARS_A_LINE = 4


def write(melody: Melody, options: object = None) -> bytes:
    return write_many([melody])


def write_many(melodies: Iterable[Melody], options: object = None) -> bytes:
    tunes = [_tune(melody, number) for number, melody in enumerate(melodies, 1)]
    return "\n".join(["%abc-2.1\n", *tunes]).encode(errors="replace")


def _tune(melody: Melody, number: int) -> str:
    title = " ".join(melody.name.split()).replace("\\", "\\\\").replace("%", "\\%")
    header = [f"X:{number}", f"T:{title}", f"M:{melody.meter or 'none'}", "L:1/8"]
    header += [f"Q:1/4={round(melody.tempo)}"] if melody.tempo else []
    bars, changes = [], {onset for _, onset in melody.meter_changes}
    for bar, heads in engrave(melody):
        change = f"[M:{bar.meter}] " if bar.start in changes else ""
        bars.append(f"{change}{''.join(map(_head, heads))}|")
    lines = [" ".join(bars[at : at + _BARS_A_LINE]) for at in range(0, len(bars), _BARS_A_LINE)]
    return "\n".join([*header, f"K:{_key(melody.key)}", *lines]) + "]\n"


def _key(key: Key | None) -> str:
    if not key:
        return "none"
    return key.tonic_name + {"major": "", "minor": "m"}.get(key.mode, key.mode[:3])


def _head(head: Head) -> str:
    value, text = head.value, ""
    eighths = 2 * value.written if value.actual < 10 else Fraction(2 * head.ticks, QUARTER)
    if head.tuplet_size and value.actual < 10:  # ABC has no sign for larger tuplets
        plain = value.actual == head.tuplet_size == 3
        text = "(3" if plain else f"({value.actual}:{value.normal}:{head.tuplet_size}"
    text += f'"{head.chord}"' if head.chord else ""
    if head.spelling:
        letter, sharps, octave = head.spelling
        text += _ACCIDENTALS[sharps] if head.accidental else ""
        text += letter.lower() + "'" * (octave - 5) if octave > 4 else letter + "," * (4 - octave)
    else:
        text += "z"
    text += str(eighths).removeprefix("1") if eighths.numerator == 1 else str(eighths)
    return text + "-" * head.tied_on + " " * (head.beam in ("", "end"))
