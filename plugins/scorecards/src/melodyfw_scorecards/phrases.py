"""Melodies as rows of phrases, for R, I and D."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from attrs import field, frozen

from melodyfw import QUARTER, Floats, Melodies, option
from melodyfw.music.phrase_cues import nearest_bar_lines
from melodyfw.music.phrases import phrase_starts
from melodyfw.music.ragged import Array, Ints, Ragged


@frozen
class Phrasing:
    quarters: float | None = option(
        None, "Quarter notes in a phrase, roughly (found from the notes).", 1, 1000
    )


class Phrases(NamedTuple):
    notes: Ragged
    """A row for each phrase, whose values are its pitches."""
    onsets: Ints
    """Of each note, from the bar line nearest to its phrase's first note."""
    melodies: Ragged
    """A row for each melody, with a value for each of its phrases."""

    def total(self, per_phrase: Array) -> Floats:
        return np.where(self.melodies.lengths > 0, self.melodies.sum_of(per_phrase), np.nan)


@frozen
class _Question:
    """Equal to another about the very same batch, which cannot have changed."""

    melodies: Melodies = field(eq=id)
    ticks: int | None


def phrases_of(melodies: Melodies, options: Phrasing) -> Phrases:
    """The melodies' notes, grouped by phrase."""
    ticks = round(options.quarters * QUARTER) if options.quarters else None
    return _phrases(_Question(melodies, ticks))


@lru_cache(maxsize=1)  # each phrase criterion asks about the same batch in turn
def _phrases(question: _Question) -> Phrases:
    melodies = question.melodies
    starts = np.flatnonzero(phrase_starts(melodies, question.ticks))
    notes = Ragged(melodies.pitches, np.append(starts, len(melodies.pitches)))
    return Phrases(
        notes,
        melodies.onsets - notes.spread(nearest_bar_lines(melodies)[starts]),
        Ragged(starts, np.searchsorted(starts, melodies.offsets)),
    )
