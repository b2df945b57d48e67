"""Models of a tokeniser's streams, as one note model.

A token holds a note together with the rest after it, but the contract has a rest as an event of
its own. So each note is first taken to have no rest, and its token is replaced if one follows.
"""

from collections.abc import Sequence
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
from attrs import define, evolve

from melodyfw import Melodies
from melodyfw.models import NOTE, PITCHES, SILENCE, Context, Evidence
from melodyfw.music.ragged import Array, Floats, Ints, Ragged
from melodyfw.plugins import Codec, Tokens
from melodyfw.request import REST
from melodyfw_markov.tokens import token_count
from melodyfw_markov.vocabulary import NO_PITCH, StreamTable, Vocabulary

NO_NOTE = -1
"""Stands for the last note's code before the first note, and after a rest."""
_LEAST_UNSEEN = 1e-9  # what a row lacks of 1 must not be lost in rounding
_UNSEEN_RESTS = 1e-3  # a listener keeps this for a rest, or the lack of one, that it never met


class StreamState(Protocol):
    """One stream of many melodies. The symbol one past the alphabet stands for any unseen token."""

    def probabilities(self, rows: Ints) -> Floats:
        """Shape (rows, symbols + 1): of the next symbol. When composing, the last column is 0."""

    def last_probabilities(self, rows: Ints) -> Floats:
        """What `probabilities` gave before the last symbol."""

    def append(self, rows: Ints, symbols: Ints) -> None:
        """Adds a symbol to each of these melodies."""

    def replace_last(self, rows: Ints, symbols: Ints) -> None:
        """Changes the last symbol of each of these melodies."""

    def listen(self, symbols: Ragged) -> Floats:
        """What `probabilities` would give before each symbol of these melodies, now all empty."""

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""

    def evidence(self, row: int, symbols: Ints, signature: int) -> Evidence:
        """For the next symbol being any of these. Pitches are spelt for the key signature."""


S = TypeVar("S", bound=StreamState)


