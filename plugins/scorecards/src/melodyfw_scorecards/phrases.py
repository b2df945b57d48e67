"""Cuts melodies into phrases, from their notes alone."""

from typing import NamedTuple

import numpy as np
from attrs import frozen

from melodyfw import QUARTER, Floats, Melodies, Meter, option
from melodyfw.music.excerpts import first_downbeats
from melodyfw.music.ragged import Array, Ints, Ragged


@frozen
class Phrasing:
    quarters: float | None = option(
        None, "Quarter notes in a phrase (8; two bars in triple or compound metre).", 1, 1000
    )


class Phrases(NamedTuple):
    notes: Ragged
    """A row for each phrase, whose values are its pitches."""
    onsets: Ints
    """Of each note, from its phrase's line."""
    melodies: Ragged
    """A row for each melody, with a value for each of its phrases."""

    def total(self, per_phrase: Array) -> Floats:
        return np.where(self.melodies.lengths > 0, self.melodies.sum_of(per_phrase), np.nan)


def phrases_of(melodies: Melodies, options: Phrasing) -> Phrases:
    """Lines stand a phrase apart, from the first bar line that the melody does not just lead into.

    The cut for a line is at the onset, within a quarter of a phrase, that follows the longest
    gap between onsets; ties go to the nearest, then the earlier. With none it is on the line.
    """
    notes = melodies.by_melody(melodies.onsets)
    usual = melodies.each(lambda header: (header.meter or Meter(4, 4)).phrase).astype(np.int64)
    width = notes.spread(
        np.full_like(usual, options.quarters * QUARTER) if options.quarters else usual
    )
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
    starts = np.flatnonzero(np.diff(rows << 32 | number, prepend=-1))
    return Phrases(
        Ragged(melodies.pitches, np.append(starts, len(times))),
        times - number * width,
        Ragged(starts, np.searchsorted(starts, melodies.offsets)),
    )
