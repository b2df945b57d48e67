"""Generators that game a scorecard, as a plugin. The tests and a benchmark both use them."""

from itertools import cycle

import numpy as np
from attrs import evolve, frozen

from melodyfw import QUARTER, Generator, Melodies, Melody, hookimpl


@frozen
class Kind:
    kind: str = "replay"


@frozen(eq=False)
class Cheat:
    tunes: Melodies
    kind: str

    @classmethod
    def fit(cls, training, options):
        return cls(training.tunes, options.kind)

    def sample(self, request, rng):
        long = np.flatnonzero(self.tunes.lengths >= request.length)
        for row in rng.choice(long, request.count).tolist():
            tune = self.tunes[row]
            pitches, onsets, durations = np.array(tune.notes[: request.length]).T
            if self.kind in ("drone", "trill"):
                pitches = cycle([60, 62] if self.kind == "trill" else [60])
                onsets, durations = np.arange(request.length) * QUARTER, cycle([QUARTER])
            else:
                pitches = (
                    rng.permutation(pitches) if self.kind == "shuffled" else pitches + 3
                ).tolist()
            notes = [
                tuple(map(int, note)) for note in zip(pitches, onsets, durations, strict=False)
            ]
            yield Melody.under(evolve(request.header, name=tune.name), notes)


@hookimpl
def melodyfw_generators():
    return [
        Generator(kind, "A cheat.", model=Cheat, options=Kind, preset={"kind": kind})
        for kind in ("drone", "trill", "shuffled", "replay")
    ]
