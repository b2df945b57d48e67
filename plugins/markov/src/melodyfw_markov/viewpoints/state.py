"""Melodies in progress, as the note-model contract asks for them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import define, evolve

from melodyfw import Chord, Request
from melodyfw.compiling import call_compiled, kernel
from melodyfw.models import PITCHES, SILENCE, Evidence
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.request import REST
from melodyfw_markov.viewpoints.adherence import Adherence, without_tail
from melodyfw_markov.viewpoints.counts import EVENTS_REMEMBERED, write_words
from melodyfw_markov.viewpoints.evidence import largest_terms, place_in_words
from melodyfw_markov.viewpoints.mixture import Mixture
from melodyfw_markov.viewpoints.plan import Plan
from melodyfw_markov.viewpoints.tables import Table
from melodyfw_markov.viewpoints.views import (
    NOTE,
    Setting,
    add_event,
    as_numbers,
    observe,
    set_duration,
)

_FIRST_CAPACITY = 32  # events
_GROWTH = 1.5


@define
class Records:
    """The records of the melodies. Each array has an entry for each of them."""

    progress: Array
    views: Array
    notes: Array
    """Shape (melodies, capacity)."""
    symbol_words: Array
    """Shape (melodies, tables, slots): the short-term memory, as `find_cases` takes it."""
    pitch_words: Array

    @classmethod
    def empty(cls, progress: Array, views: Array, symbol_tables: int, pitch_tables: int) -> Self:
        """Melodies with no events yet."""
        count = len(progress)
        return cls(
            progress,
            views,
            np.zeros((count, _FIRST_CAPACITY), NOTE),
            np.zeros((count, symbol_tables, _FIRST_CAPACITY), np.int32),
            np.zeros((count, pitch_tables, _FIRST_CAPACITY), np.int32),
        )

    def make_room(self) -> None:
        """Makes sure that each melody can take one more event."""
        capacity = self.notes.shape[1]
        if self.progress["events"].max() < capacity:
            return
        capacity = int(_GROWTH * capacity)
        self.notes = _widened(self.notes, capacity)
        self.symbol_words = _widened(self.symbol_words, min(capacity, EVENTS_REMEMBERED))
        self.pitch_words = _widened(self.pitch_words, min(capacity, EVENTS_REMEMBERED))

    def select(self, rows: Ints) -> Self:
        """Copies of these melodies."""
        arrays = (self.progress, self.views, self.notes, self.symbol_words, self.pitch_words)
        return type(self)(*(array.take(rows, axis=0) for array in arrays))


def _widened(array: Array, width: int) -> Array:
    wider = np.zeros((*array.shape[:-1], width), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


@define
class ViewpointState:
    """A `NoteState` that gives evidence and has chords of its own."""

    by_symbol: Mixture
    by_pitch: Mixture
    pitch_tables: Sequence[Table]
    setting: Setting
    request: Request | None
    adherence: Adherence | None
    """None for a listener."""
    plans: Sequence[Plan]
    records: Records

    def __attrs_post_init__(self) -> None:
        records = self.records
        unbegun = np.flatnonzero(records.progress["events"] == 0)
        call_compiled(
            _observe, records.progress, records.views, records.notes, self.setting, unbegun
        )

    @property
    def durations(self) -> Ints:
        """In ticks. A composer writes only the usual ones."""
        return self.adherence.durations if self.adherence else self.setting.durations

    @property
    def pitches(self) -> Ints:
        """A composer stays near the range of the corpus."""
        return self.adherence.pitches if self.adherence else np.arange(PITCHES)

    def duration_probabilities(self, rows: Ints) -> Floats:
        """Shape (rows, note or rest, durations)."""
        records = self.records
        known = self.setting.durations
        probabilities = self.by_symbol.probabilities(
            as_numbers(records.views),
            records.symbol_words,
            records.progress["events"].copy(),
            np.array(rows, np.int64),
            range(2 * len(known) + 2),
        )
        # The last column is for all the durations that have no symbol of their own.
        by_kind = probabilities.reshape(len(rows), len(known) + 1, 2).transpose(0, 2, 1)
        by_kind[records.views["after_rest"][rows] == 1, SILENCE] = 0
        if not self.adherence:
            by_kind[:, SILENCE, -1] = 0
            return np.asarray(by_kind[:, :, :-1] / by_kind.sum(axis=(1, 2), keepdims=True))
        is_known = np.isin(self.durations, known)
        places = np.where(is_known, np.searchsorted(known, self.durations), len(known))
        factors = self.adherence.of_durations(
            records.progress.take(rows), records.views.take(rows), 2 * places
        )
        weights = by_kind[:, :, places] * factors
        return np.asarray(weights / weights.sum(axis=(1, 2), keepdims=True))

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """Shape (rows, `PITCHES`)."""
        records = self.records
        rows = np.array(rows, np.int64)
        self._set_durations(rows, durations)
        pitches = self.pitches
        weights = self.by_pitch.probabilities(
            as_numbers(records.views),
            records.pitch_words,
            records.progress["notes"].copy(),
            rows,
            range(pitches[0], pitches[-1] + 1),
        )
        if self.adherence:
            weights *= self.adherence.of_pitches(records.views.take(rows))
            weights = without_tail(weights, self.adherence.habits.tail)
        probabilities = np.zeros((len(rows), PITCHES))
        probabilities[:, pitches] = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Adds an event to each of these melodies."""
        records = self.records
        records.make_room()
        rows = np.array(rows, np.int64)
        self._set_durations(rows, durations)
        call_compiled(
            _add_events,
            records.progress,
            records.views,
            as_numbers(records.views),
            records.notes,
            (self.by_symbol.layout, records.symbol_words),
            (self.by_pitch.layout, records.pitch_words),
            rows,
            np.array(pitches, np.int64),
            np.array(durations, np.int64),
        )
        call_compiled(_observe, records.progress, records.views, records.notes, self.setting, rows)

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        plans = [self.plans[row] for row in rows.tolist()]
        return evolve(self, plans=plans, records=self.records.select(rows))

    def chords(self, row: int) -> tuple[Chord, ...]:
        """Those of the melody's plan, as far as it has come."""
        end = self.records.progress["time"][row]
        return tuple(chord for chord in self.plans[row].chords if chord.onset < end)

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence:
        """The place in the plan, and the terms that did most to favour this pitch."""
        records = self.records
        [probabilities] = self.pitch_probabilities(np.array([row]), np.array([duration]))
        progress = records.progress[row]
        count = int(progress["notes"])
        cases = self.by_pitch.cases(as_numbers(records.views)[row], records.pitch_words[row], count)
        shift = self.adherence.shift if self.adherence else 0
        earlier = records.notes["pitch"][row, :count] + shift
        place = place_in_words(progress, self.plans[row], earlier, self.request)
        terms = largest_terms(self.pitch_tables, self.by_pitch.weights, cases, probabilities, pitch)
        return Evidence(place, terms)

    def _set_durations(self, rows: Ints, durations: Ints) -> None:
        records = self.records
        ticks = np.array(durations, np.int64)
        known = self.setting.durations
        call_compiled(_set_durations, records.progress, records.views, known, rows, ticks)


