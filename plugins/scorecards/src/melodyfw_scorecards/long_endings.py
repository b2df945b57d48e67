"""D: do phrases come to rest?"""

from functools import partial

import numpy as np

from melodyfw import QUARTER, Blame, Criterion, Floats, Melodies, hookimpl
from melodyfw.music.ragged import Array
from melodyfw_scorecards.phrases import Phrases, Phrasing, phrases_of


def _long(melodies: Melodies, phrases: Phrases) -> Array:
    last = phrases.notes.offsets[1:] - 1
    held, gap = melodies.durations[last], melodies.onsets[last] - melodies.onsets[last - 1]
    return (phrases.notes.lengths > 1) & (held >= QUARTER) & (held >= 2 * gap)


def long_endings(melodies: Melodies, options: Phrasing, share: bool = False) -> Floats:
    """Phrases whose last note lasts at least a quarter, and twice the gap before its onset."""
    phrases = phrases_of(melodies, options)
    long = _long(melodies, phrases)
    return phrases.melodies.mean_of(long) if share else phrases.total(long)


def blame(melodies: Melodies, options: Phrasing) -> Blame:
    phrases = phrases_of(melodies, options)
    short = phrases.notes.offsets[1:][~_long(melodies, phrases)] - 1
    return Blame(np.isin(np.arange(len(melodies.pitches)), short), "too short to end its phrase")


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    criterion = partial(
        Criterion, blame=blame, options=Phrasing, better="higher", undefined="with no notes"
    )
    return [
        criterion(
            "long-endings",
            "D: phrases that go from short notes into a long one.",
            measure=long_endings,
            unit="phrases",
        ),
        criterion(
            "long-endings-share",
            "D over the number of phrases.",
            measure=partial(long_endings, share=True),
            unit="share of phrases",
        ),
    ]
