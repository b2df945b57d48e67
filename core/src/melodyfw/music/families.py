"""Finds duplicates and near-duplicates, which must stay on one side of any split."""

import hashlib

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Ints, Ragged

_INTERVALS_IN_A_RUN = 8
_SHARED = 0.25
"""Two tunes are related if this share of the runs of the one with fewer are in the other too."""
_NEIGHBOURS = 8  # of the tunes with one run, each is paired with so many; that links them all


def families(tunes: Melodies) -> Ints:
    """A number for each tune, shared with those that hold a quarter of its 8-interval runs.

    The numbers come from a hash of the notes: in effect a shuffle, and the same in any order.
    """
    intervals = tunes.intervals()
    rows = np.split(intervals.values.astype("<i2"), intervals.offsets[1:-1])
    hashes = np.array(
        [int.from_bytes(hashlib.sha256(row.tobytes()).digest()[:7]) for row in rows], np.int64
    )
    one, other = _related_pairs(intervals, len(tunes))
    while (hashes[one] != hashes[other]).any():  # a family takes its lowest hash
        np.minimum.at(hashes, one, hashes[other])
        np.minimum.at(hashes, other, hashes[one])
    return np.unique(hashes, return_inverse=True)[1]


def _related_pairs(intervals: Ragged, count: int) -> tuple[Ints, Ints]:
    """The first and the second tune of each pair, among `count` tunes."""
    ends, runs, _ = intervals.ngrams(_INTERVALS_IN_A_RUN)
    # Each distinct run of each tune, sorted so that the tunes with one run are neighbours.
    keys = np.sort(runs * count + intervals.rows()[ends])
    runs, owners = np.divmod(keys[np.diff(keys, prepend=-1) > 0], count)
    pairs = [
        (owners[:-lag] * count + owners[lag:])[runs[:-lag] == runs[lag:]]
        for lag in range(1, _NEIGHBOURS + 1)
    ]
    distinct, shared = np.unique(np.concatenate(pairs), return_counts=True)
    one, other = np.divmod(distinct, count)
    runs_in_tune = np.bincount(owners, minlength=count)
    is_related = shared >= _SHARED * np.minimum(runs_in_tune[one], runs_in_tune[other])
    return one[is_related], other[is_related]
