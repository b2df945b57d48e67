"""Follows D.C. and D.S., to their Fine or Coda.

Places are counted in bar lines: line `n` stands before the bar whose `place` is `n`.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from attrs import evolve

from melodyfw.files.repairs import doubtful
from melodyfw_formats.notation.measures import Measure, Time
from melodyfw_formats.notation.repeats import bounded, last_passes, unfold
from melodyfw_formats.notation.signs import JUMPS, Sign

_MOST_JUMPS = 64
_SHORTEST_STRAIN = 4  # bars; an earlier double bar than this is not taken for the end of the tune


class Jump(NamedTuple):
    """An instruction to go back, which stands at the end of a bar."""

    line: int
    signs: frozenset[Sign]


class Return(NamedTuple):
    """The bars that a jump plays again, and the line at which the score then goes on."""

    measures: list[Measure]
    resumes: int


def follow_jumps(measures: Sequence[Measure], repairs: list[str]) -> Iterator[Measure]:
    """The bars in the order of playing, with their repeats and jumps.

    A jump is taken once, on the last pass through its bar. Bars that are written after a finished
    "D.C. al Fine", such as a second trio, are played next.
    """
    played = bounded(unfold(measures))
    last_time = {measure.place: time for time, measure in enumerate(played)}
    jumps = _jumps(measures)
    jumps_by_time = {last_time.get(jump.line - 1): jump for jump in jumps}
    previous_jump = 0
    resumes = 0
    for time, measure in enumerate(played):
        if measure.place < resumes:
            continue
        resumes = 0
        yield measure
        if time in jumps_by_time:
            jump = jumps_by_time[time]
            again = _take(jump, measures, previous_jump, repairs)
            yield from again.measures
            resumes = again.resumes
            previous_jump = jump.line


def _jumps(measures: Sequence[Measure]) -> list[Jump]:
    """Where no words call for a jump, the second of two segnos does, as in older tune books."""
    jumps = [
        Jump(_jump_line(measure, measures), frozenset(sign for _, sign in measure.signs))
        for measure in measures
        if any(sign in JUMPS for _, sign in measure.signs)
    ]
    if jumps:
        return jumps[:_MOST_JUMPS]
    segnos = _lines_of(Sign.SEGNO, measures)
    if len(segnos) == 2 and _ends_section(measures[segnos[1] - 1], measures):
        return [Jump(segnos[1], frozenset([Sign.DAL_SEGNO]))]
    return []


def _jump_line(measure: Measure, measures: Sequence[Measure]) -> int:
    """Long words may begin in the bar before the repeat sign at which they are meant."""
    line = measure.place + 1
    if _ends_section(measure, measures) or measure.endings != measures[line].endings:
        return line
    return line + 1 if measures[line].times else line


def _take(jump: Jump, measures: Sequence[Measure], previous: int, repairs: list[str]) -> Return:
    start = _target(jump, measures, previous)
    if start is None:
        repairs.append(doubtful("did not follow a D.S., since no segno comes before it"))
        return Return([], jump.line)

    passage = measures[start : jump.line]
    with_repeats = Sign.WITH_REPEATS in jump.signs
    again = bounded(unfold(passage) if with_repeats else last_passes(passage))
    fines = [measure for measure in passage if _has(measure, Sign.FINE)]
    to_coda = _way_to_coda(measures, start, jump.line)
    if to_coda and (Sign.AL_CODA in jump.signs or not fines):
        codas = [line for line in _lines_of(Sign.CODA, measures) if line >= jump.line]
        coda = next((line for line in codas if line < len(measures)), jump.line)
        return Return(_up_to(measures[to_coda - 1], again, passage), coda)
    if Sign.AL_CODA in jump.signs:
        if not _lines_of(Sign.CODA, measures):
            repairs.append(doubtful("found no coda for a jump that asks for one"))
        return Return(again, jump.line)

    last = fines[-1] if fines else _before_trio(passage) or _fermata(passage, measures)
    if not last and jump.line == len(measures):
        last = _close_on_tonic(again, measures)
        if last:
            repairs.append(f"ended after the jump at bar {last.place + 1}, as no Fine is marked")
    if not last:
        return Return(again, jump.line)
    return Return([*_up_to(last, again, passage)[:-1], _without_pickup(last)], jump.line)


def _target(jump: Jump, measures: Sequence[Measure], previous_jump: int) -> int | None:
    """The line that the jump goes back to."""
    segnos = [line for line in _lines_of(Sign.SEGNO, measures) if line < jump.line]
    if Sign.DAL_SEGNO in jump.signs:
        return segnos[-1] if segnos else None
    # A second piece in one score, with a Fine of its own, has a beginning of its own too.
    has_own_fine = any(_has(bar, Sign.FINE) for bar in measures[previous_jump : jump.line])
    had_fine = any(_has(bar, Sign.FINE) for bar in measures[:previous_jump])
    return previous_jump if has_own_fine and had_fine else 0


def _way_to_coda(measures: Sequence[Measure], start: int, stop: int) -> int | None:
    """The line between `start` and `stop` at which the player leaves for the coda."""
    lines = [bar.place + 1 for bar in measures[start:stop] if _has(bar, Sign.TO_CODA)]
    lines = lines or [line for line in _lines_of(Sign.CODA, measures) if start < line < stop]
    return lines[0] if lines else None


def _up_to(last: Measure, again: list[Measure], passage: Sequence[Measure]) -> list[Measure]:
    """The bars that are played again, up to `last`, which may lie in an ending that they skip."""
    times = [time for time, measure in enumerate(again) if measure is last]
    if times:
        return again[: times[-1] + 1]
    ending = []
    for measure in reversed(passage[: last.place - passage[0].place + 1]):
        if measure.endings != last.endings:
            break
        ending.append(measure)
    return [measure for measure in again if measure.place < last.place] + ending[::-1]


def _before_trio(passage: Sequence[Measure]) -> Measure | None:
    return next((one for one, other in pairwise(passage) if _has(other, Sign.TRIO)), None)


def _fermata(passage: Sequence[Measure], measures: Sequence[Measure]) -> Measure | None:
    """The first bar with a fermata at the end of a section, unless that is the jump's own bar."""
    for measure in passage[:-1]:
        if _has(measure, Sign.FERMATA) and _ends_section(measure, measures):
            return measure
    return None


