"""`ppm`, as a generator and as a predictor."""

from functools import cached_property
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import (
    GIVEN,
    Array,
    Codec,
    Floats,
    Ints,
    Melodies,
    Melody,
    Prediction,
    Reason,
    Request,
    Tokens,
    Training,
    call_compiled,
    precedents,
    ranks,
    token_name,
)
from melodyfw_markov.compose import Stream, alphabet_of, compose, streams_of
from melodyfw_markov.options import PpmOptions
from melodyfw_markov.ppm.automaton import Automaton, follow, learn

_UNSEEN = 1e-3  # the chance that is kept for all that the corpus lacks


@frozen(eq=False)
class Matcher:
    """One stream's model."""

    options: PpmOptions
    alphabet: Tokens
    symbols: Ints

    @classmethod
    def fit(cls, tokens: Tokens, offsets: Ints, options: PpmOptions) -> Self:
        alphabet, codes = alphabet_of(tokens)
        return cls(options, alphabet, np.insert(codes, offsets[1:], codes.max() + 1))

    @cached_property
    def corpus(self) -> Automaton:
        return Automaton(*call_compiled(learn, np.array(self.symbols), int(self.symbols[-1])))

    def encode(self, tokens: Tokens) -> Ints:
        size = self.symbols[-1]
        codes, count = ranks(
            *(np.append(column, tokens[name]) for name, column in self.alphabet.items())
        )
        table = np.full(count, size)
        table[codes[:size]] = np.arange(size)
        return table[codes[size:]]

    def _follow(self, rows: Ints, dice: Floats) -> Floats:
        order, memory = self.options.order, self.options.memory
        how = -1 if order is None else order, memory != "short", memory != "long"
        return np.asarray(call_compiled(follow, self.corpus, rows, *how, dice))

    def chances(self, row: Ints) -> Floats:
        return self._follow(np.array([row]), np.zeros((1, 0)))

    def stream(self, count: int, primer: Tokens | None, rng: np.random.Generator) -> Stream:
        rows = np.tile(self.encode(primer) if primer else np.zeros(0, int), (count, 1))

        def draw(notes: int, wanted: Array) -> Tokens:
            nonlocal rows
            rows = np.hstack([rows, np.zeros((count, notes), int)])
            self._follow(going := rows[wanted], rng.random((len(going), notes)))
            rows[wanted] = going
            return {name: column[rows[:, -notes:]] for name, column in self.alphabet.items()}

        return draw


@frozen(eq=False)
class Ppm:
    codec: Codec
    matchers: list[Matcher]

    @classmethod
    def fit(cls, training: Training, options: PpmOptions) -> Self:
        codec, streams = streams_of(training)
        return cls(codec, [Matcher.fit(one, training.tunes.offsets, options) for one in streams])

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        primer = self.codec.encode(Melodies.of(request.primer)) if request.primer else None
        return compose(
            [one.stream(request.count, primer, rng) for one in self.matchers], self.codec, request
        )[0]

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        matcher, ours, theirs = (
            self.matchers[0],
            self.codec.encode(Melodies.of(melody)),
            self.codec.encode(tunes),
        )
        chances, order = matcher.chances(matcher.encode(ours)), matcher.options.order
        names = [
            token_name(matcher.alphabet, n, request.key.signature) for n in range(len(chances.T))
        ]
        order = 0 if matcher.options.memory == "short" else 16 if order is None else order
        reasons = precedents(
            ours, {name: theirs[name] for name in matcher.alphabet}, tunes, order, request
        )
        return [
            reason
            if reason is GIVEN
            else reason._replace(
                options=dict(zip(names, row, strict=True)),
                because=reason.because.split(":")[0].rstrip(".")
                + ". Shorter contexts are mixed in." * bool(order),
            )
            for reason, row in zip(reasons, chances.tolist(), strict=True)
        ]


@frozen(eq=False)
class Predictor:
    """Absolute pitches and durations, each from its own past."""

    pitch: Matcher
    duration: Matcher

    @classmethod
    def fit(cls, training: Training, options: PpmOptions) -> Self:
        tunes = training.tunes
        return cls(
            *(
                Matcher.fit({"value": one}, tunes.offsets, options)
                for one in (tunes.pitches, tunes.durations)
            )
        )

    def predict(self, melodies: Melodies) -> Prediction:
        def chances(matcher: Matcher, values: Ints) -> tuple[Floats, Ints]:
            symbols = matcher.encode({"value": values})
            rows = [matcher.chances(row) for row in np.split(symbols, melodies.offsets[1:-1])]
            return (1 - _UNSEEN) * np.vstack(rows), symbols

        pitch = np.full((len(melodies.pitches), 128), _UNSEEN / 128)
        pitch[:, self.pitch.alphabet["value"]] += chances(self.pitch, melodies.pitches)[0]
        seen, symbols = chances(self.duration, melodies.durations)
        return Prediction(
            pitch, np.c_[seen, np.full(len(seen), _UNSEEN)][np.arange(len(seen)), symbols]
        )
