"""Constraints favour melodies with few notes, which have fewer chances to break them.

A factor for each event makes up for that.
"""

from collections.abc import Callable

import numpy as np
from attrs import evolve

from melodyfw import Melodies, Request
from melodyfw_constrained.counts import Counts


def balanced(counts: Counts, request: Request, pilot: Callable[[Counts], Melodies]) -> Counts:
    """With density "auto", the factor at which pilot samples have the corpus's notes a bar."""
    if counts.options.density != "auto" or not request.ticks:
        return counts
    start = request.primer.end if request.primer and request.primer.end < request.ticks else 0
    for _ in range(4):
        melodies = pilot(counts)
        if not (notes := np.count_nonzero(melodies.onsets >= start)):
            break
        shortfall = counts.notes_a_tick * (request.ticks - start) * len(melodies) / notes
        if abs(shortfall - 1) < 0.08:
            break
        counts = evolve(counts, density=float(np.clip(counts.density * shortfall**1.5, 0.5, 4)))
    return counts
