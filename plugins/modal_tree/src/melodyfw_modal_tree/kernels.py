"""The compiled loops behind `TreeState`, which turn the trees' steps into events.

At each step the rhythm trees give the probabilities of rest, hold and onset. A note of d steps is
an onset, d - 1 holds, and then a step that does not hold. That last step is also the first of the
next event. So the note takes only the probability 1 - P(hold) from it, and the next event takes
P(its own kind) / (1 - P(hold)). A rest cannot be held, so it ends with an onset, and a note then
follows for certain. The product over a melody's events is thus the product over its steps.
"""

from typing import NamedTuple

import numpy as np

from melodyfw.compiling import kernel
from melodyfw.models import NOTE, PITCHES, SILENCE
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw_modal_tree.logic.intervals import ONE, ZERO, bit, bit_kernel
from melodyfw_modal_tree.logic.tree import Walker, add_up_leaves
from melodyfw_modal_tree.pulse import Pulse
from melodyfw_modal_tree.windows import (
    BAR_ROW,
    HOLD,
    MARGIN,
    MARKS,
    ONSET,
    ONSET_ROW,
    REST,
    SOUND_ROW,
)

NO_PITCH = -1


class Histories(NamedTuple):
    """What the trees see of some melodies. Each array has a row for each melody."""

    rhythm: Array
    """Shape (melodies, 6): the window of the rhythm trees."""
    roll: Array
    """Shape (melodies, 128 and a `MARGIN` either side): a word for each pitch."""
    places: Ints
    """Of the next step, in the `Pulse`."""
    last_pitches: Ints
    """`NO_PITCH` before the first note."""
    resting: Array
    """The last event was a rest."""
    owes_step: Array
    """The last note was too short to have a step. It takes the first of any rest after it."""


class Lengths(NamedTuple):
    """The fields of `Limits` that bear on durations."""

    longest: int
    overrun: float
    ends_notes: bool
    opens_with_note: bool
    negligible: float


@bit_kernel
def _add_step(
    window: Array, kind: int, place: int, has_begun: bool, pulse: Pulse, steps: int
) -> int:
    """Moves a rhythm window on by one step of some kind, and gives the next step's place."""
    latest = bit(steps - 1)
    place = int(pulse.following[place])
    for row in range(len(window)):
        window[row] >>= ONE
    if kind != REST:
        window[SOUND_ROW] |= latest
    if kind == ONSET:
        window[ONSET_ROW] |= latest
    if not has_begun and pulse.marks[place, 0]:  # a melody begins in the bar of its first note
        for row in range(len(window)):
            window[row] = ZERO
    for mark in range(MARKS):
        if pulse.marks[place, mark]:
            window[BAR_ROW + mark] |= latest
    return place


@kernel
def add_events(
    past: Histories, rows: Ints, pitches: Ints, lengths: Ints, pulse: Pulse, steps: int
) -> None:
    """Adds an event of `lengths` steps to each of these melodies. `steps` is the look-back."""
    for index, row in enumerate(rows):
        is_note = pitches[index] >= 0
        length = lengths[index]
        if is_note:
            past.last_pitches[row] = pitches[index]
        begins = is_note or past.owes_step[row]
        past.resting[row] = not is_note
        past.owes_step[row] = begins and length == 0
        pitch = past.last_pitches[row]

        window = past.rhythm[row]
        for step in range(length):
            kind = HOLD if is_note else REST
            if begins and step == 0:
                kind = ONSET
            past.places[row] = _add_step(
                window, kind, past.places[row], pitch != NO_PITCH, pulse, steps
            )

        if pitch == NO_PITCH or length == 0:
            continue
        roll = past.roll[row]
        if length >= steps:
            roll[:] = ZERO
        else:
            for word in range(len(roll)):
                roll[word] >>= np.uint64(length)
        for back in range(min(length, steps)):  # through a rest, the pitch trees hear its pitch on
            roll[MARGIN + pitch] |= bit(steps - 1 - back)


@kernel
def event_probabilities(
    trees: Walker, past: Histories, rows: Ints, pulse: Pulse, limits: Lengths, most_steps: int
) -> Floats:
    """Shape (rows, 2, most_steps): of a note, and of a rest, that lasts 1, 2, ... steps."""
    result = np.zeros((len(rows), 2, most_steps))
    window = np.empty(past.rhythm.shape[1], np.uint64)
    votes = np.empty(3)
    for index, row in enumerate(rows):
        of_rest = _rest_probability(trees, past, row, limits, votes)
        for kind in (NOTE, SILENCE):
            total = of_rest if kind == SILENCE else 1 - of_rest
            out = result[index, kind]
            _walk(trees, past, row, pulse, limits, kind == NOTE, total, 0.0, window, votes, out)
    return result


