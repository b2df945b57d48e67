"""Does the melody move by step?"""

import numpy as np
from attrs import frozen

from melodyfw import Blame, Criterion, Floats, Melodies, hookimpl, option


@frozen
class Stepwise:
    largest_step: int = option(2, "Semitones in the largest step.", low=0, high=127)


def stepwise(melodies: Melodies, options: Stepwise) -> Floats:
    """Share of intervals no larger than a whole tone, repeated notes included."""
    intervals = melodies.intervals()
    return intervals.mean_of(abs(intervals.values) <= options.largest_step)


def blame(melodies: Melodies, options: Stepwise) -> Blame:
    sizes = abs(np.diff(melodies.pitches, prepend=melodies.pitches[:1]))
    return Blame(
        sizes > options.largest_step, f"reached by more than {options.largest_step} semitones"
    )


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "stepwise",
            "Moves by a tone or less.",
            measure=stepwise,
            options=Stepwise,
            blame=blame,
            unit="share of intervals",
            better="higher",
            undefined="below two notes",
        )
    ]
