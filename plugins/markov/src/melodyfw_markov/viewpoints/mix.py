"""Weighs the tables: a softmax over the sums of their terms."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.sparse import coo_array, csr_array, vstack
from scipy.special import softmax

from melodyfw import Floats, Ints, Progress, call_compiled
from melodyfw_markov.viewpoints.evidence import (
    TERMS,
    VALUES,
    Counts,
    Terms,
    events_of,
    gather,
    room_for,
    salted,
)
from melodyfw_markov.viewpoints.tables import Table, as_array, tables_for

_PENALTY, _SAMPLE, _GLANCE = 1, 12_000, 600


@frozen(eq=False)
class Mix:
    """For pitch, or for length. The counts are quick to make again, so only weights are kept."""

    target: int
    views: str
    composing: bool
    weights: Floats

    @cached_property
    def tables(self) -> list[Table]:
        return tables_for(self.target, self.views, self.composing)

    @cached_property
    def layout(self) -> Ints:
        return as_array(self.tables)

    def events(self, rows: Ints) -> Ints:
        return np.asarray(call_compiled(events_of, self.layout, rows, self.target))

    def counts(self, tunes: Sequence[Ints]) -> Counts:
        return Counts.of(np.hstack([self.events(rows) for rows in tunes]))

    def terms(
        self,
        corpus: Counts,
        rows: Ints,
        notes: Sequence[int],
        bounds: tuple[int, int] = (0, VALUES - 1),
        own: Counts | None = None,
        family: int = -1,
    ) -> Iterator[Terms]:
        events, room = self.events(rows), call_compiled(room_for, self.layout, 1)
        for note in notes:
            size = call_compiled(
                gather, self.layout, corpus, own or corpus, family, rows, note, events, bounds, room
            )
            yield Terms(*(column[:size].copy() for column in room))

    def chances(self, terms: Terms) -> Floats:
        return np.asarray(
            softmax(np.bincount(terms.values, self.weights[terms.terms] * terms.sizes, VALUES))
        )

    @classmethod
    def fit(
        cls,
        target: int,
        views: str,
        composing: bool,
        tunes: Sequence[Ints],
        families: Ints,
        seed: int = 0,
    ) -> Self:
        """Every tune is counted. The weights are fitted on a seeded sample of notes."""
        mix, rng = cls(target, views, composing, np.zeros(0)), np.random.default_rng(seed)
        share = _SAMPLE / sum(map(len, tunes))
        picks = [
            np.flatnonzero(
                (rng.random(len(rows)) < share)
                | (np.arange(len(rows)) == len(rows) - 1) & (rng.random() < 5 * share)
            )
            for rows in tunes
        ]
        corpus, values = mix.counts(tunes), np.concatenate([rows[:, target] for rows in tunes])
        low, high = max(int(values.min()) - 5, 0), min(int(values.max()) + 5, VALUES - 1)
        width, blocks, truth = high - low + 1, [], []
        progress = Progress("Counting", len(tunes))
        for members in np.split(
            order := np.argsort(families), np.flatnonzero(np.diff(families[order])) + 1
        ):
            progress.advance(len(members))
            own = Counts.of(
                np.hstack([call_compiled(salted, mix.events(tunes[n]), 0) for n in members])
            )
            for n in (n for n in members if len(picks[n])):
                found = list(mix.terms(corpus, tunes[n], picks[n].tolist(), (low, high), own, 0))
                value, term, size = map(np.concatenate, zip(*found, strict=True))
                cells = (
                    np.repeat(
                        np.arange(len(found), dtype=np.int32) * width - low,
                        [len(one.values) for one in found],
                    )
                    + value
                )
                blocks.append(
                    coo_array(
                        (size, (cells, term)), (len(found) * width, len(mix.tables) * TERMS)
                    ).tocsr()
                )
                truth.append(tunes[n][picks[n], target] - low)
        progress.close()
        return evolve(
            mix, weights=_best_weights(vstack(blocks, "csr"), np.concatenate(truth), width)
        )


def _best_weights(terms: csr_array, truth: Ints, width: int) -> Floats:
    """Maximises the penalised likelihood, which is concave.

    The terms are much alike, so L-BFGS runs in coordinates in which the curvature is about even.
    """
    notes, weights = np.arange(len(truth)), np.zeros(terms.shape[1])
    some = notes[:: max(len(notes) // _GLANCE, 1)]
    glance = (
        terms[(some[:, None] * width + np.arange(width)).ravel()]
        .toarray()
        .reshape(len(some), width, -1)
    )

    def loss(step: Floats, start: Floats, root: Floats) -> tuple[float, Floats]:
        at = start + root @ step
        scores = (terms @ at.astype(np.float32)).reshape(-1, width).astype(float)
        errors = softmax(scores, axis=1)
        value = _PENALTY * at @ at - np.log(errors[notes, truth] + 1e-300).sum()
        errors[notes, truth] -= 1
        return value, root.T @ (terms.T @ errors.ravel().astype(np.float32) + 2 * _PENALTY * at)

    for iterations in (6, 12, 25):
        chances = softmax(glance @ weights.astype(np.float32), axis=1)[:, :, None]
        centred = (
            (glance - (chances * glance).sum(axis=1, keepdims=True)) * np.sqrt(chances)
        ).reshape(-1, len(weights))
        curvature = (centred.T @ centred).astype(float) * len(notes) / len(some)
        curvature += np.diag(2 * _PENALTY + 1e-4 * np.diag(curvature))
        root = solve_triangular(cholesky(curvature), np.eye(len(weights)))
        best = minimize(
            loss,
            0 * weights,
            (weights, root),
            "L-BFGS-B",
            jac=True,
            options={"maxiter": iterations, "ftol": 1e-5},
        )
        weights = weights + root @ best.x
    return weights
