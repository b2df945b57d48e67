"""D: do phrases come to rest?"""

from functools import partial

from melodyfw import QUARTER, Criterion, Floats, Melodies, hookimpl
from melodyfw_scorecards.phrases import Phrasing, phrases_of


def long_endings(melodies: Melodies, options: Phrasing, share: bool = False) -> Floats:
    """Phrases whose last note lasts at least a quarter, and twice the gap before its onset."""
    phrases = phrases_of(melodies, options)
    last = phrases.notes.offsets[1:] - 1
    held, gap = melodies.durations[last], melodies.onsets[last] - melodies.onsets[last - 1]
    long = (phrases.notes.lengths > 1) & (held >= QUARTER) & (held >= 2 * gap)
    return phrases.melodies.mean_of(long) if share else phrases.total(long)


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    criterion = partial(Criterion, options=Phrasing, better="higher", undefined="with no notes")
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
