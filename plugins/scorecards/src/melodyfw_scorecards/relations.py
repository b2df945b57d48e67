"""Whether one phrase develops another, for many pairs at once."""

from typing import NamedTuple

import numpy as np

from melodyfw.music.ragged import Array, Ints
from melodyfw_scorecards.phrases import Phrases

RELATIONS = (
    "repetition",
    "sequence",
    "inversion",
    "retrograde",
    "augmentation or diminution",
    "varied ending",
    "same rhythm",
    "variation",
)
_CELLS = 1 << 18


class _Side(NamedTuple):
    """One phrase of each pair, a row each. A short row repeats its last note."""

    size: Ints
    pitches: Ints
    onsets: Ints
    backwards: Ints


def relations(phrases: Phrases, first: Ints, second: Ints) -> Ints:
    """For each pair, the place in `RELATIONS` of the first that holds, or -1."""
    sizes, found = phrases.notes.lengths, np.full(len(first), -1)
    widths = np.maximum(sizes[first], sizes[second])
    pairs = np.flatnonzero(np.minimum(sizes[first], sizes[second]) >= 3)
    pairs = pairs[np.argsort(-widths[pairs], kind="stable")]
    while len(pairs):
        width = int(widths[pairs[0]])
        block, pairs = np.split(pairs, [max(1, _CELLS // width)])
        tests = np.array(_tests(*(_side(phrases, side[block], width) for side in (first, second))))
        found[block] = np.where(tests.any(axis=0), tests.argmax(axis=0), -1)
    return found


def _side(phrases: Phrases, which: Ints, width: int) -> _Side:
    size, start = phrases.notes.lengths[which], phrases.notes.offsets[which, None]
    places, pitches = np.minimum(np.arange(width), size[:, None] - 1), phrases.notes.values
    return _Side(
        size,
        pitches[start + places],
        phrases.onsets[start + places],
        pitches[start + size[:, None] - 1 - places],
    )


def _tests(a: _Side, b: _Side) -> list[Array]:
    places = np.arange(len(a.pitches.T))
    shorter, longer = np.minimum(a.size, b.size), np.maximum(a.size, b.size)
    steps_a, steps_b, gaps_a, gaps_b = (
        np.diff(rows) for rows in (a.pitches, b.pitches, a.onsets, b.onsets)
    )

    def throughout(holds: Array, count: Ints) -> Array:
        return np.asarray((holds | (places[: len(holds.T)] >= count[:, None])).all(axis=1))

    def matching(other: Ints) -> Array:
        alike = (np.sign(steps_a) == np.sign(other)) & (abs(steps_a - other) <= 1)
        return throughout(alike, shorter - 1) & ~throughout(steps_a == 0, shorter - 1)

    equal = a.size == b.size
    rhythm = equal & (gaps_a == gaps_b).all(axis=1)
    scaled = throughout(gaps_a == 2 * gaps_b, shorter - 1) | throughout(
        2 * gaps_a == gaps_b, shorter - 1
    )
    opening = np.maximum(3, (longer + 1) // 2)
    same_start = throughout(a.pitches == b.pitches, opening) & throughout(
        gaps_a == gaps_b, opening - 1
    )
    # Padding gets keys of its own, so that equal neighbours in the sorted row are shared notes.
    keys = [
        np.where(
            places < side.size[:, None], side.onsets << 7 | side.pitches, sign * (2**60 + places)
        )
        for side, sign in ((a, 1), (b, -1))
    ]
    shared = (np.diff(np.sort(np.hstack(keys))) == 0).sum(axis=1)
    return [
        rhythm & (a.pitches == b.pitches).all(axis=1),
        rhythm & matching(steps_b) & (a.pitches[:, 0] != b.pitches[:, 0]),
        rhythm & matching(-steps_b),
        equal & (a.backwards == b.pitches).all(axis=1) & (a.backwards != a.pitches).any(axis=1),
        (shorter >= 4) & matching(steps_b) & scaled,
        (opening <= shorter) & same_start,
        rhythm & ~throughout(gaps_a == gaps_a[:, :1], a.size - 1),
        4 * shared >= a.size + b.size,
    ]
