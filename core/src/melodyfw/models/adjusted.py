"""Any note model at a temperature, and moved by octaves to the register that is asked for."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw.models.contract import (
    PITCHES,
    Context,
    Evidence,
    FiniteState,
    GivesChords,
    GivesEvidence,
    NoteModel,
    NoteState,
)
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord
from melodyfw.music.ragged import Floats, Ints
from melodyfw.request import REST, Contour, Range, Request

_REACH_OF_PRIMER = 7  # semitones beyond its own notes
_COLDEST_WITH_CONSTRAINTS = 0.05  # at 0, a model whose first choice is ruled out has no second
_FEW_INSIDE = 0.25  # of the notes that the best octave would bring inside the register


def octaves_to_register(pitches: Ints, request: Request) -> int:
    """Octaves to move some notes by, if hardly any lie where a range, contour or primer is."""
    bounds = request.constraint(Range)
    contour = request.constraint(Contour)
    if bounds:
        low = bounds.low
        high = bounds.high
    elif contour:
        low = round(min(contour.points)) - contour.band
        high = round(max(contour.points)) + contour.band
    elif request.primer:
        low = min(request.primer.pitches) - _REACH_OF_PRIMER
        high = max(request.primer.pitches) + _REACH_OF_PRIMER
    else:
        return 0
    possible = range(-(int(pitches.min()) // 12), (PITCHES - 1 - int(pitches.max())) // 12 + 1)
    inside = {
        octaves: np.count_nonzero(
            (low <= pitches + 12 * octaves) & (pitches + 12 * octaves <= high)
        )
        for octaves in possible
    }
    best = max(inside, key=inside.__getitem__)
    return best if inside[0] < _FEW_INSIDE * inside[best] else 0


@frozen(eq=False)
class AdjustedModel:
    """A note model as it serves one request. This is what a decoder is given."""

    model: NoteModel
    tunes: Melodies
    """Those that it learnt from, moved as it is."""
    temperature: float = 1
    shift: int = 0
    """Semitones from the model's own pitches to those that are written."""

    @classmethod
    def for_request(
        cls, model: NoteModel, tunes: Melodies, request: Request, temperature: float = 1
    ) -> Self:
        """The model in the register that the request calls for."""
        if request.constraints:
            temperature = max(temperature, _COLDEST_WITH_CONSTRAINTS)
        shift = 12 * octaves_to_register(tunes.pitches, request)
        return cls(model, evolve(tunes, pitches=tunes.pitches + shift), temperature, shift)

    def start(self, context: Context) -> "AdjustedState":
        """The state of one empty melody for each of the context's headers."""
        if context.finished and self.shift:
            notes = [
                (min(max(pitch - self.shift, 0), PITCHES - 1), onset, duration)
                for pitch, onset, duration in context.finished.notes
            ]
            context = evolve(context, finished=evolve(context.finished, notes=notes))
        return AdjustedState(self.model.start(context), self.temperature, self.shift)


@frozen(eq=False)
class AdjustedState:
    """A `NoteState` whose rows of probabilities each sum to 1, over what it may write."""

    state: NoteState
    temperature: float
    shift: int

    @property
    def durations(self) -> Ints:
        """Those that it may write, in ticks."""
        return self.state.durations

    @property
    def pitches(self) -> Ints:
        """Those that it may write."""
        pitches = self.state.pitches + self.shift
        return np.asarray(pitches[(pitches >= 0) & (pitches < PITCHES)])

    def duration_probabilities(self, rows: Ints) -> Floats:
        """Shape (rows, 2, durations)."""
        probabilities = self.state.duration_probabilities(rows)
        flat = probabilities.reshape(len(rows), 2 * probabilities.shape[2])
        return self._tempered(flat).reshape(probabilities.shape)

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """Shape (rows, `PITCHES`)."""
        probabilities = self.state.pitch_probabilities(rows, durations)
        if self.shift:
            sources = np.arange(PITCHES) - self.shift
            probabilities = probabilities[:, sources % PITCHES] * (sources == sources % PITCHES)
        return self._tempered(probabilities)

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Adds an event to each of these melodies."""
        self.state.advance(rows, self._own(pitches), durations)

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        return evolve(self, state=self.state.select(rows))

    @property
    def is_finite(self) -> bool:
        """Whether it has `numbers` and `at`, as a `FiniteState` does."""
        return isinstance(self.state, FiniteState)

    def numbers(self) -> Ints:
        """One for each melody, if the state `is_finite`."""
        assert isinstance(self.state, FiniteState)
        return self.state.numbers()

    def at(self, numbers: Ints) -> Self:
        """One melody for each number, if the state `is_finite`."""
        assert isinstance(self.state, FiniteState)
        return evolve(self, state=self.state.at(numbers))

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence | None:
        """The model's own words on the next note, if it has any."""
        if not isinstance(self.state, GivesEvidence):
            return None
        return self.state.evidence(row, int(self._own(np.array(pitch))), duration)

    def own_chords(self, rows: Ints) -> list[tuple[Chord, ...]] | None:
        """The chords of each of these melodies, if the model has chords of its own."""
        if not isinstance(self.state, GivesChords):
            return None
        return [self.state.chords(row) for row in rows.tolist()]

    def _own(self, pitches: Ints) -> Ints:
        return np.where(pitches == REST, REST, np.clip(pitches - self.shift, 0, PITCHES - 1))

    def _tempered(self, probabilities: Floats) -> Floats:
        """Each probability to the power of 1 / temperature. At 0, only the likeliest are left."""
        if self.temperature != 1:
            largest = probabilities.max(axis=1, keepdims=True)
            relative = probabilities / np.where(largest > 0, largest, 1)
            power = 1 / self.temperature if self.temperature else np.inf
            probabilities = relative**power
        totals = probabilities.sum(axis=1, keepdims=True)
        return np.asarray(probabilities / np.where(totals > 0, totals, 1))