@kernel
def _observe(progress: Array, views: Array, notes: Array, setting: Setting, rows: Ints) -> None:
    for row in rows:
        observe(progress[row], views[row], notes[row], setting)


@kernel
def _set_durations(progress: Array, views: Array, known: Ints, rows: Ints, ticks: Ints) -> None:
    for place, row in enumerate(rows):
        set_duration(progress[row], views[row], known, ticks[place])


@kernel
def _add_events(
    progress: Array,
    views: Array,
    numbers: Ints,
    notes: Array,
    by_symbol: tuple[Array, Array],
    by_pitch: tuple[Array, Array],
    rows: Ints,
    pitches: Ints,
    durations: Ints,
) -> None:
    """Remembers an event for each row, and adds it. `numbers` is `views` seen as numbers.

    `by_symbol` and `by_pitch` are each a layout, with the melodies' memories for its tables.
    """
    symbol_layout, symbol_words = by_symbol
    pitch_layout, pitch_words = by_pitch
    slots = symbol_words.shape[2]
    for place, row in enumerate(rows):
        pitch = pitches[place]
        symbol = views[row].symbol + (pitch == REST)
        slot = progress[row].events % slots
        write_words(symbol_layout, numbers[row], symbol, symbol_words[row, :, slot])
        if pitch != REST:
            slot = progress[row].notes % slots
            write_words(pitch_layout, numbers[row], pitch, pitch_words[row, :, slot])
        add_event(progress[row], views[row], notes[row], pitch, durations[place])
