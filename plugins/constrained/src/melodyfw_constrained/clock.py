"""Where a melody can stand in time, as a graph that only moves forward.

A moment is a time, a count of notes, and for pulse-state rhythm the last duration. Whatever no
constraint looks at is folded away: the count beyond the last numbered pin, and when the length is
in notes, the time beyond its place in the bar or in the round of chords.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import Array, Constraint, Events, Floats, Ints, Pin, Request
from melodyfw_constrained.automaton import TooLarge
from melodyfw_constrained.counts import Counts

_BYTES_A_CELL = 24  # a weight, and the arrays that a constraint makes on the way to its mask


class Moment(NamedTuple):
    time: int
    notes: int
    resting: bool = False
    last: int = -1


@frozen(eq=False)
class Clock:
    moments: dict[Moment, int]
    """Numbered so that events lead forward. The end has the next number."""
    goto: Ints
    """Shape (moments, note or rest, durations): the moment after each event, or -1."""
    times: Ints
    candidates: Events
    """Broadcasts to (moments, symbols, durations)."""
    weights: Floats
    fold: Callable[[Moment], Moment]

    @classmethod
    def of(
        cls, counts: Counts, request: Request, starts: Iterable[Moment], end: int | None
    ) -> Self:
        """From each start until the time `end`, or without one until the request's last note."""
        fold = _Fold.of(request, end)
        steps = [np.flatnonzero(row).tolist() for row in counts.steps()]
        durations, pulsed = counts.durations.tolist(), counts.options.rhythm == "pulse"
        kinds = (0, 1) if counts.by_pitch[-1].any() else (0,)
        most = counts.options.megabytes * 2**20 // (_BYTES_A_CELL * counts.by_pitch.size + 2000)
        moves: dict[Moment, list[tuple[int, int, Moment | None]]] = {}
        waiting = [fold(start) for start in starts]
        while waiting:
            if (moment := waiting.pop()) in moves:
                continue
            moves[moment] = leaving = []
            for step in steps[moment.time // counts.tick % len(steps)] * (
                moment.time % counts.tick == 0
            ):
                if (time := moment.time + durations[step]) > (end or time):
                    break
                for rest in kinds[: 2 - moment.resting]:
                    notes = moment.notes + 1 - rest
                    after = fold(
                        Moment(time, notes, bool(rest) and not end, step if pulsed else -1)
                    )
                    done = time == end if end else notes == request.length
                    leaving.append((rest, step, None if done else after))
                    waiting += [after] * (not done and after not in moves)
            if len(moves) > most:
                raise TooLarge
        ordered = sorted(moves, key=None if end else lambda one: (one.notes, one.resting))
        moments = {moment: number for number, moment in enumerate(ordered)}
        goto = np.full((len(moments), 2, len(durations)), -1)
        for moment, number in moments.items():
            for rest, step, target in moves[moment]:
                goto[number, rest, step] = moments[target] if target else len(moments)
        times, numbers, _, last = np.array(ordered, np.int64).T
        is_rest = (counts.pitches < 0).astype(int)
        final = (goto == len(moments))[:, is_rest] & (end == request.ticks)
        column = (slice(None), None, None)
        candidates = Events(
            counts.pitches[:, None], times[column], counts.durations, numbers[column], final
        )
        weights = counts.duration_weights(times, last) * (goto >= 0)[:, is_rest]
        return cls(moments, goto, times, candidates, weights, fold)

    def allowed(self, constraints: Sequence[Constraint]) -> Array:
        allowed = self.weights > 0
        for constraint in constraints:
            allowed &= constraint.allows(self.candidates)
        return allowed

    def number(self, moment: Moment) -> int:
        return self.moments[self.fold(moment)]


@frozen
class _Fold:
    most_notes: int
    horizon: int
    period: int

    @classmethod
    def of(cls, request: Request, end: int | None) -> Self:
        pins = [one for one in request.constraints if isinstance(one, Pin)]
        numbered = max((pin.number + 1 for pin in pins if pin.number is not None), default=0)
        timed = max((pin.onset + 1 for pin in pins if pin.onset is not None), default=0)
        period = request.chords.cycle if request.chords else request.meter.bar
        return cls(request.length or numbered, end or timed, period)

    def __call__(self, moment: Moment) -> Moment:
        time, notes, resting, last = moment
        if time > self.horizon:
            time = self.horizon + (time - self.horizon) % self.period
        return Moment(time, min(notes, self.most_notes), resting, last)
