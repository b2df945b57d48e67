"""The log-linear model: a value's score is a weighted sum of terms, three for each of its cases.

Weights have the shape (tables, memories, terms). They maximise the likelihood of a sample of the
training events, with an L2 penalty.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw_markov.viewpoints.counts import CORPUS, VALUES

MEMORIES = 2
TERMS = 3
SLOTS = VALUES + 12
"""A score for each value, and one for each pitch class."""

_PENALTY = 1
_EVENTS_FOR_CURVATURE = 400
_STEPS = (6, 12, 20)  # of L-BFGS; the curvature is estimated afresh before each round
_TOLERANCE = 3e-4  # a round ends when a step gains less than this share of the loss
_LOG_COUNTS = np.log1p(2 * np.arange(4096))


@kernel(inline="always", error_model="numpy")
def terms_of(case: Any) -> tuple[float, float, float]:
    """The log of a case's count, its share of its context, and 1 if it was the latest."""
    count = case.count
    log_count = _LOG_COUNTS[count] if count < len(_LOG_COUNTS) else np.log(1.0 + 2.0 * count)
    unseen = 1.0 if case.memory == CORPUS else 0.5
    return log_count, count / (case.total + unseen), 1.0 * case.is_latest


@kernel(error_model="numpy")
def write_probabilities(
    cases: Array, weights: Floats, low: int, scores: Floats, probabilities: Floats
) -> None:
    """Fills `probabilities` with the softmax of the scores of the values from `low` up.

    `scores` is room to work in, with the shape (`SLOTS`,).
    """
    scores[:] = 0
    for case in cases:
        log_count, share, is_latest = terms_of(case)
        scores[case.value] += (
            weights[case.table, case.memory, 0] * log_count
            + weights[case.table, case.memory, 1] * share
            + weights[case.table, case.memory, 2] * is_latest
        )
    largest = -np.inf
    for place in range(len(probabilities)):
        value = low + place
        probabilities[place] = scores[value] + scores[VALUES + value % 12]
        largest = max(largest, probabilities[place])
    total = 0.0
    for place in range(len(probabilities)):
        probabilities[place] = np.exp(probabilities[place] - largest)
        total += probabilities[place]
    for place in range(len(probabilities)):
        probabilities[place] /= total


class Examples(NamedTuple):
    """Events to fit weights on. Event n has the cases from `starts[n]` up to `stops[n]`."""

    cases: Array
    starts: Ints
    stops: Ints
    values: Ints
    """What came at each event."""
    low: int
    width: int
    """The candidates are so many values, from `low` up."""


def fit_weights(examples: Examples, tables: int) -> Floats:
    """The weights that maximise the likelihood, less the sum of their squares.

    That is a concave problem. But the terms are much alike, so L-BFGS runs in coordinates in which
    the curvature is about even.
    """

    def loss(step: Floats, start: Floats, basis: Floats) -> tuple[float, Floats]:
        weights = start + (basis @ step).reshape(start.shape)
        gradient = 2 * _PENALTY * weights
        value = _PENALTY * np.square(weights).sum()
        value += call_compiled(add_gradient, examples, weights, gradient)
        return value, basis.T @ gradient.ravel()

    weights = np.zeros((tables, MEMORIES, TERMS))
    if not tables:
        return weights
    for steps in _STEPS:
        basis = solve_triangular(cholesky(_curvature(examples, weights)), np.eye(weights.size))
        options = {"maxiter": steps, "ftol": _TOLERANCE}
        best = minimize(
            loss, np.zeros(weights.size), (weights, basis), "L-BFGS-B", jac=True, options=options
        )
        weights = weights + (basis @ best.x).reshape(weights.shape)
    return weights


@kernel(error_model="numpy")
def add_gradient(examples: Examples, weights: Floats, gradient: Floats) -> float:
    """The negative log likelihood. Its gradient is added to `gradient`, shaped as the weights."""
    loss = 0.0
    scores = np.empty(SLOTS)
    errors = np.empty(SLOTS)
    probabilities = np.empty(examples.width)
    for event in range(len(examples.values)):
        cases = examples.cases[examples.starts[event] : examples.stops[event]]
        write_probabilities(cases, weights, examples.low, scores, probabilities)
        actual = examples.values[event] - examples.low
        loss -= np.log(probabilities[actual] + 1e-300)
        probabilities[actual] -= 1
        errors[:] = 0
        for place in range(examples.width):
            value = examples.low + place
            errors[value] = probabilities[place]
            errors[VALUES + value % 12] += probabilities[place]
        for case in cases:
            log_count, share, is_latest = terms_of(case)
            error = errors[case.value]
            gradient[case.table, case.memory, 0] += error * log_count
            gradient[case.table, case.memory, 1] += error * share
            gradient[case.table, case.memory, 2] += error * is_latest
    return loss


def _curvature(examples: Examples, weights: Floats) -> Floats:
    """An estimate of the Hessian of the loss, from a few of the events."""
    events = np.arange(len(examples.values))
    events = events[:: max(len(events) // _EVENTS_FOR_CURVATURE, 1)]
    terms = np.zeros((len(events), examples.width, *weights.shape), np.float32)
    probabilities = np.empty((len(events), examples.width))
    call_compiled(_write_terms, examples, events, weights, terms, probabilities)
    flat = terms.reshape(len(events), examples.width, weights.size)
    shares = probabilities.astype(np.float32)
    means = (shares[:, None] @ flat)[:, 0]
    event, place = np.nonzero(shares > 1e-4)  # the rest add next to nothing
    spread = (flat[event, place] - means[event]) * np.sqrt(shares[event, place, None])
    curvature = (spread.T @ spread).astype(float) * len(examples.values) / len(events)
    return np.asarray(curvature + np.diag(2 * _PENALTY + 1e-4 * np.diag(curvature)))


@kernel
def _write_terms(
    examples: Examples, events: Ints, weights: Floats, terms: Array, probabilities: Floats
) -> None:
    """Fills `probabilities`, and `terms` of shape (events, candidates, *the weights' shape)."""
    scores = np.empty(SLOTS)
    for row, event in enumerate(events):
        cases = examples.cases[examples.starts[event] : examples.stops[event]]
        write_probabilities(cases, weights, examples.low, scores, probabilities[row])
        for case in cases:
            first = np.int64(case.value) - examples.low
            stride = SLOTS
            if case.value >= VALUES:
                first = (first - VALUES) % 12
                stride = 12
            for place in range(first, examples.width if first >= 0 else first, stride):
                for term, size in enumerate(terms_of(case)):
                    terms[row, place, case.table, case.memory, term] = size
