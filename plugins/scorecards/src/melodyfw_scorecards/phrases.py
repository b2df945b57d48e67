"""Cuts melodies into phrases, from their notes alone."""

from typing import NamedTuple

import numpy as np
from attrs import frozen

from melodyfw import QUARTER, Floats, Melodies, option
from melodyfw.music.phrases import phrase_lines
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
    """The melodies' notes, grouped by phrase."""
    ticks = round(options.quarters * QUARTER) if options.quarters else None
    lines, onsets = phrase_lines(melodies, ticks)
    rows = melodies.by_melody(lines).rows()
    starts = np.flatnonzero(np.diff(rows << 32 | lines, prepend=-1))
    return Phrases(
        Ragged(melodies.pitches, np.append(starts, len(lines))),
        onsets,
        Ragged(starts, np.searchsorted(starts, melodies.offsets)),
    )
