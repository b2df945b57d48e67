"""Does the melody have one high point?"""

import numpy as np

from melodyfw import Blame, Criterion, Floats, Melodies, hookimpl


def _peaks(melodies: Melodies) -> np.ndarray:
    notes, highest = melodies.by_melody(melodies.pitches), np.zeros(len(melodies), int)
    np.maximum.at(highest, notes.rows(), melodies.pitches)
    return melodies.pitches == notes.spread(highest)


def climax(melodies: Melodies, options: object) -> Floats:
    """One over the times that the highest note is heard; undefined with no notes."""
    share = melodies.by_melody(melodies.pitches).mean_of(_peaks(melodies))
    return 1 / (share * melodies.lengths)


def blame(melodies: Melodies, options: object) -> Blame:
    peaks = _peaks(melodies)
    return Blame(peaks & (peaks.cumsum() > 1), "the highest note, again")


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "climax",
            "Reaches its highest note only once.",
            measure=climax,
            blame=blame,
            unit="0 to 1",
            better="higher",
            undefined="with no notes",
        )
    ]
