"""How much of a sequence is made of patterns that come back.

A pattern is a window of 2, 3 or 4 values, not all equal, that occurs twice without overlap.

    repetition = 0.6 * covered / M + 0.4 * min(1, (2 n2 + 3 n3 + 4 n4) / (4 M))

for M values, of which `covered` lie in a pattern, and n2, n3 and n4 distinct patterns.

One sort finds them all. The four values from each place are packed into an integer with the
place itself; once a row is sorted, windows that begin alike are neighbours. Two facts then
replace the left-to-right scan for occurrences that do not overlap:

- Only a window that occurs exactly twice can fail to have two such occurrences, since places are
  at least two apart.
- Whatever overlapping occurrences cover (ababa) is also covered by shorter patterns (ab, ba) that
  cannot overlap themselves, so coverage may ignore overlap.
"""

import numpy as np

from melodyfw import Floats
from melodyfw.music.ragged import Array, Ints, Ragged, ranks


def repetition(sequences: Ragged) -> Floats:
    """From 0 to 1 for each row; NaN for an empty one."""
    covered, weight = np.zeros((2, len(sequences)))
    if sequences.values.size:
        symbols = sequences.values - (sequences.values.min() - 1)  # 0 is left for padding
        bits = int(symbols.max()).bit_length()
        for rows, matrix in Ragged(symbols, sequences.offsets).blocks(fill=0):
            covered[rows], weight[rows] = _patterns(matrix, bits)
    size = np.where(sequences.lengths, sequences.lengths, np.nan)
    return np.asarray(0.6 * covered / size + 0.4 * np.minimum(1, weight / (4 * size)))


def _patterns(matrix: Array, bits: int) -> tuple[Array, Array]:
    """For each row: the places covered, and 2 n2 + 3 n3 + 4 n4."""
    rows, width = matrix.shape
    place_bits = max((width - 1).bit_length(), 1)
    dtype = np.min_scalar_type((1 << max(4 * bits + place_bits, 32)) - 1)
    # With a column for each row, shifting along the sequences is shifting whole lines of memory.
    padded = np.zeros((width + 3, rows), dtype)
    padded[:width] = matrix.T
    pairs = padded[:-1] << bits | padded[1:]
    keys = (pairs[:-2] << 2 * bits | pairs[2:]) << place_bits | np.arange(width, dtype=dtype)[
        :, None
    ]
    keys = keys.T.copy()
    keys.sort()
    keys = keys.T.copy()

    windows, places = keys >> place_bits, (keys & (1 << place_bits) - 1).astype(np.int32)
    unlike_next = windows[:-1] ^ windows[1:]
    turns = (windows[1:] ^ windows[1:] >> bits) & (1 << 3 * bits) - 1  # zero while values stay
    apart = abs(places[1:] - places[:-1])
    longest, weight = np.zeros((width, rows), np.uint8), np.zeros((width - 1, rows), np.uint8)
    same = np.zeros((width + 1, rows), bool)  # same[i]: sorted windows i - 1 and i are one pattern
    for length in (2, 3, 4):
        limit = 1 << (4 - length) * bits
        same[1:-1] = (unlike_next < limit) & (turns >= limit)
        counts = same[1:-1] & ~same[:-2] & (same[2:] | (apart >= length))
        weight += counts.view(np.uint8) * np.uint8(length)
        np.maximum(longest, (same[:-1] | same[1:]).view(np.uint8) * np.uint8(length), out=longest)

    reach = np.empty((width, rows), np.uint8)  # the longest pattern that begins at each place
    reach.ravel()[(places * rows + np.arange(rows, dtype=np.int32)).astype(np.intp)] = longest
    covered = reach > 0
    for back in (1, 2, 3):
        covered[back:] |= reach[:-back] > back
    return covered.sum(axis=0, dtype=np.int32), weight.sum(axis=0, dtype=np.int32)


def unrepeated(values: Ints) -> Array:
    """In one row, the values that end a pair which occurs only once."""
    pairs, _ = ranks(values[:-1], values[1:])
    return np.append(False, np.bincount(pairs)[pairs] == 1)[: len(values)]
