"""Do short figures come back?"""

from melodyfw import Blame, Criterion, Floats, Melodies, hookimpl
from melodyfw_scorecards.repetition import repetition, unrepeated


def motif(melodies: Melodies, options: object) -> Floats:
    """The mean of the repetition among pitches and among intervals; undefined below two notes."""
    return (repetition(melodies.by_melody(melodies.pitches)) + repetition(melodies.intervals())) / 2


def blame(melodies: Melodies, options: object) -> Blame:
    return Blame(unrepeated(melodies.pitches), "ends a pair of pitches that is heard only once")


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "motif",
            "Repeats figures of two to four pitches or intervals.",
            measure=motif,
            blame=blame,
            unit="0 to 1",
            better="higher",
            undefined="below two notes",
        )
    ]
