"""Scores depend on length, so sets are compared like with like."""

from typing import NamedTuple

import numpy as np

from melodyfw import Floats, Hindsight, Run, endings

_ALIKE = 1.05
_SHORTEST = 8  # a set of fragments drops out, and does not cut the others down to nothing


class Evened(NamedTuple):
    scores: dict[str, dict[str, Floats]]
    length: int | None
    """If the melodies were cut, the notes kept from the end of each."""


def like_with_like(run: Run) -> Evened:
    """A run's own melodies are all as long as requested. Others may be cut, and scored again."""
    sets = [run.manifest["sets"][label] for label in run.entrants]
    means = [about["tallies"]["notes"] / about["count"] for about in sets]
    if run.manifest["request"] or not run.measures or max(means) <= _ALIKE * min(means):
        return Evened(run.scores, None)
    lengths = (
        np.concatenate([chunk.lengths for chunk in run.chunks(label)]) for label in run.entrants
    )
    usual = [max(int(np.quantile(one, 0.1)), 1) for one in lengths]
    length, hindsight = min(n for n in usual if n >= min(_SHORTEST, max(usual))), Hindsight(run)
    scores = {}
    for label in run.labels:
        parts = [
            {
                name: np.where(chunk.lengths >= length, column, np.nan)
                for name, column in hindsight.measure(label, endings(chunk, length)).items()
            }
            for chunk in run.chunks(label)
        ]
        scores[label] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Evened(scores, length)
