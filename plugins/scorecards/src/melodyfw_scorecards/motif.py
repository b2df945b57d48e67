"""Do short figures come back?"""

from melodyfw import Criterion, Floats, Melodies, hookimpl
from melodyfw_scorecards.repetition import repetition


def motif(melodies: Melodies, options: object) -> Floats:
    """The mean of the repetition among pitches and among intervals; undefined below two notes."""
    return (repetition(melodies.by_melody(melodies.pitches)) + repetition(melodies.intervals())) / 2


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "motif",
            "Repeats figures of two to four pitches or intervals.",
            measure=motif,
            unit="0 to 1",
            better="higher",
            undefined="below two notes",
        )
    ]
