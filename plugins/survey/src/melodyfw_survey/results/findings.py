"""What an analysis finds, as plain rows. Each kind is also a CSV file."""

from typing import NamedTuple

from attrs import Factory, frozen


class Count(NamedTuple):
    """Listeners who gave one answer about themselves, or chose one group."""

    question: str
    answer: str
    listeners: int


class Rating(NamedTuple):
    """One melody's `n` ratings on one question. `q1` and `q3` are their quartiles."""

    question: str
    melody: str
    generator: str
    number: int
    n: int
    mean: float
    median: float
    q1: float
    q3: float


class Contrast(NamedTuple):
    """Two sets on one question, the better first. The means are of listeners who rated both."""

    question: str
    first: str
    second: str
    listeners: int
    first_mean: float
    second_mean: float
    difference: float
    low: float | None
    high: float | None
    """`low` and `high` bound the difference. One listener gives no interval."""
    improvement: float | None
    """The difference, as a percentage of the second mean."""
    w: float
    """Wilcoxon's statistic, the smaller sum of signed ranks."""
    p: float
    p_melodies: float
    """Mann-Whitney's p, which takes the melody as the unit in place of the listener."""
    p_holm: float = 1
    p_melodies_holm: float = 1


class Preference(NamedTuple):
    """Two sets, the preferred first.

    The test counts listeners, since the votes of one listener are not independent.
    """

    question: str
    first: str
    second: str
    first_votes: int
    second_votes: int
    ties: int
    first_listeners: int
    second_listeners: int
    p: float
    p_holm: float = 1


class Worth(NamedTuple):
    """A set's Bradley-Terry worth, with its interval. The worths of a question sum to 1."""

    question: str
    generator: str
    worth: float
    low: float | None
    high: float | None


class Guesses(NamedTuple):
    """Human or computer. Listeners are above or below chance on the mean of the two kinds."""

    question: str
    human_right: int
    human_heard: int
    computer_right: int
    computer_heard: int
    above_chance: int
    below_chance: int
    p: float


class Correlation(NamedTuple):
    """Spearman's correlation between a score and the mean ratings of `n` melodies."""

    generator: str
    """Empty for all the melodies together."""
    criterion: str
    question: str
    n: int
    rho: float
    p: float
    p_t: float
    """The p from the approximation by Student's t."""
    p_holm: float = 1


class Agreement(NamedTuple):
    """Krippendorff's ordinal alpha: 1 is full agreement between listeners, and 0 is chance."""

    question: str
    alpha: float


class Comment(NamedTuple):
    """What a listener wrote, word for word, with the key to that listener's own labels."""

    listener: int
    question: str
    text: str
    meant: str = ""
    """The labels that the text names, such as "B2 = markov2/7"."""
    heard: str = ""
    """All of the listener's labels, and their melodies in the order in which they were heard."""


@frozen
class Findings:
    """All the rows of an analysis, by kind."""

    counts: list[Count] = Factory(list)
    ratings: list[Rating] = Factory(list)
    contrasts: list[Contrast] = Factory(list)
    preferences: list[Preference] = Factory(list)
    worths: list[Worth] = Factory(list)
    guesses: list[Guesses] = Factory(list)
    correlations: list[Correlation] = Factory(list)
    agreement: list[Agreement] = Factory(list)
    comments: list[Comment] = Factory(list)
