"""What an analysis finds, as plain rows. Each kind is also a CSV file."""

from typing import NamedTuple

from attrs import Factory, frozen


class Count(NamedTuple):
    """Listeners who gave one answer about themselves, or chose one group."""

    question: str
    answer: str
    listeners: int


class Rating(NamedTuple):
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
    improvement: float | None
    w: float
    p: float
    p_melodies: float
    """With the melody as the unit, in place of the listener."""
    p_holm: float = 1
    p_melodies_holm: float = 1


class Preference(NamedTuple):
    """Two sets, the preferred first. The test counts listeners, whose own votes hang together."""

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
    generator: str
    """Empty for all the melodies together."""
    criterion: str
    question: str
    n: int
    rho: float
    p: float
    p_t: float
    p_holm: float = 1


class Agreement(NamedTuple):
    question: str
    alpha: float


class Comment(NamedTuple):
    listener: int
    question: str
    text: str


@frozen
class Findings:
    counts: list[Count] = Factory(list)
    ratings: list[Rating] = Factory(list)
    contrasts: list[Contrast] = Factory(list)
    preferences: list[Preference] = Factory(list)
    worths: list[Worth] = Factory(list)
    guesses: list[Guesses] = Factory(list)
    correlations: list[Correlation] = Factory(list)
    agreement: list[Agreement] = Factory(list)
    comments: list[Comment] = Factory(list)
