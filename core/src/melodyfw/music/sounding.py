"""What sounds at given times, in many melodies at once. `times` has a row for each melody."""

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.chords import NO_CHORD, parse_chord
from melodyfw.music.ragged import Ints, Ragged, offsets_of


def _latest(rows: Ints, onsets: Ints, wanted_rows: Ints, times: Ints) -> Ints:
    """The last event of the wanted row that has begun by each time, or -1."""
    found = np.searchsorted(rows << 40 | onsets, wanted_rows << 40 | times, "right") - 1
    return np.where(np.append(rows, -1)[found] == wanted_rows, found, -1)


def pitches_at(melodies: Melodies, times: Ragged) -> Ints:
    """-1 in a silence."""
    notes = _latest(
        melodies.by_melody(melodies.onsets).rows(), melodies.onsets, times.rows(), times.values
    )
    ends = np.append(melodies.onsets + melodies.durations, 0)
    return np.where(ends[notes] > times.values, np.append(melodies.pitches, -1)[notes], -1)


def chords_at(melodies: Melodies, times: Ragged) -> tuple[Ints, list[str]]:
    """An index for each time, and the names that they stand for. The first is `NO_CHORD`."""
    names = {NO_CHORD: 0}
    chords = [
        (row, onset, names.setdefault(name, len(names)))
        for row, header in enumerate(melodies.headers)
        for name, onset in header.chords
    ]
    rows, onsets, codes = np.array(chords, np.int64).reshape(-1, 3).T
    found = _latest(rows, onsets, times.spread(melodies.header_index), times.values)
    return np.append(codes, 0)[found], list(names)


def tone_masks(names: list[str]) -> Ints:
    """For each chord, a bit for each of its pitch classes."""
    return np.array(
        [0 if n == NO_CHORD else sum(1 << t for t in parse_chord(n).tones) for n in names]
    )


def every(steps: Ints | int, melodies: Melodies) -> Ragged:
    """The multiples of a step, or of one for each melody, until the melody's end."""
    ends = melodies.by_melody(melodies.onsets + melodies.durations).last(0)
    offsets = offsets_of(-(-ends // steps))
    grid = Ragged(np.empty(offsets[-1], np.int64), offsets)
    return Ragged(grid.places() * grid.spread(np.broadcast_to(steps, len(melodies))), offsets)
