"""A melody as the note heads, ties, tuplets and beams that a writer puts in each bar."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from attrs import define

from melodyfw import QUARTER, Bar, Melody, bars_of, cut_at, spell


class Value(NamedTuple):
    """`base` quarter notes, perhaps dotted, with `actual` of them in the time of `normal`."""

    base: Fraction
    dotted: bool
    actual: int
    normal: int

    @property
    def written(self) -> Fraction:
        return self.base * Fraction(3, 2) if self.dotted else self.base


@define
class Head:
    """A note or rest as it is printed."""

    spelling: tuple[str, int, int] | None
    """Letter, sharps and octave; None for a rest."""
    start: int
    ticks: int
    value: Value
    tied_on: bool
    tied_back: bool
    chord: str | None
    accidental: bool = False
    tuplet_size: int = 0
    """On the first head of a tuplet, how many it has."""
    ends_tuplet: bool = False
    beam: str = ""
    """ "begin", "continue" or "end"."""


def engrave(melody: Melody) -> Iterator[tuple[Bar, list[Head]]]:
    """The last bar is filled with rests. A pickup's bar loses the silence before it."""
    chords = {onset: name for name, onset in melody.chords}
    bars = list(bars_of(melody, max(melody.end, *(onset + 1 for onset in (0, *chords)))))
    entry = min([*(note.onset for note in melody.notes[:1]), *chords], default=0)
    skipped = entry if melody.meter and len(bars) > 1 and entry < bars[0].meter.bar else 0
    signature = melody.key.signature if melody.key else 0
    heads, tied_back = [], False
    for pitch, start, end, tied in cut_at(melody, [*chords, *(bar.end for bar in bars)]):
        spelling = None if pitch is None else spell(pitch, signature)
        for ticks, value in _values(end - start) if start >= skipped else ():
            tied_on = pitch is not None and (tied or start + ticks < end)
            heads.append(Head(spelling, start, ticks, value, tied_on, tied_back, chords.get(start)))
            start, tied_back = start + ticks, tied_on
    heads.reverse()
    for bar in bars:
        inside = []
        while heads and heads[-1].start < bar.end:
            inside.append(heads.pop())
        _mark_accidentals(inside, signature)
        _mark_tuplets(inside)
        _mark_beams(inside, bar)
        yield bar, inside


@lru_cache(maxsize=1024)
def _values(ticks: int) -> tuple[tuple[int, Value], ...]:
    """Note values that add up to a length exactly, longest first."""
    denominator = Fraction(ticks, QUARTER).denominator
    actual = denominator // (denominator & -denominator)
    normal = 1 << actual.bit_length() - 1
    left, base, values = Fraction(ticks * actual, QUARTER * normal), Fraction(4), []
    while left:
        while base > left:
            base /= 2
        value = Value(base, left >= base * Fraction(3, 2), actual, normal)
        values.append((value.written * QUARTER * normal / actual, value))
        left -= value.written
    if any(length % 1 for length, _ in values):  # finer than ticks: one head must do
        return ((ticks, Value(Fraction(ticks, QUARTER), False, 1, 1)),)
    return tuple((int(length), value) for length, value in values)


def _mark_accidentals(heads: list[Head], signature: int) -> None:
    """Right for readers who carry an accidental to other octaves, and for those who do not."""
    in_key = {letter: (signature - place + 6) // 7 for place, letter in enumerate("FCGDAEB")}
    by_letter, by_octave = dict(in_key), dict[tuple[str, int], int]()
    for head in heads:
        if head.spelling:
            letter, sharps, octave = head.spelling
            in_force = {by_letter[letter], by_octave.get((letter, octave), in_key[letter])}
            head.accidental = in_force != {sharps}
            if head.accidental and head.tied_back:  # readers differ on whether this one lasts
                by_letter[letter] = 99
            elif head.accidental:
                by_letter[letter] = by_octave[letter, octave] = sharps


def _mark_tuplets(heads: list[Head]) -> None:
    """A tuplet closes as soon as its heads add up to a plain length."""
    for actual, run in groupby(heads, lambda head: head.value.actual):
        group, members = list[Head](), list(run)
        for head in members if actual > 1 else ():
            group.append(head)
            length = Fraction(sum(one.ticks for one in group), QUARTER)
            if length.denominator.bit_count() == 1 or head is members[-1]:
                group[0].tuplet_size, head.ends_tuplet, group = len(group), True, []


def _mark_beams(heads: list[Head], bar: Bar) -> None:
    def beat(head: Head) -> int | None:
        flagged = head.spelling and head.value.base < 1
        return (head.start - bar.start) // max(bar.meter.beat, QUARTER) if flagged else None

    for number, run in groupby(heads, beat):
        if number is not None and len(group := list(run)) > 1:
            for head in group:
                head.beam = "continue"
            group[0].beam, group[-1].beam = "begin", "end"
