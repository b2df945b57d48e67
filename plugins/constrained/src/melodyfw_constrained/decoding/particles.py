"""Groups of weighted drafts. Each group ends up giving one melody."""

from typing import Any, Self

import numpy as np
from attrs import define

from melodyfw import Melodies, Request
from melodyfw.models import AdjustedModel, Drafts, draw
from melodyfw.music.passages import Passages
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.request import REST, Constraint, Events, MaxCopy, meets_request
from melodyfw_constrained.decoding.planning import is_planned

_EVEN_ENOUGH = 0.5  # a group is resampled when its effective size falls below this share


@define
class Particles:
    """Group `g` has the rows `g * size` up to `(g + 1) * size`."""

    drafts: Drafts
    size: int
    log_weights: Floats
    """Minus infinity for a particle that can no longer meet the request."""
    log_lookahead: Floats
    """The lookahead that each weight holds for now, and that the next step replaces."""
    copy_nodes: Ints
    passages: Passages | None
    unplanned: list[Constraint]
    """The constraints that the lookahead does not hold in full."""

    @classmethod
    def empty(
        cls,
        model: AdjustedModel,
        request: Request,
        groups: int,
        size: int,
        rng: np.random.Generator,
    ) -> Self:
        """Groups of melodies with no notes yet."""
        count = groups * size
        limit = request.constraint(MaxCopy)
        unplanned = [
            one for one in request.constraints if one.looks_back or not is_planned(one, request)
        ]
        return cls(
            Drafts.empty(model, request, count, rng),
            size,
            np.zeros(count),
            np.zeros(count),
            np.zeros(count, np.int64),
            limit.passages if limit else None,
            unplanned,
        )

    @property
    def alive(self) -> Array:
        """Whether each particle may still meet the request."""
        return self.log_weights > -np.inf

    def extend(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Adds an event to each of these particles."""
        if self.passages:
            sounding = rows[pitches != REST]
            previous = self.drafts.last_notes(sounding)["pitch"]
            self.copy_nodes[sounding], _ = self.passages.step(
                self.copy_nodes[sounding], previous, pitches[pitches != REST]
            )
        self.drafts.extend(rows, pitches, durations)

    def allows(self, rows: Ints, pitches: Ints, durations: Ints) -> Array:
        """Which candidates keep the unplanned constraints.

        The pitches and durations broadcast to the shape (rows, candidates).
        """
        shape = np.broadcast_shapes((len(rows), 1), pitches.shape, durations.shape)
        allowed: Array = np.ones(shape, bool)
        if not self.unplanned:
            return allowed
        events = self._events(rows, pitches, durations)
        for constraint in self.unplanned:
            allowed &= constraint.allows(events)
        if self.passages:
            at_risk = self.passages.trie.depths[self.copy_nodes[rows]] >= self.passages.depth - 1
            columns = (self.copy_nodes[rows, None], events.previous, pitches)
            nodes, previous, tried = (
                np.broadcast_to(column, allowed.shape)[at_risk].ravel() for column in columns
            )
            copies = self.passages.step(nodes, previous, tried.clip(0))[1] & (tried != REST)
            allowed[at_risk] &= ~copies.reshape(-1, shape[-1])
        return allowed

    def choose(
        self, rows: Ints, probabilities: Floats, log_lookahead: Floats, rng: np.random.Generator
    ) -> Ints:
        """Draws a candidate for each row, in proportion to its probability times its lookahead.

        The weight is multiplied by the sum of those products, over the lookahead before the choice.
        """
        log_lookahead = np.where(probabilities > 0, log_lookahead, -np.inf)
        largest = log_lookahead.max(axis=1)
        largest[largest == -np.inf] = 0
        weights = probabilities * np.exp(log_lookahead - largest[:, None])
        choices = draw(weights, rng)
        with np.errstate(divide="ignore"):
            self.log_weights[rows] += np.log(weights.sum(axis=1)) + largest
        self.log_weights[rows] -= self.log_lookahead[rows]
        self.log_lookahead[rows] = log_lookahead[np.arange(len(rows)), choices]
        return choices

    def forget_lookahead(self) -> None:
        """Takes the lookahead out of the weights, at the end of its gap."""
        alive = self.alive
        self.log_weights[alive] -= self.log_lookahead[alive]
        self.log_lookahead[:] = 0

    def resample(self, rng: np.random.Generator) -> None:
        """Systematic resampling, within each group whose weights have grown uneven."""
        weights = self._weights_by_group()
        totals = weights.sum(axis=1)
        uneven = np.flatnonzero(totals**2 < _EVEN_ENOUGH * self.size * (weights**2).sum(axis=1))
        if not len(uneven):
            return
        running = np.cumsum(weights[uneven], axis=1)
        points = (rng.random((len(uneven), 1)) + np.arange(self.size)) / self.size * running[:, -1:]
        rows = np.arange(len(self.drafts)).reshape(-1, self.size)
        for group, sums, some in zip(uneven, running, points, strict=True):
            rows[group] = rows[group, np.searchsorted(sums, some, "right").clip(max=self.size - 1)]
        self.drafts = self.drafts.select(rows.ravel())
        self.log_lookahead = self.log_lookahead[rows.ravel()]
        self.copy_nodes = self.copy_nodes[rows.ravel()]
        self.log_weights.reshape(-1, self.size)[uneven] = 0

    def pick(self, rng: np.random.Generator) -> Melodies:
        """One melody, by weight, from each group that has any which meets the whole request."""
        rows = np.flatnonzero(self.alive)
        meets = meets_request(self.drafts.melodies(rows), self.drafts.request)
        self.log_weights[rows[~meets]] = -np.inf
        weights = self._weights_by_group()
        picks = draw(weights, rng) + self.size * np.arange(len(weights))
        return self.drafts.with_own_chords(picks[weights.any(axis=1)])

    def _weights_by_group(self) -> Floats:
        log_weights = self.log_weights.reshape(-1, self.size)
        largest = log_weights.max(axis=1, keepdims=True)
        return np.asarray(np.exp(log_weights - np.where(largest > -np.inf, largest, 0)))

    def _events(self, rows: Ints, pitches: Ints, durations: Ints) -> Events:
        request = self.drafts.request
        onsets = self.drafts.times[rows, None]
        numbers = self.drafts.lengths[rows, None]
        last: Any = onsets + durations == request.ticks
        if request.length:
            last = (numbers + 1 == request.length) & (pitches != REST)
        previous = self.drafts.last_notes(rows)[:, None]
        is_new = request.is_new(previous["onset"])
        events = Events(
            pitches, onsets, durations, numbers, last, previous["pitch"], previous["onset"], is_new
        )
        return events.delayed(-request.origin)
