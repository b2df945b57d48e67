"""What the melody's agents measure, in one pass over the notes of each phrase."""

from typing import NamedTuple

import numpy as np

from melodyfw import QUARTER, Floats
from melodyfw.compiling import kernel
from melodyfw.music.ragged import Ints
from melodyfw_hmm_gp.trees.grammar import HOLD, REST

CELL = QUARTER // 12
FEATURES = (
    "chord-tones",
    "chord-notes",
    "in-scale",
    "notes-a-bar",
    "steps",
    "mean-interval",
    "distinct-pitches",
    "commonest-duration",
    "silence",
    "halves",
    "last-note",
    "strong-beats",
    "rhythm-surprise",
    "repeats",
    "turns",
    "echo",
    "ending",
)


class Setting(NamedTuple):
    """What surrounds each phrase. The arrays have a row for each, and a column for each `CELL`."""

    tones: Ints
    """The chord, as a bit for each pitch class."""
    earlier: Ints
    """The pitch that begins there in the phrase before, or -1."""
    last_pitch: Ints
    last_root: Ints
    scale: int
    bar: int
    strong: int
    surprise: Floats
    """Bits, by place in the bar and duration, in cells."""


@kernel
def notes_of(
    symbols: Ints, onsets: Ints, durations: Ints, offsets: Ints, low: int
) -> tuple[Ints, Ints, Ints, Ints]:
    """A hold lengthens the note or rest before it. At the start it is silence."""
    notes, starts, count = np.empty((3, len(symbols)), np.int64), np.zeros_like(offsets), 0
    for one in range(len(offsets) - 1):
        sounding = False
        for leaf in range(offsets[one], offsets[one + 1]):
            if symbols[leaf] == HOLD:
                if sounding:
                    notes[2, count - 1] += durations[leaf]
            elif symbols[leaf] == REST:
                sounding = False
            else:
                sounding = True
                notes[0, count], notes[1, count], notes[2, count] = (
                    low + symbols[leaf],
                    onsets[leaf],
                    durations[leaf],
                )
                count += 1
        starts[one + 1] = count
    return notes[0, :count], notes[1, :count], notes[2, :count], starts


@kernel(error_model="numpy")
def measure(
    pitches: Ints, onsets: Ints, durations: Ints, offsets: Ints, rows: Ints, setting: Setting
) -> Floats:
    """Shape (features, phrases). `rows` are the phrases' settings. NaN below two notes."""
    found = np.full((len(FEATURES), len(rows)), np.nan)
    cells, places, longest = (
        len(setting.tones[0]),
        len(setting.surprise),
        len(setting.surprise[0]) - 1,
    )
    ticks, strong = cells * CELL, setting.strong // CELL
    seen, lengths, began = (
        np.zeros(128, np.int64),
        np.zeros(longest + 1, np.int64),
        np.zeros(cells, np.int64),
    )
    for one, row in enumerate(rows):
        first, stop = offsets[one], offsets[one + 1]
        if stop - first < 2:
            continue
        time = fitting = diatonic = distinct = commonest = shared = beats = beats_fitting = (
            echoes
        ) = 0
        struck = moves = steps = repeats = travel = turns = direction = 0
        before, bits = setting.last_pitch[row], 0.0
        for note in range(first, stop):
            pitch, start = pitches[note], onsets[note] // CELL
            end, tone = max((onsets[note] + durations[note]) // CELL, start + 1), pitches[note] % 12
            for cell in range(start, end):
                fitting += setting.tones[row, cell] >> tone & 1
            for cell in range(-(-start // strong) * strong, end, strong):
                beats, beats_fitting = (
                    beats + 1,
                    beats_fitting + (setting.tones[row, cell] >> tone & 1),
                )
            time, diatonic = (
                time + end - start,
                diatonic + (end - start) * (setting.scale >> tone & 1),
            )
            distinct, seen[pitch], length = (
                distinct + (seen[pitch] <= one),
                one + 1,
                min(end - start, longest),
            )
            on_grid = (onsets[note] % CELL == 0) & (durations[note] % CELL == 0)
            lengths[length] += 1
            commonest, began[start] = max(commonest, lengths[length]), one + 1
            shared += (start >= cells // 2) & (began[start - cells // 2] > one)
            bits += setting.surprise[start % places, length * on_grid]
            struck += setting.tones[row, start] >> tone & 1
            echoes += setting.earlier[row, start] == pitch
            if before >= 0:
                move = pitch - before
                moves, travel = moves + 1, travel + abs(move)
                steps, repeats = steps + ((move != 0) & (abs(move) <= 2)), repeats + (move == 0)
                turns += move * direction < 0
                if move:
                    direction = move
            before = pitch
        lengths[:] = 0
        count, held = stop - first, min(durations[stop - 1] / QUARTER, 1)
        closes = (
            (tone == setting.last_root[row])
            + held
            + min((onsets[stop - 1] + durations[stop - 1]) / (ticks - setting.bar / 2), 1)
        )
        values = (
            fitting / time,
            struck / count,
            diatonic / time,
            count * setting.bar / ticks,
            steps / moves,
            travel / moves,
            distinct / 1,
            commonest / count,
            max(1 - time / cells, 0.0),
            2 * shared / count,
            ((setting.tones[row, start] >> tone & 1) + held) / 2,
            beats_fitting / max(beats, 1),
            bits / count,
            repeats / moves,
            turns / moves,
            echoes / count,
            closes / 3,
        )
        for feature, value in enumerate(values):
            found[feature, one] = value
    return found
