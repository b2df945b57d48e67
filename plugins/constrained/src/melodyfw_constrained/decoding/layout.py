"""A request along the time line: notes that are given, notes that are copied, and gaps to fill."""

from typing import NamedTuple, Self

from attrs import frozen

from melodyfw import Melodies, Request, UserError
from melodyfw.models import given_events

Run = tuple[tuple[int, int], ...]
"""Pitches and durations."""


class Fixed(NamedTuple):
    """A stretch whose notes are not drawn: the user's, or with a `delay` a copy of earlier ones."""

    start: int
    end: int
    delay: int = 0


class Gap(NamedTuple):
    """A stretch for new notes."""

    start: int
    end: int | None
    """None if it runs to a number of notes."""
    cuts: tuple[int, ...] = ()
    """Where a section ends inside it. No event sounds across these times."""


@frozen
class Layout:
    """Fixed stretches and gaps take turns: `fixed[n]` come before `gaps[n]`, and the last after."""

    given: Melodies
    """One melody, perhaps empty."""
    gaps: tuple[Gap, ...]
    fixed: tuple[tuple[Fixed, ...], ...]
    runs: tuple[Run | None, ...]
    """The events of each entry of `fixed`. None if it has a copy, whose notes are not yet known."""

    @classmethod
    def of(cls, request: Request) -> Self:
        """Times are those of the melody, so they count any pickup's bar."""
        copies = _copies(request)
        gaps = _gaps(request, copies)
        if not gaps:
            raise UserError("The primer and its repeats fill the whole form. Add a new section.")
        starts = [0, *(gap.end or 0 for gap in gaps)]
        ends = [*(gap.start for gap in gaps), request.ticks or 0]
        fixed = []
        runs: list[Run | None] = []
        for start, end in zip(starts, ends, strict=True):
            inside = [copy for copy in copies if start <= copy.start < end]
            given_end = inside[0].start if inside else end
            given = [Fixed(start, given_end)] if start < given_end else []
            fixed.append((*given, *inside))
            runs.append(None if inside else tuple(given_events(request, start, end)))
        return cls(Melodies.of(request.given), tuple(gaps), tuple(fixed), tuple(runs))

    @property
    def copies(self) -> list[Fixed]:
        """In order of time."""
        return [stretch for stretches in self.fixed for stretch in stretches if stretch.delay]


def _copies(request: Request) -> list[Fixed]:
    """The form's copies, as far as the primer leaves room for them."""
    return [
        Fixed(max(request.origin + start, request.start), request.origin + end, delay)
        for start, end, delay in (request.form.copies if request.form else ())
        if request.origin + end > request.start
    ]


def _gaps(request: Request, copies: list[Fixed]) -> list[Gap]:
    if not request.form:
        return [Gap(start, end) for start, end in request.new_spans]
    edges = [request.origin + section.start for section in request.form.sections]
    starts = [request.start, *(copy.end for copy in copies)]
    ends = [*(copy.start for copy in copies), request.ticks or 0]
    return [
        Gap(start, end, tuple(edge for edge in edges if start < edge < end))
        for start, end in zip(starts, ends, strict=True)
        if start < end
    ]
