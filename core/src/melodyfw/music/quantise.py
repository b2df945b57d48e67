"""Puts played timing on a grid, without wrecking triplets or fast notes.

Each beat picks its own division. A finer one fits any timing better, so it pays for that: the
choice minimises timing error plus the cost of naming the division and each note's place in it.
How much error is to be expected is chosen in the same way, once for the whole part, so that
exact files keep every septuplet while played ones get the simplest rhythm that fits.
"""

from typing import NamedTuple

import numpy as np

from melodyfw.errors import counted
from melodyfw.music.melody import Note
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import QUARTER

# Divisions of a quarter note, and the cost in nats of choosing each.
_COSTS = {1: 0, 2: 0, 4: 0, 3: 1.5, 8: 3, 6: 3, 5: 6, 12: 6, 16: 6, 7: 8, 9: 8, 10: 8}
_COSTS |= {20: 9, 24: 9, 32: 9}
_DIVISIONS, _PRICES = np.array(list(_COSTS)), np.array(list(_COSTS.values()))
_SLOPPINESS = np.array([0.002, 0.008, 0.02, 0.045])  # standard deviations, in quarter notes


_SLIP = 6  # the cost of one sloppy beat in an otherwise neat part


class Grid(NamedTuple):
    ticks: Ints
    steps: Ints
    """Ticks in one division of the beat where each time fell."""
    exact: bool


def snap(times: Floats) -> Grid:
    """`times` are sorted, in quarter notes."""
    # A note played a little early belongs to the beat that it was meant for.
    beats = np.floor(times + 0.06)
    firsts = np.flatnonzero(np.diff(beats, prepend=-np.inf))
    sizes = np.diff(firsts, append=len(times))
    scaled = times[:, None] * _DIVISIONS
    errors = np.add.reduceat(((scaled - np.rint(scaled)) / _DIVISIONS) ** 2, firsts)
    naming = _PRICES + sizes[:, None] * np.log(_DIVISIONS)
    spread = _SLOPPINESS[:, None, None]  # costs have shape (sloppiness, beat, division)
    costs = errors / (2 * spread**2) + sizes[:, None] * np.log(spread) + naming
    costs = np.minimum(costs, costs[-1] + _SLIP)
    best = int(np.argmin(costs.min(axis=2).sum(axis=1)))
    steps = np.repeat(QUARTER // _DIVISIONS[costs[best].argmin(axis=1)], sizes)
    return Grid(np.rint(times * QUARTER / steps).astype(np.int64) * steps, steps, best == 0)


def quantise(pitches: Ints, onsets: Floats, ends: Floats) -> tuple[list[Note], tuple[str, ...]]:
    """Notes in ticks from times in quarter notes, sorted by onset; and what was changed."""
    grid = snap(onsets)
    starts = np.maximum(grid.ticks, 0)
    stops = np.rint(ends * 48).astype(np.int64) * (QUARTER // 48)
    on_grid = (stops % (QUARTER // 16) == 0) | (stops % (QUARTER // 12) == 0)
    written = on_grid & (abs(stops / QUARTER - ends) < 0.005)
    if not (grid.exact and written.all()):
        joined = abs(ends - np.append(onsets[1:], 0)) < 0.005
        trusted = written & (grid.exact and np.mean(written | joined) > 0.7)
        stops = np.where(trusted, stops, _played_ends(onsets, ends, starts, grid.steps))
    stops = np.where(stops > starts, stops, starts + np.minimum(grid.steps, QUARTER // 4))
    # A grace note that lands on its main note gives way to it, even if it is higher.
    after = np.minimum(np.arange(1, len(starts) + 1), len(starts) - 1)
    grace = (starts[after] == starts) & (ends - onsets[after] < 0.03) & (onsets[after] > onsets)
    columns = (column[~grace].tolist() for column in (pitches, starts, stops - starts))
    moved, resized = abs(starts / QUARTER - onsets), abs(stops / QUARTER - ends) > 0.01
    repairs = {
        f"quantised {counted(int((moved > 0.01).sum()), 'onset')}, by up to {moved.max():.2f} "
        "of a quarter note": moved.max() > 0.01,
        f"rounded the length of {counted(int(resized.sum()), 'note')}": resized.any(),
        f"left out {counted(int(grace.sum()), 'grace note')}": grace.any(),
    }
    return list(map(Note, *columns)), tuple(text for text, made in repairs.items() if made)


def _played_ends(onsets: Floats, ends: Floats, starts: Ints, steps: Ints) -> Ints:
    """A note let go just before or after the next one lasts until it. Other ends are rounded."""
    following = np.searchsorted(np.maximum.accumulate(starts), starts, side="right")
    next_onsets, next_starts = np.append(onsets, np.inf)[following], np.append(starts, 0)[following]
    spans, gaps = next_onsets - onsets, next_onsets - ends
    legato = (gaps <= np.clip(0.26 * spans, 0.42, 0.9)) & (gaps > -0.13)
    held = np.median((ends - onsets)[legato] / spans[legato]) if legato.any() else 1
    meant = starts + (ends - onsets) * QUARTER / (held if 0.75 <= held < 1 else 1)
    step = np.where(steps >= QUARTER // 2, QUARTER // 4, steps)
    return np.where(legato, next_starts, np.rint(meant / step).astype(np.int64) * step)
