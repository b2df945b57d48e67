"""Puts each question's answers to the tests that suit its kind."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from melodyfw import Floats
from melodyfw_reports.rank_tests import holm, sign_test, spearman, wilcoxon
from melodyfw_survey.plans import Page
from melodyfw_survey.questions import NO_DIFFERENCE, Question
from melodyfw_survey.results import statistics
from melodyfw_survey.results.comments import comment
from melodyfw_survey.results.findings import (
    Agreement,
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
V = TypeVar("V")
Integers = NDArray[np.int64]

_RESAMPLES = 2000
_FEWEST_TO_RESAMPLE = 5
_ROUNDING_ERROR = 1e-9
_ALL_SETS = ""


def analyse(
    survey: Survey,
    answers: Iterable[Answer],
    alpha: float,
    pages: Mapping[int, list[Page]] | None = None,
) -> Findings:
    """Tests the answers. The contrasts are one Holm family, and the preferences another.

    Intervals have the level 1 - `alpha`. `pages` has the plan of each listener who was served,
    which says what the labels in their comments meant.
    """
    found = Findings()
    by_question = _grouped((answer.question, answer) for answer in answers)
    for question in survey.questions.question:
        given = by_question.get(question.name)
        if not given:
            continue
        if question.kind in ("scale", "origin"):
            _add_ratings(found, survey, question, given, alpha)
        elif question.kind == "pair":
            _add_pairs(found, survey, question, given, alpha)
        elif question.kind == "group":
            _add_group_votes(found, survey, question, given)
        elif question.kind == "text":
            found.comments.extend(comment(survey, answer, pages or {}) for answer in given)
        else:
            votes = Counter(str(answer.value) for answer in given)
            found.counts.extend(_counts(question, question.choices, votes))
    found.contrasts[:] = _adjusted(found.contrasts, "p")
    found.contrasts[:] = _adjusted(found.contrasts, "p_melodies")
    found.preferences[:] = _adjusted(found.preferences, "p")
    found.correlations.extend(_correlations(survey, found.ratings))
    return found


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


def _adjusted(rows: list[Any], column: str) -> list[Any]:
    """The rows, with Holm's adjustment of one column of p-values filled in."""
    adjusted = holm([getattr(row, column) for row in rows])
    return [row._replace(**{f"{column}_holm": p}) for row, p in zip(rows, adjusted, strict=True)]


def _listener_indices(answers: list[Answer]) -> Integers:
    """The listener of each answer, numbered from 0 with no gaps."""
    _, indices = np.unique([answer.listener for answer in answers], return_inverse=True)
    return indices


def _listener_means(listeners: Integers, values: Floats, selected: NDArray[np.bool_]) -> Floats:
    """Each listener's mean of the selected values, or NaN if they gave none of them."""
    size = listeners.max() + 1
    counts = np.bincount(listeners[selected], minlength=size)
    sums = np.bincount(listeners[selected], values[selected], minlength=size)
    return np.asarray(sums / np.where(counts, counts, np.nan))


def _add_agreement(found: Findings, question: Question, units: Iterable[list[Any]]) -> None:
    agreement = statistics.krippendorff(list(units))
    if agreement is not None:
        found.agreement.append(Agreement(question.name, agreement))


def _add_ratings(
    found: Findings, survey: Survey, question: Question, answers: list[Answer], alpha: float
) -> None:
    """Human or computer is a rating too: 1 for human, and 0 for computer."""
    if question.kind == "origin":
        values = np.array([answer.value == "human" for answer in answers], float)
    else:
        values = np.array([answer.value for answer in answers], float)
    melodies = [answer.melody for answer in answers]
    by_melody = _grouped(zip(melodies, values.tolist(), strict=True))
    ratings = list(_melody_ratings(survey, question, by_melody))
    found.ratings.extend(ratings)
    _add_agreement(found, question, by_melody.values())

    listeners = _listener_indices(answers)
    sets = np.array([survey.by_name[name].set for name in melodies])
    means = {label: _listener_means(listeners, values, sets == label) for label in survey.groups}
    found.contrasts.extend(_contrasts(question, means, ratings, alpha))
    if question.kind == "origin":
        found.guesses.append(_guesses(question, listeners, values, np.isin(sets, survey.human)))


def _melody_ratings(
    survey: Survey, question: Question, by_melody: dict[str, list[float]]
) -> Iterator[Rating]:
    for item in survey.items:
        values = by_melody.get(item.name)
        if not values:
            continue
        q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
        yield Rating(
            question=question.name,
            melody=item.name,
            generator=item.set,
            number=item.number,
            n=len(values),
            mean=float(np.mean(values)),
            median=median,
            q1=q1,
            q3=q3,
        )


