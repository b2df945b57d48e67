"""Puts each question's answers to the tests that suit its kind."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from melodyfw import Floats, holm
from melodyfw_survey.questions import NO_DIFFERENCE, Question
from melodyfw_survey.results import statistics
from melodyfw_survey.results.findings import (
    Agreement,
    Comment,
    Contrast,
    Correlation,
    Count,
    Findings,
    Guesses,
    Preference,
    Rating,
    Worth,
)
from melodyfw_survey.store import Answer
from melodyfw_survey.survey import Survey

K = TypeVar("K")
_RESAMPLES, _FEWEST_TO_RESAMPLE = 2000, 5


def analyse(survey: Survey, answers: Iterable[Answer], alpha: float) -> Findings:
    """The contrasts are one Holm family, and the preferences another."""
    found, given = Findings(), _grouped((answer.question, answer) for answer in answers)
    for question in survey.questions.question:
        if not (some := given.get(question.name)):
            continue
        if question.kind in ("scale", "origin"):
            _ratings(found, survey, question, some, alpha)
        elif question.kind == "pair":
            _pairs(found, survey, question, some, alpha)
        elif question.kind == "text":
            found.comments.extend(Comment(a.listener, a.question, str(a.value)) for a in some)
        else:
            _choices(found, survey, question, some)
    found.contrasts[:] = _adjusted(_adjusted(found.contrasts), "p_melodies")
    found.preferences[:] = _adjusted(found.preferences)
    found.correlations.extend(_correlations(survey, found.ratings))
    return found


def _grouped(pairs: Iterable[tuple[K, Any]]) -> dict[K, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


def _adjusted(rows: list[Any], column: str = "p") -> list[Any]:
    adjusted = holm([getattr(row, column) for row in rows])
    return [row._replace(**{f"{column}_holm": p}) for row, p in zip(rows, adjusted, strict=True)]


def _means(groups: np.typing.ArrayLike, values: Floats, size: int) -> Floats:
    """NaN for a group with no values."""
    counts = np.bincount(groups, minlength=size)
    return np.asarray(np.bincount(groups, values, size) / np.where(counts, counts, np.nan))


def _ratings(
    found: Findings, survey: Survey, question: Question, answers: list[Answer], alpha: float
) -> None:
    """Human or computer is a rating too: 1 for human."""
    values = np.array(
        [a.value == "human" if question.kind == "origin" else a.value for a in answers], float
    )
    listeners = np.unique([a.listener for a in answers], return_inverse=True)[1]
    places = {name: place for place, name in enumerate(survey.by_name)}
    melodies, size = np.array([places[a.melody] for a in answers]), listeners.max() + 1
    sets = np.array([item.set for item in survey.items])[melodies]
    rated = _grouped(zip(melodies.tolist(), values.tolist(), strict=True))
    for place, some in sorted(rated.items()):
        item, quartiles = survey.items[place], np.quantile(some, [0.5, 0.25, 0.75]).tolist()
        about = question.name, item.name, item.set, item.number, len(some)
        found.ratings.append(Rating(*about, float(np.mean(some)), *quartiles))
    if (agreement := statistics.krippendorff(list(rated.values()))) is not None:
        found.agreement.append(Agreement(question.name, agreement))
    by_listener = {s: _means(listeners[sets == s], values[sets == s], size) for s in survey.groups}
    by_melody = _grouped(
        (r.generator, r.mean) for r in found.ratings if r.question == question.name
    )
    for pair in combinations(survey.groups, 2):
        if not (both := np.isfinite(by_listener[pair[0]] + by_listener[pair[1]])).any():
            continue
        first, second = sorted(
            pair,
            key=lambda label: by_listener[label][both].mean(),
            reverse=question.better != "lower",
        )
        ours, theirs = by_listener[first][both], by_listener[second][both]
        means = float(ours.mean()), float(theirs.mean())
        improves = question.kind == "scale" and question.better != "neither"
        found.contrasts.append(
            Contrast(
                *(question.name, first, second, len(ours), *means, means[0] - means[1]),
                *statistics.mean_interval(ours - theirs, alpha),
                statistics.improvement(*means) if improves else None,
                *statistics.wilcoxon(ours - theirs),
                statistics.rank_sum(np.array(by_melody[first]), np.array(by_melody[second])),
            )
        )
    if question.kind == "origin":
        human = np.isin(sets, survey.human)
        lead = _means(listeners[human], values[human], size) - _means(
            listeners[~human], values[~human], size
        )
        above, below = int((lead > 1e-9).sum()), int((lead < -1e-9).sum())
        counts = values[human].sum(), human.sum(), (1 - values[~human]).sum(), (~human).sum()
        p = statistics.binomial(above, below)
        found.guesses.append(Guesses._make((question.name, *map(int, counts), above, below, p)))


def _choices(found: Findings, survey: Survey, question: Question, answers: list[Answer]) -> None:
    sets = {letter: label for label, letter in survey.groups.items() if question.kind == "group"}
    votes = Counter(sets.get(str(a.value), str(a.value)) for a in answers)
    offered = [*survey.groups, NO_DIFFERENCE] if sets else question.choices
    found.counts.extend(
        Count(question.name, a, votes[a]) for a in dict.fromkeys([*offered, *votes])
    )
    for pair in combinations(sets.values(), 2):
        first, second = sorted(pair, key=lambda label: -votes[label])
        tally = votes[first], votes[second]
        found.preferences.append(
            Preference(
                question.name,
                first,
                second,
                *tally,
                votes[NO_DIFFERENCE],
                *tally,
                statistics.binomial(*tally),
            )
        )


def _pairs(
    found: Findings, survey: Survey, question: Question, answers: list[Answer], alpha: float
) -> None:
    labels = list(survey.groups)
    sets = {item.name: labels.index(item.set) for item in survey.items}
    listeners = np.unique([a.listener for a in answers], return_inverse=True)[1]
    wins, ties = np.zeros((2, listeners.max() + 1, len(labels), len(labels)), int)
    verdicts = []  # on each pair of melodies, whichever came first
    for listener, answer in zip(listeners.tolist(), answers, strict=True):
        one, other = sorted([answer.melody, answer.other])
        verdicts.append(((one, other), verdict := (answer.value == one) - (answer.value == other)))
        one, other = (one, other) if verdict >= 0 else (other, one)
        (wins if verdict else ties)[listener, sets[one], sets[other]] += 1
    ties, met = ties + ties.swapaxes(1, 2), np.eye(len(labels), dtype=bool)
    for i, j in combinations(range(len(labels)), 2):
        i, j = (i, j) if np.sign(wins[:, i, j] - wins[:, j, i]).sum() >= 0 else (j, i)
        votes = int(wins[:, i, j].sum()), int(wins[:, j, i].sum()), int(ties[:, i, j].sum())
        met[i, j] = met[j, i] = any(votes)
        lead = wins[:, i, j] - wins[:, j, i]
        sides = int((lead > 0).sum()), int((lead < 0).sum())
        if any(votes):
            p = statistics.binomial(*sides)
            found.preferences.append(
                Preference(question.name, labels[i], labels[j], *votes, *sides, p)
            )
    if np.linalg.matrix_power(met, len(labels)).all():  # otherwise some sets cannot be compared
        found.worths.extend(_worths(question, labels, wins + ties / 2, alpha, survey.seed))
    if (agreement := statistics.krippendorff(list(_grouped(verdicts).values()))) is not None:
        found.agreement.append(Agreement(question.name, agreement))


def _worths(
    question: Question, labels: list[str], wins: Floats, alpha: float, seed: int
) -> list[Worth]:
    """Intervals come from drawing the listeners again."""
    worths, count = statistics.bradley_terry(wins.sum(0)).tolist(), len(wins)
    intervals = [(None, None)] * len(labels)
    if count >= _FEWEST_TO_RESAMPLE:
        rng = np.random.default_rng(seed)
        again = [
            np.tensordot(rng.multinomial(count, np.full(count, 1 / count)), wins, 1)
            for _ in range(_RESAMPLES)
        ]
        intervals = np.quantile(
            statistics.bradley_terry(np.array(again)), [alpha / 2, 1 - alpha / 2], 0
        ).T.tolist()
    rows = zip(labels, worths, intervals, strict=True)
    return sorted(
        (Worth(question.name, s, worth, *ends) for s, worth, ends in rows),
        key=lambda row: -row.worth,
    )


def _correlations(survey: Survey, ratings: list[Rating]) -> Iterator[Correlation]:
    """A question with its own criterion is tested within each set, and a set is a Holm family.

    Any other is tested against every score over all the melodies, and a score is a family.
    """
    rated = _grouped((rating.question, rating) for rating in ratings)
    questions = [one for one in survey.questions.of("scale", "origin") if one.name in rated]
    scores = dict.fromkeys(
        [*survey.totals, *(name for item in survey.items for name in item.scores)]
    )
    families = [
        *(
            [(label, one.criterion, one.name) for one in questions if one.criterion]
            for label in survey.groups
        ),
        *([("", score, one.name) for one in questions if not one.criterion] for score in scores),
    ]
    for family in families:
        rows = []
        for label, score, question in family:
            points = [
                (known[score], rating.mean)
                for rating in rated[question]
                if score in (known := survey.by_name[rating.melody].scores)
                and label in ("", rating.generator)
            ]
            if result := statistics.spearman(*np.reshape(points, (-1, 2)).T):
                rows.append(Correlation(label, score, question, len(points), *result))
        yield from _adjusted(rows)
