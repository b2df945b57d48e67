"""Counts the tables, and finds what they have seen in the context of the next event.

What a table sees of one event is a word: 55 bits of hash for the table and the context, and 8 bits
for the distance from the anchor. When words are sorted, those of one context lie together.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from melodyfw.compiling import kernel
from melodyfw.music.ragged import Array, Ints

CORPUS = 0
MELODY = 1
"""The two memories: long-term and short-term."""
VALUES = 256
"""Pitches and symbols lie below this. `VALUES` plus a pitch class stands for all its pitches."""
EVENTS_REMEMBERED = 600
CASES_REMEMBERED = 24
SILENT = 0
"""The word of a table that has no anchor."""

_DISTANCE_BITS = 8
_DISTANCE = VALUES - 1
_CONTEXT = 0x7FFFFFFFFFFFFF00
_GOLDEN_RATIO = -0x61C8864680B583EB  # the multiplier of Fibonacci hashing, as a signed number

CASE = np.dtype(
    [
        ("table", np.uint8),
        ("memory", np.uint8),
        ("value", np.uint16),
        ("count", np.uint32),  # how often the value has come in this context
        ("total", np.uint32),  # how often the context has come
        ("is_latest", np.uint8),  # it came the last time in this melody
    ],
    align=True,
)


class Counts(NamedTuple):
    """How often each word occurs in some tunes."""

    words: Ints
    """Sorted."""
    counts: Array
    buckets: Array
    """Where the words begin, by their leading bits."""
    shift: int
    """A word's bucket is the word shifted right by so many bits."""

    @classmethod
    def of(cls, words: Ints) -> Self:
        """Counts words, in an array of any shape."""
        distinct, counts = np.unique(words[words != SILENT], return_counts=True)
        bits = max(len(distinct).bit_length() - 1, 1)
        shift = 63 - bits
        sizes = np.bincount(distinct >> shift, minlength=2**bits)
        buckets = np.append(0, np.cumsum(sizes))
        return cls(distinct, counts.astype(np.int32), buckets.astype(np.int32), shift)


NO_COUNTS = Counts.of(np.zeros(0, np.int64))


@kernel(inline="always")
def _hash(code: int, value: int) -> int:
    code = (code ^ value) * _GOLDEN_RATIO
    return code ^ ((code >> 29) & 0x7FFFFFFFF)


@kernel(inline="always")
def _context_word(table: Any, number: int, views: Ints) -> int:
    """A table's word with a distance of 0, or `SILENT`."""
    if views[table.anchor] < 0:
        return SILENT
    code = _hash(number + 1, _GOLDEN_RATIO)
    for place in range(table.context_size):
        code = _hash(code, views[table.context[place]])
    return _hash(code, 0) & _CONTEXT  # one more round, so that the low bits are as good as the high


@kernel
def write_words(layout: Array, views: Ints, value: int, words: Array) -> None:
    """Fills `words`, of shape (tables,), for an event with these viewpoints and this value.

    A melody's own memory is of 32-bit numbers, which keep the low bits of each word.
    """
    for number in range(len(layout)):
        table = layout[number]
        word = _context_word(table, number, views)
        if word != SILENT:
            distance = value - views[table.anchor]
            word |= distance % 12 if table.by_pitch_class else distance & _DISTANCE
        words[number] = word


@kernel
def words_of(layout: Array, views: Ints, values: Ints) -> Ints:
    """From viewpoints of shape (events, columns) to words of shape (tables, events)."""
    words = np.empty((len(layout), len(values)), np.int64)
    for event in range(len(values)):
        write_words(layout, views[event], values[event], words[:, event])
    return words


class Scratch(NamedTuple):
    """Room for `find_cases` to work in."""

    cases: Array
    contexts: Ints
    starts: Ints
    """For each table: where its context's words begin in the corpus."""
    tally: Ints
    """By distance. It is all zeros between calls."""
    distances: Ints

    @classmethod
    def for_tables(cls, count: int) -> Self:
        """Room for all the cases that so many tables can have at one event."""
        cases = np.empty(count * (VALUES + CASES_REMEMBERED), CASE)
        contexts, starts = np.empty((2, count), np.int64)
        tally, distances = np.zeros((2, VALUES), np.int64)
        return cls(cases, contexts, starts, tally, distances)


