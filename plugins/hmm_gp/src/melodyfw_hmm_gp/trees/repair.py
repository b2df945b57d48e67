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

    start: int
    """Where the primer ends. Leaves are dropped or cut up to here."""
    unit: int
    """Ticks in a slice of time. Every leaf is made of whole slices."""
    latest_ends: Ints
    """Shape (slices, pitches): how long a note that sounds in the slice may go on."""

    @classmethod
    def of(cls, allowed: Array, start: int, unit: int) -> Self:
        """From the pitches that may sound in each slice."""
        slices = np.arange(len(allowed))[:, None]
        stops = np.where(allowed, len(allowed), slices)
        next_stops = np.minimum.accumulate(stops[::-1])[::-1]
        return cls(start, unit, next_stops * unit)

    def apply(self, leaves: Leaves) -> Leaves:
        """The leaves, with these changes.

        A pitch that is not allowed becomes the nearest one that is. A hold that would carry a note
        into a clash strikes a new note. A leaf that no pitch can fill is cut short.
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
    symbols: Ints,
    onsets: Ints,
    durations: Ints,
    offsets: Ints,
    start: int,
    unit: int,
    latest_ends: Ints,
) -> tuple[Ints, Ints, Ints, Ints]:
    """The fields of `Leaves` and then those of `Repair` go in. Those of `Leaves` come out."""
    new_symbols = np.empty_like(symbols)
    new_onsets = np.empty_like(onsets)
    new_durations = np.empty_like(durations)
    new_offsets = np.zeros_like(offsets)
    count = 0
    for individual in range(len(offsets) - 1):
        sounding = REST
        for leaf in range(offsets[individual], offsets[individual + 1]):
            onset = max(onsets[leaf], start)
            end = onsets[leaf] + durations[leaf]
            if end <= start:
                continue
            now = onset // unit
            symbol = symbols[leaf]
            pitch = sounding if symbol == HOLD else symbol
            sounding = pitch
            if pitch == REST:
                symbol = REST
            elif latest_ends[now, pitch] < end:
                symbol = _nearest_allowed(pitch, latest_ends[now], end)
                latest_end = latest_ends[now, symbol]
                sounding = symbol if latest_end >= end else REST
                if latest_end > onset:
                    end = min(end, latest_end)
                else:
                    symbol = REST
            new_symbols[count] = symbol
            new_onsets[count] = onset
            new_durations[count] = end - onset
            count += 1
        new_offsets[individual + 1] = count
    return new_symbols[:count], new_onsets[:count], new_durations[:count], new_offsets