def _close_on_tonic(again: Sequence[Measure], measures: Sequence[Measure]) -> Measure | None:
    """Where a musician stops if no end is marked and the last bar leads back to the first.

    That is the end of the first strain that closes on the tonic.
    """
    keys = [signature.key for measure in measures for signature in measure.keys]

    def is_close(measure: Measure) -> bool:
        return bool(keys and measure.notes) and measure.notes[-1].pitch % 12 == keys[0].tonic

    if not again or is_close(again[-1]):
        return None
    for measure in again[_SHORTEST_STRAIN - 1 :]:
        if _ends_section(measure, measures) and is_close(measure):
            return measure
    return None


def _without_pickup(measure: Measure) -> Measure:
    """A Fine over a long note ends the piece there, before any shorter notes that lead on."""
    marked = [offset for offset, sign in measure.signs if sign in (Sign.FINE, Sign.FERMATA)]
    if not marked or (marked[-1] == 0 and measure.double_bar):  # then it speaks of the whole bar
        return measure
    final = [note for note in measure.notes if note.offset == marked[-1]]
    later = [note for note in measure.notes if note.offset > marked[-1]]
    if not final or not later or any(note.length >= final[0].length for note in later):
        return measure
    end = marked[-1] + final[0].length
    notes = [note for note in measure.notes if note.offset < end]
    chords = [chord for chord in measure.chords if chord[0] < end]
    return evolve(measure, length=end, notes=notes, chords=chords)


def _has(measure: Measure, wanted: Sign) -> bool:
    return any(sign is wanted for _, sign in measure.signs)


def _ends_section(measure: Measure, measures: Sequence[Measure]) -> bool:
    is_last = measure.place + 1 == len(measures)
    return is_last or measure.double_bar or bool(measure.times) or measures[measure.place + 1].opens


def _lines_of(wanted: Sign, measures: Sequence[Measure]) -> list[int]:
    """The bar line nearest to each such sign."""
    lines = {
        _nearest_line(measure, offset)
        for measure in measures
        for offset, sign in measure.signs
        if sign is wanted
    }
    return sorted(lines)


def _nearest_line(measure: Measure, offset: Time) -> int:
    return measure.place + 1 if 2 * offset >= measure.length else measure.place
