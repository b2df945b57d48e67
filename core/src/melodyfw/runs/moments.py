"""The mean and spread of scores, which can be pooled chunk by chunk."""

import math
from typing import NamedTuple

import numpy as np

from melodyfw.music.ragged import Floats


class Moments(NamedTuple):
    """The statistical moments of the scores that are defined. With none, all three are 0."""

    n: int = 0
    mean: float = 0
    squares: float = 0
    """The sum of squared distances from the mean."""

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        """Those of some values, less any that are NaN or infinite."""
        values = values[np.isfinite(values)]
        if not len(values):
            return cls()
        return cls(len(values), float(values.mean()), len(values) * float(values.var()))

    @property
    def sd(self) -> float:
        """The sample standard deviation, which is NaN below two values."""
        return math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else math.nan

    def pooled(self, other: "Moments") -> "Moments":
        """Those of both groups of values together."""
        n = self.n + other.n
        share = other.n / max(n, 1)
        difference = other.mean - self.mean
        squares = self.squares + other.squares + difference**2 * self.n * share
        return Moments(n, self.mean + difference * share, squares)

    def __str__(self) -> str:
        if self.n == 0:
            return "undefined"
        if self.n == 1:
            return f"{self.mean:.3f}"
        return f"{self.mean:.3f} ± {self.sd:.3f}"
