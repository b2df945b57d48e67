"""A tune's form: how full each bar is, which earlier bar it follows, and how high it lies."""

import numpy as np

from melodyfw import Ints
from melodyfw.compiling import kernel

ENTRY, NOTES, LAG, LIKENESS, SAME_RHYTHM, CEILING, FLOOR, LEVEL, LATER = range(9)
EXACT, SEQUENCE = 4, 5  # a likeness below these is the quarters of the bar that come again
_REACH, _SECTION = 16, 8


@kernel
def form_of(pitches: Ints, onsets: Ints, bar: int, bars: int, origin: int) -> Ints:
    """`origin` is the first bar after any pickup."""
    form, firsts = (
        np.zeros((bars, LATER + 1), np.int64),
        np.searchsorted(onsets, np.arange(bars + 1) * bar),
    )
    for this in range(bars):
        first, count, best = firsts[this], firsts[this + 1] - firsts[this], 0.0
        if not count:
            continue
        form[this, ENTRY], form[this, NOTES] = onsets[first] - this * bar, count
        section = origin + max(this - origin, 0) // _SECTION * _SECTION
        around = pitches[firsts[min(section, this)] : firsts[min(section + _SECTION, bars)]]
        form[this, CEILING], form[this, FLOOR] = around.max(), around.min()
        form[this, LEVEL] = round(pitches[first : first + count].mean())
        for lag in range(1, min(this, _REACH) + 1):
            other, stop = firsts[this - lag], firsts[this - lag + 1]
            size, timed, same, shaped = max(count, stop - other), 0, 0, 0
            for note in range(first, first + count):
                while other < stop and onsets[other] < onsets[note] - lag * bar:
                    other += 1
                if other < stop and onsets[other] == onsets[note] - lag * bar:
                    timed, same = timed + 1, same + (pitches[other] == pitches[note])
                    moved = pitches[note] - pitches[other]
                    shaped += (
                        note == first
                        or abs(moved - pitches[note - 1] + pitches[max(other - 1, 0)]) < 2
                    )
            if (4 * same + 2 * shaped + timed) / size > best:
                best, sequence = (
                    (4 * same + 2 * shaped + timed) / size,
                    shaped == size > 2 and 2 * same < size,
                )
                form[this, LAG], form[this, SAME_RHYTHM] = lag, EXACT * timed // size
                form[this, LIKENESS] = SEQUENCE if sequence else EXACT * same // size
    count_down(form)
    return form


@kernel
def count_down(form: Ints) -> None:
    form[:, LATER] = form[:, NOTES].sum() - np.cumsum(form[:, NOTES])
