"""Bars as a reader finds them, and the melody that they make when played."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from attrs import Factory, define

from melodyfw import (
    QUARTER,
    Bar,
    Chord,
    Key,
    Melody,
    Meter,
    Note,
    UserError,
    name_evidence,
    prevailing,
    top_line,
    with_bars,
)

Time: TypeAlias = int | Fraction
"""Ticks, which are rounded only at the end so that errors do not add up."""


def ticks(numerator: int, denominator: int) -> Time:
    """Of so many quarter notes."""
    whole, left = divmod(numerator * QUARTER, denominator)
    return Fraction(numerator * QUARTER, denominator) if left else whole


class Written(NamedTuple):
    pitch: int
    offset: Time
    length: Time
    tied: bool = False
    """To the next note of its pitch."""
    fresh: bool = False
    """It is marked as no tie's end. That matters after a jump, where a tie may lead elsewhere."""


@define
class Measure:
    meter: Meter | None = None
    key: Key | None = None
    length: Time = 0
    notes: list[Written] = Factory(list)
    chords: list[tuple[Time, str]] = Factory(list)
    opens: bool = False
    """A repeat comes back to here."""
    times: int = 0
    """If a repeat sign closes it: how often the section is played."""
    endings: frozenset[int] = frozenset()
    """The passes that play it, if it lies under an ending's bracket."""
    place: int = 0
    """Among the bars as they are written."""


def choose_part(names: Sequence[str], wanted: int | str | None) -> tuple[int, list[str]]:
    """The part that is wanted, or else named as the melody, or else on top; and that in words."""
    if wanted is None:
        best = max(range(len(names)), key=lambda place: name_evidence(names[place]))
        told = f"took part {best + 1} ({names[best] or 'unnamed'}) as the melody, of {len(names)}"
        return best, [told] * (len(names) > 1)
    for place, name in enumerate(names):
        if wanted == place + 1 or str(wanted).casefold() in (
            name.casefold(),
            *name.casefold().split(),
        ):
            return place, []
    listed = ", ".join(f"{number} {name}".strip() for number, name in enumerate(names, 1))
    raise UserError(f"It has no part {wanted}. It has: {listed}.")


def perform(
    played: Sequence[Measure], repairs: Iterable[str], name: str, tempo: float | None
) -> Melody:
    """Lays the bars end to end, joins ties and keeps the top line."""
    spans: list[list[Time]] = []  # pitch, start, end
    held: dict[int, list[Time]] = {}
    chords: dict[int, str] = {}
    bars, keys, now = list[Bar](), [], ticks(0, 1)
    for before, measure in zip([None, *played], played, strict=False):
        jumped = before and before.place + 1 != measure.place
        for pitch, offset, length, tied, fresh in measure.notes:
            span = held.pop(pitch, None)
            if span and span[2] == now + offset and not (fresh and jumped and not offset):
                span[2] += length
            else:
                spans.append(span := [pitch, now + offset, now + offset + length])
            if tied:
                held[pitch] = span
        for offset, chord in measure.chords:
            chords.setdefault(round(now + offset), chord)
        if measure.meter and (bars or not now):
            bars.append(Bar(round(now), round(now + measure.length), measure.meter))
        if measure.key:
            keys.append((float(now), measure.key))
        now += measure.length
    notes = [
        Note(int(pitch), round(start), round(end) - round(start)) for pitch, start, end in spans
    ]
    line, voices = top_line(note for note in notes if note.duration)
    if not line:
        raise UserError("It holds no notes.")
    key, repairs = prevailing(keys, float(now)), [*dict.fromkeys(repairs), *voices]
    if len({key for _, key in keys}) > 1:
        repairs.append("kept only the main key")
    if any(start % 1 or end % 1 for _, start, end in spans):
        repairs.append(f"rounded some times to 1/{QUARTER} of a quarter note")
    timed = tuple(Chord(chord, onset) for onset, chord in sorted(chords.items()))
    melody = Melody(line, key=key, tempo=tempo, chords=timed, name=name, repairs=tuple(repairs))
    return with_bars(melody, bars)
