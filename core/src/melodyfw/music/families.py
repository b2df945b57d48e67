"""Finds duplicates and near-duplicates, which must stay on one side of any split."""

import hashlib

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Ints

_RUN, _SHARED = 8, 0.25
_NEIGHBOURS = 8  # of the tunes with one run, each is paired with so many; that links them all


def families(tunes: Melodies) -> Ints:
    """A number for each tune, shared with those that hold a quarter of its 8-interval runs.

    The numbers come from a hash of the notes: in effect a shuffle, and the same in any order.
    """
    intervals, count = tunes.intervals(), len(tunes)
    rows = np.split(intervals.values.astype("<i2"), intervals.offsets[1:-1])
    hashes = np.array(
        [int.from_bytes(hashlib.sha256(row.tobytes()).digest()[:7]) for row in rows], np.int64
    )
    ends, runs, _ = intervals.ngrams(_RUN)
    keys = np.sort(runs * count + intervals.rows()[ends])
    runs, owners = np.divmod(keys[np.diff(keys, prepend=-1) > 0], count)
    pairs = [
        (owners[:-lag] * count + owners[lag:])[runs[:-lag] == runs[lag:]]
        for lag in range(1, _NEIGHBOURS + 1)
    ]
    distinct, shared = np.unique(np.concatenate(pairs), return_counts=True)
    (one, other), sizes = np.divmod(distinct, count), np.bincount(owners, minlength=count)
    close = shared >= _SHARED * np.minimum(sizes[one], sizes[other])
    one, other = one[close], other[close]
    while (hashes[one] != hashes[other]).any():  # a family takes its lowest hash
        np.minimum.at(hashes, one, hashes[other])
        np.minimum.at(hashes, other, hashes[one])
    return np.unique(hashes, return_inverse=True)[1]
