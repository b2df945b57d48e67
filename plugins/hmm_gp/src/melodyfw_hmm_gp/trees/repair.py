"""Reads a melody tree as the nearest music that the request allows.

Every individual is read in this way before it is scored, so evolution selects among melodies that
all keep the rules, and the winner is written exactly as it was judged.
"""

from typing import NamedTuple, Self

import numpy as np

from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.ragged import Array, Ints
from melodyfw_hmm_gp.trees.evolution import Leaves
from melodyfw_hmm_gp.trees.grammar import HOLD, PITCHES, REST


class Repair(NamedTuple):
    """What one phrase may hold. Times are ticks from the phrase's first bar line."""

    edges: Ints
    """They cut the phrase into slices. The first is where the primer ends, if it reaches here."""
    latest_ends: Ints
    """Shape (slices, pitches): until when a note that sounds in the slice may go on."""

    @classmethod
    def of(cls, edges: Ints, allowed: Array) -> Self:
        """From the pitches that may sound in each slice, of which there must be one at least."""
        assert allowed.any(axis=1).all(), "a range that leaves no note was refused"
        stops = np.where(allowed, edges[-1], edges[:-1, None])
        next_stops = np.minimum.accumulate(stops[::-1])[::-1]
        return cls(edges, np.ascontiguousarray(next_stops))

    def apply(self, leaves: Leaves) -> Leaves:
        """The leaves from the first edge on, with these changes.

        A pitch that is not allowed becomes the nearest one that is. A hold that would carry a note
        into a clash strikes a new note. A leaf that no one pitch can fill is divided where the
        chord changes.
        """
        return Leaves(*call_compiled(_repaired, *leaves, *self))


@kernel
def _nearest_allowed(wanted: int, latest_ends: Ints, end: int) -> int:
    """Of the pitches that last longest, up to `end`, the nearest. A tie goes to the lower."""
    best = wanted
    for pitch in range(PITCHES):
        gain = min(latest_ends[pitch], end) - min(latest_ends[best], end)
        if gain > 0 or (gain == 0 and abs(pitch - wanted) < abs(best - wanted)):
            best = pitch
    return best


@kernel
def _repaired(
    symbols: Ints, onsets: Ints, durations: Ints, offsets: Ints, edges: Ints, latest_ends: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """The fields of `Leaves` and then those of `Repair` go in. Those of `Leaves` come out."""
    individuals = len(offsets) - 1
    most_leaves = len(symbols) + individuals * len(edges)
    new_symbols = np.empty(most_leaves, np.int32)
    new_onsets = np.empty(most_leaves, np.int32)
    new_durations = np.empty(most_leaves, np.int32)
    new_offsets = np.zeros_like(offsets)
    count = 0
    for individual in range(individuals):
        sounding = REST
        current_slice = 0
        for leaf in range(offsets[individual], offsets[individual + 1]):
            symbol = symbols[leaf]
            onset = max(onsets[leaf], edges[0])
            end = onsets[leaf] + durations[leaf]
            while onset < end:
                while edges[current_slice + 1] <= onset:
                    current_slice += 1
                if symbol != HOLD:
                    sounding = symbol
                stop = end
                if sounding != REST and latest_ends[current_slice, sounding] < end:
                    symbol = _nearest_allowed(sounding, latest_ends[current_slice], end)
                    sounding = symbol
                    stop = min(end, latest_ends[current_slice, symbol])
                new_symbols[count] = symbol
                new_onsets[count] = onset
                new_durations[count] = stop - onset
                count += 1
                onset = stop
        new_offsets[individual + 1] = count
    return new_symbols[:count], new_onsets[:count], new_durations[:count], new_offsets
