"""A melody as a row of events, each a note or a rest. Constraints and note models both see this."""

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
    """The last pitch that sounded. It is `REST` if there is none, or if it is not known."""
    previous_onset: Any = 0
    previous_is_new: Any = True
    """False if the user gave that note."""

    @property
    def end(self) -> Any:
        """When each event stops."""
        return self.onset + self.duration

    @property
    def rests(self) -> Any:
        """Whether each event is a rest."""
        return self.pitch == REST

    def delayed(self, ticks: int) -> "Events":
        """The same events, so many ticks later."""
        return self._replace(onset=self.onset + ticks, previous_onset=self.previous_onset + ticks)


def events_of(melodies: Melodies, end: int = 0, opening_rest: bool = False) -> tuple[Events, Ints]:
    """The notes and rests of all the melodies in order, and the melody that each belongs to.

    Silence after the last note is a rest up to the time `end`. Silence before the first note is
    one only with `opening_rest`.
    """
    notes = melodies.by_melody(melodies.pitches.astype(np.int64))
    places = notes.places()
    is_first = places == 0
    is_last = places == notes.spread(notes.lengths - 1)
    onsets = melodies.onsets
    stops = onsets + melodies.durations
    before = np.where(is_first & opening_rest, onsets, 0)
    after = np.where(is_last, np.maximum(end - stops, 0), melodies.rests())
    previous = np.where(is_first, REST, np.roll(notes.values, 1))

    # Each note has three slots: the rest that opens the melody, the note, and the rest after it.
    filled = np.stack([before > 0, np.ones(len(places), bool), after > 0], axis=1)

    def column(*slots: Any) -> Any:
        return np.stack(np.broadcast_arrays(*slots), axis=1)[filled]

    events = Events(
        pitch=column(REST, notes.values, REST),
        onset=column(0, onsets, stops),
        duration=column(before, melodies.durations, after),
        number=column(0, places, places + 1),
        last=column(False, is_last & (after == 0), is_last),
        previous=column(REST, previous, notes.values),
        previous_onset=column(0, np.roll(onsets, 1), onsets),
    )
    return events, np.repeat(notes.rows(), filled.sum(axis=1))
