"""Agents: each measures one thing, and is content while that lies in a band."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from melodyfw import Floats, UserError
from melodyfw.errors import excerpt


class Band(NamedTuple):
    low: float
    high: float
    scale: float

    @classmethod
    def between(cls, low: float, high: float) -> Self:
        return cls(low, high, max((high - low) / 2, 0.05))

    @classmethod
    def of(cls, corpus: Floats, better: str = "neither") -> Self:
        """The corpus's quartiles; or if the measure has a direction, its best tenth and beyond."""
        if not len(corpus := corpus[np.isfinite(corpus)]):
            return cls(-np.inf, np.inf, 1)
        bottom, low, high, top = np.quantile(corpus, [0.1, 0.25, 0.75, 0.9]).tolist()
        ends = {"higher": (top, np.inf), "lower": (-np.inf, bottom)}.get(better, (low, high))
        return cls(*ends, cls.between(low, high).scale)


def consensus(
    measures: Mapping[str, Floats], bands: Mapping[str, Band], weights: Mapping[str, float]
) -> Floats:
    """The weighted geometric mean of 1 / (1 + (e / scale)²), where e is the way out of a band.

    What cannot be measured scores 0.
    """
    total, weight = 0.0, 0.0
    for name, (low, high, scale) in bands.items():
        if share := weights.get(name, 1):
            outside = (measures[name] - measures[name].clip(low, high)) / scale
            total, weight = total + share * np.log1p(outside * outside), weight + share
    return np.asarray(np.nan_to_num(np.exp(-total / weight)))


def parse_weights(texts: Sequence[str]) -> dict[str, float]:
    """From "harmony" or "steps=2", alone or with commas."""
    weights = {}
    for text in filter(None, ",".join(texts).split(",")):
        name, _, weight = text.partition("=")
        if not (weight.strip() or "1").replace(".", "", 1).isdecimal():
            raise UserError(
                f"The agent {excerpt(text)} needs a weight of 0 or more, as in steps=2."
            )
        weights[name.strip()] = float(weight or 1)
    return weights
