"""The random baseline."""

from functools import partial
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Codec, Melodies, Request, Tokens, Training, ranks
from melodyfw_markov.compose import compose


@frozen(eq=False)
class RandomNotes:
    """Each token is drawn evenly from the distinct ones of its stream."""

    codec: Codec
    alphabets: list[Tokens]

    @classmethod
    def fit(cls, training: Training, options: object) -> Self:
        assert training.codec
        tokens, alphabets = training.codec.encode(training.tunes), []
        for names in training.codec.streams:
            codes, _ = ranks(*(tokens[name] for name in names))
            _, examples = np.unique(codes, return_index=True)
            alphabets.append({name: tokens[name][examples] for name in names})
        return cls(training.codec, alphabets)

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        def draw(alphabet: Tokens, notes: int) -> Tokens:
            size = len(next(iter(alphabet.values())))
            picks = rng.integers(size, size=(request.count, notes))
            return {name: column.take(picks) for name, column in alphabet.items()}

        streams = [partial(draw, alphabet) for alphabet in self.alphabets]
        return compose(streams, self.codec, request)[0]