@define
class TokenState(Generic[S]):
    """A `NoteState` over independent streams."""

    vocabulary: Vocabulary
    streams: list[S]
    is_listening: bool
    header_index: Ints
    previous: Ints
    """The last pitch that sounded."""
    last_notes: Ints
    """The last note's code in the stream that holds rests."""

    @classmethod
    def empty(
        cls, codec: Codec, alphabets: list[Tokens], streams: Sequence[S], context: Context
    ) -> Self:
        """One melody with no notes for each of the context's headers."""
        count = len(context.headers)
        return cls(
            vocabulary=Vocabulary.of(codec, alphabets, context.headers),
            streams=list(streams),
            is_listening=context.request is None,
            header_index=np.arange(count),
            previous=np.full(count, NO_PITCH),
            last_notes=np.full(count, NO_NOTE),
        )

    @property
    def durations(self) -> Ints:
        """Those of the corpus's notes and rests."""
        return self.vocabulary.ticks[1:]

    @property
    def pitches(self) -> Ints:
        """All that the corpus's tokens can be decoded to."""
        return self.vocabulary.pitches

    def duration_probabilities(self, rows: Ints) -> Floats:
        """A note comes next only if the last token has no rest."""
        rests = self.rest_probabilities(rows)
        probabilities = np.empty((len(rows), 2, len(self.durations)))
        by_symbol = self.streams[self.vocabulary.duration_stream].probabilities(rows)
        probabilities[:, NOTE] = rests[:, :1] * self._by_duration(by_symbol)
        probabilities[:, SILENCE] = rests[:, 1:]
        return probabilities

    def rest_probabilities(self, rows: Ints) -> Floats:
        """Shape (rows, 1 + durations): of no rest after the last note, and of each rest."""
        number = self.vocabulary.rest_stream
        table = self.vocabulary.streams[number]
        by_symbol = self.streams[number].last_probabilities(rows)[:, :-1]
        is_same_note = table.note_codes == self.last_notes[rows, None]
        weights = _sums(by_symbol * is_same_note, table.rests, len(self.vocabulary.ticks))
        totals = weights.sum(axis=1, keepdims=True)
        is_unseen = totals[:, 0] == 0
        weights[is_unseen, 0] = 1
        totals[is_unseen] = 1
        weights /= totals
        if self.is_listening:
            may_rest = self.last_notes[rows, None] != NO_NOTE
            weights[:, 1:] *= 1 - _UNSEEN_RESTS
            weights[:, 1:] += may_rest * (_UNSEEN_RESTS / 2 / len(self.durations))
            weights[:, 0] = 1 - weights[:, 1:].sum(axis=1)
        return weights

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """From the streams that hold some part of the pitch."""
        by_stream = {
            number: self.streams[number].probabilities(rows)
            for number, table in enumerate(self.vocabulary.streams)
            if table.pitch_parts
        }
        lengths = self._lengths("duration", rows, durations)
        return self._by_pitch(by_stream, self.previous[rows], lengths)

    def listen(self, melodies: Melodies) -> tuple[Floats, Floats]:
        """The probabilities of every note's pitch and duration, as `ListensAtOnce` has them."""
        notes = melodies.by_melody(melodies.pitches)
        rows = notes.rows()
        previous = np.where(notes.places() == 0, NO_PITCH, np.roll(notes.values.astype(int), 1))
        lengths = self._lengths("duration", rows, melodies.durations)
        by_stream = {}
        for number, table in enumerate(self.vocabulary.streams):
            codes = table.codes_of(previous, melodies.pitches, lengths)
            if number == self.vocabulary.rest_stream:
                codes += self._lengths("rest", rows, melodies.rests())
            symbols = melodies.by_melody(table.symbols_of(codes))
            by_stream[number] = self.streams[number].listen(symbols)
        of_durations = self._by_duration(by_stream[self.vocabulary.duration_stream])
        return self._by_pitch(by_stream, previous, lengths), of_durations

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Silence before the first note is no part of any token."""
        is_rest = pitches == REST
        if not is_rest.any():
            self._add_notes(rows, pitches, durations)
            return
        follows_note = is_rest & (self.last_notes[rows] != NO_NOTE)
        self._add_rests(rows[follows_note], durations[follows_note])
        self._add_notes(rows[~is_rest], pitches[~is_rest], durations[~is_rest])

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        return evolve(
            self,
            streams=[stream.select(rows) for stream in self.streams],
            header_index=self.header_index[rows],
            previous=self.previous[rows],
            last_notes=self.last_notes[rows],
        )

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence:
        """The first stream's evidence, and then a word on each other."""
        rows = np.array([row])
        key = self.vocabulary.headers[self.header_index[row]].key
        lengths = self._lengths("duration", rows, np.array([duration]))
        found = []
        for table, stream in zip(self.vocabulary.streams, self.streams, strict=True):
            code = table.codes_of(self.previous[rows], np.array([pitch]), lengths)
            symbols = np.flatnonzero(table.note_codes == code)
            found.append(stream.evidence(row, symbols, key.signature if key else 0))
        first, *others = found
        asides = [f"Apart from that: {other.context}; {other.because}" for other in others]
        return Evidence(first.context, " ".join([first.because, *asides]))

    def _by_duration(self, by_symbol: Floats) -> Floats:
        """Shape (rows, durations). All unseen durations together count as one more."""
        lengths = self.vocabulary.streams[self.vocabulary.duration_stream].durations
        probabilities = _sums(by_symbol[:, :-1], lengths, len(self.vocabulary.ticks))[:, 1:]
        if self.is_listening:
            probabilities *= 1 - _LEAST_UNSEEN
            unseen = np.maximum(by_symbol[:, -1:], _LEAST_UNSEEN)
            probabilities += unseen / (len(self.durations) + 1)
        return probabilities

    def _by_pitch(self, by_stream: dict[int, Floats], previous: Ints, lengths: Ints) -> Floats:
        """Shape (rows, `PITCHES`). A listener spreads an unseen token evenly over every pitch."""
        count = len(previous)
        combinations = np.ones((count, 1))
        for number, table in enumerate(self.vocabulary.streams):
            if table.pitch_parts:
                parts = self._by_part(table, by_stream[number][:, :-1], lengths)
                products = combinations[:, :, None] * parts[:, None, :]
                combinations = products.reshape(count, combinations.shape[1] * parts.shape[1])
        probabilities = _sums(combinations, self.vocabulary.decoded[previous], PITCHES)
        if self.is_listening:
            unseen = np.maximum(1 - combinations.sum(axis=1, keepdims=True), _LEAST_UNSEEN)
            probabilities += unseen / PITCHES
        return probabilities

    def _by_part(self, table: StreamTable, by_symbol: Floats, lengths: Ints) -> Floats:
        """Shape (rows, pitch parts). A duration that no token could have says nothing of them.

        A listener sums over the durations: the few tokens of one duration predict a pitch worse.
        """
        size = token_count(table.pitch_parts)
        marginal = _sums(by_symbol, table.parts, size)
        if self.is_listening or not table.has_durations:
            return marginal
        fits = table.durations == lengths[:, None]
        joint = _sums(by_symbol * fits, table.parts, size)
        totals = joint.sum(axis=1, keepdims=True)
        return np.asarray(np.divide(joint, totals, out=marginal, where=totals > 0))

    def _add_notes(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        lengths = self._lengths("duration", rows, durations)
        previous = self.previous[rows]
        for number, table in enumerate(self.vocabulary.streams):
            codes = table.codes_of(previous, pitches, lengths)
            self.streams[number].append(rows, table.symbols_of(codes))
            if number == self.vocabulary.rest_stream:
                self.last_notes[rows] = codes
        self.previous[rows] = pitches

    def _add_rests(self, rows: Ints, durations: Ints) -> None:
        number = self.vocabulary.rest_stream
        codes = self.last_notes[rows] + self._lengths("rest", rows, durations)
        self.streams[number].replace_last(rows, self.vocabulary.streams[number].symbols_of(codes))
        self.last_notes[rows] = NO_NOTE

    def _lengths(self, column: str, rows: Ints, ticks: Ints) -> Ints:
        return self.vocabulary.lengths_of(column, ticks, self.header_index[rows])


def _sums(weights: Floats, groups: Ints, size: int) -> Array:
    """Shape (rows, size): each row's weights, added up by the group that each belongs to."""
    count = len(weights)
    cells = np.arange(0, count * size, size)[:, None] + groups
    sums = np.bincount(cells.ravel(), weights.ravel(), count * size)
    return sums.astype(float, copy=False).reshape(count, size)
