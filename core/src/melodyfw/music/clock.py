"""When notes sound, in seconds from the start of their file."""

from collections.abc import Sequence

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.melody import ClockPoint, Header
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import QUARTER

_SAME_PACE = 1e-13  # seconds a tick; a smaller difference is rounding error


def clock_through(onsets: Ints, seconds: Floats) -> tuple[ClockPoint, ...]:
    """The clock that has these rising onsets at these times. It keeps only the points it needs."""
    is_needed = np.ones(len(onsets), bool)
    paces = np.diff(seconds) / np.diff(onsets)
    is_needed[1:-1] = abs(np.diff(paces)) > _SAME_PACE
    return tuple(map(ClockPoint, onsets[is_needed].tolist(), seconds[is_needed].tolist()))


def clock_of_tempos(tempos: Sequence[tuple[int, float]], end: int) -> tuple[ClockPoint, ...]:
    """The clock of tempos that each hold from an onset. The first also holds from time zero.

    It is empty if the tempo never changes.
    """
    changes = {onset: tempo for onset, tempo in tempos if onset < end}
    if len(set(changes.values())) < 2:
        return ()
    onsets = np.array([0, *list(changes)[1:], end])
    lengths = np.diff(onsets) / QUARTER * 60 / np.array(list(changes.values()))
    return clock_through(onsets, np.append(0, np.cumsum(lengths)))


def onset_seconds(melodies: Melodies) -> Floats:
    """The time of each note. It is NaN where a melody has neither a clock nor a tempo."""
    seconds = np.empty(len(melodies.onsets))
    for row, index in enumerate(melodies.header_index.tolist()):
        notes = slice(melodies.offsets[row], melodies.offsets[row + 1])
        seconds[notes] = _seconds(melodies.headers[index], melodies.onsets[notes])
    return seconds


def _seconds(header: Header, ticks: Ints) -> Floats:
    """Time runs evenly between the clock's points, and at the main tempo outside them."""
    onsets, times = np.array(header.clock or [ClockPoint(0, 0.0)]).T
    outside = ticks - np.clip(ticks, onsets[0], onsets[-1])
    pace = 60 / QUARTER / header.tempo if header.tempo else np.nan
    if not header.clock:
        return np.asarray(ticks * pace)
    return np.asarray(np.interp(ticks, onsets, times) + np.where(outside, outside * pace, 0))
