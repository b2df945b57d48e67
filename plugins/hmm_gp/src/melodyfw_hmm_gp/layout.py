"""Divides a melody into the stretches that evolve one at a time."""

from typing import NamedTuple

from attrs import evolve

from melodyfw import Request

PHRASE_BARS = 4
_SHORTEST_SECTION = 3  # bars; a shorter remainder joins the section before it
_PIECE_BARS = 8


class Stretch(NamedTuple):
    """Whole bars, from a time in the melody."""

    start: int
    bars: int


def sections(request: Request, usual_bars: int) -> list[Stretch]:
    """Sections of the usual length from bar 1, less those that the primer fills."""
    whole, left = divmod(request.bars or 0, usual_bars)
    sizes = [usual_bars] * whole
    if whole and left < _SHORTEST_SECTION:
        sizes[-1] += left
    elif left:
        sizes.append(left)
    found = []
    start = request.origin
    for bars in sizes:
        end = start + bars * request.meter.bar
        if end > request.start:
            found.append(Stretch(start, bars))
        start = end
    return found


def phrases(request: Request) -> list[Stretch]:
    """The phrases to write. The first begins with the bar in which the primer ends."""
    bar = request.meter.bar
    first, *later = sections(request, PHRASE_BARS)
    given_bars = (request.start - first.start) // bar
    if given_bars < 0:  # the primer leaves some of the pickup to be written
        return [Stretch(0, 1), first, *later]
    return [Stretch(first.start + given_bars * bar, first.bars - given_bars), *later]


def later_piece(request: Request) -> Request:
    """For a length in notes: eight bars, or as many more as finish a round of the chords."""
    cycle = request.chords.cycle // request.meter.bar if request.chords else 1
    bars = -(-_PIECE_BARS // cycle) * cycle
    return evolve(request, length=None, bars=bars, primer=None, origin=0)


def first_piece(request: Request) -> Request:
    """For a length in notes: as long as a later piece, or as several if the primer needs them."""
    bars = later_piece(request).bars or 0
    given_bars = max(request.start - request.origin, 0) // request.meter.bar
    return evolve(request, length=None, bars=(given_bars // bars + 1) * bars)
