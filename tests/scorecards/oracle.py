"""The scorecard in plain Python, as its rules read. Benchmarks time it too."""

import math
from collections import Counter
from itertools import pairwise


def repetition(values):
    covered, weight = set(), 0
    for length in (2, 3, 4):
        kept = {}
        for start in range(len(values) - length + 1):
            window = tuple(values[start : start + length])
            if len(set(window)) > 1:
                starts = kept.setdefault(window, [])
                if not starts or start >= starts[-1] + length:
                    starts.append(start)
        for starts in kept.values():
            if len(starts) > 1:
                weight += length
                for start in starts:
                    covered.update(range(start, start + length))
    return 0.6 * len(covered) / len(values) + 0.4 * min(1, weight / (4 * len(values)))


def scorecard(pitches, durations, tonic, k):
    """For a melody of two notes or more."""
    intervals = [later - earlier for earlier, later in pairwise(pitches)]
    shares = [count / len(durations) for count in Counter(durations).values()]
    k = max(k, len(shares))
    entropy = -sum(p * math.log(p) for p in shares) / math.log(k) if k > 1 else 0
    scores = {
        "tonic": float(pitches[-1] % 12 == tonic),
        "smoothness": 1 - sum(abs(step) > 7 for step in intervals) / len(intervals),
        "stepwise": sum(abs(step) <= 2 for step in intervals) / len(intervals),
        "motif": (repetition(pitches) + repetition(intervals)) / 2,
        "rhythm": (min(entropy, 1) + repetition(durations)) / 2,
    }
    return {**scores, "scorecard": sum(scores.values()) / 5}
