"""A note model with a `FiniteState`, as a chain that can be decoded exactly."""

import numpy as np

from melodyfw import QUARTER
from melodyfw.models import NOTE, SILENCE, AdjustedState
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.request import REST
from melodyfw_constrained.decoding.chain import Edges, TooLarge

_FINEST_GRID = QUARTER // 24  # holds 32nd notes, and triplets of sixteenths
_MOST_CONTEXTS = 20_000
_LEAST_JOIN = 1e-6  # a given note that the model would never write is unlikely, but not impossible


def decodable_durations(durations: Ints) -> Ints:
    """Those on the decoder's grid, if there are any. A finer one has too many times to list."""
    on_grid = durations[durations % _FINEST_GRID == 0]
    return np.asarray(on_grid if len(on_grid) else durations)


class ModelChain:
    """A context is a state of the model, numbered in the order in which it was first met."""

    cuts_events = True
    remembers_duration = False

    def __init__(self, state: AdjustedState, has_rests: bool) -> None:
        """`state` has one empty melody."""
        self.pitches = np.append(state.pitches, REST)
        self.durations = decodable_durations(state.durations)
        self.has_rests = has_rests
        self._state = state
        self._context_of = {int(state.numbers()[0]): 0}

    def edges(self, contexts: Ints) -> Edges:
        """Asks the model for every duration, and then for every pitch of each."""
        columns = np.searchsorted(self._state.durations, self.durations)
        by_duration = self._at(contexts).duration_probabilities(_rows(contexts))[:, :, columns]
        note_parents, note_steps = np.nonzero(by_duration[:, NOTE])
        by_pitch = self._at(contexts[note_parents]).pitch_probabilities(
            _rows(note_parents), self.durations[note_steps]
        )[:, self.pitches[:-1]]
        by_pitch *= by_duration[note_parents, NOTE, note_steps, None]
        pairs, note_symbols = np.nonzero(by_pitch)
        rest_parents, rest_steps = np.nonzero(by_duration[:, SILENCE])

        parents = np.append(note_parents[pairs], rest_parents)
        symbols = np.append(note_symbols, np.full(len(rest_parents), len(self.pitches) - 1))
        steps = np.append(note_steps[pairs], rest_steps)
        probabilities = np.append(
            by_pitch[pairs, note_symbols], by_duration[rest_parents, SILENCE, rest_steps]
        )
        after = self._advanced(contexts[parents], self.pitches[symbols], self.durations[steps])
        return Edges(parents, symbols, steps, probabilities, after)

    def follow(self, contexts: Ints, pitch: int, duration: int) -> Ints:
        """Each context after a given event."""
        size = len(contexts)
        return self._advanced(contexts, np.full(size, pitch), np.full(size, duration))

    def probability(self, contexts: Ints, pitch: int, duration: int) -> Floats:
        """That of the pitch, given the duration. A rest joins on to anything."""
        if pitch == REST:
            return np.ones(len(contexts))
        durations = np.full(len(contexts), duration)
        probabilities = self._at(contexts).pitch_probabilities(_rows(contexts), durations)
        return np.asarray(np.maximum(probabilities[:, pitch], _LEAST_JOIN))

    def shorter(self, contexts: Ints) -> list[Ints]:
        """A model's state can only be forgotten as a whole."""
        return [np.zeros_like(contexts)]

    def possible_durations(self, times: Ints) -> Array:
        """Any, since the model does not know the time."""
        return np.ones((len(times), len(self.durations)), bool)

    def duration_weights(self, times: Ints, last: Ints) -> Floats:
        """All 1, since the edges hold the durations' probabilities."""
        return np.broadcast_to(1.0, (len(times), len(self.pitches), len(self.durations)))

    def _at(self, contexts: Ints) -> AdjustedState:
        numbers = np.fromiter(self._context_of, np.int64, len(self._context_of))
        return self._state.at(numbers[contexts])

    def _advanced(self, contexts: Ints, pitches: Ints, durations: Ints) -> Ints:
        state = self._at(contexts)
        state.advance(_rows(contexts), pitches, durations)
        numbers, places = np.unique(state.numbers(), return_inverse=True)
        known = self._context_of
        found = [known.setdefault(number, len(known)) for number in numbers.tolist()]
        if len(known) > _MOST_CONTEXTS:
            raise TooLarge
        return np.array(found, np.int64)[places]


def _rows(array: Ints) -> Ints:
    return np.arange(len(array))
