"""What passes between core and the code of a criterion."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from attrs import field, frozen

from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Array, Ints

MOST_JUDGED = 1000
"""A criterion that judges a whole set is given its first so many melodies."""


class Reference(NamedTuple):
    """What a criterion is calibrated on."""

    corpus: Melodies
    """The whole corpus; without one, the melodies that are being scored."""
    training: Melodies | None = None
    """The tunes that these melodies may have been learnt from."""
    kept: Melodies | None = None
    """The corpus less its held-out tunes, if `training` is not just that."""
    given: int = 0
    """Opening notes of each melody that are a primer's."""


class Excerpts(NamedTuple):
    """One side of a `SetComparison`."""

    melodies: Melodies
    families: Ints
    """Excerpts of one tune, or of near-duplicates, share a number."""


class SetComparison(NamedTuple):
    """A set of melodies, and held-out real tunes cut to the same length."""

    ours: Excerpts
    real: Excerpts | None
    """None if there are too few, or the plugin melodyfw-judges is not there to cut them."""
    seed: int
    given: int = 0
    """Opening notes of each of ours that are a primer's."""


@frozen
class Finding:
    """What a criterion says of a whole set."""

    value: float
    interval: tuple[float, float] | None = None
    remarks: Sequence[str] = ()
    fault: str | None = None
    """What is wrong with the set, as a phrase such as "copies its training tunes"."""
    rows: Sequence[Mapping[str, Any]] = field(factory=list)
    """Details, which the run writes as a CSV file."""


class Blame(NamedTuple):
    """The notes of a melody that cost it points, and why."""

    notes: Array
    """True or false for each."""
    why: str
