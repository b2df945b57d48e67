"""Constraints favour melodies with few notes, which have fewer chances to break them.

A factor for each event makes up for that.
"""

from collections.abc import Callable

import numpy as np

from melodyfw import Melodies, Request
from melodyfw.request import events_of

_ROUNDS = 4
_TOLERANCE = 0.08
_LOWEST = 0.5
_HIGHEST = 4
_GAIN = 1.5  # the number of notes grows more slowly than the factor does


def notes_a_tick(tunes: Melodies, bar: int) -> float:
    """How densely some tunes are filled with notes. An interlude counts as one bar at most."""
    events, _ = events_of(tunes)
    ticks = np.where(events.rests, np.minimum(events.duration, bar), events.duration)
    return float(len(tunes.pitches) / ticks.sum())


def balanced(target: float, request: Request, pilot: Callable[[float], Melodies]) -> float:
    """The factor at which pilot samples have `target` notes a tick, in the spans that are new."""
    factor = 1.0
    if not request.ticks:
        return factor
    ticks = sum((end or 0) - start for start, end in request.new_spans)
    for _ in range(_ROUNDS):
        melodies = pilot(factor)
        notes = np.count_nonzero(request.in_new_span(melodies.onsets))
        if not notes:
            break
        shortfall = target * ticks * len(melodies) / notes
        better = float(np.clip(factor * shortfall**_GAIN, _LOWEST, _HIGHEST))
        if abs(shortfall - 1) < _TOLERANCE or better == factor:
            break
        factor = better
    return factor
