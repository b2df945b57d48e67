"""Where a melody can stand in time, as a graph that only moves forward.

A moment is a time, a count of notes, and for some chains the last duration. Whatever no constraint
looks at is folded away: the count beyond the last numbered pin, and when the length is in notes,
the time beyond its place in the bar or in the round of chords.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import Request
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.request import REST, Constraint, Events, Pin
from melodyfw_constrained.decoding.chain import Chain, TooLarge
from melodyfw_constrained.decoding.layout import Gap

NOWHERE = -1
"""In `Clock.goto`, for an event that cannot come."""
_THE_END = -2
_BYTES_A_CELL = 24  # a weight, and the arrays that a constraint makes on the way to its mask
_BYTES_A_MOMENT = 2000


class Moment(NamedTuple):
    """Numbers, or arrays of them that broadcast together."""

    time: Any
    notes: Any
    resting: Any = 0
    last: Any = -1
    """The place of the last duration, or -1."""


@frozen
class Folding:
    """Gives each moment a key. Moments that no constraint can tell apart share one."""

    most_notes: int
    horizon: int
    """Past this time, only the place within `period` counts."""
    period: int
    durations: int
    by_notes: bool
    """The length is in notes, so it is their count that always moves forward, and not the time."""

    @classmethod
    def of(cls, chain: Chain, request: Request, end: int | None) -> Self:
        """For a gap that ends at this time, or with None at the request's last note."""
        pins = [one for one in request.constraints if isinstance(one, Pin)]
        numbered = max((pin.number + 1 for pin in pins if pin.number is not None), default=0)
        timed = max((pin.onset + 1 for pin in pins if pin.onset is not None), default=0)
        period = request.chords.cycle if request.chords else request.meter.bar
        horizon = end or request.origin + timed
        return cls(request.length or numbered, horizon, period, len(chain.durations), not end)

    def keys(self, moment: Moment) -> Ints:
        """Keys grow with every event."""
        beyond = np.maximum(moment.time - self.horizon, 0)
        time = moment.time - beyond + beyond % self.period
        notes = np.minimum(moment.notes, self.most_notes)
        resting = moment.resting * self.by_notes  # otherwise the automaton's state suffices
        digits = (notes, resting, time) if self.by_notes else (time, notes, resting)
        return np.asarray(np.ravel_multi_index((*digits, moment.last + 1), self._shape))

    def moments(self, keys: Ints) -> Moment:
        """Undoes `keys`."""
        first, second, third, last = np.unravel_index(keys, self._shape)
        if self.by_notes:
            return Moment(third, first, second, last - 1)
        return Moment(first, second, third, last - 1)

    @property
    def _shape(self) -> tuple[int, ...]:
        times = self.horizon + self.period
        notes = self.most_notes + 1
        digits = (notes, 2, times) if self.by_notes else (times, notes, 2)
        return (*digits, self.durations + 1)


@frozen(eq=False)
class Clock:
    """The moments of one gap, numbered so that events lead forward. The end has the next number."""

    folding: Folding
    keys: Ints
    goto: Ints
    """Shape (moments, note or rest, durations): the moment after each event, or `NOWHERE`."""
    times: Ints
    candidates: Events
    """Broadcasts to (moments, symbols, durations)."""
    weights: Floats
    """Of each candidate's duration, in that shape."""

    @classmethod
    def of(cls, chain: Chain, request: Request, gap: Gap, starts: Moment, megabytes: int) -> Self:
        """Every moment that can be reached from the starts."""
        folding = Folding.of(chain, request, gap.end)
        cells = len(chain.pitches) * len(chain.durations)
        most = megabytes * 2**20 // (_BYTES_A_CELL * cells + _BYTES_A_MOMENT)
        known: set[int] = set()
        frontier = set(np.ravel(folding.keys(starts)).tolist())
        while frontier:
            known |= frontier
            if len(known) > most:
                raise TooLarge
            after = _successors(chain, request, gap, folding, np.array(list(frontier)))
            frontier = set(np.unique(after[after >= 0]).tolist()) - known

        keys = np.array(sorted(known))
        after = _successors(chain, request, gap, folding, keys)
        goto = np.where(after >= 0, np.searchsorted(keys, after), NOWHERE)
        goto[after == _THE_END] = len(keys)
        times, notes, _, last = folding.moments(keys)
        by_symbol = goto[:, (chain.pitches == REST) * 1]
        candidates = Events(
            pitch=chain.pitches[:, None],
            onset=times[:, None, None],
            duration=np.minimum(chain.durations, _room(gap, times)[:, None, None]),
            number=notes[:, None, None],
            last=(by_symbol == len(keys)) & (gap.end == request.ticks),
        )
        weights = chain.duration_weights(times, last) * (by_symbol != NOWHERE)
        return cls(folding, keys, goto, times, candidates, weights)

    def allowed(self, constraints: Iterable[Constraint]) -> Array:
        """Which candidates can come and keep these constraints, which count time as melodies do."""
        allowed = self.weights > 0
        for constraint in constraints:
            allowed &= constraint.allows(self.candidates)
        return allowed

    def numbers(self, moments: Moment) -> Ints:
        """The numbers of moments that the clock has."""
        return np.asarray(np.searchsorted(self.keys, self.folding.keys(moments)))


def _room(gap: Gap, times: Ints) -> Ints:
    """Ticks from each time to the next that no event may cross."""
    limits = np.array([*gap.cuts, gap.end or np.iinfo(np.int64).max])
    return np.asarray(limits[np.searchsorted(limits, times, "right")] - times)


def _successors(chain: Chain, request: Request, gap: Gap, folding: Folding, keys: Ints) -> Ints:
    """Shape (keys, note or rest, durations): the key after each event, or a negative mark."""
    times, notes, resting, _ = (column[:, None, None] for column in folding.moments(keys))
    room = _room(gap, times)
    is_rest = np.array([[0], [1]])
    possible = chain.possible_durations(times.ravel())[:, None]
    possible = possible & (chain.cuts_events | (chain.durations <= room))
    possible = possible & ((is_rest == 0) | (chain.has_rests & (resting == 0)))
    last = np.arange(len(chain.durations)) if chain.remembers_duration else -1
    after = Moment(times + np.minimum(chain.durations, room), notes + 1 - is_rest, is_rest, last)
    is_over = after.time == gap.end if gap.end else after.notes == request.length
    return np.where(possible, np.where(is_over, _THE_END, folding.keys(after)), NOWHERE)
