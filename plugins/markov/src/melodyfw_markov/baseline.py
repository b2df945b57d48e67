"""The random baseline."""

from functools import partial
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import (
    GIVEN,
    Array,
    Codec,
    Melodies,
    Melody,
    Prediction,
    Reason,
    Request,
    Tokens,
    Training,
    UserError,
    token_name,
)
from melodyfw_markov.compose import alphabet_of, compose, streams_of


@frozen(eq=False)
class RandomNotes:
    """Each token is drawn evenly from the distinct ones of its stream."""

    codec: Codec
    alphabets: list[Tokens]

    @classmethod
    def fit(cls, training: Training, options: object) -> Self:
        codec, streams = streams_of(training)
        return cls(codec, [alphabet_of(stream)[0] for stream in streams])

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        def draw(alphabet: Tokens, notes: int, wanted: Array) -> Tokens:
            size = len(next(iter(alphabet.values())))
            picks = rng.integers(size, size=(request.count, notes))
            return {name: column.take(picks) for name, column in alphabet.items()}

        streams = [partial(draw, alphabet) for alphabet in self.alphabets]
        return compose(streams, self.codec, request)[0]

    def predict(self, melodies: Melodies) -> Prediction:
        """Each distinct token counts once, and one more count is spread over everything."""
        columns = {name: column for alphabet in self.alphabets for name, column in alphabet.items()}
        if "pitch" not in columns:
            raise UserError("Chances for pitches need the tokeniser separate or joint.")
        pitch = np.bincount(columns["pitch"], minlength=128) + 1 / 128
        seen, counts = np.unique(columns["duration"], return_counts=True)
        own = (melodies.durations[:, None] == seen) @ counts + 1 / (len(seen) + 1)
        return Prediction(np.tile(pitch / pitch.sum(), (len(own), 1)), own / (counts.sum() + 1))

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        alphabet, given = self.alphabets[0], len(request.primer.notes) if request.primer else 0
        size = len(next(iter(alphabet.values())))
        options = {token_name(alphabet, n, request.key.signature): 1 / size for n in range(size)}
        drawn = Reason(
            "With no context", options, f"Drawn evenly from the {size} that it has seen."
        )
        return [GIVEN] * given + [drawn] * (len(melody.notes) - given)
