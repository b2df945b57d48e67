"""One stream under PPM: the corpus's long-term memory, and each melody's short-term memory."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from attrs import define, evolve, frozen

from melodyfw import Melodies
from melodyfw.compiling import call_compiled
from melodyfw.models import Evidence
from melodyfw.music.ragged import Array, Floats, Ints, Ragged
from melodyfw.plugins import Tokens
from melodyfw_markov.ngrams import EMPTY, NGrams
from melodyfw_markov.options import PpmOptions
from melodyfw_markov.ppm.automaton import (
    NONE,
    ROOT,
    Automata,
    allocate,
    extend,
    follow,
    lean_kernel,
    learn,
)
from melodyfw_markov.ppm.probabilities import UNBOUNDED, combine, interpolate, to_logarithms
from melodyfw_markov.tokens import alphabet_of, token_count

_UNSEEN = 1e-3  # the probability that a listener keeps for tokens that the corpus lacks
_FIRST_CAPACITY = 16  # symbols
_LONGEST_EVIDENCE = 16  # symbols of context that are shown when there is no order
_CACHED_STATES = 1024


class Settings(NamedTuple):
    """The options, as the kernels take them."""

    order: int
    uses_corpus: bool
    uses_melody: bool
    unseen: float


class Histories(NamedTuple):
    """Each array has a row for each melody."""

    lengths: Ints
    symbols: Ints
    """Shape (melodies, capacity)."""
    corpus_states: Ints
    """Shape (melodies, capacity + 1): the corpus's state after each number of symbols."""
    probabilities: Floats
    """Shape (melodies, 2, symbols + 1): of the symbol at the latest even place, and odd place."""


class Scratch(NamedTuple):
    """Working space. Melodies meet the same states of the corpus, so their results are cached."""

    cached_states: Ints
    """The state in each slot of the cache, which is its number modulo the number of slots."""
    long_term: Floats
    """Shape (slots, symbols): logarithms of probabilities."""
    weights: Floats
    """Of each slot's distribution."""
    short_term: Floats
    """Shape (symbols)."""


@frozen(eq=False)
class StreamModel:
    """What PPM learns from one stream of the corpus."""

    options: PpmOptions
    tunes: Melodies
    tokens: Tokens
    alphabet: Tokens
    corpus: Automata

    @classmethod
    def of(cls, tokens: Tokens, tunes: Melodies, options: PpmOptions) -> Self:
        """Counts every context of the tunes, with a separator after each."""
        alphabet, symbols = alphabet_of(tokens)
        text = np.insert(symbols, tunes.offsets[1:], token_count(alphabet))
        corpus = allocate(1, len(text))
        call_compiled(learn, corpus, 0, text)
        return cls(options, tunes, tokens, alphabet, corpus)

    def start(self, count: int, is_listening: bool) -> "Memories":
        """So many empty melodies."""
        settings = Settings(
            order=UNBOUNDED if self.options.order is None else self.options.order,
            uses_corpus=self.options.memory != "short",
            uses_melody=self.options.memory != "long",
            unseen=_UNSEEN if is_listening else 0.0,
        )
        size = token_count(self.alphabet)
        scratch = Scratch(
            cached_states=np.full(_CACHED_STATES, NONE),
            long_term=np.empty((_CACHED_STATES, size)),
            weights=np.empty(_CACHED_STATES),
            short_term=np.empty(size),
        )
        histories = Histories(
            lengths=np.zeros(1, np.int64),
            symbols=np.zeros((1, _FIRST_CAPACITY), np.int64),
            corpus_states=np.full((1, _FIRST_CAPACITY + 1), ROOT),
            probabilities=np.zeros((1, 2, size + 1)),
        )
        own = allocate(1, _FIRST_CAPACITY)
        first = np.zeros(1, np.int64)
        nothing = first[:0]
        learn(own, 0, nothing)
        state = (self.corpus, own, histories, settings, scratch)
        call_compiled(_predict, *state, first)
        call_compiled(_write, *state, nothing, nothing, False)  # compiles it, with the notice
        return Memories(self, settings, scratch, histories, own).select(np.zeros(count, np.int64))

    @cached_property
    def ngrams(self) -> NGrams:
        """For evidence: the contexts that a melody may share with a training tune."""
        order = _LONGEST_EVIDENCE if self.options.order is None else self.options.order
        return NGrams.of(self.tokens, self.tunes, 0 if self.options.memory == "short" else order)


