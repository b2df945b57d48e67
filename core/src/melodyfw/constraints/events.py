"""Notes and rests, as constraints see them."""

from typing import Any, NamedTuple

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Ints

REST = -1


class Events(NamedTuple):
    """Arrays that broadcast together: real events, or every candidate for the next one."""

    pitch: Any
    """`REST` for a rest."""
    onset: Any
    duration: Any
    number: Any
    """How many notes came before."""
    last: Any
    """It ends the melody."""
    previous: Any = REST
    """The last pitch that sounded, if that is known."""

    @property
    def end(self) -> Any:
        return self.onset + self.duration

    @property
    def rests(self) -> Any:
        return self.pitch == REST


def events_of(melodies: Melodies, end: int = 0) -> tuple[Events, Ints]:
    """Each note, then the rest after it if there is one, up to `end`; and each event's melody.

    Silence before the first note is no event.
    """
    notes = melodies.by_melody(melodies.pitches.astype(np.int64))
    places, stops = notes.places(), melodies.onsets + melodies.durations
    last = places == notes.spread(notes.lengths - 1)
    rests = np.where(last, np.maximum(end - stops, 0), melodies.rests())
    previous = np.where(places > 0, np.roll(notes.values, 1), REST)
    pairs: list[tuple[Any, Any]] = [
        (notes.values, REST),
        (melodies.onsets, stops),
        (melodies.durations, rests),
        (places, places + 1),
        (last, False),
        (previous, notes.values),
    ]
    real = np.stack([np.ones(len(rests), bool), rests > 0], axis=1)
    columns = (np.stack(np.broadcast_arrays(*pair), axis=1)[real] for pair in pairs)
    return Events(*columns), np.repeat(notes.rows(), real.sum(axis=1))
