"""What a generator is asked to write."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from attrs import field, frozen

from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord, Progression
from melodyfw.music.key import Key
from melodyfw.music.melody import Header, Melody, Note
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.music.time import QUARTER, Meter
from melodyfw.request.constraints import Constraint, Rewrite
from melodyfw.request.form import Form

C = TypeVar("C", bound=Constraint)

_SHORTEST_NOTE = QUARTER // 256


class Scoring(Protocol):
    """A criterion that is ready to use."""

    @property
    def better(self) -> str: ...

    def __call__(self, melodies: Melodies) -> Floats: ...


def no_criteria(name: str, tunes: Melodies) -> Scoring:
    """Stands in for `Request.criterion` where criteria are not on offer."""
    raise LookupError("Criteria are offered only to a generator's prepare.")


class Span(NamedTuple):
    """A stretch of a melody, in ticks. With no end, it runs until the melody has its notes."""

    start: int
    end: int | None


@frozen(kw_only=True)
class Request:
    """What to write. Exactly one of `length` (in notes) and `bars` is set; a primer counts."""

    count: int
    length: int | None = None
    bars: int | None = None
    """Full bars. A pickup comes on top."""
    key: Key
    meter: Meter
    tempo: float
    tempo_is_given: bool = False
    """Otherwise it is the corpus's, and a generator may choose its own."""
    origin: int = 0
    """Where the first full bar begins: one bar in if there is a pickup, and otherwise at 0."""
    primer: Melody | None = None
    chords: Progression | None = None
    """Timed from `origin`, as the constraints are."""
    constraints: tuple[Constraint, ...] = ()
    """These include the chords and the form."""
    criterion: Callable[[str, Melodies], Scoring] = field(default=no_criteria, eq=False, repr=False)
    """For `prepare`: any installed criterion by name, calibrated on some tunes."""
    decoder: Callable[[Any, "Request"], Any] | None = field(default=None, eq=False, repr=False)
    """For `prepare`: the installed decoder, from a `melodyfw.models.AdjustedModel` to a sampler."""

    def constraint(self, kind: type[C]) -> C | None:
        """The first constraint of a kind, if there is one."""
        return next((one for one in self.constraints if isinstance(one, kind)), None)

    @property
    def form(self) -> Form | None:
        """The sections, if a form is asked for."""
        return self.constraint(Form)

    @property
    def ticks(self) -> int | None:
        """Where the melodies end, if the length is in bars."""
        return self.bars and self.origin + self.bars * self.meter.bar

    @property
    def start(self) -> int:
        """Where the primer ends, and the new notes may begin."""
        return self.primer.end + self.primer.closing_rest if self.primer else 0

    @property
    def header(self) -> Header:
        """The key, metre and tempo."""
        return Header(key=self.key, meter=self.meter, tempo=self.tempo)

    @property
    def new_spans(self) -> tuple[Span, ...]:
        """Where the new notes go: after the primer, or in the bars that are to be rewritten."""
        rewrite = self.constraint(Rewrite)
        if not rewrite or not self.primer:
            return (Span(self.start, self.ticks),)
        entry = self.primer.notes[0].onset if self.origin else 0  # a pickup keeps its length
        return tuple(
            Span(max(self.origin + start, entry), self.origin + end) for start, end in rewrite.spans
        )

    @property
    def given(self) -> Melody:
        """The user's notes, which every melody keeps. One that sounds into a new span is cut."""
        spans = self.new_spans
        notes = []
        for pitch, onset, duration in self.primer.notes if self.primer else ():
            if not any(start <= onset < (end or 0) for start, end in spans):
                room = [start - onset for start, _ in spans if start > onset]
                notes.append((pitch, onset, min([duration, *room])))
        return Melody.under(self.header, notes)

    def in_new_span(self, times: Ints) -> Array:
        """Whether each time lies in one of `new_spans`."""
        inside = np.zeros(np.shape(times), bool)
        for start, end in self.new_spans:
            inside |= (start <= times) & (times < (end or np.inf))
        return inside

    def is_new(self, times: Ints) -> Array:
        """Whether a note at each time is the generator's. A repeat of the primer is the user's."""
        for copy in self.form.copies if self.form else ():
            start = max(self.origin + copy.start, self.start)
            times = times - copy.delay * ((start <= times) & (times < self.origin + copy.end))
        return self.in_new_span(times)

    def chords_until(self, end: int) -> tuple[Chord, ...]:
        """The requested chords at their times in the melody, up to a time."""
        chords = self.chords.until(end - self.origin) if self.chords else ()
        return tuple(Chord(name, onset + self.origin) for name, onset in chords)

    def place_in_words(self, time: int) -> str:
        """A time in the melody as a score names it, such as "bar 3, beat 2.5"."""
        bar, within = divmod(time - self.origin, self.meter.bar)
        return f"bar {bar + 1}, beat {1 + within * self.meter.beats / self.meter.bar:.3g}"

    def melody(self, notes: Iterable[tuple[int | None, int]]) -> Melody:
        """The primer, and then as many of `notes` as the length or the bars take.

        Each is a MIDI number, or None for a rest, with a duration in ticks. They may be endless.
        """
        line = list(self.primer.notes if self.primer else ())
        time = self.start
        for pitch, duration in notes:
            check_duration(duration)
            if self.ticks:
                duration = min(duration, self.ticks - time)
            if pitch is not None:
                line.append(Note(pitch, time, duration))
            time += duration
            if time == self.ticks or len(line) == self.length:
                break
        return Melody.under(self.header, line)


def check_duration(ticks: int) -> None:
    """Refuses a duration that was plainly not given in ticks."""
    if ticks < _SHORTEST_NOTE:
        raise UserError(
            f"A duration of {ticks} ticks is too short to hear. A quarter note is QUARTER."
        )
