"""Does the melody avoid large leaps?"""

import numpy as np
from attrs import frozen

from melodyfw import Blame, Criterion, Floats, Melodies, hookimpl, option


@frozen
class Smoothness:
    largest_leap: int = option(
        7, "Semitones in the largest leap that is not penalised.", low=0, high=127
    )


def smoothness(melodies: Melodies, options: Smoothness) -> Floats:
    """Share of intervals no larger than a perfect fifth; undefined below two notes."""
    intervals = melodies.intervals()
    return intervals.mean_of(abs(intervals.values) <= options.largest_leap)


def blame(melodies: Melodies, options: Smoothness) -> Blame:
    sizes = abs(np.diff(melodies.pitches, prepend=melodies.pitches[:1]))
    return Blame(
        sizes > options.largest_leap, f"reached by more than {options.largest_leap} semitones"
    )


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "smoothness",
            "Avoids leaps wider than a fifth.",
            measure=smoothness,
            options=Smoothness,
            blame=blame,
            unit="share of intervals",
            better="higher",
            undefined="below two notes",
        )
    ]
