"""Streams whose past fits in one number, as a note model that can be decoded exactly."""

from typing import Protocol, Self

import numpy as np
from attrs import define, evolve, field

from melodyfw.models import Context, Evidence
from melodyfw.music.ragged import Floats, Ints, Ragged, ranks
from melodyfw.plugins import Codec, Tokens
from melodyfw_markov.state import NO_NOTE, TokenState
from melodyfw_markov.vocabulary import NO_PITCH


class ContextModel(Protocol):
    """A model of one stream. Its contexts are numbered, and 0 is the empty one."""

    @property
    def alphabet(self) -> Tokens:
        """The distinct tokens."""

    def probabilities(self, contexts: Ints, smoothed: bool) -> Floats:
        """Shape (contexts, symbols + 1). The last column, for unseen tokens, needs smoothing."""

    def after(self, contexts: Ints, symbols: Ints) -> Ints:
        """Each context, one symbol later."""

    def remembered(self, contexts: Ints) -> Ints:
        """Each context without what the next symbol will push out of it."""

    def evidence(self, context: int, symbols: Ints, signature: int) -> Evidence:
        """For the next symbol being any of these."""


@define
class Contexts:
    """A `StreamState` that holds each melody's context, and the one before it."""

    model: ContextModel
    smoothed: bool
    current: Ints
    earlier: Ints

    def probabilities(self, rows: Ints) -> Floats:
        """Of the next symbol."""
        return self.model.probabilities(self.current[rows], self.smoothed)

    def last_probabilities(self, rows: Ints) -> Floats:
        """Of the last symbol, before it came."""
        return self.model.probabilities(self.earlier[rows], self.smoothed)

    def append(self, rows: Ints, symbols: Ints) -> None:
        """Adds a symbol to each of these melodies."""
        self.earlier[rows] = self.current[rows]
        self.replace_last(rows, symbols)

    def replace_last(self, rows: Ints, symbols: Ints) -> None:
        """Changes the last symbol of each of these melodies."""
        self.current[rows] = self.model.after(self.earlier[rows], symbols)

    def listen(self, symbols: Ragged) -> Floats:
        """Each pass lets every context look one symbol further back, until none of them changes."""
        later = np.flatnonzero(symbols.places())
        contexts = np.zeros(len(symbols.values), np.int64)
        while True:
            longer = self.model.after(contexts[later - 1], symbols.values[later - 1])
            if np.array_equal(longer, contexts[later]):
                return self.model.probabilities(contexts, self.smoothed)
            contexts[later] = longer

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        return evolve(self, current=self.current[rows], earlier=self.earlier[rows])

    def evidence(self, row: int, symbols: Ints, signature: int) -> Evidence:
        """The model's, in this melody's context."""
        return self.model.evidence(int(self.current[row]), symbols, signature)


@define
class FiniteTokenState(TokenState[Contexts]):
    """A `FiniteState`. States are numbered as they are met, in a record that all copies share."""

    known: dict[tuple[int, ...], int] = field(factory=dict)
    examples: list[tuple[int, ...]] = field(factory=list)
    """For each number, the `_columns` of the first melody that had it."""

    @classmethod
    def of(cls, codec: Codec, models: list[ContextModel], context: Context) -> Self:
        """Empty melodies. The models are smoothed only when listening."""
        count = len(context.headers)
        smoothed = context.request is None
        streams = [
            Contexts(model, smoothed, np.zeros(count, np.int64), np.zeros(count, np.int64))
            for model in models
        ]
        return cls.empty(codec, [model.alphabet for model in models], streams, context)

    def numbers(self) -> Ints:
        """One for each melody. Melodies with equal numbers have equal futures."""
        columns = self._columns()
        groups, size = ranks(*columns)
        rows = np.empty(size, np.intp)
        rows[groups] = np.arange(len(groups))
        examples = np.stack(columns, axis=1)[rows]

        # Where no rest can follow, the oldest symbol of the earlier context no longer matters.
        rest_stream = self.streams[self.vocabulary.rest_stream]
        may_rest = self.rest_probabilities(rows)[:, 1:].any(axis=1)
        earlier = examples[:, 0]
        earlier = np.where(may_rest, earlier, rest_stream.model.remembered(earlier))
        futures = np.column_stack([may_rest, earlier, examples[:, 1:]])

        numbers = []
        for future, example in zip(futures.tolist(), examples.tolist(), strict=True):
            number = self.known.setdefault(tuple(future), len(self.known))
            if number == len(self.examples):
                self.examples.append(tuple(example))
            numbers.append(number)
        return np.array(numbers, np.int64)[groups]

    def at(self, numbers: Ints) -> Self:
        """A new state, with one melody for each of these numbers."""
        distinct, places = np.unique(numbers, return_inverse=True)
        examples = np.array([self.examples[number] for number in distinct.tolist()], np.int64)
        columns = examples.reshape(-1, len(self._columns()))[places].T.copy()
        earlier, last_notes, previous, *contexts = columns
        streams = [
            evolve(stream, current=current, earlier=np.zeros_like(current))
            for stream, current in zip(self.streams, contexts, strict=True)
        ]
        streams[self.vocabulary.rest_stream].earlier = earlier
        return evolve(
            self,
            streams=streams,
            header_index=np.zeros(len(numbers), np.int64),
            previous=previous,
            last_notes=last_notes,
        )

    def _columns(self) -> list[Ints]:
        """All that a melody's future depends on."""
        earlier = self.streams[self.vocabulary.rest_stream].earlier
        previous = self.previous
        if not self.vocabulary.is_relative:
            previous = np.full_like(previous, NO_PITCH)
        return [
            np.where(self.last_notes == NO_NOTE, 0, earlier),
            self.last_notes,
            previous,
            *(stream.current for stream in self.streams),
        ]
