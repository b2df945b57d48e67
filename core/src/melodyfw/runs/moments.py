"""The mean and spread of scores, which can be pooled chunk by chunk."""

import math
from typing import NamedTuple

import numpy as np

from melodyfw.music.ragged import Floats


class Moments(NamedTuple):
    """Of the values that are defined. With none, all are 0."""

    n: int = 0
    mean: float = 0
    squares: float = 0
    """The sum of squared distances from the mean."""

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        values = values[np.isfinite(values)]
        return (
            cls(len(values), float(values.mean()), len(values) * float(values.var()))
            if len(values)
            else cls()
        )

    @property
    def sd(self) -> float:
        return math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else math.nan

    def pooled(self, other: "Moments") -> "Moments":
        share, apart = other.n / max(self.n + other.n, 1), other.mean - self.mean
        squares = self.squares + other.squares + apart**2 * self.n * share
        return Moments(self.n + other.n, self.mean + apart * share, squares)

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + f" ± {self.sd:.3f}" * (self.n > 1) if self.n else "undefined"