@kernel
def draw_events(
    trees: Walker,
    past: Histories,
    rows: Ints,
    pulse: Pulse,
    limits: Lengths,
    most_steps: int,
    uniforms: Floats,
) -> tuple[Ints, Ints]:
    """The kind and the steps of an event for each row, by inverting `event_probabilities`.

    The trees are asked only about the steps up to the end of the event that is drawn.
    """
    kinds = np.empty(len(rows), np.int64)
    lengths = np.empty(len(rows), np.int64)
    window = np.empty(past.rhythm.shape[1], np.uint64)
    votes = np.empty(3)
    unused = np.empty(most_steps)
    for index, row in enumerate(rows):
        of_rest = _rest_probability(trees, past, row, limits, votes)
        is_note = uniforms[index] < 1 - of_rest
        total = 1 - of_rest if is_note else of_rest
        beyond = (1 - of_rest if is_note else 1.0) - uniforms[index]
        kinds[index] = NOTE if is_note else SILENCE
        lengths[index] = _walk(
            trees, past, row, pulse, limits, is_note, total, beyond, window, votes, unused
        )
    return kinds, lengths


@bit_kernel
def _rest_probability(
    trees: Walker, past: Histories, row: int, limits: Lengths, votes: Floats
) -> float:
    """That the next event is a rest. `votes` is working space."""
    if past.resting[row] or (limits.opens_with_note and past.last_pitches[row] == NO_PITCH):
        return 0.0
    add_up_leaves(trees, past.rhythm[row], votes)
    return float(votes[REST] / (votes[REST] + votes[ONSET]))


@bit_kernel
def _walk(
    trees: Walker,
    past: Histories,
    row: int,
    pulse: Pulse,
    limits: Lengths,
    is_note: bool,
    total: float,
    beyond: float,
    window: Array,
    votes: Floats,
    out: Floats,
) -> int:
    """Shares the `total` probability of a note, or a rest, among the lengths in `out`.

    It stops once no more than `beyond` is left for longer ones, and gives the length that it
    reached. `window` and `votes` are working space.
    """
    has_begun = is_note or past.last_pitches[row] != NO_PITCH
    for word in range(len(window)):
        window[word] = past.rhythm[row, word]
    place = past.places[row]
    survival = total
    goes_on = 0.0
    for length in range(1, len(out) + 1):
        if length == 1 or survival >= limits.negligible:
            step = REST
            if is_note:
                step = ONSET if length == 1 else HOLD
            place = _add_step(window, step, place, has_begun, pulse, trees.steps)
            add_up_leaves(trees, window, votes)
            goes_on = _goes_on(votes, is_note)
        share = goes_on
        if is_note and length == limits.longest:
            share = _scaled_odds(share, limits.overrun)
        if length == len(out) and (limits.ends_notes or not is_note):
            share = 0.0
        out[length - 1] = survival * (1 - share)
        survival *= share
        if survival <= beyond:
            return length
    return len(out)


@bit_kernel
def _goes_on(votes: Floats, is_note: bool) -> float:
    """The probability that the next step carries on a note, or a rest."""
    if is_note:
        return float(votes[HOLD] / (votes[REST] + votes[HOLD] + votes[ONSET]))
    return float(votes[REST] / (votes[REST] + votes[ONSET]))


@bit_kernel
def _scaled_odds(probability: float, factor: float) -> float:
    scaled = factor * probability
    return scaled / (scaled + 1 - probability)


@bit_kernel
def pitch_window(roll: Array, pitch: int, traits: Array, window: Array) -> None:
    """Fills the window of the pitch trees: the roll's rows around a pitch, and then its traits."""
    around = len(window) - traits.shape[1]
    lowest = MARGIN + pitch - around // 2
    for row in range(around):
        window[row] = roll[lowest + row]
    for trait in range(traits.shape[1]):
        window[around + trait] = traits[pitch, trait]


@kernel
def pitch_probabilities(
    trees: Walker,
    rolls: Array,
    rows: Ints,
    candidates: Ints,
    rare_pitches: Floats,
    traits: Array,
    height: int,
) -> Floats:
    """Shape (rows, 128). The candidates share, by their odds, what the rare pitches leave.

    `height` is the number of rows in a window.
    """
    result = np.empty((len(rows), PITCHES))
    window = np.empty(height, np.uint64)
    votes = np.empty(2)
    odds = np.empty(len(candidates))
    left = 1 - rare_pitches.sum()
    for index, row in enumerate(rows):
        roll = rolls[row]
        for place, pitch in enumerate(candidates):
            pitch_window(roll, pitch, traits, window)
            add_up_leaves(trees, window, votes)
            odds[place] = votes[1] / votes[0]
        scale = left / odds.sum()
        for pitch in range(PITCHES):
            result[index, pitch] = rare_pitches[pitch]
        for place, pitch in enumerate(candidates):
            result[index, pitch] = scale * odds[place]
    return result
