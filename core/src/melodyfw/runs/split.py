"""Which tunes of a corpus a model may learn from, and which are held out."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.families import families
from melodyfw.music.ragged import Array, Ints

USUAL_SHARE = 0.2
FEWEST_TUNES = 50
"""A smaller corpus has no tunes held out, unless the user gives a share."""


class Split(NamedTuple):
    """It depends on the tunes alone, so that no seed, criterion or command changes a model."""

    held: Array
    """For each tune of the corpus, whether it is held out."""
    families: Ints
    """A number for each tune, which its near-duplicates share. A family stays on one side."""

    @classmethod
    def of(cls, corpus: Melodies, share: float | None) -> Self:
        """Holds out whole families, up to that share of the tunes."""
        if share == 0 or (share is None and len(corpus) < FEWEST_TUNES):
            return cls(np.zeros(len(corpus), bool), np.arange(len(corpus)))
        numbers = families(corpus)
        room = (share or USUAL_SHARE) * len(corpus)
        sizes = np.bincount(numbers).tolist()
        is_held = np.zeros(len(sizes), bool)
        for family, size in enumerate(sizes):
            if size <= room:
                is_held[family] = True
                room -= size
        return cls(is_held[numbers], numbers)

    def training(self, corpus: Melodies) -> Melodies:
        """The tunes that are not held out."""
        return corpus[~self.held] if self.held.any() else corpus

    def unseen_by(self, corpus: Melodies, training_sets: Iterable[Melodies]) -> Self:
        """Holds out no tune whose family any model learnt, whichever corpus it came in."""
        held = self.held
        own_training = self.training(corpus)
        for learnt in training_sets:
            if not held.any():
                break
            if learnt != own_training:
                numbers = families(Melodies.join([corpus, learnt]))
                was_learnt = np.isin(numbers[: len(corpus)], numbers[len(corpus) :])
                held = held & ~was_learnt
        return self._replace(held=held)
