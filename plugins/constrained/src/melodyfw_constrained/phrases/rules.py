"""The constraints that a form puts on its phrases."""

from typing import Any

import numpy as np
from attrs import frozen

from melodyfw.request import Constraint, Events
from melodyfw_constrained.phrases.techniques import Shift


@frozen
class Shape(Constraint):
    """A phrase begins with a note, and ends with one of at least `long` ticks."""

    name = "phrase"
    start: int
    end: int | None
    long: int

    def allows(self, events: Events) -> Any:
        ends = events.end == self.end if self.end else events.last
        edge = ends | (events.onset == self.start if self.end else False)
        return ~(edge & events.rests) & (~ends | (events.duration >= self.long))


@frozen
class Close(Constraint):
    """The note that ends at `end`, or ends the melody, is a tonic."""

    name = "close"
    end: int | None
    tonic: int

    def allows(self, events: Events) -> Any:
        ends = events.end == self.end if self.end else events.last
        return ~ends | (~events.rests & (events.pitch % 12 == self.tonic))


@frozen
class Climax(Constraint):
    """The melody stays below `pitch` until `start`, and reaches it at the time `peak`."""

    name = "turn"
    pitch: int
    start: int
    peak: int

    def allows(self, events: Events) -> Any:
        at_peak = (events.onset <= self.peak) & (self.peak < events.end)
        high = events.pitch >= self.pitch
        return np.where(at_peak, high, (events.onset >= self.start) | ~high)


@frozen
class Rhythm(Constraint):
    """Notes sound at just these onsets, for just these durations."""

    name = "same-rhythm"
    notes: tuple[tuple[int, int], ...]

    def allows(self, events: Events) -> Any:
        onsets, durations = np.array([*self.notes, (2**62, 0)]).T
        upcoming = np.searchsorted(onsets, events.onset)
        fits = (onsets[upcoming] == events.onset) & (durations[upcoming] == events.duration)
        return np.where(events.rests, events.end <= onsets[upcoming], fits)


@frozen
class Echo(Constraint):
    """The later copy of the phrase at `start`, `delay` ticks on, must obey these rules."""

    name = "echo"
    rules: tuple[Constraint, ...]
    start: int
    delay: int
    shift: Shift
    total: int | None

    def allows(self, events: Events) -> Any:
        pitch = self.shift(events.pitch, events.onset - self.start)
        last = np.asarray(events.end + self.delay == self.total)
        copy = Events(pitch, events.onset + self.delay, events.duration, events.number, last)
        allowed = np.True_
        for rule in self.rules:
            allowed = allowed & rule.allows(copy)
        return allowed
