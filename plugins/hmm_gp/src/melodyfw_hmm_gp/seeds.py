"""The HMM's melody: one note or rest for each step, on a path that keeps to the request."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Key, Melodies, Meter, Note, Request, UserError
from melodyfw.music.chords import NO_CHORD
from melodyfw.music.ragged import Array, Floats, Ints, Ragged
from melodyfw.request import Range
from melodyfw_hmm_gp.harmony import numbers_at, tonic_chord, triads
from melodyfw_hmm_gp.hmm.model import Mealy
from melodyfw_hmm_gp.register import OCTAVE, Register
from melodyfw_hmm_gp.trees.grammar import PITCHES, REST, beat_splits

SILENT = OCTAVE
"""The state after the twelve pitch classes above the tonic."""
_MIDDLE = PITCHES / 2
_PULL_TO_MIDDLE = 0.25


def step_of(meter: Meter) -> int:
    """Ticks between the HMM's notes: half a bar, or a third of one in triple time."""
    return meter.bar // beat_splits(meter)[0]


def step_onsets(request: Request) -> Ints:
    """When each step begins, from the primer's end. A chord that begins within one divides it."""
    assert request.ticks
    times = {request.start, *range(0, request.ticks, step_of(request.meter))}
    times.update(chord.onset for chord in request.chords_until(request.ticks))
    return np.array(sorted(time for time in times if time >= request.start))


def state_before(note: Note | None, time: int, key: Key) -> int:
    """The state from which the HMM moves at a time, given the last note before it."""
    if note is None or note.end < time:
        return SILENT
    return (note.pitch - key.tonic) % OCTAVE


def triads_at(melodies: Melodies, times: Ints, key: Key) -> Ints:
    """Shape (melodies, times): the HMM's outputs. Where there is no chord, it is the tonic."""
    rows = Ragged(np.tile(times, len(melodies)), np.arange(len(melodies) + 1) * len(times))
    numbers = numbers_at(melodies, rows, key)
    numbers = np.where(numbers < 0, tonic_chord(key), numbers)
    return triads(numbers).reshape(len(melodies), len(times))


@frozen(eq=False)
class Seeder:
    """Writes the steps of one request, from the end of its primer."""

    machine: Mealy
    register: Register
    onsets: Ints
    ends: Ints
    allowed: Array
    """Shape (steps, states)."""

    @classmethod
    def of(cls, machine: Mealy, register: Register, request: Request) -> Self:
        """Refuses a range that leaves some step with no note."""
        assert request.ticks
        onsets = step_onsets(request)
        ends = np.append(onsets[1:], request.ticks)

        symbols = register.allowed(request, onsets, ends)
        has_note = symbols.any(axis=1)
        if not has_note.all():
            raise _out_of_range(request, int(onsets[has_note.argmin()]))
        from_low = symbols[:, :OCTAVE] | symbols[:, OCTAVE:]
        from_tonic = np.roll(from_low, register.low - request.key.tonic, axis=1)
        may_rest = np.ones(len(onsets), bool)
        if request.constraints or request.primer:
            may_rest[0] = False  # so that there is always a new note
        return cls(machine, register, onsets, ends, np.column_stack([from_tonic, may_rest]))

    def symbols(
        self, harmonies: Melodies, request: Request, decode: str, rng: np.random.Generator
    ) -> Ints:
        """Shape (melodies, steps): a symbol or `REST`, over each melody's chords."""
        given = request.given.notes
        last_note = given[-1] if given else None
        outputs = triads_at(harmonies, self.onsets, request.key)

        # Each pair of a triad and a mask is one output of a machine that has only allowed moves.
        masks, mask_numbers = np.unique(self.allowed, axis=0, return_inverse=True)
        weights = np.concatenate([self.weights_under(mask) for mask in masks])
        machine = Mealy(weights, state_before(last_note, request.start, request.key))
        outputs = outputs + mask_numbers.ravel() * len(self.machine.weights)

        if decode == "viterbi":
            offsets = np.arange(len(outputs) + 1) * len(self.onsets)
            states = machine.viterbi(Ragged(outputs.ravel(), offsets)).reshape(outputs.shape)
        else:
            states = machine.sample(outputs, rng)
        last = last_note.pitch - self.register.low if last_note else _MIDDLE
        return self._in_octaves(states, request.key, last)

    def weights_under(self, allowed: Array) -> Floats:
        """The HMM's weights, without the moves into states that are not allowed.

        Silence loses the same share as the notes do. Otherwise a narrow range would favour rests.
        """
        weights = self.machine.weights
        if allowed.all():
            return weights
        masked: Floats = weights * allowed
        kept = masked[:, :, :SILENT].sum(axis=(1, 2)) / weights[:, :, :SILENT].sum(axis=(1, 2))
        masked[:, :, SILENT] *= kept[:, None]
        return masked

    def notes(self, symbols: Ints, request: Request) -> Melodies:
        """The steps as notes, with nothing for a rest."""
        onsets = np.broadcast_to(self.onsets, symbols.shape)
        durations = np.broadcast_to(self.ends - self.onsets, symbols.shape)
        steps = Melodies.from_grid(self.register.low + symbols, onsets, durations, request.header)
        return steps.keep_notes(symbols.ravel() != REST)

    def steps_at(self, times: Ints) -> Ints:
        """The step that holds each time. A time within the primer takes the first."""
        return np.maximum(np.searchsorted(self.onsets, times, "right") - 1, 0)

    def _in_octaves(self, states: Ints, key: Key, first_aim: float) -> Ints:
        """Each pitch class takes the octave in range that is nearest to the last note."""
        in_range = self.register.in_range
        symbols = np.empty_like(states)
        last = np.full(len(states), first_aim, float)
        for step, state in enumerate(states.T):
            lower = (state + key.tonic - self.register.low) % OCTAVE
            upper = lower + OCTAVE
            aim = last + _PULL_TO_MIDDLE * (_MIDDLE - last)
            upper_is_better = (abs(upper - aim) < abs(lower - aim)) | ~in_range[lower]
            chosen = np.where(upper_is_better & in_range[upper], upper, lower)
            symbols[:, step] = np.where(state == SILENT, REST, chosen)
            last = np.where(state == SILENT, last, chosen)
        return symbols


def _out_of_range(request: Request, time: int) -> UserError:
    limits = request.constraint(Range)
    assert limits, "two octaves hold a note of any chord"
    chords = request.chords_until(time + 1)
    if chords and chords[-1].name != NO_CHORD:
        missing = f"no note of the chord {chords[-1].name}"
    else:
        missing = f"no note of {request.key}"
    return UserError(
        f"{limits.text} holds {missing}, and the chords call for one at "
        f"{request.place_in_words(time)}. Widen the range, or change the chords."
    )