@define
class Memories:
    """A `StreamState`. Each melody has an automaton of its own."""

    model: StreamModel
    settings: Settings
    scratch: Scratch
    histories: Histories
    own: Automata

    def probabilities(self, rows: Ints) -> Floats:
        """Of the next symbol."""
        return self.histories.probabilities[rows, self.histories.lengths[rows] % 2]

    def last_probabilities(self, rows: Ints) -> Floats:
        """Of the last symbol, before it came."""
        return self.histories.probabilities[rows, (self.histories.lengths[rows] - 1) % 2]

    def append(self, rows: Ints, symbols: Ints) -> None:
        """Adds a symbol to each of these melodies."""
        if self.histories.lengths.max(initial=0) == self.histories.symbols.shape[1]:
            self._double_capacity()
        self._write(rows, symbols, replaces=False)

    def replace_last(self, rows: Ints, symbols: Ints) -> None:
        """Changes the last symbol of each of these melodies."""
        self._write(rows, symbols, replaces=True)

    def listen(self, symbols: Ragged) -> Floats:
        """Writes all the symbols, and gives the probabilities before each."""
        while self.histories.symbols.shape[1] < symbols.lengths.max(initial=0):
            self._double_capacity()
        out = np.empty((len(symbols.values), self.histories.probabilities.shape[2]))
        state = (self.model.corpus, self.own, self.histories, self.settings, self.scratch)
        rows = np.array(symbols.rows(), np.int64)
        call_compiled(_listen, *state, rows, np.array(symbols.values, np.int64), out)
        return out

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        return evolve(
            self,
            histories=Histories._make(array.take(rows, axis=0) for array in self.histories),
            own=Automata._make(array.take(rows, axis=0) for array in self.own),
        )

    def evidence(self, row: int, symbols: Ints, signature: int) -> Evidence:
        """What follows the longest context that a training tune shares."""
        ngrams = self.model.ngrams
        length = int(self.histories.lengths[row])
        context: Ints = np.array([EMPTY])
        for place in range(max(length - ngrams.order, 0), length):
            context = ngrams.after(context, self.histories.symbols[row, place : place + 1])
        heading, because = ngrams.evidence(int(context[0]), symbols, signature)
        if context[0] != EMPTY:
            because += " Shorter contexts are mixed in."
        return Evidence(heading, because)

    def _write(self, rows: Ints, symbols: Ints, replaces: bool) -> None:
        rows = np.array(rows, np.int64)  # one type of array, so that the kernels compile once
        state = (self.model.corpus, self.own, self.histories, self.settings, self.scratch)
        _write(*state, rows, np.array(symbols, np.int64), replaces)

    def _double_capacity(self) -> None:
        self.histories = self.histories._replace(
            symbols=doubled(self.histories.symbols),
            corpus_states=doubled(self.histories.corpus_states),
        )
        self.own = self.own._replace(states=doubled(self.own.states), edges=doubled(self.own.edges))


def doubled(array: Array) -> Array:
    """A copy with twice as many columns, of which the new ones are zero."""
    wider = np.zeros((len(array), 2 * array.shape[1]), array.dtype)
    # As bytes, since numpy copies records one field at a time.
    narrow = array.view(np.uint8)
    wider.view(np.uint8)[:, : narrow.shape[1]] = narrow
    return wider


@lean_kernel
def _predict(
    corpus: Automata,
    own: Automata,
    histories: Histories,
    settings: Settings,
    scratch: Scratch,
    rows: Ints,
) -> None:
    """Stores the probabilities of each melody's next symbol."""
    size = histories.probabilities.shape[2] - 1
    order = settings.order
    for row in rows:
        length = histories.lengths[row]
        out = histories.probabilities[row, length % 2, :size]
        corpus_state = histories.corpus_states[row, length]
        own_state = own.extents[row]["last"]
        if not settings.uses_melody:
            interpolate(corpus.states[0], corpus.edges[0], corpus_state, order, out)
        elif not settings.uses_corpus:
            interpolate(own.states[row], own.edges[row], own_state, order, out)
        else:
            slot = corpus_state % _CACHED_STATES
            long_term = scratch.long_term[slot]
            if scratch.cached_states[slot] != corpus_state:
                interpolate(corpus.states[0], corpus.edges[0], corpus_state, order, long_term)
                scratch.weights[slot] = to_logarithms(long_term)
                scratch.cached_states[slot] = corpus_state
            interpolate(own.states[row], own.edges[row], own_state, order, scratch.short_term)
            weight = to_logarithms(scratch.short_term)
            combine(long_term, scratch.weights[slot], scratch.short_term, weight, out)
        for symbol in range(size):
            out[symbol] *= 1 - settings.unseen
        histories.probabilities[row, length % 2, size] = settings.unseen


@lean_kernel
def _write(
    corpus: Automata,
    own: Automata,
    histories: Histories,
    settings: Settings,
    scratch: Scratch,
    rows: Ints,
    symbols: Ints,
    replaces: bool,
) -> None:
    """Writes a symbol after each melody's last, or in its place, and predicts the next."""
    size = histories.probabilities.shape[2] - 1
    for number, row in enumerate(rows):
        symbol = symbols[number]
        if not replaces:
            histories.lengths[row] += 1
        place = histories.lengths[row] - 1
        histories.symbols[row, place] = symbol

        state = ROOT
        if symbol < size:
            before = histories.corpus_states[row, place]
            state = follow(corpus.states[0], corpus.edges[0], before, symbol)
        histories.corpus_states[row, place + 1] = state

        if settings.uses_melody and replaces:  # an automaton cannot forget a symbol
            learn(own, row, histories.symbols[row, : place + 1])
        elif settings.uses_melody:
            extend(own.states[row], own.edges[row], own.extents[row], symbol)
    _predict(corpus, own, histories, settings, scratch, rows)


@lean_kernel
def _listen(
    corpus: Automata,
    own: Automata,
    histories: Histories,
    settings: Settings,
    scratch: Scratch,
    rows: Ints,
    symbols: Ints,
    out: Floats,
) -> None:
    """Writes each symbol in its row in turn, and fills `out` with what was predicted before it."""
    for note, row in enumerate(rows):
        predicted = histories.probabilities[row, histories.lengths[row] % 2]
        for symbol in range(len(predicted)):
            out[note, symbol] = predicted[symbol]
        one = slice(note, note + 1)
        _write(corpus, own, histories, settings, scratch, rows[one], symbols[one], False)
