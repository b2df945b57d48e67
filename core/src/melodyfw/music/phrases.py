"""Cuts melodies into phrases, from their notes alone."""

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.excerpts import first_downbeats
from melodyfw.music.ragged import Ints
from melodyfw.music.time import COMMON_TIME


def phrase_numbers(melodies: Melodies) -> Ints:
    """The phrase of each note, counted from 0 in each melody."""
    notes = melodies.by_melody(melodies.onsets)
    lines, _ = phrase_lines(melodies)
    changes = np.cumsum(np.diff(lines, prepend=0) != 0)
    return np.asarray(changes - notes.spread(melodies.by_melody(changes).first()))


def phrase_lines(melodies: Melodies, ticks: int | None = None) -> tuple[Ints, Ints]:
    """For each note, the number of its phrase's line, and its onset from that line.

    Lines stand a phrase apart, from the first bar line that the melody does not just lead into.
    The cut for a line is at the onset, within a quarter of a phrase, that follows the longest
    gap between onsets; ties go to the nearest, then the earlier. With none it is on the line.
    """
    notes = melodies.by_melody(melodies.onsets)
    usual = melodies.each(lambda header: (header.meter or COMMON_TIME).phrase).astype(np.int64)
    width = notes.spread(np.full_like(usual, ticks) if ticks else usual)
    origin = first_downbeats(melodies)
    times, rows = melodies.onsets - notes.spread(origin), notes.rows()
    ends = notes.spread(melodies.by_melody(times + melodies.durations).last(0))
    line = np.maximum((times + width // 2) // width, 0)
    away, gaps = times - line * width, np.diff(times, prepend=0)
    near_line = (
        np.cumsum(np.diff(rows << 32 | line, prepend=-1) > 0) - 1
    )  # notes with the same nearest line
    eligible = (4 * abs(away) <= width) & (notes.places() > 0) & (line * width < ends)
    candidates = np.flatnonzero(eligible)
    worst_first = candidates[
        np.lexsort((-away[candidates], -abs(away[candidates]), gaps[candidates]))
    ]
    cuts = np.zeros(len(times), np.int64)
    rank = np.full(len(times), -1)
    np.maximum.at(rank, near_line[worst_first], np.arange(len(worst_first)))
    cuts[rank >= 0] = away[worst_first[rank[rank >= 0]]]
    number = np.maximum(line - (away < cuts[near_line]), 0)
    return number, times - number * width
