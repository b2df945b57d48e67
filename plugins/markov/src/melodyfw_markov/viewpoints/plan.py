"""A melody's plan, bar by bar: how full each is, which earlier one it follows, and how high it is.

The model learns from the plans that `read_bars` finds in real tunes. When it composes, a `Planner`
draws one for each melody.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.chords import Chord
from melodyfw.music.ragged import Array, Ints

NONE = -1
"""In place of a pitch or a duration, where there is no such note."""

# A likeness or a same_rhythm counts the quarters of a bar that come again, so 4 is all of it.
CLOSE = 3
EXACT = 4
SEQUENCE = 5
"""A likeness: the bar has the same shape at another height."""

_LONGEST_LAG = 16  # bars
_BARS_IN_A_RANGE = 8

BAR = np.dtype(
    [
        ("notes", np.int64),  # how many begin in the bar
        ("entry", np.int64),  # ticks from the bar line to the first of them
        ("latest", np.int64),  # ticks from the bar line, after which none begins
        ("lag", np.int64),  # bars back to the one that it is most like, its source; or 0
        ("likeness", np.int64),
        ("same_rhythm", np.int64),
        ("level", np.int64),  # its mean pitch
        ("ceiling", np.int64),  # the highest pitch of its eight bars
        ("floor", np.int64),
        ("opening", np.int64),  # its first pitch if the user gave that, or NONE
        ("is_pasted", np.bool_),  # the decoder copies it from its source
        ("breathes", np.bool_),  # it ends a section, and its last note is held to the bar line
        ("closes", np.bool_),  # it ends the melody, or is repeated at the end
        ("next_entry", np.int64),  # ticks from the bar line to the first note of a later bar
        ("notes_later", np.int64),  # in later bars, up to the one that closes
    ],
    align=True,
)


class Plan(NamedTuple):
    """What one melody is meant to be like."""

    bars: Array
    """A `BAR` for each bar from time zero, so a pickup has one too."""
    chords: Sequence[Chord]


class Planner(Protocol):
    """A source of plans for one request."""

    @property
    def opening_rests(self) -> Ints:
        """In ticks: the silences with which its plans may begin."""

    def draw(self, count: int, rng: np.random.Generator) -> list[Plan]:
        """A plan for each of so many melodies."""


def read_bars(pitches: Ints, onsets: Ints, bar: int, origin: int, count: int) -> Array:
    """The plan that some notes follow, as `count` of `BAR`. Full bars begin at `origin`."""
    bars = np.zeros(count, BAR)
    bars["latest"] = bar - 1
    bars["opening"] = NONE
    bars["closes"][-1] = True
    columns = (np.array(pitches, np.int64), np.array(onsets, np.int64))
    call_compiled(_read_bars, *columns, bar, origin // bar, bars)
    link_bars(bars, bar)
    return bars


def link_bars(bars: Array, bar: int) -> None:
    """Fills `next_entry` and `notes_later` from the other fields."""
    call_compiled(_link_bars, bars, bar)


@kernel
def _link_bars(bars: Array, bar: int) -> None:
    for number in range(len(bars) - 1, -1, -1):
        this = bars[number]
        this.next_entry = bar
        this.notes_later = 0
        if number + 1 == len(bars):
            continue
        following = bars[number + 1]
        if not this.breathes:
            this.next_entry += following.entry if following.notes else following.next_entry
        if not this.closes:
            this.notes_later = following.notes + following.notes_later


@kernel
def _read_bars(pitches: Ints, onsets: Ints, bar: int, first_full: int, bars: Array) -> None:
    """Fills the fields of `bars` that describe notes. An empty bar keeps the pitches before it."""
    firsts = np.searchsorted(onsets, np.arange(len(bars) + 1) * bar)
    for number in range(len(bars)):
        this = bars[number]
        first = firsts[number]
        this.notes = firsts[number + 1] - first
        if not this.notes:
            nearest = pitches[max(first - 1, 0)]
            this.level = nearest
            this.ceiling = max(nearest, bars[max(number - 1, 0)].ceiling)
            this.floor = bars[number - 1].floor if number else nearest
            continue
        this.entry = onsets[first] - number * bar
        this.level = round(pitches[first : first + this.notes].sum() / this.notes)
        start = first_full + max(number - first_full, 0) // _BARS_IN_A_RANGE * _BARS_IN_A_RANGE
        stop = min(start + _BARS_IN_A_RANGE, len(bars))
        around = pitches[firsts[min(start, number)] : firsts[stop]]
        this.ceiling = around.max()
        this.floor = around.min()

        best = 0.0
        for lag in range(1, min(number, _LONGEST_LAG) + 1):
            size = max(this.notes, bars[number - lag].notes)
            timed, same, shaped = _compare_bars(pitches, onsets, firsts, number, lag, bar)
            similarity = (4 * same + 2 * shaped + timed) / size
            if similarity > best:
                best = similarity
                is_sequence = shaped == size and size > 2 and 2 * same < size
                this.lag = lag
                this.same_rhythm = EXACT * timed // size
                this.likeness = SEQUENCE if is_sequence else EXACT * same // size


@kernel
def _compare_bars(
    pitches: Ints, onsets: Ints, firsts: Ints, number: int, lag: int, bar: int
) -> tuple[int, int, int]:
    """How many notes of a bar begin with one of an earlier bar; and of those, how many have the
    same pitch, and how many come by the same interval to within a semitone.
    """
    timed = 0
    same = 0
    shaped = 0
    other = firsts[number - lag]
    stop = firsts[number - lag + 1]
    for note in range(firsts[number], firsts[number + 1]):
        time = onsets[note] - lag * bar
        while other < stop and onsets[other] < time:
            other += 1
        if other == stop or onsets[other] != time:
            continue
        timed += 1
        if pitches[note] == pitches[other]:
            same += 1
        interval = pitches[note] - pitches[note - 1]
        earlier_interval = pitches[other] - pitches[max(other - 1, 0)]
        if note == firsts[number] or abs(interval - earlier_interval) <= 1:
            shaped += 1
    return timed, same, shaped
