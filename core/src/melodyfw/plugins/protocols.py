"""What passes between core and the code of a generator, tokeniser or reader."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
from attrs import field, frozen

from melodyfw.models import Prediction, Reason
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import Meter
from melodyfw.request import Request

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
    """Not to be learnt from."""
    seed: int = 0
    """For any randomness in fitting."""
    only_predicts: bool = False
    """The model will never compose, so it may skip what only composing needs."""


@frozen
class Sample:
    """Melodies, with counts of what happened on the way. A run adds the counts up."""

    melodies: Melodies
    tallies: Mapping[str, int] = field(factory=dict)
    curves: Mapping[str, Floats] = field(factory=dict)
    """Such as fitness by generation, as a mean over these melodies."""


class Trainable(Protocol):
    """A generator's class. A fitted one is an attrs object, which core can save by its fields.

    It is a note model (see `melodyfw.models`), or else a `Sampler` of whole melodies. The other
    protocols here say what more it can do.
    """

    @classmethod
    def fit(cls, training: Training, options: Any) -> Self:
        """Learns from `training.tunes`."""


@runtime_checkable
class Sampler(Protocol):
    """Writes whole melodies, and obeys by itself the parts of a request that it `supports`.

    A note model may be one too, as a faster way to write when there are no constraints.
    """

    def sample(
        self, request: Request, rng: np.random.Generator
    ) -> Sample | Melodies | Iterable[Melody]:
        """`request.count` melodies in the training key, with all chance drawn from `rng`."""


@runtime_checkable
class Prepares(Protocol):
    """Has work to do once for each request, before any melody is written."""

    def prepare(self, request: Request) -> Sampler:
        """What the chunks are then sampled from. It refuses here a request that it cannot meet."""


@runtime_checkable
class Predicts(Protocol):
    """A whole-melody generator that can join `melodyfw predict`. Note models need not."""

    def predict(self, melodies: Melodies) -> Prediction:
        """What it expected of every note."""


@runtime_checkable
class LearnsAsItListens(Protocol):
    """A model whose `predict` may learn from the earlier melodies of a batch."""

    def learns_from_stimuli(self) -> bool:
        """If so, a batch is never divided, and never holds one stimulus in several trial keys."""


@runtime_checkable
class Explains(Protocol):
    """A whole-melody generator that can join `melodyfw explain`. Note models need not."""

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> Iterable[Reason]:
        """A reason for each note. `tunes` are those that it learnt from."""


@runtime_checkable
class Describes(Protocol):
    """A model that people can read, for the report."""

    def describe(self) -> str:
        """The whole model as text."""


@runtime_checkable
class Remarks(Protocol):
    """A model with something to say about its training, which the run shows."""

    @property
    def remark(self) -> str:
        """A few words, or none."""


@runtime_checkable
class StoresState(Protocol):
    """A fitted generator, or a part of one, that core cannot save by its fields."""

    def to_state(self) -> bytes | Mapping[str, Any]:
        """All that it has learnt, as bytes or as named numpy arrays and plain values."""

    @classmethod
    def from_state(cls, state: Any, options: Any) -> Self:
        """From what `to_state` gave, with lists for its tuples, and the options in force."""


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
