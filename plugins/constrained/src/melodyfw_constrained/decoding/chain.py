"""A model with few enough states to list, as the backward messages see it."""

from typing import NamedTuple, Protocol

from melodyfw.music.ragged import Array, Floats, Ints

FIRST_CONTEXT = 0
"""Every chain's context before the first event."""
ANY_DURATION = -1


class TooLarge(Exception):
    """The work would not fit in the memory allowed."""


class Edges(NamedTuple):
    """The events that can follow some contexts. Each array has an entry for each event."""

    parents: Ints
    """The place of its context among those that were asked about."""
    symbols: Ints
    """Its place in `Chain.pitches`."""
    steps: Ints
    """Its place in `Chain.durations`, or `ANY_DURATION` to leave that to `duration_weights`."""
    probabilities: Floats
    contexts: Ints
    """Where it leads."""


class Chain(Protocol):
    """An event weighs its edge's probability times the weight of its duration at that time."""

    @property
    def pitches(self) -> Ints:
        """Sorted, and then `REST`."""

    @property
    def durations(self) -> Ints:
        """In ticks, sorted."""

    @property
    def has_rests(self) -> bool:
        """Whether it ever writes one."""

    @property
    def cuts_events(self) -> bool:
        """An event that would pass the end of its gap is cut there, and not ruled out."""

    @property
    def remembers_duration(self) -> bool:
        """Whether `duration_weights` looks at the last duration."""

    def edges(self, contexts: Ints) -> Edges:
        """Every event with some probability after each context."""

    def follow(self, contexts: Ints, pitch: int, duration: int) -> Ints:
        """Each context after a given event, which the chain need never have seen."""

    def probability(self, contexts: Ints, pitch: int, duration: int) -> Floats:
        """How well a given event joins on to each context."""

    def shorter(self, contexts: Ints) -> list[Ints]:
        """The contexts with less and less of their past, for when nothing can follow them."""

    def possible_durations(self, times: Ints) -> Array:
        """Shape (times, durations): whether an event of each duration may begin at each time."""

    def duration_weights(self, times: Ints, last: Ints) -> Floats:
        """Shape (times, pitches, durations). `last` is the last duration's place, or -1."""
