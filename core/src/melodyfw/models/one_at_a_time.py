"""Adapts a model with one method, `next_note`, to the contract for many melodies at once."""

from collections import defaultdict
from functools import cached_property
from typing import Self

import numpy as np
from attrs import define, evolve, frozen

from melodyfw.errors import UserError, excerpt
from melodyfw.models.contract import NOTE, PITCHES, SILENCE, Context, NextNote, NoteModel
from melodyfw.models.drafts import draw
from melodyfw.music.melody import Header, Melody, Note
from melodyfw.music.ragged import Floats, Ints
from melodyfw.request import REST
from melodyfw.request.request import check_duration

_UNSEEN = 1e-3  # the probability that a listener keeps for what the model did not offer
# The pitches and durations that a model uses are found by letting it wander for a while.
_TRIAL_MELODIES = 8
_TRIAL_EVENTS = 48
_MARGIN = 12  # semitones, beyond those that the trial met

Candidates = dict[tuple[int, int], float]
"""Probabilities by pitch and duration."""


def as_note_model(model: object, header: Header) -> NoteModel | None:
    """The model under the full contract, or None if it is no note model.

    `header` has the key and metre in which it was trained.
    """
    if isinstance(model, NoteModel):
        return model
    return OneAtATime(model, header) if isinstance(model, NextNote) else None


@frozen(eq=False)
class OneAtATime:
    """A `NoteModel` that asks its model about one melody after another."""

    model: NextNote
    header: Header

    def start(self, context: Context) -> "MelodiesSoFar":
        """Empty melodies under the context's headers."""
        pitches, durations = self._alphabet
        melodies = [Melody.under(evolve(header, closing_rest=0), []) for header in context.headers]
        unseen = 0 if context.request else _UNSEEN
        return MelodiesSoFar(
            self.model, melodies, [None] * len(melodies), pitches, durations, unseen
        )

    @cached_property
    def _alphabet(self) -> tuple[Ints, Ints]:
        rng = np.random.default_rng(0)
        offered: set[tuple[int, int]] = set()
        for _ in range(_TRIAL_MELODIES):
            melody = Melody.under(self.header, [])
            for _ in range(_TRIAL_EVENTS):
                candidates = _candidates(self.model, melody)
                offered.update(candidates)
                [choice] = draw(np.array([list(candidates.values())]), rng)
                melody = _extended(melody, *list(candidates)[choice])
        pitches, durations = np.array(list(offered)).T
        sounding = pitches[pitches != REST]
        low = max(sounding.min() - _MARGIN, 0)
        high = min(sounding.max() + _MARGIN, PITCHES - 1)
        return np.arange(low, high + 1), np.unique(durations)


@define
class MelodiesSoFar:
    """The `NoteState` of such a model. `durations` grows when the model offers a new one."""

    model: NextNote
    melodies: list[Melody]
    answers: list[Candidates | None]
    """What the model last said about each melody, until that melody grows."""
    pitches: Ints
    durations: Ints
    unseen: float

    def duration_probabilities(self, rows: Ints) -> Floats:
        """Adds up the candidates of each kind and duration."""
        answers = [self._answer(row) for row in rows.tolist()]
        offered = {duration for answer in answers for _, duration in answer}
        self.durations = np.union1d(self.durations, np.array(list(offered), np.int64))
        column_of = {duration: column for column, duration in enumerate(self.durations.tolist())}
        probabilities = np.zeros((len(rows), 2, len(self.durations)))
        for place, answer in enumerate(answers):
            for (pitch, duration), probability in answer.items():
                kind = SILENCE if pitch == REST else NOTE
                probabilities[place, kind, column_of[duration]] += probability
        probabilities *= 1 - self.unseen
        probabilities[:, NOTE] += self.unseen / (len(self.durations) + 1)
        return probabilities

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """From the candidates of that duration or, if there are none, from them all."""
        probabilities = np.zeros((len(rows), PITCHES))
        for place, (row, wanted) in enumerate(zip(rows.tolist(), durations.tolist(), strict=True)):
            notes = {key: value for key, value in self._answer(row).items() if key[0] != REST}
            fitting = {key: value for key, value in notes.items() if key[1] == wanted}
            for (pitch, _), probability in (fitting or notes).items():
                probabilities[place, pitch] += probability
        totals = probabilities.sum(axis=1, keepdims=True)
        shares = np.where(totals > 0, probabilities / np.where(totals > 0, totals, 1), 1 / PITCHES)
        return np.asarray((1 - self.unseen) * shares + self.unseen / PITCHES)

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Each melody is replaced by a longer one."""
        events = zip(rows.tolist(), pitches.tolist(), durations.tolist(), strict=True)
        for row, pitch, duration in events:
            self.melodies[row] = _extended(self.melodies[row], pitch, duration)
            self.answers[row] = None

    def select(self, rows: Ints) -> Self:
        """Melodies never change, so the copies can share them."""
        melodies = [self.melodies[row] for row in rows.tolist()]
        return evolve(self, melodies=melodies, answers=[self.answers[row] for row in rows.tolist()])

    def _answer(self, row: int) -> Candidates:
        answer = self.answers[row] or _candidates(self.model, self.melodies[row])
        self.answers[row] = answer
        return answer


def _candidates(model: NextNote, melody: Melody) -> Candidates:
    weights: Candidates = defaultdict(float)
    for candidate, weight in model.next_note(melody).items():
        if not isinstance(candidate, tuple) or len(candidate) != 2 or not weight >= 0:
            raise UserError(
                f"next_note gave {excerpt({candidate: weight})}. It must give a weight of 0 or "
                "more for each (pitch, duration)."
            )
        pitch, duration = candidate
        check_duration(duration)
        is_possible = not melody.closing_rest if pitch is None else 0 <= pitch < PITCHES
        if weight and is_possible:
            weights[REST if pitch is None else int(pitch), round(duration)] += weight
    if not weights:
        raise UserError(f"next_note offered no note after {len(melody.notes)} notes.")
    total = sum(weights.values())
    return {candidate: weight / total for candidate, weight in weights.items()}


def _extended(melody: Melody, pitch: int, duration: int) -> Melody:
    if pitch == REST:
        return evolve(melody, closing_rest=melody.closing_rest + duration)
    note = Note(pitch, melody.end + melody.closing_rest, duration)
    return evolve(melody, notes=(*melody.notes, note), closing_rest=0)
