"""R: do phrases develop one another?"""

from functools import partial

import numpy as np

from melodyfw import Blame, Criterion, Floats, Melodies, hookimpl
from melodyfw.music.ragged import Array
from melodyfw_scorecards.phrases import Phrases, Phrasing, phrases_of
from melodyfw_scorecards.relations import relations


def _related(phrases: Phrases, anywhere: bool) -> Array:
    later = phrases.melodies.spread(phrases.melodies.lengths - 1) - phrases.melodies.places()
    found = np.zeros(len(later), bool)
    for distance in range(1, later.max(initial=0) + 1 if anywhere else 2):
        first = np.flatnonzero(later >= distance)
        first = first[~(found[first] & found[first + distance])]
        first = first[relations(phrases, first, first + distance) >= 0]
        found[first] = found[first + distance] = True
    return found


def related(
    melodies: Melodies, options: Phrasing, anywhere: bool = False, share: bool = False
) -> Floats:
    """Phrases that are related to a neighbour, or to a phrase anywhere in the melody."""
    phrases = phrases_of(melodies, options)
    found = _related(phrases, anywhere)
    return phrases.melodies.mean_of(found) if share else phrases.total(found)


def blame(melodies: Melodies, options: Phrasing, anywhere: bool = False) -> Blame:
    phrases = phrases_of(melodies, options)
    why = f"in a phrase that develops no {'other' if anywhere else 'neighbour'}"
    return Blame(phrases.notes.spread(~_related(phrases, anywhere)), why)


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    criterion = partial(
        Criterion, blame=blame, options=Phrasing, better="higher", undefined="with no notes"
    )
    return [
        criterion(
            "related", "R: phrases that develop a neighbour.", measure=related, unit="phrases"
        ),
        criterion(
            "related-any",
            "R, to any phrase.",
            measure=partial(related, anywhere=True),
            blame=partial(blame, anywhere=True),
            unit="phrases",
        ),
        criterion(
            "related-share",
            "R over the number of phrases.",
            measure=partial(related, share=True),
            unit="share of phrases",
        ),
    ]
