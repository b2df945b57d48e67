"""Instances: the steps before some moment of a roll, as a word for each row.

Only the moments that are drawn get their windows built.
"""

from typing import NamedTuple

import numpy as np

from melodyfw import (
    QUARTER,
    Array,
    Ints,
    Key,
    Meter,
    Ragged,
    UserError,
    call_compiled,
    places_in_bar,
)
from melodyfw.compiling import kernel
from melodyfw_modal_tree.logic.intervals import MOST_STEPS, all_steps, bit
from melodyfw_modal_tree.pianoroll import Roll

REST, HOLD, ONSET = range(3)
"""What a step does, and so the classes of the rhythm trees."""
SOUND_ROW, ONSET_ROW, BAR_ROW = range(3)
MARKS = 4
"""The rows of a rhythm window. Those of the marks begin at `BAR_ROW`."""
MARGIN = 48
"""Empty rows above and below a whole roll, so that the widest window fits around any pitch."""
KEYBOARD = (21, 108)


class View(NamedTuple):
    steps: int
    reach: int
    """Rows above and below the pitch in question."""

    @classmethod
    def of(cls, beats: int, octaves: int, tick: int) -> "View":
        if (steps := beats * QUARTER // tick) > MOST_STEPS:
            raise UserError(
                f"A look-back of {beats} beats is {steps} steps, and the limit is {MOST_STEPS}. "
                "Look back "
                f"{MOST_STEPS * tick // QUARTER} beats at most, or use fewer steps in a beat."
            )
        return cls(steps, 12 * octaves)


@kernel
def _pitch_words(
    line: Ints, moments: Ints, past: Ints, centres: Ints, steps: int, reach: int
) -> Array:
    words = np.zeros((len(moments), 2 * reach + 1), np.uint64)
    for one, moment in enumerate(moments):
        for back in range(1, min(past[one], steps) + 1):
            pitch = line[moment - back]
            if pitch >= 0 and abs(pitch - centres[one]) <= reach:
                words[one, pitch - centres[one] + reach] |= bit(steps - back)
    return words


def pitch_words(line: Ragged, moments: Ints, centres: Ints, view: View) -> Array:
    """A row for each semitone around the centre. Before a melody begins there is silence."""
    past = moments - line.offsets[np.searchsorted(line.offsets, moments, "right") - 1]
    columns = (np.array(column, np.int64) for column in (line.values, moments, past, centres))
    return np.asarray(call_compiled(_pitch_words, *columns, *view))


def marks(places: Ints, meter: Meter) -> Array:
    """Shape (steps, 4): whether each begins a bar, a strong beat, a beat and an eighth."""
    return np.stack(
        [places == 0, *(places % size == 0 for size in (meter.strong, meter.beat, QUARTER // 2))],
        axis=1,
    )


def rhythm_words(roll: Roll, moments: Ints, meter: Meter, steps: int) -> Array:
    """Rows for sounding, onsets and the four marks. The marks' last step is the moment itself."""
    flags = np.column_stack(
        [
            roll.pitches.values >= 0,
            roll.onsets,
            marks(places_in_bar(roll.tunes, roll.times)[0], meter),
        ]
    )
    past, words = roll.pitches.places()[moments], np.zeros((len(moments), 6), np.uint64)
    for back in range(steps):
        for rows, shift in ((slice(0, 2), back + 1), (slice(2, 6), back)):
            seen = flags[(moments - shift).clip(0), rows] & (past >= shift)[:, None]
            words[:, rows] |= seen.astype(np.uint64) << np.uint64(steps - 1 - back)
    return words


def rhythm_labels(roll: Roll) -> Ints:
    return np.where(roll.onsets, ONSET, np.where(roll.pitches.values >= 0, HOLD, REST))


def filled(line: Ragged) -> Ragged:
    """Each silence takes the pitch before it."""
    steps = np.arange(len(line.values))
    latest = np.maximum.accumulate(np.where((line.values >= 0) | (line.places() == 0), steps, 0))
    return Ragged(line.values[latest], line.offsets)


def traits(key: Key, usual: tuple[int, int], steps: int) -> Array:
    """Shape (128, 3), as whole rows: outside the scale, in the tonic triad, extreme."""
    pitches = np.arange(128)
    flags = [
        ~np.isin(pitches % 12, key.scale),
        np.isin(pitches % 12, key.scale[:5:2]),
        (pitches < usual[0]) | (pitches > usual[1]),
    ]
    return np.stack(flags, axis=1) * np.uint64(all_steps(steps))


class Cells(NamedTuple):
    """The paper's instances: does this pitch sound at this moment?"""

    line: Ragged
    moments: Ints
    pitches: Ints

    def words(self, view: View) -> Array:
        return pitch_words(self.line, self.moments, self.pitches, view)

    def sounding(self, back: int = 0) -> Array:
        earlier = self.line.values[self.moments - back] == self.pitches
        return np.asarray(earlier & (self.line.places()[self.moments] >= back))


def draw_cells(
    line: Ragged,
    scale: tuple[int, ...],
    count: int,
    positives: float | None,
    crop: bool,
    rng: np.random.Generator,
) -> tuple[Cells, float]:
    """At most `count` distinct cells on the scale's keys, and the true share that sound.

    Other notes are blanked. With `positives`, that share of the cells sound.
    """
    keys = np.flatnonzero(np.isin(np.arange(128) % 12, scale))
    line = Ragged(np.where(np.isin(line.values, keys), line.values, -1), line.offsets)
    used = Ragged(line.values + 1, line.offsets).counts(129)[:, 1:] > 0
    low, high = (
        (used.argmax(axis=1), 127 - used[:, ::-1].argmax(axis=1))
        if crop
        else np.tile(KEYBOARD, (len(line), 1)).T
    )
    first = np.searchsorted(keys, low)
    heights = (np.searchsorted(keys, high, "right") - first) * used.any(axis=1)
    starts, sounding = (
        np.append(0, np.cumsum(heights * line.lengths)),
        np.flatnonzero(line.values >= 0),
    )
    if not len(sounding):
        raise UserError("No note of the tunes lies on the scale's keys.")
    drawn = rng.choice(starts[-1], min(starts[-1], count * (2 if positives else 1)), replace=False)
    tunes = np.searchsorted(starts, drawn, "right") - 1
    step, row = np.divmod(drawn - starts[tunes], heights[tunes])
    moments, pitches = line.offsets[tunes] + step, keys[first[tunes] + row]
    if positives:
        on = rng.choice(sounding, min(len(sounding), round(count * positives)), replace=False)
        off = np.flatnonzero(line.values[moments] != pitches)[
            : round(len(on) * (1 / positives - 1))
        ]
        order = rng.permutation(len(on) + len(off))
        moments, pitches = (
            np.append(on, moments[off])[order],
            np.append(line.values[on], pitches[off])[order],
        )
    return Cells(line, moments, pitches), len(sounding) / starts[-1]
