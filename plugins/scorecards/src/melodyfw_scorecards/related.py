"""R: do phrases develop one another?"""

from functools import partial

import numpy as np

from melodyfw import Criterion, Floats, Melodies, hookimpl
from melodyfw_scorecards.phrases import Phrasing, phrases_of
from melodyfw_scorecards.relations import relations


def related(
    melodies: Melodies, options: Phrasing, anywhere: bool = False, share: bool = False
) -> Floats:
    """Phrases that are related to a neighbour, or to a phrase anywhere in the melody."""
    phrases = phrases_of(melodies, options)
    later = phrases.melodies.spread(phrases.melodies.lengths - 1) - phrases.melodies.places()
    found = np.zeros(len(later), bool)
    for distance in range(1, later.max(initial=0) + 1 if anywhere else 2):
        first = np.flatnonzero(later >= distance)
        first = first[~(found[first] & found[first + distance])]
        first = first[relations(phrases, first, first + distance) >= 0]
        found[first] = found[first + distance] = True
    return phrases.melodies.mean_of(found) if share else phrases.total(found)


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    criterion = partial(Criterion, options=Phrasing, better="higher", undefined="with no notes")
    return [
        criterion(
            "related", "R: phrases that develop a neighbour.", measure=related, unit="phrases"
        ),
        criterion(
            "related-any",
            "R, to any phrase.",
            measure=partial(related, anywhere=True),
            unit="phrases",
        ),
        criterion(
            "related-share",
            "R over the number of phrases.",
            measure=partial(related, share=True),
            unit="share of phrases",
        ),
    ]
