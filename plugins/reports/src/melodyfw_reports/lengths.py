"""Scores depend on length, so sets are compared like with like."""

from typing import NamedTuple

import numpy as np

from melodyfw import Melodies, Run
from melodyfw.music.ragged import Floats
from melodyfw.runs import Explainer

_ALIKE = 1.05
"""Sets are left as they are if the ratio of their mean lengths is no more than this."""
_SHORT_QUANTILE = 0.1
_SHORTEST = 8  # a set of fragments drops out, and does not cut the others down to nothing


class Evened(NamedTuple):
    """Scores by label and measure, of melodies that are alike in length."""

    scores: dict[str, dict[str, Floats]]
    length: int | None
    """If the melodies were cut, the notes kept from the end of each."""


def like_with_like(run: Run) -> Evened:
    """A run's own melodies are all as long as requested. Others may be cut, and scored again."""
    sets = [run.manifest.sets[label] for label in run.own_labels]
    means = [record.tallies["notes"] / record.count for record in sets]
    if run.manifest.request or not run.measures or max(means) <= _ALIKE * min(means):
        return Evened(run.scores, None)
    usual = [_usual_length(run, label) for label in run.own_labels]
    length = min(notes for notes in usual if notes >= min(_SHORTEST, max(usual)))
    explainer = Explainer(run)
    scores = {label: _scores_of_endings(explainer, label, length) for label in run.labels}
    return Evened(scores, length)


def _usual_length(run: Run, label: str) -> int:
    """A length that most of a set's melodies reach."""
    lengths = np.concatenate([chunk.lengths for chunk in run.chunks(label)])
    return max(int(np.quantile(lengths, _SHORT_QUANTILE)), 1)


def _scores_of_endings(explainer: Explainer, label: str, length: int) -> dict[str, Floats]:
    """They are undefined for a melody that is shorter."""
    parts: dict[str, list[Floats]] = {}
    for chunk in explainer.run.chunks(label):
        for name, column in explainer.measure(label, _endings(chunk, length)).items():
            parts.setdefault(name, []).append(np.where(chunk.lengths >= length, column, np.nan))
    return {name: np.concatenate(columns) for name, columns in parts.items()}


def _endings(melodies: Melodies, length: int) -> Melodies:
    """The last so many notes of each, at their own times."""
    notes = melodies.by_melody(melodies.pitches)
    return melodies.keep_notes(notes.places() >= notes.spread(notes.lengths) - length)
