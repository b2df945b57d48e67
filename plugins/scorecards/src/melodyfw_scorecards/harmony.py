"""Does the melody fit its chords?"""

import numpy as np

from melodyfw import (
    Criterion,
    Floats,
    Melodies,
    chords_at,
    hookimpl,
    pitches_at,
    strong_beats,
    tone_masks,
)


def harmony(melodies: Melodies, options: object) -> Floats:
    """Of the strong beats with both a note and a chord, the share on which the note is in it."""
    beats = strong_beats(melodies)
    pitches, (chords, names) = pitches_at(melodies, beats), chords_at(melodies, beats)
    heard = (pitches >= 0) & (chords > 0)
    fitting, total = (
        beats.sum_of(heard & (tone_masks(names)[chords] >> pitches % 12)),
        beats.sum_of(heard),
    )
    return fitting / np.where(total, total, np.nan)


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "harmony",
            "Has chord tones on strong beats.",
            measure=harmony,
            unit="share of strong beats",
            better="higher",
            undefined="without chords",
        )
    ]
