"""Which constraints the backward messages can plan for, and those at the times of the melody."""

from typing import Any

from attrs import frozen

from melodyfw import Request
from melodyfw.request import CONSTRAINTS, ChordTones, Constraint, Events, MaxCopy, MaxLeap
from melodyfw_constrained.decoding.layout import Fixed


def is_planned(constraint: Constraint, request: Request) -> bool:
    """Whether the messages hold the constraint, or at least the part that looks at one event."""
    if isinstance(constraint, MaxLeap | MaxCopy | ChordTones):
        return True
    if constraint.counts_notes and request.form:  # the notes in a repeat cannot be counted ahead
        return False
    # With a length in notes the clock folds time, which only core's constraints are known to bear.
    is_core = constraint.name in CONSTRAINTS
    return not constraint.looks_back and (
        is_core or not (request.length or constraint.counts_notes)
    )


def needs_checking(constraint: Constraint, request: Request) -> bool:
    """Whether an exact draw may still break it. The automaton sees to leaps and copies."""
    return isinstance(constraint, ChordTones) or not is_planned(constraint, request)


@frozen
class Delayed(Constraint):
    """A constraint of the request, for events that count time from before any pickup."""

    name = "delayed"
    constraint: Constraint
    origin: int

    def allows(self, events: Events) -> Any:
        return self.constraint.allows(events.delayed(-self.origin))


def planned_constraints(request: Request) -> list[Constraint]:
    """Those that the clock holds, for events that count time as the melody does."""
    planned = [one for one in request.constraints if is_planned(one, request)]
    return [Delayed(one, request.origin) for one in planned]


@frozen
class Repeated(Constraint):
    """An event that the form will repeat must keep the constraints there too."""

    name = "repeated"
    constraints: list[Constraint]
    copy: Fixed
    melody_end: int | None

    def allows(self, events: Events) -> Any:
        start, end, delay = self.copy
        onset = events.onset + delay
        is_repeated = (start <= onset) & (onset < end)
        if not is_repeated.any():
            return True
        duration = events.duration - (onset + events.duration - end).clip(0)
        last = onset + duration == self.melody_end
        repeat = Events(events.pitch, onset, duration, events.number, last)
        allowed = True
        for constraint in self.constraints:
            allowed = allowed & constraint.allows(repeat)
        return allowed | ~is_repeated
