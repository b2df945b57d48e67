"""Note values that show the beat: where notes and rests are split, and where tuplets lie.

A bar divides into groups of beats, then beats, then ever smaller parts. A note is one head if it
lies comfortably in the smallest division that holds it, and is otherwise split at that division's
parts. Times are ticks from the bar line.
"""

from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import gcd, lcm
from typing import NamedTuple

from melodyfw import QUARTER, Meter

_WHOLE_NOTE = Fraction(4)
_DOT = Fraction(3, 2)
_ODD_PART_OF_QUARTER = QUARTER // gcd(QUARTER, 2 ** QUARTER.bit_length())
_DOTTED_QUARTER = 3 * QUARTER // 2


class Value(NamedTuple):
    """`base` quarter notes, perhaps dotted, with `actual` of them in the time of `normal`."""

    base: Fraction
    dotted: bool
    actual: int
    normal: int
    ticks: int
    """How long it sounds."""

    @property
    def written(self) -> Fraction:
        """Quarter notes, as they look without the tuplet."""
        return self.base * _DOT if self.dotted else self.base


def tuplet_number(time: int) -> int:
    """3 for a time that only triplets reach, 5 for quintuplets, and 1 for a plain time."""
    return _ODD_PART_OF_QUARTER // gcd(time, _ODD_PART_OF_QUARTER)


@lru_cache(maxsize=1024)
def values_of(ticks: int, actual: int = 1) -> tuple[Value, ...]:
    """Values that add up to a length, longest first, within a tuplet of `actual` notes."""
    normal = 2 ** (actual.bit_length() - 1)
    left = Fraction(ticks * actual, QUARTER * normal)
    base = _WHOLE_NOTE
    values = []
    while left:
        while base > left:
            base /= 2
        dotted = left >= base * _DOT
        written = base * _DOT if dotted else base
        values.append(Value(base, dotted, actual, normal, int(written * QUARTER * normal / actual)))
        left -= written
    return tuple(values)


def _unit(meter: Meter) -> int:
    return meter.bar // meter.beats


def _parts(start: int, end: int, meter: Meter) -> list[int]:
    """The edges of the parts of a division of the bar. Five beats are 3 + 2, and seven 4 + 3."""
    length = end - start
    step = meter.beat if length > meter.beat else _unit(meter)
    count = length // step
    if count <= 1 or count % 2 == 0:
        return [start, start + length // 2, end]
    if count % 3 == 0:
        return [start, start + length // 3, end - length // 3, end]
    return [start, start + (count + 1) // 2 * step, end]


def _division_around(start: int, end: int, meter: Meter) -> list[int]:
    """The edges of the parts of the smallest division that holds a span."""
    edges = _parts(0, meter.bar, meter)
    while True:
        holding = [part for part in pairwise(edges) if part[0] <= start and end <= part[1]]
        if not holding or edges[-1] - edges[0] == 1:
            return edges
        edges = _parts(*holding[0], meter)


@lru_cache(maxsize=1024)
def beam_group(time: int, meter: Meter) -> int:
    """The start of the beat that holds a time. Beats shorter than a quarter are beamed together."""
    longest = meter.beat if meter.beat >= QUARTER else _DOTTED_QUARTER
    start = 0
    end = meter.bar
    while end - start > longest:
        start, end = next(part for part in pairwise(_parts(start, end, meter)) if time < part[1])
    return start


@lru_cache(maxsize=4096)
def plain_values(start: int, end: int, meter: Meter, rest: bool) -> tuple[Value, ...]:
    """The heads of a note or rest that lies outside any tuplet."""
    values = values_of(end - start)
    edges = _division_around(start, end, meter)
    fits = _rest_fits if rest else _note_fits
    if len(values) == 1 and fits(start, end, edges, meter):
        return values
    inside = [edge for edge in edges if start < edge < end]
    cut = inside[-1] if start in edges and (not rest or start == edges[0]) else inside[0]
    return plain_values(start, cut, meter, rest) + plain_values(cut, end, meter, rest)


def _note_fits(start: int, end: int, edges: list[int], meter: Meter) -> bool:
    """Whether one head may stand for a note that crosses an edge of its division."""
    compound = meter.beat > _unit(meter)
    if compound and edges[-1] - edges[0] > meter.beat and (start % meter.beat or end % meter.beat):
        return False
    if start in edges:
        return True
    part = edges[1] - edges[0]
    equal_parts = edges[-1] - edges[-2] == part
    halfway = 2 * ((start - edges[0]) % part) == part
    syncopated = halfway and end - start in (part, part * _DOT)
    looks_compound = len(edges) == 4 and part >= QUARTER and end == edges[-1]  # 3/4 as if 6/8
    return equal_parts and syncopated and not looks_compound


def _rest_fits(start: int, end: int, edges: list[int], meter: Meter) -> bool:
    """A rest fills a division, or begins one of a beat or less."""
    if start != edges[0]:
        return False
    length = edges[-1] - edges[0]
    return end == edges[-1] or length <= QUARTER or (length <= meter.beat and end in edges)


def tuplet_spans(times: list[int], meter: Meter) -> list[tuple[int, int, int]]:
    """The start, end and number of each tuplet, given the times at which notes and rests change.

    The first of the times must be plain.
    """
    if all(time % _ODD_PART_OF_QUARTER == 0 for time in times):
        return []
    plain = [place for place, time in enumerate(times[:-1]) if tuplet_number(time) == 1]
    plain.append(len(times) - 1)  # a change of metre may cut a bar short within a tuplet
    spans = []
    for first, last in pairwise(plain):
        spans += _tuplets_between(times[first : last + 1], meter)
    return spans


def _tuplets_between(times: list[int], meter: Meter) -> list[tuple[int, int, int]]:
    """One tuplet if the notes divide the span evenly, and otherwise one in each beat."""
    actual = lcm(*map(tuplet_number, times))
    if actual == 1:
        return []
    start = times[0]
    end = times[-1]
    length = Fraction(end - start, QUARTER)
    undotted = (length.numerator * length.denominator).bit_count() == 1
    even = all((time - start) * actual % (end - start) == 0 for time in times)
    edges = _division_around(start, end, meter)
    if (even and undotted) or edges[-1] - edges[0] <= QUARTER:
        return [(start, end, actual)]
    cuts = [edge for edge in edges if start < edge < end]
    return tuplet_spans(sorted({*times, *cuts}), meter)
