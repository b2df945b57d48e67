"""Does the melody avoid large leaps?"""

from attrs import frozen

from melodyfw import Criterion, Floats, Melodies, hookimpl, option


@frozen
class Smoothness:
    largest_leap: int = option(
        7, "Semitones in the largest leap that is not penalised.", low=0, high=127
    )


def smoothness(melodies: Melodies, options: Smoothness) -> Floats:
    """Share of intervals no larger than a perfect fifth; undefined below two notes."""
    intervals = melodies.intervals()
    return intervals.mean_of(abs(intervals.values) <= options.largest_leap)


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "smoothness",
            "Avoids leaps wider than a fifth.",
            measure=smoothness,
            options=Smoothness,
            unit="share of intervals",
            better="higher",
            undefined="below two notes",
        )
    ]
