"""Plays out repeat signs and endings."""

from collections.abc import Iterable, Iterator, Sequence

from melodyfw import UserError
from melodyfw_formats.notation.measures import Measure

MOST_BARS = 20_000
MOST_NOTES = 100_000
MOST_PASSES = 1000


def bounded(measures: Iterable[Measure]) -> list[Measure]:
    """The bars as a list, unless they are too many."""
    played = []
    notes = 0
    for measure in measures:
        played.append(measure)
        notes += len(measure.notes) + len(measure.chords)
        if len(played) > MOST_BARS or notes > MOST_NOTES:
            raise UserError(
                f"With its repeats played out, it passes the limit of {MOST_BARS:,} bars or "
                f"{MOST_NOTES:,} notes."
            )
    return played


def extend_endings(measures: Sequence[Measure]) -> None:
    """Lengthens each ending up to its repeat sign, since a bracket is often drawn shorter."""
    last_bracketed: int | None = None
    for place, measure in enumerate(measures):
        if measure.endings:
            last_bracketed = None if measure.times else place
        elif measure.opens:
            last_bracketed = None
        elif measure.times and last_bracketed is not None:
            endings = measures[last_bracketed].endings
            following = measures[place + 1].endings if place + 1 < len(measures) else frozenset()
            if following and min(following) > min(endings):
                for inside in measures[last_bracketed : place + 1]:
                    inside.endings = endings
            last_bracketed = None


def unfold(measures: Sequence[Measure]) -> Iterator[Measure]:
    """The bars with their repeats.

    A repeat with no opening sign goes back to the end of the last one, or to the start.
    """
    for section in _sections(measures):
        for number in range(1, _passes(section) + 1):
            yield from _on_pass(section, number)


def last_passes(measures: Sequence[Measure]) -> Iterator[Measure]:
    """The bars without their repeats, as after a D.C.: each section takes its last ending."""
    for section in _sections(measures):
        numbers = [number for measure in section for number in measure.endings]
        # A lone first ending is left out on the last pass, as it is when the repeats are played.
        last = max(numbers) if len(set(numbers)) > 1 else _passes(section)
        yield from _on_pass(section, last)


def _on_pass(section: Sequence[Measure], number: int) -> Iterator[Measure]:
    return (measure for measure in section if not measure.endings or number in measure.endings)


def _passes(section: Sequence[Measure]) -> int:
    numbers = [number for measure in section for number in measure.endings]
    passes = max([1, *numbers, *(measure.times for measure in section)])
    if passes > MOST_PASSES:
        raise UserError(f"A section is repeated {passes:,} times; the limit is {MOST_PASSES:,}.")
    return passes


def _sections(measures: Sequence[Measure]) -> Iterator[list[Measure]]:
    """A section ends with its repeat sign or, if it has endings, with the last of them."""
    section: list[Measure] = []
    for measure in measures:
        if section and _begins_section(measure, section[-1]):
            yield section
            section = []
        section.append(measure)
    yield section


def _begins_section(measure: Measure, before: Measure) -> bool:
    if measure.opens:
        return True
    if measure.endings:
        return 1 in measure.endings and bool(before.times)
    return bool(before.times or before.endings)
