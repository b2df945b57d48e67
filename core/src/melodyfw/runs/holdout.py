"""Real tunes that no model sees, to compare generated melodies with."""

from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.excerpts import excerpts_of
from melodyfw.music.families import families
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.music.ragged import Array, Ints
from melodyfw.music.time import Meter
from melodyfw.plugins.judging import Excerpts
from melodyfw.runs.stored import Run
from melodyfw.runs.training import chosen_tunes, select_tunes

LABEL = "held-out"
SHARE, FEWEST_TUNES, MOST_EXCERPTS = 0.2, 50, 1000


class Split(NamedTuple):
    """It depends on the tunes alone, so that no seed, criterion or command changes a model."""

    held: Array
    families: Ints

    @classmethod
    def of(cls, corpus: Melodies, share: float | None) -> Self:
        if share == 0 or (share is None and len(corpus) < FEWEST_TUNES):
            return cls(np.zeros(len(corpus), bool), np.arange(len(corpus)))
        numbers = families(corpus)
        room, taken = (share or SHARE) * len(corpus), []
        for size in np.bincount(numbers).tolist():  # a family that does not fit is passed over
            taken.append(size <= room)
            room -= size * taken[-1]
        return cls(np.array(taken)[numbers], numbers)

    def training(self, corpus: Melodies) -> Melodies:
        return corpus[~self.held] if self.held.any() else corpus


class Shape(NamedTuple):
    """What excerpts should be like."""

    key: Key
    meter: Meter
    length: int | None
    bars: int | None


def real_excerpts(
    corpus: Melodies, split: Split, side: Array, shape: Shape, seed: int
) -> Excerpts | None:
    """From the tunes on one side of the split, chosen as a model's are, in a seeded order."""
    if not side.any():
        return None
    chosen, _, meter = chosen_tunes(corpus[side], shape.key, shape.meter)
    if meter != shape.meter:
        return None
    rows = np.flatnonzero(side)[chosen]
    tunes, rng = select_tunes(corpus[rows], shape.key, shape.meter)[0], np.random.default_rng(seed)
    found: list[tuple[Melody, int]] = []
    for row in rng.permutation(len(tunes)).tolist():
        if len(found) < 2 * MOST_EXCERPTS:
            some = excerpts_of(tunes[row], shape.length, shape.bars)
            found += [(excerpt, split.families[rows[row]]) for excerpt in islice(some, 50)]
    found = [found[place] for place in rng.permutation(len(found))[:MOST_EXCERPTS]]
    melodies, numbers = zip(*found, strict=True) if found else ((), ())
    return Excerpts(Melodies.of(melodies), np.array(numbers)) if found else None


def real_tunes(run: Run, seed: int) -> Melodies | None:
    """Real excerpts like a run's melodies: its held-out row, or else cut from what was learnt."""
    if LABEL in run.labels:
        return run.melodies(LABEL)
    if not (asked := run.manifest["request"]) or not (corpus := run.corpus()):
        return None
    shape = Shape(
        Key.parse(asked["key"]), Meter.parse(asked["meter"]), asked["length"], asked["bars"]
    )
    split = Split.of(corpus, 0)
    found = real_excerpts(corpus, split, ~split.held, shape, seed)
    return found.melodies if found else None
