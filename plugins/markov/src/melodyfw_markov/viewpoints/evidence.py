"""Counts the tables, and lists what they say for each value that a note might take.

An event is one word: 56 bits of hash for the table and context, and 8 for the distance from the
anchor. Sorted, the words of one context lie together.
"""

from typing import NamedTuple, Self

import numpy as np

from melodyfw import Array, Floats, Ints
from melodyfw.compiling import kernel
from melodyfw_markov.viewpoints.views import CHORD

TERMS = 5  # a table's log count and share in the corpus; the same in the melody; its latest case
VALUES = 128
_NOTES_BACK, _CASES_BACK = 600, 24
_ODD = -0x61C8864680B583EB
_LOGS = np.log1p(2 * np.arange(1024))


class Counts(NamedTuple):
    words: Ints
    counts: Ints
    buckets: Ints
    """Where the words begin, by their leading bits."""
    shift: int

    @classmethod
    def of(cls, events: Ints) -> Self:
        words, counts = np.unique(events[events > 0], return_counts=True)
        bits = max(len(words).bit_length() - 1, 1)
        sizes = np.bincount(words >> 63 - bits, minlength=2**bits)
        return cls(
            words,
            counts.astype(np.int32),
            np.append(0, np.cumsum(sizes)).astype(np.int32),
            63 - bits,
        )


@kernel(inline="always")
def _stir(code: int, value: int) -> int:
    code = (code ^ value) * _ODD
    return code ^ (code >> 29) & 0x7FFFFFFFF


@kernel
def salted(events: Ints, salt: int) -> Ints:
    """The same events, as one family of tunes' own."""
    return np.where(events > 0, events ^ (_stir(salt, _ODD) & 0x7FFFFFFFFFFFFF00), 0)


@kernel
def note_contexts(tables: Ints, rows: Ints, t: int, events: Ints) -> None:
    """Fills column `t` of `events`; with 0 where a table has no anchor or chord."""
    for number in range(len(tables)):
        code, active = _stir(number + 1, _ODD), rows[t, tables[number, 0]] >= 0
        for at in range(2, 8, 2):
            column = tables[number, at]
            active &= column != CHORD or rows[t, CHORD] > 0
            for back in range(tables[number, at + 1]):
                code = _stir(code, rows[t - back, column] if back <= t else -999)
        events[number, t] = code & 0x7FFFFFFFFFFFFF00 if active else 0


@kernel
def note_value(tables: Ints, rows: Ints, t: int, events: Ints, value: int) -> None:
    for number in range(len(tables)):
        if events[number, t]:
            distance = value - rows[t, tables[number, 0]]
            events[number, t] |= distance % 12 if tables[number, 1] else distance & 255


@kernel
def events_of(tables: Ints, rows: Ints, target: int) -> Ints:
    events = np.empty((len(tables), len(rows)), np.int64)
    for t in range(len(rows)):
        note_contexts(tables, rows, t, events)
        note_value(tables, rows, t, events, rows[t, target])
    return events


@kernel(inline="always")
def span(counts: Counts, word: int) -> tuple[int, int]:
    """Where the words with this one's context lie."""
    bucket, context = word >> counts.shift, word >> 8
    start, limit = counts.buckets[bucket], counts.buckets[bucket + 1]
    while start < limit and counts.words[start] >> 8 < context:
        start += 1
    stop = start
    while stop < limit and counts.words[stop] >> 8 == context:
        stop += 1
    return start, stop


class Terms(NamedTuple):
    values: Ints
    terms: Ints
    sizes: Floats


@kernel
def room_for(tables: Ints, notes: int) -> Terms:
    size = notes * len(tables) * TERMS * VALUES
    return Terms(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.float32))


@kernel
def gather(
    tables: Ints,
    corpus: Counts,
    own: Counts,
    family: int,
    rows: Ints,
    t: int,
    events: Ints,
    bounds: tuple[int, int],
    found: Terms,
) -> int:
    """Lists the terms that are not 0 for values within `bounds`, and says how many there are.

    A `family` from 0 up is left out of the corpus's counts, or long contexts would look perfect.
    """
    tally, seen, size = np.zeros(256, np.int32), np.empty(256, np.uint8), 0
    salt, (low, high) = _stir(family, _ODD) & 0x7FFFFFFFFFFFFF00, bounds
    values, terms, sizes = found
    # Lookups that do not wait for one another bring each table's counts into the cache together.
    for number in range(len(tables)):
        entry = min(corpus.buckets[events[number, t] >> corpus.shift], len(corpus.words) - 1)
        values[number] = corpus.words[entry] + corpus.counts[entry] if entry >= 0 else 0
    for number in range(len(tables)):
        word, anchor, stride = (
            events[number, t],
            rows[t, tables[number, 0]],
            12 if tables[number, 1] else 256,
        )
        for short in range(2 if word else 0):
            kinds = total = 0
            if short:
                for back in range(t - 1, max(t - _NOTES_BACK, -1), -1):
                    if events[number, np.uint64(back)] ^ word < 256:
                        distance = events[number, np.uint64(back)] & 255
                        seen[kinds] = distance
                        kinds, total = kinds + (tally[distance] == 0), total + 1
                        tally[distance] += 1
                        if total == _CASES_BACK:
                            break
            else:
                start, stop = span(corpus, word)
                for entry in range(start, stop):
                    seen[kinds] = corpus.words[entry] & 255
                    tally[seen[kinds]] = corpus.counts[entry]
                    kinds, total = kinds + 1, total + corpus.counts[entry]
                if family >= 0:
                    start, stop = span(own, word ^ salt)
                    for entry in range(start, stop):
                        tally[own.words[entry] & 255] -= own.counts[entry]
                        total -= own.counts[entry]
            term, scale = number * TERMS + 2 * short, 1 / (total + 1 - short / 2)
            for kind in range(kinds):
                count, value = tally[seen[kind]], (anchor + seen[kind]) & 255
                tally[seen[kind]] = 0
                if stride == 12:
                    value = low + (value - low) % 12
                log = _LOGS[count] if count < len(_LOGS) else np.log(1 + 2 * count)
                while count and low <= value <= high:
                    for part, amount in enumerate((log, count * scale, 1.0)):
                        at = np.uint64(size + part)  # unsigned, which spares a check
                        values[at], terms[at], sizes[at] = value, term + part, amount
                    size, value = size + 2 + (short == 1) * (kind == 0), value + stride
    return size


@kernel
def add_up(found: Terms, size: int, weights: Floats, scores: Array) -> None:
    scores[:], (values, terms, sizes) = 0, found
    for entry in range(size):
        scores[np.uint32(values[entry])] += weights[np.uint32(terms[entry])] * sizes[entry]