def _contrasts(
    question: Question, listener_means: dict[str, Floats], ratings: list[Rating], alpha: float
) -> Iterator[Contrast]:
    """Every two sets, compared on the listeners who rated both."""
    melody_means = _grouped((rating.generator, rating.mean) for rating in ratings)
    for one, other in combinations(listener_means, 2):
        rated_both = np.isfinite(listener_means[one] + listener_means[other])
        if not rated_both.any():
            continue
        means = {label: float(listener_means[label][rated_both].mean()) for label in (one, other)}
        first, second = sorted(means, key=means.__getitem__, reverse=question.better != "lower")
        differences = (listener_means[first] - listener_means[second])[rated_both]
        low, high = statistics.mean_interval(differences, alpha)
        w, p = wilcoxon(differences)
        improvement = None
        if question.kind == "scale" and question.better != "neither":
            improvement = statistics.improvement(means[first], means[second])
        yield Contrast(
            question=question.name,
            first=first,
            second=second,
            listeners=len(differences),
            first_mean=means[first],
            second_mean=means[second],
            difference=means[first] - means[second],
            low=low,
            high=high,
            improvement=improvement,
            w=w,
            p=p,
            p_melodies=statistics.rank_sum(
                np.array(melody_means[first]), np.array(melody_means[second])
            ),
        )


def _guesses(
    question: Question, listeners: Integers, said_human: Floats, is_human: NDArray[np.bool_]
) -> Guesses:
    """A listener beats chance by saying "human" more often when it is true than when it is not."""
    hit_rates = _listener_means(listeners, said_human, is_human)
    false_alarm_rates = _listener_means(listeners, said_human, ~is_human)
    leads = hit_rates - false_alarm_rates
    above = int((leads > _ROUNDING_ERROR).sum())
    below = int((leads < -_ROUNDING_ERROR).sum())
    return Guesses(
        question=question.name,
        human_right=int(said_human[is_human].sum()),
        human_heard=int(is_human.sum()),
        computer_right=int((1 - said_human[~is_human]).sum()),
        computer_heard=int((~is_human).sum()),
        above_chance=above,
        below_chance=below,
        p=sign_test(above, below),
    )


def _counts(question: Question, offered: Iterable[str], votes: Counter[str]) -> list[Count]:
    """A row for each answer that is offered, and for any other that was given."""
    answers = dict.fromkeys([*offered, *votes])
    return [Count(question.name, answer, votes[answer]) for answer in answers]


def _add_group_votes(
    found: Findings, survey: Survey, question: Question, answers: list[Answer]
) -> None:
    """Each listener has one vote, which is stored as the set's letter in the survey."""
    sets = {letter: label for label, letter in survey.groups.items()}
    votes = Counter(sets.get(str(answer.value), str(answer.value)) for answer in answers)
    found.counts.extend(_counts(question, [*survey.groups, NO_DIFFERENCE], votes))
    for pair in combinations(survey.groups, 2):
        first, second = sorted(pair, key=votes.__getitem__, reverse=True)
        preference = Preference(
            question=question.name,
            first=first,
            second=second,
            first_votes=votes[first],
            second_votes=votes[second],
            ties=votes[NO_DIFFERENCE],
            first_listeners=votes[first],
            second_listeners=votes[second],
            p=sign_test(votes[first], votes[second]),
        )
        found.preferences.append(preference)


def _add_pairs(
    found: Findings, survey: Survey, question: Question, answers: list[Answer], alpha: float
) -> None:
    labels = list(survey.groups)
    wins, ties = _wins_and_ties(survey, answers)
    found.preferences.extend(_pair_preferences(question, labels, wins, ties))
    if _all_connected(wins + ties):
        found.worths.extend(_worths(question, labels, wins + ties / 2, alpha, survey.seed))
    verdicts = defaultdict(list)
    for answer in answers:
        one, other = sorted([answer.melody, answer.other])  # whichever was played first
        verdicts[one, other].append({one: 1, other: -1}.get(str(answer.value), 0))
    _add_agreement(found, question, verdicts.values())


