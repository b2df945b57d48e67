"""Has a note model follow melodies that are already written: to predict notes, or explain them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.models.adjusted import AdjustedModel
from melodyfw.models.contract import (
    NOTE,
    PITCHES,
    SILENCE,
    Context,
    Evidence,
    ListensAtOnce,
    NoteModel,
    NoteState,
)
from melodyfw.music.bars import bar_number
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Melody
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Floats, Ints, offsets_of
from melodyfw.request import Request, events_of

_LEAST_SHOWN = 0.005  # an alternative that is less likely is left out of a reason
_NOTES_OF_CONTEXT = 3
_NOTES_AT_ONCE = 2048  # roughly; a model may need a large array for each


class Prediction(NamedTuple):
    """What a model expected of each note, from all that came before it."""

    pitch: Floats
    """Shape (notes, 128): the probability of every MIDI number, given the note's duration."""
    duration: Floats
    """The probability of the note's own duration, given that a note comes."""


class Expectation(NamedTuple):
    """A `Prediction`, with the model's uncertainty about each duration."""

    pitch: Floats
    duration: Floats
    duration_entropy: Floats
    """In bits. All the durations that the model does not know count as one."""


class Reason(NamedTuple):
    """Why a generator wrote one note."""

    context: str
    options: Mapping[str, float]
    """The alternatives, and this note among them, each with its probability."""
    because: str
    """The training passage, rule, constraint or agent behind it."""
    unit: str = "Chances"

    def lines(self, most: int = 6) -> list[str]:
        """The reason as text, with at most so many alternatives."""
        likeliest = sorted(self.options.items(), key=lambda option: -option[1])
        shown = [f"{name} {probability:.0%}" for name, probability in likeliest[:most]]
        if len(likeliest) > most:
            shown.append("...")
        options = f"{self.unit}: {', '.join(shown)}" if shown else ""
        return [line for line in (self.context, options, self.because) if line]


GIVEN = Reason("", {}, "Given in the primer.")


def predict_notes(model: NoteModel, melodies: Melodies) -> Prediction:
    """The model's expectation of every note. It hears the rests, but is not tested on them."""
    expected = expectation_of(model, melodies)
    return Prediction(expected.pitch, expected.duration)


def entropy_of(probabilities: Floats) -> Floats:
    """The entropy of each row, in bits."""
    logarithms = np.log2(np.where(probabilities > 0, probabilities, 1))
    return np.asarray(-(probabilities * logarithms).sum(axis=1))


def expectation_of(model: NoteModel, melodies: Melodies) -> Expectation:
    """As `predict_notes`, with the entropy of each duration."""
    headers = [melodies.headers[index] for index in melodies.header_index.tolist()]
    state = model.start(Context(headers))
    pitch = np.empty((len(melodies.pitches), PITCHES))
    duration = np.empty(len(melodies.pitches))
    duration_entropy = np.empty(len(melodies.pitches))
    listen = _at_once if isinstance(state, ListensAtOnce) else _step_by_step
    for notes, of_pitches, of_durations in listen(state, melodies):
        pitch[notes] = of_pitches
        duration[notes] = _own_durations(of_durations, state.durations, melodies.durations[notes])
        of_any_other = np.maximum(1 - of_durations.sum(axis=1), 0)
        duration_entropy[notes] = entropy_of(np.column_stack([of_durations, of_any_other]))
    return Expectation(pitch, duration, duration_entropy)


def explain_notes(model: AdjustedModel, melody: Melody, request: Request) -> list[Reason]:
    """For each note: the pitches that the model weighed, and its evidence if it gives any."""
    state = model.start(Context([melody.header], request, finished=melody))
    names = [pitch_name(pitch, request.key.signature) for pitch in range(PITCHES)]
    given = {note.onset for note in request.given.notes}
    unit = "Chances before the constraints" if request.constraints else "Chances"
    reasons = []
    for rows, [number] in _follow(state, Melodies.of(evolve(melody, closing_rest=0))):
        pitch, onset, duration = melody.notes[number]
        if onset in given:
            reasons.append(GIVEN)
            continue
        [probabilities] = state.pitch_probabilities(rows, np.array([duration]))
        shown = {*np.flatnonzero(probabilities >= _LEAST_SHOWN).tolist(), pitch}
        options = {names[other]: float(probabilities[other]) for other in sorted(shown)}
        evidence = state.evidence(0, pitch, duration) or _bare_evidence(melody, number, names)
        because = _repetition(melody, onset, request) or _with_rules(evidence.because, request)
        reasons.append(Reason(evidence.context, options, because, unit))
    return reasons


def _at_once(state: NoteState, melodies: Melodies) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Some notes' places in the batch, with the probabilities of their pitches and durations."""
    groups = melodies.offsets[:-1] // _NOTES_AT_ONCE
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        notes = np.arange(melodies.offsets[rows[0]], melodies.offsets[rows[-1] + 1])
        listener = state.select(rows)
        assert isinstance(listener, ListensAtOnce)
        of_pitches, of_durations = listener.listen(melodies[rows])
        yield notes, of_pitches, of_durations


def _step_by_step(state: NoteState, melodies: Melodies) -> Iterator[tuple[Ints, Floats, Floats]]:
    """The same as `_at_once`, for any state."""
    for rows, notes in _follow(state, melodies):
        of_events = state.duration_probabilities(rows)
        of_a_note = 1 - of_events[:, SILENCE].sum(axis=1, keepdims=True)
        of_pitches = state.pitch_probabilities(rows, melodies.durations[notes])
        yield notes, of_pitches, of_events[:, NOTE] / of_a_note


def _follow(state: NoteState, melodies: Melodies) -> Iterator[tuple[Ints, Ints]]:
    """Advances through the melodies side by side, pausing before each one's every note.

    It yields the melodies that have a note next, and those notes' places in the batch.
    """
    events, owners = events_of(melodies, opening_rest=True)
    counts = np.bincount(owners, minlength=len(melodies))
    firsts = offsets_of(counts)[:-1]
    for step in range(counts.max(initial=0)):
        rows = np.flatnonzero(counts > step)
        places = firsts[rows] + step
        sounding = events.pitch[places] >= 0
        if sounding.any():
            notes = melodies.offsets[rows] + events.number[places]
            yield rows[sounding], notes[sounding]
        state.advance(rows, events.pitch[places], events.duration[places])


def _own_durations(probabilities: Floats, known: Ints, durations: Ints) -> Floats:
    """Each note's probability of its duration. An unknown one takes what its row lacks of 1."""
    columns = np.searchsorted(known, durations).clip(max=len(known) - 1)
    of_known = probabilities[np.arange(len(durations)), columns]
    of_any_other = np.maximum(1 - probabilities.sum(axis=1), 0)
    return np.asarray(np.where(known[columns] == durations, of_known, of_any_other))


def _bare_evidence(melody: Melody, number: int, names: list[str]) -> Evidence:
    earlier = melody.pitches[max(number - _NOTES_OF_CONTEXT, 0) : number]
    context = f"After {' '.join(names[pitch] for pitch in earlier)}" if earlier else "At the start"
    return Evidence(context, "Drawn from the model's probabilities.")


def _repetition(melody: Melody, onset: int, request: Request) -> str | None:
    for copy in request.form.copies if request.form else ():
        if copy.start <= onset - request.origin < copy.end:
            return f"The form repeats it from bar {bar_number(melody, onset - copy.delay)}."
    return None


def _with_rules(because: str, request: Request) -> str:
    if not request.constraints:
        return because
    return f"{because} Drawn to fit {'; '.join(rule.text for rule in request.constraints)}."
