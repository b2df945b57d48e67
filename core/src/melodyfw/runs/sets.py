"""A set of melodies: what a run compares with other sets, and works on a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Self

from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.plugins.protocols import Sample
from melodyfw.runs.manifest import Origin
from melodyfw.runs.model import Model

REAL_LABEL = "held-out"
"""The label of the set of real tunes."""

_MELODIES_IN_A_CHUNK = 8192


@frozen
class Chunk:
    """Melodies that are generated, or loaded, only when a worker calls `make`."""

    label: str
    number: int
    """Its place among the chunks of its set, from 0."""
    start: int
    """The place of its first melody in the set, from 0."""
    count: int
    make: Callable[[], Sample]


@frozen
class MelodySet:
    """The melodies of one generator, of one path that is scored, or of the real tunes."""

    label: str
    chunks: list[Chunk]
    origin: Origin
    model: Model | None = None
    """The model that wrote them, if it is known."""

    @classmethod
    def of(cls, label: str, melodies: Melodies, origin: Origin, key: Key | None = None) -> Self:
        """A set of melodies that are at hand. They are taken to be in `key`, if it is given."""
        parts = []
        for start in range(0, len(melodies), _MELODIES_IN_A_CHUNK):
            part = melodies[start : start + _MELODIES_IN_A_CHUNK]
            parts.append((len(part), partial(in_key, part, key)))
        return cls(label, numbered_chunks(label, parts), origin)

    @property
    def count(self) -> int:
        """The number of melodies."""
        return sum(chunk.count for chunk in self.chunks)


def numbered_chunks(label: str, parts: Iterable[tuple[int, Callable[[], Sample]]]) -> list[Chunk]:
    """A set's chunks, from the size of each and the function that makes it."""
    chunks = []
    start = 0
    for number, (count, make) in enumerate(parts):
        chunks.append(Chunk(label, number, start, count, make))
        start += count
    return chunks


def check_distinct(labels: Sequence[str]) -> None:
    """Labels name folders, so two may not differ in case alone."""
    uses = Counter(label.casefold() for label in labels)
    if REAL_LABEL in uses:
        raise UserError(
            f"{REAL_LABEL} is the label of the real tunes. Give another, as in ours={REAL_LABEL}."
        )
    for label, count in uses.items():
        if count > 1:
            raise UserError(f"Two sets are called {label}. Label one, as in other={label}.")


def in_key(melodies: Melodies, key: Key | None) -> Sample:
    """The melodies under a key that the user gave, which holds from start to end."""
    if not key:
        return Sample(melodies)
    stated = partial(evolve, key=key, key_estimated=False, key_changes=())
    return Sample(melodies.with_headers(stated))
