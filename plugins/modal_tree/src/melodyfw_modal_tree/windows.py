"""Instances: the steps before some moment of a roll, as a word for each row.

Only the moments that are drawn get their windows built.
"""

from typing import NamedTuple

import numpy as np

from melodyfw import QUARTER, Key, Meter, UserError
from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.bars import places_in_bar
from melodyfw.music.ragged import Array, Ints, Ragged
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
    """The size of a window."""

    steps: int
    reach: int
    """Rows above and below the pitch in question."""

    @classmethod
    def of(cls, beats: int, octaves: int, tick: int) -> "View":
        """Refuses a look-back whose steps do not fit in a word."""
        steps = beats * QUARTER // tick
        if steps > MOST_STEPS:
            most_beats = MOST_STEPS * tick // QUARTER
            raise UserError(
                f"A look-back of {beats} beats is {steps} steps, and the limit is {MOST_STEPS}. "
                f"Look back {most_beats} beats at most, or use fewer steps in a beat."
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
    divisions = [places % size == 0 for size in (meter.strong, meter.beat, QUARTER // 2)]
    return np.stack([places == 0, *divisions], axis=1)


def rhythm_words(roll: Roll, moments: Ints, meter: Meter, steps: int) -> Array:
    """Rows for sounding, onsets and the four marks. The marks' last step is the moment itself."""
    places, _ = places_in_bar(roll.tunes, roll.times)
    flags = np.column_stack([roll.pitches.values >= 0, roll.onsets, marks(places, meter)])
    elapsed = roll.pitches.places()[moments]
    words = np.zeros((len(moments), BAR_ROW + MARKS), np.uint64)
    note_rows = slice(0, BAR_ROW)
    mark_rows = slice(BAR_ROW, None)
    for back in range(steps):
        for rows, shift in ((note_rows, back + 1), (mark_rows, back)):
            seen = flags[(moments - shift).clip(0), rows] & (elapsed >= shift)[:, None]
            words[:, rows] |= seen.astype(np.uint64) << np.uint64(steps - 1 - back)
    return words


def rhythm_labels(roll: Roll) -> Ints:
    """`REST`, `HOLD` or `ONSET` for each step."""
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
        """Each cell's window."""
        return pitch_words(self.line, self.moments, self.pitches, view)

    def sounding(self, back: int = 0) -> Array:
        """Whether each cell's pitch sounds, so many steps earlier."""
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
    sounding = np.flatnonzero(line.values >= 0)
    if not len(sounding):
        raise UserError("No note of the tunes lies on the scale's keys.")

    # The cells of all the tunes are numbered in a row, step by step and from the lowest key up.
    first_keys, heights = _key_ranges(line, keys, crop)
    starts = np.append(0, np.cumsum(heights * line.lengths))
    total = starts[-1]
    wanted = 2 * count if positives else count  # enough silent ones are then among them
    drawn = rng.choice(total, min(total, wanted), replace=False)
    tunes = np.searchsorted(starts, drawn, "right") - 1
    step, row = np.divmod(drawn - starts[tunes], heights[tunes])
    moments = line.offsets[tunes] + step
    pitches = keys[first_keys[tunes] + row]
    if positives:
        on = rng.choice(sounding, min(len(sounding), round(count * positives)), replace=False)
        silent = np.flatnonzero(line.values[moments] != pitches)
        off = silent[: round(len(on) * (1 / positives - 1))]
        order = rng.permutation(len(on) + len(off))
        moments = np.append(on, moments[off])[order]
        pitches = np.append(line.values[on], pitches[off])[order]
    return Cells(line, moments, pitches), len(sounding) / total


def _key_ranges(line: Ragged, keys: Ints, crop: bool) -> tuple[Ints, Ints]:
    """For each tune's roll: the place of its lowest row among `keys`, and its number of rows."""
    used = Ragged(line.values + 1, line.offsets).counts(129)[:, 1:] > 0
    if crop:
        low = used.argmax(axis=1)
        high = 127 - used[:, ::-1].argmax(axis=1)
    else:
        low = np.full(len(line), KEYBOARD[0])
        high = np.full(len(line), KEYBOARD[1])
    first = np.searchsorted(keys, low)
    heights = np.searchsorted(keys, high, "right") - first
    return first, np.where(used.any(axis=1), heights, 0)
