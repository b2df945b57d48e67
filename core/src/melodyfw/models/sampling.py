"""Draws melodies from a note model, one event after another, when nothing constrains them."""

import numpy as np
from attrs import frozen

from melodyfw.errors import UserError
from melodyfw.models.adjusted import AdjustedModel
from melodyfw.models.contract import NOTE, SILENCE, DrawsDurations
from melodyfw.models.drafts import Drafts, draw, given_events
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Floats, Ints
from melodyfw.request import REST, Request

_NO_NOTE = "The model gave no probability to any note that could come next."


@frozen(eq=False)
class FreeSampler:
    """Ancestral sampling after the primer. An event that would pass the last bar line is cut."""

    model: AdjustedModel

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        """`request.count` melodies."""
        drafts = Drafts.empty(self.model, request, request.count, rng)
        drafts.extend_all(given_events(request, 0, request.start))
        rows = np.flatnonzero(~drafts.is_finished())
        while len(rows):
            _add_event(drafts, rows, rng)
            rows = np.flatnonzero(~drafts.is_finished())
        return drafts.with_own_chords(np.arange(request.count))


def _add_event(drafts: Drafts, rows: Ints, rng: np.random.Generator) -> None:
    kinds, durations = _draw_durations(drafts, rows, rng)
    pitches = np.full(len(rows), REST)
    sounding = kinds == NOTE
    if sounding.any():
        weights = drafts.state.pitch_probabilities(rows[sounding], durations[sounding])
        pitches[sounding] = _draw_pitches(weights, rng)
    if drafts.request.ticks:
        durations = np.minimum(durations, drafts.request.ticks - drafts.times[rows])
    drafts.extend(rows, pitches, durations)


def _draw_durations(drafts: Drafts, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The kind and the ticks of each next event."""
    state = drafts.state
    end = drafts.request.ticks
    is_unadjusted = state.temperature == 1 and drafts.lengths[rows].all()
    if is_unadjusted and isinstance(state.state, DrawsDurations):
        return state.state.draw_durations(rows, rng)

    weights = state.duration_probabilities(rows)
    weights[drafts.resting[rows], SILENCE] = 0
    if end:  # one long rest is no melody
        fills_all = state.durations >= end - drafts.times[rows, None]
        weights[:, SILENCE] *= ~(fills_all & (drafts.lengths[rows, None] == 0))
    if not weights.any(axis=(1, 2)).all():
        raise UserError(_NO_NOTE)

    kinds, columns = np.divmod(draw(weights.reshape(len(rows), -1), rng), len(state.durations))
    return kinds, state.durations[columns]


def _draw_pitches(weights: Floats, rng: np.random.Generator) -> Ints:
    """Most MIDI numbers have no weight in any row, and it is faster to leave them out."""
    possible = np.flatnonzero(weights.sum(axis=0))
    if not len(possible):
        raise UserError(_NO_NOTE)
    lowest = possible[0]
    return np.asarray(lowest + draw(weights[:, lowest : possible[-1] + 1], rng))
