"""The constraints. Each says which events it allows, so one rule serves to sample and to check."""

from typing import Any, ClassVar

import numpy as np
from attrs import field, frozen

from melodyfw.constraints.events import REST, Events
from melodyfw.music.chords import NO_CHORD, Progression, parse_chord
from melodyfw.music.time import Meter

Pitches = frozenset[int]


def _among(pitch: Any, pitches: Pitches) -> Any:
    table = np.zeros(129, bool)  # REST indexes the last place
    table[list(pitches)] = True
    return table[pitch]


@frozen
class Constraint:
    name: ClassVar[str]
    text: str = field(default="", kw_only=True)
    """As the user gave it."""

    def allows(self, events: Events) -> Any:
        return np.True_

    @property
    def counts_notes(self) -> bool:
        """Whether it looks at how many notes came before."""
        return False


@frozen
class End(Constraint):
    """The melody ends on one of these pitches."""

    name = "end"
    pitches: Pitches

    def allows(self, events: Events) -> Any:
        return ~events.last | _among(events.pitch, self.pitches)


@frozen
class EndLength(Constraint):
    """The melody ends on a note that lasts this long at least."""

    name = "end-length"
    ticks: int

    def allows(self, events: Events) -> Any:
        return ~events.last | (~events.rests & (events.duration >= self.ticks))


@frozen
class Scale(Constraint):
    name = "scale"
    pitches: Pitches

    def allows(self, events: Events) -> Any:
        return _among(events.pitch, self.pitches | {REST})


@frozen
class Range(Constraint):
    name = "range"
    low: int
    high: int

    def allows(self, events: Events) -> Any:
        return events.rests | ((self.low <= events.pitch) & (events.pitch <= self.high))


@frozen
class MaxLeap(Constraint):
    """Measured from the last pitch that sounded, across rests."""

    name = "max-leap"
    semitones: int

    def allows(self, events: Events) -> Any:
        near = abs(events.pitch - events.previous) <= self.semitones
        return near | events.rests | (events.previous == REST)


@frozen
class MaxCopy(Constraint):
    """No more than `notes` pitches in a row are from one tune. `Passages` enforces it."""

    name = "max-copy"
    notes: int
    any_key: bool = True


@frozen
class Pin(Constraint):
    """One of these pitches begins at `onset`, or is the note that has `number` notes before it."""

    name = "pin"
    pitches: Pitches
    duration: int | None = None
    onset: int | None = None
    number: int | None = None

    @property
    def counts_notes(self) -> bool:
        return self.number is not None

    def allows(self, events: Events) -> Any:
        fits = _among(events.pitch, self.pitches)
        fits = fits & (events.duration == self.duration) if self.duration else fits
        if self.onset is None:
            here = ~events.rests & (events.number == self.number)
            too_soon = events.last & (events.number + ~events.rests <= self.number)
        else:
            here = (events.onset <= self.onset) & (self.onset < events.end)
            fits, too_soon = (
                fits & (events.onset == self.onset),
                events.last & (events.end <= self.onset),
            )
        return (~here | fits) & ~too_soon


@frozen
class WithinBars(Constraint):
    """No note is held across a bar line."""

    name = "cross-bars"
    bar: int

    def allows(self, events: Events) -> Any:
        return events.rests | (events.onset % self.bar + events.duration <= self.bar)


@frozen
class Contour(Constraint):
    """Each note begins within `band` semitones of a line through evenly spaced points."""

    name = "contour"
    points: tuple[float, ...]
    band: int
    ticks: int | None
    length: int | None

    @property
    def counts_notes(self) -> bool:
        return not self.ticks

    def allows(self, events: Events) -> Any:
        along = (
            events.onset / self.ticks
            if self.ticks
            else events.number / max((self.length or 1) - 1, 1)
        )
        line = np.interp(along, np.linspace(0, 1, len(self.points)), self.points)
        return events.rests | (abs(events.pitch - line) <= self.band + 1e-9)


@frozen
class ChordTones(Constraint):
    """A note that sounds on a strong beat, or as a chord begins, belongs to that chord."""

    name = "chords"
    progression: Progression
    meter: Meter

    def allows(self, events: Events) -> Any:
        chords, cycle = self.progression
        starts = [chord.onset for chord in chords]
        times = np.union1d(starts, np.arange(0, cycle, self.meter.strong))
        foreign = [
            [name != NO_CHORD and tone not in parse_chord(name).tones for tone in range(12)]
            for name, _ in chords
        ]
        # How many of those moments, before each one, a pitch class would clash with.
        clashes = np.array([[False] * 12, *foreign])[np.searchsorted(starts, times, "right")]
        running = np.cumsum([[0] * 12, *clashes], axis=0)

        def before(time: Any) -> Any:
            tone, moment = events.pitch % 12, np.searchsorted(times, time % cycle)
            return time // cycle * running[-1, tone] + running[moment, tone]

        return events.rests | (before(events.end) == before(events.onset))


@frozen
class Rewrite(Constraint):
    """The primer is a whole melody, of which these spans of ticks are written anew."""

    name = "rewrite"
    spans: tuple[tuple[int, int], ...]
