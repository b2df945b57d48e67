"""`viewpoints` as a listener, who knows only what has been heard."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Floats, Ints, Melodies, Prediction, Training, families
from melodyfw_markov.viewpoints.mix import Mix
from melodyfw_markov.viewpoints.options import ViewpointOptions
from melodyfw_markov.viewpoints.reading import commonest, rows_of
from melodyfw_markov.viewpoints.views import KIND, PITCH


@frozen(eq=False)
class Predictor:
    tunes: list[Ints]
    lengths: Ints
    pitch: Mix
    length: Mix

    @classmethod
    def fit(cls, training: Training, options: ViewpointOptions) -> Self:
        lengths, kin = commonest(training.tunes.durations), families(training.tunes)
        tunes = rows_of(training.tunes, lengths, composing=False)
        return cls(
            tunes,
            lengths,
            *(Mix.fit(one, options.views, False, tunes, kin) for one in (PITCH, KIND)),
        )

    def predict(self, melodies: Melodies) -> Prediction:
        heard = rows_of(melodies, self.lengths, composing=False)

        def chances(mix: Mix) -> Floats:
            corpus = mix.counts(self.tunes)
            return np.array(
                [
                    mix.chances(terms)
                    for rows in heard
                    for terms in mix.terms(corpus, rows, range(len(rows)))
                ]
            )

        lengths, kinds = chances(self.length)[:, : len(self.lengths) + 1], np.vstack(heard)[:, KIND]
        return Prediction(
            chances(self.pitch), lengths[np.arange(len(kinds)), kinds] / lengths.sum(axis=1)
        )