def _wins_and_ties(survey: Survey, answers: list[Answer]) -> tuple[Integers, Integers]:
    """`wins[listener, i, j]` counts that listener's votes for set i over set j; ties likewise."""
    labels = list(survey.groups)
    set_index = {item.name: labels.index(item.set) for item in survey.items}
    listeners = _listener_indices(answers)
    wins = np.zeros((listeners.max() + 1, len(labels), len(labels)), np.int64)
    ties = np.zeros_like(wins)
    for listener, answer in zip(listeners.tolist(), answers, strict=True):
        first = set_index[answer.melody]
        second = set_index[answer.other]
        if answer.value == answer.melody:
            wins[listener, first, second] += 1
        elif answer.value == answer.other:
            wins[listener, second, first] += 1
        else:
            ties[listener, first, second] += 1
            ties[listener, second, first] += 1
    return wins, ties


def _pair_preferences(
    question: Question, labels: list[str], wins: Integers, ties: Integers
) -> Iterator[Preference]:
    """Each listener counts once, for the set that they chose more often."""
    favours = wins > wins.swapaxes(1, 2)
    supporters = favours.sum(axis=0)
    votes = wins.sum(axis=0)
    for pair in combinations(range(len(labels)), 2):
        first, second = pair
        if supporters[first, second] < supporters[second, first]:
            second, first = pair
        tied = int(ties[:, first, second].sum())
        if not (votes[first, second] or votes[second, first] or tied):
            continue
        first_listeners = int(supporters[first, second])
        second_listeners = int(supporters[second, first])
        yield Preference(
            question=question.name,
            first=labels[first],
            second=labels[second],
            first_votes=int(votes[first, second]),
            second_votes=int(votes[second, first]),
            ties=tied,
            first_listeners=first_listeners,
            second_listeners=second_listeners,
            p=sign_test(first_listeners, second_listeners),
        )


def _all_connected(meetings: Integers) -> bool:
    """Whether a chain of comparisons links every two sets, as worths on one scale require."""
    met = np.asarray(meetings.any(axis=0))
    neighbours = met | met.T | np.eye(len(met), dtype=bool)
    return bool(np.linalg.matrix_power(neighbours, len(met)).all())


def _worths(
    question: Question, labels: list[str], wins: Floats, alpha: float, seed: int
) -> list[Worth]:
    """The best set first. Intervals come from a percentile bootstrap over the listeners."""
    worths = statistics.bradley_terry(wins.sum(axis=0)).tolist()
    listeners = len(wins)
    intervals = [(None, None)] * len(labels)
    if listeners >= _FEWEST_TO_RESAMPLE:
        rng = np.random.default_rng(seed)
        times_drawn = rng.multinomial(listeners, np.full(listeners, 1 / listeners), _RESAMPLES)
        resampled = statistics.bradley_terry(np.tensordot(times_drawn, wins, axes=1))
        intervals = np.quantile(resampled, [alpha / 2, 1 - alpha / 2], axis=0).T.tolist()
    rows = [
        Worth(question.name, label, worth, low, high)
        for label, worth, (low, high) in zip(labels, worths, intervals, strict=True)
    ]
    return sorted(rows, key=lambda row: row.worth, reverse=True)


def _correlations(survey: Survey, ratings: list[Rating]) -> Iterator[Correlation]:
    """A question with its own criterion is tested within each set, and a set is a Holm family.

    Any other is tested against every score over all the melodies, and a score is a family.
    """
    rated = _grouped((rating.question, rating) for rating in ratings)
    questions = [one for one in survey.questions.of("scale", "origin") if one.name in rated]
    with_criterion = [one for one in questions if one.criterion]
    others = [one for one in questions if not one.criterion]
    scores = [name for item in survey.items for name in item.scores]
    families = []
    for label in survey.groups:
        families.append(
            [_correlation(survey, rated[one.name], one.criterion, label) for one in with_criterion]
        )
    for score in dict.fromkeys([*survey.totals, *scores]):
        families.append([_correlation(survey, rated[one.name], score, _ALL_SETS) for one in others])
    for family in families:
        yield from _adjusted([row for row in family if row], "p")


def _correlation(
    survey: Survey, ratings: list[Rating], score: str, label: str
) -> Correlation | None:
    """One question's mean ratings against a score, or None where that is undefined."""
    scores = []
    means = []
    for rating in ratings:
        item = survey.by_name[rating.melody]
        if score in item.scores and label in (_ALL_SETS, item.set):
            scores.append(item.scores[score])
            means.append(rating.mean)
    result = spearman(np.array(scores), np.array(means))
    if not result:
        return None
    rho, p, p_t = result
    return Correlation(label, score, ratings[0].question, len(scores), rho, p, p_t)