@kernel
def find_cases(
    layout: Array,
    views: Ints,
    corpus: Counts,
    left_out: Counts,
    memory: Array,
    events: int,
    scratch: Scratch,
) -> int:
    """Lists each value that each table has seen in the present context, in order of table.

    `left_out` is a part of the corpus that does not count. `memory` has the shape (tables, slots),
    and holds the words of the melody's `events` so far, of which event n is in slot n % slots.
    The list is the start of `scratch.cases`, and the result is its length.
    """
    cases, contexts, starts, tally, distances = scratch
    # These lookups do not wait for one another, so their cache misses overlap.
    for number in range(len(layout)):
        contexts[number] = _context_word(layout[number], number, views)
    for number in range(len(layout)):
        starts[number] = corpus.buckets[contexts[number] >> corpus.shift]
    for number in range(len(layout)):
        starts[number] = _skip_to(corpus.words, starts[number], contexts[number])

    size = 0
    for number in range(len(layout)):
        context = contexts[number]
        if context == SILENT:
            continue
        table = layout[number]
        for source in (CORPUS, MELODY):
            if source == CORPUS:
                kinds, total = _tally_corpus(corpus, starts[number], context, tally, distances)
                if len(left_out.words):
                    total -= _leave_out(left_out, context, tally)
            else:
                kinds, total = _tally_melody(memory, number, events, context, tally, distances)
            for kind in range(kinds):
                distance = distances[kind]
                value = views[table.anchor] + distance
                case = cases[size]
                case.table = number
                case.memory = source
                case.value = VALUES + value % 12 if table.by_pitch_class else value & _DISTANCE
                case.count = tally[distance]
                case.total = total
                case.is_latest = source == MELODY and kind == 0
                if tally[distance]:
                    size += 1
                tally[distance] = 0
    return size


@kernel(inline="always")
def _skip_to(words: Ints, place: int, context: int) -> int:
    while place < len(words) and words[place] < context:
        place += 1
    return place


@kernel(inline="always")
def _tally_corpus(
    corpus: Counts, place: int, context: int, tally: Ints, distances: Ints
) -> tuple[int, int]:
    """Lists the distances of a context and tallies them. Gives their number, and the total."""
    kinds = 0
    total = 0
    while place < len(corpus.words) and corpus.words[place] & _CONTEXT == context:
        distance = corpus.words[place] & _DISTANCE
        distances[kinds] = distance
        tally[distance] = corpus.counts[place]
        total += corpus.counts[place]
        kinds += 1
        place += 1
    return kinds, total


@kernel(inline="always")
def _leave_out(part: Counts, context: int, tally: Ints) -> int:
    """Takes a part's counts of a context out of the tally, and gives their total."""
    total = 0
    place = _skip_to(part.words, part.buckets[context >> part.shift], context)
    while place < len(part.words) and part.words[place] & _CONTEXT == context:
        tally[part.words[place] & _DISTANCE] -= part.counts[place]
        total += part.counts[place]
        place += 1
    return total


@kernel(inline="always")
def _tally_melody(
    memory: Array, table: int, events: int, context: int, tally: Ints, distances: Ints
) -> tuple[int, int]:
    """As `_tally_corpus`, for the latest cases in the melody. The latest distance comes first."""
    kinds = 0
    total = 0
    wanted = np.int32(context) >> _DISTANCE_BITS
    slots = memory.shape[1]
    slot = events % slots
    matches = 0
    filled = min(events, slots)
    for place in range(max(filled - EVENTS_REMEMBERED, 0), filled):  # the compiler vectorises this
        matches += memory[table, np.uint64(place)] >> _DISTANCE_BITS == wanted
    matches = min(matches, CASES_REMEMBERED)
    while total < matches:
        slot = (slot or slots) - 1
        word = memory[table, np.uint64(slot)]  # an unsigned index spares a test of its sign
        if word >> _DISTANCE_BITS != wanted:
            continue
        distance = word & _DISTANCE
        distances[kinds] = distance
        kinds += tally[distance] == 0
        tally[distance] += 1
        total += 1
    return kinds, total
