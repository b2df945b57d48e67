"""The signs that a phrase begins at a note, or that some notes make a phrase, and their weights."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from melodyfw.music.bars import places_in_bar
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Array, Floats, Ints, ranks

WEIGHTS: Mapping[str, float] = {
    "any start": -1.56,
    "after a long note": 1.68,
    "after a fall": 0.61,
    "by a leap": 0.45,
    "on the opening's beat": 0.42,
    "at a fourth bar": 0.37,
    "a repeat begins": 1.15,
    "a repeat has ended": 0.99,
    "in a long melody": -8.59,
    "size": 1.79,
    "size squared": -0.90,
    "whole bars": 0.78,
    "two, four or eight bars": 1.04,
}
"""Log odds for a unit of each cue. `benchmarks.phrases` fits them to phrases that people marked."""

NO_PLACE = -1
"""The place in the bar of the edge that ends a melody."""

# People mark the lines of a short song, and the sections of a long one. A melody counts as
# short up to this many notes, and as long from twice as many.
_SHORT_MELODY = 100
_USUAL_NOTES = 8
_OCTAVE = 12
# How many moves from note to note must recur for a repeat to begin, and to end. Both are even.
_OPENING_MOVES = 8
_CLOSING_MOVES = 4


class Edges(NamedTuple):
    """Places where a phrase may begin or end."""

    time: Ints
    """The onset of a phrase's first note, or that of the note after its last."""
    place_in_bar: Ints
    bar: Ints
    """The number of the nearest bar line, from 0 for the one nearest to the melody's first note."""

    def take(self, index: Array | slice | int) -> "Edges":
        """Some of the edges."""
        return Edges(self.time[index], self.place_in_bar[index], self.bar[index])


def nearest_bar_lines(melodies: Melodies) -> Ints:
    """The time of the bar line nearest to each note. The middle of a bar leads to the next."""
    places, bar_lengths = places_in_bar(melodies, melodies.by_melody(melodies.onsets))
    previous = melodies.onsets - places
    return np.where(2 * places >= bar_lengths, previous + bar_lengths, previous)


def edges_of(melodies: Melodies) -> tuple[Edges, Edges]:
    """For each note, the edge of a phrase that begins with it, and of one that ends with it."""
    notes = melodies.by_melody(melodies.onsets)
    places, bar_lengths = places_in_bar(melodies, notes)
    lines = nearest_bar_lines(melodies)
    bars_moved = np.rint((lines - _neighbours(melodies, lines, -1)) / bar_lengths)
    bars = np.cumsum(bars_moved.astype(np.int64))
    bars -= notes.spread(melodies.by_melody(bars).first())

    # A melody's last phrase runs to the end of its bar, and no phrase follows it on any beat.
    ends = melodies.onsets + melodies.durations
    is_last = notes.places() == notes.spread(notes.lengths - 1)
    closing_bars = bars + np.ceil((ends - lines) / bar_lengths).astype(np.int64)
    after = Edges(
        time=ends + melodies.rests(),
        place_in_bar=np.where(is_last, NO_PLACE, _neighbours(melodies, places, 1)),
        bar=np.where(is_last, closing_bars, _neighbours(melodies, bars, 1)),
    )
    return Edges(melodies.onsets, places, bars), after


def start_cues(melodies: Melodies, before: Edges, after: Edges) -> dict[str, Array]:
    """How far each note shows each sign of beginning a phrase. `edges_of` gives the edges."""
    notes = melodies.by_melody(melodies.onsets)
    waits = after.time - before.time
    log_waits = np.log2(waits)
    doublings = log_waits - notes.spread(notes.mean_of(log_waits))
    intervals = melodies.pitches - _neighbours(melodies, melodies.pitches, -1)
    opening_place = notes.spread(melodies.by_melody(before.place_in_bar).first())
    repeat_begins, repeat_has_ended = _repeats(melodies, waits)
    return {
        "any start": np.ones(len(waits)),
        "after a long note": np.clip(_neighbours(melodies, doublings, -1), -2, 3),
        "after a fall": _neighbours(melodies, intervals, -1) < 0,
        "by a leap": np.minimum(abs(intervals) / _OCTAVE, 1),
        "on the opening's beat": before.place_in_bar == opening_place,
        "at a fourth bar": before.bar % 4 == 0,
        "a repeat begins": repeat_begins,
        "a repeat has ended": repeat_has_ended,
        "in a long melody": np.clip(np.log2(notes.spread(notes.lengths) / _SHORT_MELODY), 0, 1),
    }


def span_cues(note_counts: Ints, start: Edges, end: Edges) -> dict[str, Array]:
    """How far the notes between two edges show each sign of being a phrase."""
    size = np.log2(note_counts / _USUAL_NOTES)
    bars = end.bar - start.bar
    return {
        "size": size,
        "size squared": size**2,
        "whole bars": start.place_in_bar == end.place_in_bar,
        "two, four or eight bars": (bars == 2) | (bars == 4) | (bars == 8),
    }


def weighted(cues: Mapping[str, Array], weights: Mapping[str, float]) -> Floats:
    """The sum of the cues, each times its weight."""
    return np.asarray(sum(weights[name] * values for name, values in cues.items()))


def _repeats(melodies: Melodies, waits: Ints) -> tuple[Array, Array]:
    """Whether a passage that recurs in the melody begins at each note, and ends just before it.

    It begins there if it also occurs after other notes, and ends if also before other notes.
    """
    notes = melodies.by_melody(waits)
    rows = notes.rows()
    places = notes.places()
    remaining = notes.spread(notes.lengths) - places

    def joined(first: Ints, length: int, second: Ints) -> Ints:
        """Numbers the passages made of one of the first kind and then one of the second."""
        following = np.where(remaining > length, _neighbours(melodies, second, length), -1)
        return ranks(first, following)[0]

    # A move is two pitches and the wait between them, so a passage's last note may be any length.
    moves, _ = ranks(melodies.pitches, _neighbours(melodies, melodies.pitches, 1), waits, rows)
    passages = {2: joined(moves, 1, moves)}
    for length in range(2, _OPENING_MOVES + 1, 2):
        passages[length + 2] = joined(passages[length], length, passages[2])
    counts = {length: np.bincount(kinds)[kinds] for length, kinds in passages.items()}

    with_earlier_notes = _neighbours(melodies, counts[_OPENING_MOVES + 2], -2)
    begins = (counts[_OPENING_MOVES] > with_earlier_notes) & (places >= 2)
    goes_no_further = counts[_CLOSING_MOVES] > counts[_CLOSING_MOVES + 2]
    has_ended = _neighbours(melodies, goes_no_further, -_CLOSING_MOVES - 1)
    return begins, has_ended & (places > _CLOSING_MOVES)


def _neighbours(melodies: Melodies, per_note: Array, distance: int) -> Array:
    """The value of the note so much later, stopping at the ends of each melody."""
    notes = melodies.by_melody(per_note)
    index = np.arange(len(per_note)) + distance
    if distance < 0:
        return np.asarray(per_note[np.maximum(index, notes.spread(notes.offsets[:-1]))])
    return np.asarray(per_note[np.minimum(index, notes.spread(notes.offsets[1:] - 1))])
