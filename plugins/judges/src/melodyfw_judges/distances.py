"""Distances within the real tunes, against distances from them to a set (Yang and Lerch, 2020)."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist, pdist

from melodyfw import QUARTER, Floats, Melodies
from melodyfw.music.ragged import Array, Ragged
from melodyfw.plugins import Finding, SetComparison
from melodyfw_judges import metrics

_MOST = 300  # melodies a side
_GRID = 1000  # cells of a density
_LENGTHS = np.array([4, 2, 1, 1 / 2, 1 / 4, 3, 3 / 2, 3 / 4, 3 / 8, 4 / 3, 2 / 3, 1 / 3]) * QUARTER


def _transitions(codes: Ragged) -> Array:
    pairs = codes.diff()
    later = codes.values[codes.places() > 0]
    return Ragged((later - pairs.values) * 12 + later, pairs.offsets).counts(144)


def _features(melodies: Melodies) -> dict[str, Floats]:
    classes = melodies.by_melody(melodies.pitches % 12)
    steps = melodies.intervals()
    lengths = melodies.by_melody(abs(melodies.durations[:, None] - _LENGTHS).argmin(axis=1))
    gaps = melodies.by_melody(melodies.onsets).diff()
    time = classes.counts(12, melodies.durations)
    found = {
        "pitch count": metrics.pitches_used(melodies),
        "note count": melodies.lengths,
        "pitch range": metrics.pitch_range(melodies),
        "mean interval": steps.mean_of(abs(steps.values)),
        "mean time between onsets": gaps.mean_of(gaps.values) / QUARTER,
        "pitch class histogram": time / np.maximum(time.sum(axis=1, keepdims=True), 1),
        "pitch class transitions": _transitions(classes),
        "note length histogram": lengths.counts(12) / np.maximum(melodies.lengths, 1)[:, None],
        "note length transitions": _transitions(lengths),
    }
    return {name: np.nan_to_num(one).reshape(len(melodies), -1) for name, one in found.items()}


def _density(distances: Floats, low: float, high: float) -> Floats:
    """A Gaussian kernel estimate with Scott's bandwidth, at least one cell wide."""
    counts = np.histogram(distances, _GRID, (low, high))[0].astype(float)
    width = distances.std() * len(distances) ** -0.2 / (high - low) * _GRID
    smooth = gaussian_filter1d(counts, max(width, 1)) / len(distances) + 1e-12
    return np.asarray(smooth / smooth.sum())


def _compare(comparison: SetComparison, statistic: Callable[[Floats, Floats], float]) -> Finding:
    """The mean over features. One that is the same in every melody is left out."""
    if not comparison.real or not len(comparison.ours.melodies):
        return Finding(np.nan)
    ours = _features(comparison.ours.melodies[:_MOST])
    values = {}
    for name, real in _features(comparison.real.melodies[:_MOST]).items():
        within = pdist(real)
        between = cdist(ours[name], real).ravel()
        largest = max(within.max(), between.max())
        if largest:
            span = (-largest / 4, largest * 1.25)
            values[name] = statistic(_density(within, *span), _density(between, *span))
    rows = [{"feature": name, "value": value} for name, value in values.items()]
    return Finding(float(np.mean(list(values.values()) or np.nan)), rows=rows)


def overlap(comparison: SetComparison, options: object) -> Finding:
    """The area that the two densities share, from 0 to 1."""
    return _compare(comparison, lambda p, q: float(np.minimum(p, q).sum()))


def kl(comparison: SetComparison, options: object) -> Finding:
    """The Kullback-Leibler divergence between the two densities, in nats."""
    return _compare(comparison, lambda p, q: float(p @ np.log(p / q)))
