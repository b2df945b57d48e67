"""Draws melodies from a note model, one event after another, when nothing constrains them."""

import numpy as np
from attrs import frozen

from melodyfw.errors import UserError
from melodyfw.models.adjusted import AdjustedModel
from melodyfw.models.contract import NOTE, SILENCE
from melodyfw.models.drafts import Drafts, draw, given_events
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Ints
from melodyfw.request import REST, Request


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
    state = drafts.state
    end = drafts.request.ticks
    weights = state.duration_probabilities(rows)
    weights[drafts.resting[rows], SILENCE] = 0
    if end:  # one long rest is no melody
        fills_all = state.durations >= end - drafts.times[rows, None]
        weights[:, SILENCE] *= ~(fills_all & (drafts.lengths[rows, None] == 0))
    if not weights.any(axis=(1, 2)).all():
        raise UserError("The model gave no probability to any note that could come next.")

    kinds, columns = np.divmod(draw(weights.reshape(len(rows), -1), rng), len(state.durations))
    durations = state.durations[columns]
    pitches = np.full(len(rows), REST)
    sounding = kinds == NOTE
    if sounding.any():
        pitches[sounding] = draw(
            state.pitch_probabilities(rows[sounding], durations[sounding]), rng
        )
    if end:
        durations = np.minimum(durations, end - drafts.times[rows])
    drafts.extend(rows, pitches, durations)
