"""Cuts melodies into phrases, from their notes and bar lines alone.

Every way to divide a melody has a score: the weighted cues of each note that begins a phrase,
and those of each phrase as a whole. The Viterbi algorithm finds the best. This is a semi-Markov
conditional random field.
"""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.phrase_cues import (
    NO_PLACE,
    WEIGHTS,
    Edges,
    edges_of,
    span_cues,
    start_cues,
    weighted,
)
from melodyfw.music.ragged import Array, Floats, Ints

MOST_NOTES = 72
"""The most notes in a phrase whose length was not asked for."""

# Missing a length that was asked for by a quarter of it costs 4, about what a clear start gains.
_STRICTNESS = 64
_NO_NOTE = -1


def phrase_numbers(melodies: Melodies) -> Ints:
    """The phrase of each note, counted from 0 in each melody."""
    begun = melodies.by_melody(np.cumsum(phrase_starts(melodies)))
    return np.asarray(begun.values - begun.spread(begun.first()))


def phrase_starts(
    melodies: Melodies, ticks: int | None = None, weights: Mapping[str, float] = WEIGHTS
) -> Array:
    """Whether each note begins a phrase. A melody's first note always does.

    With `ticks`, phrases are about that long, and the cues only settle where each one begins.
    """
    starts = np.zeros(len(melodies.onsets), bool)
    if not len(starts):
        return starts
    before, after = edges_of(melodies)
    cues = start_cues(melodies, before, after)
    most_notes = MOST_NOTES
    if ticks:
        del cues["in a long melody"]
        most_notes = _most_notes_within(melodies, 2 * ticks)
    start_scores = weighted(cues, weights)

    for _, index in melodies.by_melody(np.arange(len(starts))).blocks(fill=_NO_NOTE):
        notes = np.ascontiguousarray(index.T)
        if ticks:
            ends = melodies.onsets[notes] + melodies.durations[notes]
            span_scores = partial(_closeness, before.take(notes), after.take(notes), ends, ticks)
        else:
            span_scores = partial(_likeness, before.take(notes), after.take(notes), weights)
        firsts = _best_firsts(start_scores[notes], span_scores, most_notes)
        starts[_trace_back(firsts, notes)] = True
    return starts


# Below, a matrix has a column for each melody of a block, and a row for each note.


def _likeness(
    before: Edges, after: Edges, weights: Mapping[str, float], firsts: slice, last: int
) -> Floats:
    """How much like a phrase the notes are, from each of some first notes to a last one."""
    note_counts = last + 1 - np.arange(firsts.start, firsts.stop)
    return weighted(span_cues(note_counts[:, None], before.take(firsts), after.take(last)), weights)


def _closeness(
    before: Edges, after: Edges, ends: Ints, ticks: int, firsts: slice, last: int
) -> Floats:
    """How near those phrases are to a length. A rest may fill one out. The last may be short."""
    onsets = before.time[firsts]
    excess = np.maximum(ends[last] - onsets - ticks, 0)
    shortfall = np.maximum(onsets + ticks - after.time[last], 0)
    shortfall[:, after.place_in_bar[last] == NO_PLACE] = 0
    return np.asarray(-_STRICTNESS * ((excess + shortfall) / ticks) ** 2)


def _best_firsts(
    start_scores: Floats, span_scores: Callable[[slice, int], Floats], most_notes: int
) -> Ints:
    """For each note, where its phrase begins in the best division that ends with that note."""
    firsts = np.zeros(start_scores.shape, np.int64)
    on_starting = start_scores.copy()  # with the score of the best division of the earlier notes
    for last in range(len(start_scores)):
        candidates = slice(max(last + 1 - most_notes, 0), last + 1)
        totals = on_starting[candidates] + span_scores(candidates, last)
        firsts[last] = candidates.start + totals.argmax(axis=0)
        on_starting[last + 1 : last + 2] += totals.max(axis=0)
    return firsts


def _trace_back(firsts: Ints, notes: Ints) -> Ints:
    """The notes that begin phrases, found from the end of each melody backwards."""
    found = []
    columns = np.arange(notes.shape[1])
    stops = np.count_nonzero(notes != _NO_NOTE, axis=0)
    while len(columns):
        stops = firsts[stops - 1, columns]
        found.append(notes[stops, columns])
        columns = columns[stops > 0]
        stops = stops[stops > 0]
    return np.concatenate(found)


def _most_notes_within(melodies: Melodies, ticks: int) -> int:
    """The most notes of one melody that begin in any stretch of that length."""
    rows = melodies.by_melody(melodies.onsets).rows()
    times = melodies.onsets + rows * (melodies.onsets.max() + ticks)
    return int((np.searchsorted(times, times + ticks) - np.arange(len(times))).max())
