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

    opens = np.flatnonzero(before)
    closes = np.flatnonzero(after)
    rest_places = np.concatenate([closes + 1, opens])  # a tie goes to the earlier melody's rest

    def column(of_notes: Any, of_closing_rests: Any, of_opening_rests: Any) -> Any:
        of_rests = np.append(of_closing_rests, np.broadcast_to(of_opening_rests, opens.shape))
        return np.insert(of_notes, rest_places, of_rests)

    rows = notes.rows()
    events = Events(
        pitch=np.insert(notes.values, rest_places, REST),
        onset=column(onsets, stops[closes], 0),
        duration=column(melodies.durations, after[closes], before[opens]),
        number=column(places, places[closes] + 1, 0),
        last=column(is_last & (after == 0), is_last[closes], False),
        previous=column(previous, notes.values[closes], REST),
        previous_onset=column(np.roll(onsets, 1), onsets[closes], 0),
    )
    return events, column(rows, rows[closes], rows[opens])
