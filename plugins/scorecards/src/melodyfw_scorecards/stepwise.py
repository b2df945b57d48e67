"""Does the melody move by step?"""

from attrs import frozen

from melodyfw import Criterion, Floats, Melodies, hookimpl, option


@frozen
class Stepwise:
    largest_step: int = option(2, "Semitones in the largest step.", low=0, high=127)


def stepwise(melodies: Melodies, options: Stepwise) -> Floats:
    """Share of intervals no larger than a whole tone, repeated notes included."""
    intervals = melodies.intervals()
    return intervals.mean_of(abs(intervals.values) <= options.largest_step)


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "stepwise",
            "Moves by a tone or less.",
            measure=stepwise,
            options=Stepwise,
            unit="share of intervals",
            better="higher",
            undefined="below two notes",
        )
    ]
