"""I: do phrases move as pop songs do?"""

from functools import partial

import numpy as np

from melodyfw import Criterion, Floats, Melodies, hookimpl
from melodyfw_scorecards.phrases import Phrasing, phrases_of


def pop_intervals(melodies: Melodies, options: Phrasing, pooled: bool = False) -> Floats:
    """Percentage of phrases in which over 59% of intervals are 0, 2 or 3 semitones.

    One-note phrases are skipped. Pooled, it is the percentage of such intervals within phrases.
    """
    phrases = phrases_of(melodies, options)
    intervals = phrases.notes.diff()
    usual = intervals.sum_of(np.isin(abs(intervals.values), (0, 2, 3)))
    passing = usual if pooled else 100 * usual > 59 * intervals.lengths
    total = phrases.melodies.sum_of(intervals.lengths if pooled else intervals.lengths > 0)
    return 100 * phrases.melodies.sum_of(passing) / np.where(total, total, np.nan)


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    criterion = partial(
        Criterion, options=Phrasing, better="neither", undefined="with no interval inside a phrase"
    )
    return [
        criterion(
            "pop-intervals",
            "I: phrases made mostly of unisons, tones and minor thirds.",
            measure=pop_intervals,
            unit="% of phrases",
        ),
        criterion(
            "pop-intervals-pooled",
            "Unisons, tones and minor thirds inside phrases.",
            measure=partial(pop_intervals, pooled=True),
            unit="% of intervals",
        ),
    ]
