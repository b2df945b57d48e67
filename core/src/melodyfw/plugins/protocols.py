"""What passes between core and the code of a generator, tokeniser or reader."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from attrs import field, frozen

from melodyfw.constraints.rules import Constraint
from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Progression
from melodyfw.music.key import Key
from melodyfw.music.melody import Header, Melody, Note
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import QUARTER, Meter

C = TypeVar("C", bound=Constraint)

Tokens: TypeAlias = dict[str, Ints]
"""Named columns of integers, with an entry for each note."""


class Codec(Protocol):
    """A fitted tokeniser: an attrs class, saved with the model."""

    streams: ClassVar[tuple[tuple[str, ...], ...]]
    """Columns that make one token together. A model treats each stream as its own sequence."""

    @classmethod
    def fit(cls, tunes: Melodies, key: Key, options: Any) -> Self: ...

    def encode(self, melodies: Melodies) -> Tokens:
        """Flat columns. They include "duration" and "rest" (after the note), in ticks."""

    def pitches(self, tokens: Tokens, previous: int | None) -> Ints:
        """Decodes columns of shape (melodies, notes) that follow the pitch `previous`."""


@frozen
class Training:
    """Tunes to learn from, all moved into `key`."""

    tunes: Melodies
    key: Key
    meter: Meter
    codec: Codec | None
    corpus: Melodies
    """Every tune that may be learnt from, as it was read, in its own key."""
    held_out: Melodies | None = None
    """Not to be learnt from. A limit on copying covers these too."""
    seed: int = 0
    """For any chance in fitting."""


class Scoring(Protocol):
    """A criterion that is ready to use."""

    @property
    def better(self) -> str: ...

    def __call__(self, melodies: Melodies) -> Floats: ...


def no_criteria(name: str, tunes: Melodies) -> Scoring:
    raise LookupError("Criteria are offered only to a sampler's prepare.")


@frozen(kw_only=True)
class Request:
    """What to write. Exactly one of `length` (in notes) and `bars` is set; a primer counts."""

    count: int
    length: int | None = None
    bars: int | None = None
    key: Key
    meter: Meter
    tempo: float
    tempo_is_given: bool = False
    """Otherwise it is the corpus's, and a generator may choose its own."""
    primer: Melody | None = None
    chords: Progression | None = None
    constraints: tuple[Constraint, ...] = ()
    criterion: Callable[[str, Melodies], Scoring] = field(default=no_criteria, eq=False, repr=False)
    """For `prepare`: any installed criterion by name, calibrated on some tunes."""

    def constraint(self, kind: type[C]) -> C | None:
        return next((one for one in self.constraints if isinstance(one, kind)), None)

    @property
    def ticks(self) -> int | None:
        """Where the melodies end, if the length is in bars."""
        return self.bars and self.bars * self.meter.bar

    @property
    def start(self) -> int:
        """Where the new notes may begin."""
        return self.primer.end + self.primer.closing_rest if self.primer else 0

    @property
    def header(self) -> Header:
        return Header(key=self.key, meter=self.meter, tempo=self.tempo)

    def melody(self, notes: Iterable[tuple[int | None, int]]) -> Melody:
        """The primer, and then as many of `notes` as the length or the bars take.

        Each is a MIDI number, or None for a rest, with a duration in ticks. They may be endless.
        """
        line, time = list(self.primer.notes if self.primer else ()), self.start
        for pitch, duration in notes:
            if duration < QUARTER // 256:
                raise UserError(
                    f"A duration of {duration} ticks is too short to hear. A quarter note is "
                    "QUARTER."
                )
            if pitch is not None:
                line.append(
                    Note(pitch, time, min(duration, (self.ticks or time + duration) - time))
                )
            time += duration
            if time >= self.ticks if self.ticks else len(line) == self.length:
                break
        return Melody.under(self.header, line)


@frozen
class Sample:
    """Melodies, with counts of what happened on the way. A run adds the counts up."""

    melodies: Melodies
    tallies: Mapping[str, int] = field(factory=dict)
    curves: Mapping[str, Floats] = field(factory=dict)
    """Such as fitness by generation, as a mean over these melodies."""


class Prediction(NamedTuple):
    """What a model expected of each note, from the notes before it."""

    pitch: Floats
    """Shape (notes, 128): the chance of every MIDI number."""
    duration: Floats
    """The chance of the note's own duration."""


class Reason(NamedTuple):
    """Why a generator wrote one note."""

    context: str
    options: Mapping[str, float]
    """The alternatives, and this note among them, each with its chance."""
    because: str
    """The training passage, rule, constraint or agent behind it."""
    unit: str = "Chances"

    def lines(self, most: int = 6) -> list[str]:
        best = sorted(self.options.items(), key=lambda option: -option[1])
        shown = ", ".join(f"{name} {value:.0%}" for name, value in best[:most])
        options = f"{self.unit}: {shown}{', ...' * (len(best) > most)}" if best else ""
        return [line for line in (self.context, options, self.because) if line]


GIVEN = Reason("", {}, "Given in the primer.")


class Sampler(Protocol):
    """A fitted generator: an attrs class of arrays and plain values, which core can save.

    It may also have `prepare(request)`, which a run calls once, before it writes anything. The
    chunks are then sampled from what that returns. A `remark` on its training is shown in the run.

    `predict(melodies)` gives a `Prediction`, for `melodyfw predict`. For `melodyfw explain` and the
    report, `explain(melody, request, tunes)` gives a `Reason` for each note (`tunes` are those that
    it learnt from), and `describe()` gives the whole model as text.
    """

    @classmethod
    def fit(cls, training: Training, options: Any) -> Self: ...

    def sample(
        self, request: Request, rng: np.random.Generator
    ) -> Sample | Melodies | Iterable[Melody]:
        """`request.count` melodies in the training key, with all chance drawn from `rng`."""


@frozen
class File:
    """What a reader is given. It must use nothing else, since readings are cached by content."""

    data: bytes
    suffix: str = ""
    companions: Mapping[str, "File"] = field(factory=dict)

    @property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")


class Skipped(NamedTuple):
    """A file, or a tune in one, that could not be read."""

    source: str
    reason: str
