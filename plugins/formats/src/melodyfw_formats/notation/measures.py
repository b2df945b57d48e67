"""A score as a reader finds it: parts, their bars, and what is written in each."""

from fractions import Fraction
from typing import NamedTuple, TypeAlias

from attrs import Factory, define

from melodyfw import QUARTER, Key, Meter, UserError
from melodyfw.files.signatures import STATED, Signature
from melodyfw_formats.notation.signs import Sign

MOST_BYTES = 20_000_000

_TRUST_IN_SIGNATURE = 12.0  # in nats; a printed one is nearly always right

Time: TypeAlias = int | Fraction
"""Ticks, which are rounded only at the end so that errors do not add up."""


def ticks(numerator: int, denominator: int) -> Time:
    """The ticks in a fraction of a quarter note."""
    whole, left = divmod(numerator * QUARTER, denominator)
    return Fraction(numerator * QUARTER, denominator) if left else whole


def check_size(data: bytes) -> None:
    """Refuses a score that is too large to read."""
    if len(data) > MOST_BYTES:
        raise UserError(f"It unpacks to more than the limit for a score, {MOST_BYTES:,} bytes.")


def stated_key(key: Key, offset: Time) -> Signature:
    """A key that is to be taken at its word."""
    return Signature(key, round(offset), STATED, STATED)


def nominal_major(key: Key, offset: Time, trust_in_major: float = 0) -> Signature:
    """A major key that may stand only for its sharps or flats. The trust is in nats."""
    return Signature(key, round(offset), _TRUST_IN_SIGNATURE, trust_in_major)


class Written(NamedTuple):
    """A note at its sounding pitch, `offset` ticks into its bar."""

    pitch: int
    offset: Time
    length: Time
    tied: bool = False
    """To the next note of its pitch."""
    fresh: bool = False
    """It is marked as no tie's end. That matters after a jump, where a tie may lead elsewhere."""


@define
class Measure:
    """One bar of one part. Everything in its lists is timed from its start."""

    meter: Meter | None = None
    length: Time = 0
    notes: list[Written] = Factory(list)
    chords: list[tuple[Time, str]] = Factory(list)
    keys: list[Signature] = Factory(list)
    """Those that are written in this bar."""
    tempo: float | None = None
    """If one is written in this bar."""
    signs: list[tuple[Time, Sign]] = Factory(list)
    opens: bool = False
    """A repeat comes back to here."""
    times: int = 0
    """If a repeat sign closes it: how often the section is played."""
    endings: frozenset[int] = frozenset()
    """The passes that play it, if it lies under an ending's bracket."""
    double_bar: bool = False
    """A double bar line closes it."""
    label: str | None = None
    """The name of the section that begins here, such as "A"."""
    place: int = 0
    """Its number among the bars as they are written, from 0."""


@define
class Part:
    """A voice or a staff."""

    name: str = ""
    measures: list[Measure] = Factory(list)
    syllables: int = 0
    """Of the words that are sung to it."""
    repairs: list[str] = Factory(list)


@define
class Score:
    """What every reader of notation hands on."""

    parts: list[Part]
    """From the top."""
    title: str = ""
    order: list[str] = Factory(list)
    """The labels of the sections in the order of playing, if the file gives one."""
    repairs: list[str] = Factory(list)
