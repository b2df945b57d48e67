"""What each listener hears, and in which order."""

import math
from itertools import combinations
from typing import NamedTuple, TypeVar

from melodyfw_survey.survey import Survey

T = TypeVar("T")


class Page(NamedTuple):
    """`kind` is listener, melody, pair or end."""

    kind: str
    melodies: tuple[str, ...] = ()


def williams_row(items: list[T], row: int) -> list[T]:
    """A row of a balanced Latin square (Williams, 1949).

    Over a round of rows, each item stands in each place, and straight after each other item,
    equally often. A round is a row for each item, or with an odd number of items two.
    """
    count = len(items)
    shift = row // 2 if count % 2 else row
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    ordered = [items[(shift + step) % count] for step in zigzag]
    if count % 2 and row % 2:
        ordered.reverse()
    return ordered


def plan(survey: Survey, listener: int) -> list[Page]:
    """The pages of a listener, counted from 0. Melodies are dealt in turn, like cards."""
    sets = [survey.names(label) for label in survey.groups]
    size = len(sets[0])
    dealt = range(listener * survey.each, (listener + 1) * survey.each)
    singles = [Page("melody", (names[card % size],)) for card in dealt for names in sets]
    pairs = []
    for card in dealt:
        # A pair swaps sides in the next pass through the cards, and then finds new partners.
        passes, place = divmod(card, size)
        partner = (place + passes // 2) % size
        for match, (one_set, other_set) in enumerate(combinations(sets, 2)):
            pair = [one_set[place], other_set[partner]]
            if (passes + place + match) % 2:
                pair.reverse()
            pairs.append(Page("pair", tuple(pair)))

    def ordered(pages: list[Page]) -> list[Page]:
        # Where the deal and the square would fall back into step, a row is skipped.
        in_step = math.lcm(2 * len(pages) or 1, size // math.gcd(size, survey.each))
        return williams_row(pages, listener + listener // in_step)

    pages = [Page("listener"), *ordered(singles), *ordered(pairs), Page("end")]
    return [page for page in pages if survey.questions.on(page.kind)]


def labels_of(survey: Survey, pages: list[Page]) -> dict[str, str]:
    """What each label on one listener's pages stands for.

    A letter, such as "B", gives a set's label, and "B2" gives the name of the second melody that
    the listener hears of that set. Their group A is the set that they hear first, so that a liking
    for a letter favours no set. Pages show labels only if the survey has a group question, and the
    result is empty otherwise.
    """
    if not survey.questions.of("group"):
        return {}
    heard: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for page in pages for name in page.melodies):
        heard.setdefault(survey.by_name[name].set, []).append(name)
    labels = {}
    for letter, (label, names) in zip(survey.questions.letters, heard.items(), strict=False):
        labels[letter] = label
        for place, name in enumerate(names, 1):
            labels[f"{letter}{place}"] = name
    return labels
