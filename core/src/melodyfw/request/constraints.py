"""The constraints. Each says which events it allows, so one rule serves to sample and to check."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from attrs import field, frozen

from melodyfw.music.chords import NO_CHORD, Progression, parse_chord
from melodyfw.music.key import Key
from melodyfw.music.passages import Passages
from melodyfw.music.ragged import Array, Ints
from melodyfw.music.time import Meter
from melodyfw.request.events import REST, Events

Pitches = frozenset[int]


def _among(pitch: Any, pitches: Pitches) -> Any:
    table = np.zeros(129, bool)  # REST indexes the last place
    table[list(pitches)] = True
    return table[pitch]


@frozen
class Constraint:
    """A rule on notes and rests. A plugin subclasses it, and gives it a `name` and `allows`."""

    name: ClassVar[str]
    looks_back: ClassVar[bool] = True
    """Whether it may look at more than an event's own pitch, time and `last`.

    The decoder can plan ahead for a constraint that does not. It meets the others as it goes.
    """
    text: str = field(default="", kw_only=True)
    """As the user gave it."""

    def allows(self, events: Events) -> Any:
        """True for each event that keeps the rule. Times count from the first full bar."""
        return np.True_

    @property
    def counts_notes(self) -> bool:
        """Whether it looks at how many notes came before."""
        return False


@frozen
class LocalConstraint(Constraint):
    """One that judges each event by itself."""

    looks_back = False


@frozen
class End(LocalConstraint):
    """The melody ends on one of these pitches."""

    name = "end"
    pitches: Pitches

    def allows(self, events: Events) -> Any:
        return ~events.last | _among(events.pitch, self.pitches)


@frozen
class EndLength(LocalConstraint):
    """The melody ends on a note that lasts this long at least."""

    name = "end-length"
    ticks: int

    def allows(self, events: Events) -> Any:
        return ~events.last | (~events.rests & (events.duration >= self.ticks))


@frozen
class Scale(LocalConstraint):
    """Every note is one of these pitches."""

    name = "scale"
    pitches: Pitches

    def allows(self, events: Events) -> Any:
        return _among(events.pitch, self.pitches | {REST})


@frozen
class Range(LocalConstraint):
    """Every note lies between these pitches, or on one."""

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
    """No more than `notes` pitches in a row are from one tune."""

    name = "max-copy"
    notes: int
    any_key: bool = True
    passages: Passages | None = field(default=None, eq=False, repr=False)
    """The runs that are too long. Core fills it in for each model, from that model's corpus."""


@frozen
class Pin(LocalConstraint):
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
        if self.duration:
            fits = fits & (events.duration == self.duration)
        if self.onset is None:
            is_here = ~events.rests & (events.number == self.number)
            ends_too_soon = events.last & (events.number + ~events.rests <= self.number)
        else:
            is_here = (events.onset <= self.onset) & (self.onset < events.end)
            fits = fits & (events.onset == self.onset)
            ends_too_soon = events.last & (events.end <= self.onset)
        return (~is_here | fits) & ~ends_too_soon


@frozen
class WithinBars(LocalConstraint):
    """No note is held across a bar line."""

    name = "cross-bars"
    bar: int

    def allows(self, events: Events) -> Any:
        return events.rests | (events.onset % self.bar + events.duration <= self.bar)


@frozen
class Contour(LocalConstraint):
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
        if self.ticks:
            along = events.onset / self.ticks
        else:
            along = events.number / max((self.length or 1) - 1, 1)
        line = np.interp(along, np.linspace(0, 1, len(self.points)), self.points)
        return events.rests | (abs(events.pitch - line) <= self.band + 1e-9)


@frozen
class ChordTones(Constraint):
    """The one meaning of `--chords`.

    A note that sounds on a strong beat, or as a chord begins, belongs to that chord. Any other note
    is in the key's scale or in its chord, or else moves straight on by a semitone to one that is.
    A pickup is free.
    """

    name = "chords"
    progression: Progression
    meter: Meter
    key: Key

    def allows(self, events: Events) -> Any:
        is_foreign = self.is_foreign(events.pitch, events.onset)
        allowed = events.rests | (~self._clashes(events) & ~(is_foreign & events.last))
        must_resolve = events.previous_is_new & self.is_foreign(
            events.previous, events.previous_onset
        )
        if not np.any(must_resolve):
            return allowed
        resolves = ~events.rests & (abs(events.pitch - events.previous) == 1) & ~is_foreign
        return allowed & (resolves | ~must_resolve)

    def is_foreign(self, pitches: Any, onsets: Any) -> Any:
        """Whether each note is in neither the scale nor the chord under which it begins."""
        chord = np.searchsorted(self._starts, onsets % self.progression.cycle, "right")
        return self._foreign_tones[chord, pitches % 12] & (pitches != REST) & (onsets >= 0)

    def _clashes(self, events: Events) -> Any:
        """Whether each note sounds at a strong moment whose chord lacks it."""
        times, clashes_before = self._running_clashes
        tone = events.pitch % 12

        def count_before(time: Any) -> Any:
            rounds, within = np.divmod(np.maximum(time, 0), self.progression.cycle)
            moment = np.searchsorted(times, within)
            return rounds * clashes_before[-1, tone] + clashes_before[moment, tone]

        return count_before(events.end) > count_before(events.onset)

    @cached_property
    def _starts(self) -> Ints:
        return np.array([max(chord.onset, 0) for chord in self.progression.chords])

    @cached_property
    def _tones(self) -> Array:
        """Shape (1 + chords, 12). The first row is for the time before the first chord."""
        tones = np.zeros((1 + len(self._starts), 12), bool)
        for row, chord in enumerate(self.progression.chords, 1):
            if chord.name != NO_CHORD:
                tones[row, list(parse_chord(chord.name).tones)] = True
        return tones

    @cached_property
    def _foreign_tones(self) -> Array:
        return ~self._tones & ~np.isin(np.arange(12), self.key.scale)

    @cached_property
    def _running_clashes(self) -> tuple[Ints, Ints]:
        """The strong moments of one round, and how many before each would clash with each tone."""
        times = np.union1d(self._starts, np.arange(0, self.progression.cycle, self.meter.strong))
        tones = self._tones[np.searchsorted(self._starts, times, "right")]
        clashes = ~tones & tones.any(axis=1, keepdims=True)
        return times, np.vstack([np.zeros(12, int), np.cumsum(clashes, axis=0)])


@frozen
class Rewrite(LocalConstraint):
    """The primer is a whole melody, of which these spans of ticks are written anew."""

    name = "rewrite"
    spans: tuple[tuple[int, int], ...]
