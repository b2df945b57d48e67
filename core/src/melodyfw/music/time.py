"""Exact musical time, and metres."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import TypeVar

from attrs import frozen

from melodyfw.errors import UserError, excerpt

T = TypeVar("T")

QUARTER = 10080
"""Ticks in a quarter note: holds 128ths, and tuplets of three, five, seven and nine."""

SLOWEST, FASTEST = 4, 2000
"""Limits of tempo. MIDI cannot go slower."""

_SIMPLE_DIVISIONS = (1, 2, 3, 4, 6, 8, 12, 16, 7, 9, 24, 32)


@lru_cache(maxsize=4096)
def parse_ticks(quarters: str) -> int:
    """Ticks of quarter notes typed as 2, 0.5, 0,5 or 1/3. A rounded 0.33 or 0.667 is a third."""
    number = re.fullmatch(r"\d{1,9}(?:/[1-9]\d{0,5})?|\d{0,9}[.,](\d{1,20})", quarters)
    if not number:
        raise UserError(
            f"{excerpt(quarters)} is not a number of quarter notes. Write it like 2, 0.5 or 1/3."
        )
    value = Fraction(quarters.replace(",", "."))
    if (value * QUARTER).denominator > 1 and number[1]:
        for division in _SIMPLE_DIVISIONS:
            simple = Fraction(round(value * division), division)
            if abs(simple - value) < Fraction(1, 10 ** len(number[1])):
                return int(simple * QUARTER)
    return round(value * QUARTER)


def quarters_text(ticks: int) -> str:
    """The shortest exact text that `parse_ticks` reads back: 2, 0.5 or 1/3."""
    value = Fraction(ticks, QUARTER)
    return f"{float(value):.12g}" if 160 % value.denominator == 0 else str(value)


def parse_tempo(text: str) -> float:
    """Quarter notes a minute."""
    match = re.fullmatch(r"(?i)(\d{1,4}(?:[.,]\d+)?) *(?:bpm)?", text.strip())
    if match and SLOWEST <= (tempo := float(match[1].replace(",", "."))) <= FASTEST:
        return tempo
    raise UserError(f"{excerpt(text)} is not a tempo from {SLOWEST} to {FASTEST:,} a minute.")


@frozen
class Meter:
    """A time signature."""

    beats: int
    unit: int

    def __attrs_post_init__(self) -> None:
        if not 1 <= self.beats <= 255 or self.unit not in (1, 2, 4, 8, 16, 32, 64, 128):
            raise UserError(f"{self} is not a metre: it needs 1 to 255 beats over 1, 2, 4, 8, ...")

    @staticmethod
    @lru_cache(maxsize=256)
    def parse(text: str) -> "Meter":
        """Reads 3/4, 2+2+3/8, C or C|."""
        plain = re.sub(r"[\s()]", "", text)
        plain = {"C": "4/4", "C|": "2/2"}.get(plain.upper(), plain)
        if not (match := re.fullmatch(r"(\d{1,3}(?:\+\d{1,3})*)/(\d{1,3})", plain)):
            raise UserError(f"{excerpt(text)} is not a metre. Write it like 3/4 or 6/8.")
        return Meter(sum(map(int, match[1].split("+"))), int(match[2]))

    @property
    def bar(self) -> int:
        """Ticks in a bar."""
        return self.beats * 4 * QUARTER // self.unit

    @property
    def beat(self) -> int:
        """Ticks in a felt beat: a dotted quarter in 6/8."""
        compound = self.beats % 3 == 0 and (self.beats > 3 or self.unit > 4)
        return 4 * QUARTER // self.unit * (3 if compound else 1)

    @property
    def strong(self) -> int:
        """Ticks between strong beats: half a bar in 4/4 and 6/8, a whole one in 2/4 and 3/4."""
        halves = self.bar // self.beat % 2 == 0 and self.bar >= 3 * QUARTER
        return self.bar // 2 if halves else self.bar

    @property
    def phrase(self) -> int:
        """Ticks in a usual phrase: eight quarter notes, or two bars if those make no whole bars."""
        return 2 * self.bar if 8 * QUARTER % self.bar else 8 * QUARTER

    def __str__(self) -> str:
        return f"{self.beats}/{self.unit}"


COMMON_TIME = Meter(4, 4)


def prevailing(timed: Sequence[tuple[float, T]], end: float) -> T | None:
    """Of values that each hold from their time to the next one's, the one that holds longest."""
    spans: dict[T, float] = {}
    for (start, value), stop in zip(timed, [*(time for time, _ in timed[1:]), end], strict=False):
        spans[value] = spans.get(value, 0) + max(min(stop, end) - start, 0)
    return max(spans, key=spans.__getitem__, default=None)
