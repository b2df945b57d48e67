"""Plays out repeat signs and endings."""

from collections.abc import Iterable, Iterator, Sequence

from melodyfw import UserError
from melodyfw_formats.notation.measures import Measure

MOST_BARS, MOST_NOTES = 20_000, 100_000
JUMPS_IGNORED = "did not follow the D.C. or D.S."


def bounded(measures: Iterable[Measure]) -> list[Measure]:
    played, notes = [], 0
    for measure in measures:
        played.append(measure)
        notes += len(measure.notes) + len(measure.chords)
        if len(played) > MOST_BARS or notes > MOST_NOTES:
            raise UserError(
                f"With its repeats played out, it passes the limit of {MOST_BARS:,} bars or "
                f"{MOST_NOTES:,} notes."
            )
    return played


def unfold(measures: Sequence[Measure]) -> Iterator[Measure]:
    """A repeat with no opening sign goes back to the end of the last one, or to the start."""
    for section in _sections(measures):
        numbered = [number for measure in section for number in measure.endings]
        passes = max([1, *numbered, *(measure.times for measure in section)])
        if passes > 1000:
            raise UserError(f"A section is repeated {passes:,} times; the limit is 1,000.")
        for number in range(1, passes + 1):
            yield from (bar for bar in section if not bar.endings or number in bar.endings)


def _sections(measures: Sequence[Measure]) -> Iterator[list[Measure]]:
    """A section ends with its repeat sign or, if it has endings, with the last of them."""
    section: list[Measure] = []
    for measure in measures:
        closed = section and (section[-1].times or section[-1].endings)
        goes_on = measure.endings and not (1 in measure.endings and section and section[-1].times)
        if section and (measure.opens or (closed and not goes_on)):
            yield section
            section = []
        section.append(measure)
    yield section
