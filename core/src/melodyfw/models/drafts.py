"""Melodies while they are being written, each with its model's state."""

from typing import Self

import numpy as np
from attrs import define, evolve

from melodyfw.models.adjusted import AdjustedModel, AdjustedState
from melodyfw.models.contract import Context
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Array, Floats, Ints, offsets_of
from melodyfw.request import REST, Request

_NOTE_FIELDS = np.dtype([("pitch", np.int64), ("onset", np.int64), ("duration", np.int64)])
_FIRST_CAPACITY = 32  # notes


def draw(weights: Floats, rng: np.random.Generator) -> Ints:
    """One column of each row, in proportion to the weights. A row of zeros gives 0."""
    running = np.cumsum(weights, axis=1)
    thresholds = rng.random((len(weights), 1)) * running[:, -1:]
    return np.asarray((running > thresholds).argmax(axis=1))


@define
class Drafts:
    """Melodies for one request. Each array has a row for each of them."""

    request: Request
    state: AdjustedState
    notes: Array
    """Shape (melodies, capacity), with the fields pitch, onset and duration."""
    lengths: Ints
    """Notes so far."""
    times: Ints
    """Where the next event begins."""
    resting: Array
    """The last event was a rest."""

    @classmethod
    def empty(
        cls, model: AdjustedModel, request: Request, count: int, rng: np.random.Generator | None
    ) -> Self:
        """Melodies with no notes yet, not even the primer's."""
        # A melody of some number of notes has no known end. Its notes seldom last a bar each.
        end = request.ticks or request.start + (1 + (request.length or 0)) * request.meter.bar
        header = evolve(request.header, chords=request.chords_until(end))
        state = model.start(Context([header] * count, request, rng))
        notes = np.zeros((count, _FIRST_CAPACITY), _NOTE_FIELDS)
        lengths = np.zeros(count, np.int64)
        return cls(request, state, notes, lengths, lengths.copy(), np.zeros(count, bool))

    def __len__(self) -> int:
        return len(self.lengths)

    def is_finished(self) -> Array:
        """Whether each melody has its length."""
        if self.request.ticks:
            return self.times >= self.request.ticks
        return self.lengths >= (self.request.length or 0)

    def last_notes(self, rows: Ints) -> Array:
        """The last note of each of these melodies. Its pitch is `REST` if there is none."""
        notes = self.notes[rows, np.maximum(self.lengths[rows] - 1, 0)]
        notes["pitch"][self.lengths[rows] == 0] = REST
        return np.asarray(notes)

    def extend(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Adds a note, or with `REST` a rest, to each of these melodies."""
        if not len(rows):
            return
        self.state.advance(rows, pitches, durations)
        if self.lengths[rows].max() == self.notes.shape[1]:
            self.notes = np.hstack([self.notes, np.zeros_like(self.notes)])
        slots = (rows, self.lengths[rows])  # a rest is written there too, but is not counted
        self.notes["pitch"][slots] = pitches
        self.notes["onset"][slots] = self.times[rows]
        self.notes["duration"][slots] = durations
        self.lengths[rows] += pitches != REST
        self.times[rows] += durations
        self.resting[rows] = pitches == REST

    def extend_all(self, events: list[tuple[int, int]]) -> None:
        """Adds the same pitches and durations to every melody."""
        rows = np.arange(len(self))
        for pitch, duration in events:
            self.extend(rows, np.full(len(rows), pitch), np.full(len(rows), duration))

    def select(self, rows: Ints) -> Self:
        """Copies of these melodies."""
        state = self.state.select(rows)
        columns = (self.notes, self.lengths, self.times, self.resting)
        return type(self)(self.request, state, *(column[rows] for column in columns))

    def melodies(self, rows: Ints) -> Melodies:
        """These melodies as they stand, under the request's header."""
        lengths = self.lengths[rows]
        notes = self.notes[rows][np.arange(self.notes.shape[1]) < lengths[:, None]]
        columns = (notes["pitch"], notes["onset"], notes["duration"])
        return Melodies(*columns, offsets_of(lengths), (self.request.header,), np.zeros_like(rows))

    def with_own_chords(self, rows: Ints) -> Melodies:
        """The same, with the model's own chords if it has any and none were asked for."""
        melodies = self.melodies(rows)
        chords = None if self.request.chords else self.state.own_chords(rows)
        if chords is None:
            return melodies
        headers = tuple(evolve(self.request.header, chords=some) for some in chords)
        return evolve(melodies, headers=headers, header_index=np.arange(len(rows)))


def given_events(request: Request, start: int, end: int) -> list[tuple[int, int]]:
    """The pitches and durations of the user's notes and rests between two times."""
    events = []
    now = start
    for pitch, onset, duration in request.given.notes:
        if start <= onset < end:
            if onset > now:
                events.append((REST, onset - now))
            events.append((pitch, duration))
            now = onset + duration
    if end > now:
        events.append((REST, end - now))
    return events
