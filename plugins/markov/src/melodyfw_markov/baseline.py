"""The random baseline."""

from functools import partial
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Melodies, Request, Training
from melodyfw.models import Context, Evidence
from melodyfw.music.ragged import Floats, Ints
from melodyfw.plugins import Codec, Tokens
from melodyfw_markov.compose import compose
from melodyfw_markov.finite import FiniteTokenState
from melodyfw_markov.tokens import alphabet_of, streams_of, token_count


@frozen(eq=False)
class RandomNotes:
    """Each token is drawn evenly from the distinct ones of its stream."""

    codec: Codec
    alphabets: list[Tokens]

    @classmethod
    def fit(cls, training: Training, options: object) -> Self:
        """Finds the distinct tokens."""
        assert training.codec
        streams = streams_of(training.codec, training.tunes)
        return cls(training.codec, [alphabet_of(stream)[0] for stream in streams])

    def start(self, context: Context) -> FiniteTokenState:
        """The state of one empty melody for each of the context's headers."""
        return FiniteTokenState.of(self.codec, [*map(_Uniform, self.alphabets)], context)

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        """The fast path, for a request with no constraints."""

        def draw(alphabet: Tokens, notes: int) -> Tokens:
            symbols = rng.integers(token_count(alphabet), size=(request.count, notes))
            return {name: column.take(symbols) for name, column in alphabet.items()}

        streams = [partial(draw, alphabet) for alphabet in self.alphabets]
        melodies, _ = compose(streams, self.codec, request)
        return melodies


@frozen(eq=False)
class _Uniform:
    """A `ContextModel` with only the empty context. Smoothing adds a count for unseen tokens."""

    alphabet: Tokens

    def probabilities(self, contexts: Ints, smoothed: bool) -> Floats:
        counts = np.append(np.ones(token_count(self.alphabet)), 1 if smoothed else 0)
        return np.tile(counts / counts.sum(), (len(contexts), 1))

    def after(self, contexts: Ints, symbols: Ints) -> Ints:
        return contexts

    def remembered(self, contexts: Ints) -> Ints:
        return contexts

    def evidence(self, context: int, symbols: Ints, signature: int) -> Evidence:
        size = token_count(self.alphabet)
        return Evidence("With no context", f"Drawn evenly from the {size} that it has seen.")
