"""A random forest tries to tell a set from real tunes."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from melodyfw import Floats
from melodyfw.music.ragged import Ints, ranks
from melodyfw.plugins import Finding, SetComparison
from melodyfw_judges.features import features

# Melodies on each side.
_FEWEST = 20
_FEWEST_TO_PASS = 50
_MOST = 500

_TREES = 100
_FOLDS = 5
_RESAMPLES = 1000
_TOLD_APART = 0.65
_FEATURES_NAMED = 3


def _wins(ours: Floats, real: Floats) -> Floats:
    """For each pair, 1 if ours is higher, and a half for a tie."""
    return np.asarray((np.sign(ours[:, None] - real) + 1) / 2)


def _resampled(families: Ints, rng: np.random.Generator) -> Floats:
    """Bootstrap weights, each row adding up to 1. Whole families are drawn."""
    codes, size = ranks(families)
    weights = rng.multinomial(size, np.full(size, 1 / size), _RESAMPLES)[:, codes]
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def auc(comparison: SetComparison, options: object) -> Finding:
    """The area under the ROC curve of cross-validated guesses, with a 95% bootstrap interval."""
    ours = comparison.ours
    real = comparison.real
    size = min(len(ours.families), len(real.families), _MOST) if real else 0
    if not real or size < _FEWEST:
        return Finding(np.nan, remarks=[f"It takes {_FEWEST} melodies a side, of like length."])
    our_features = features(ours.melodies[:size])
    real_features = features(real.melodies[:size])
    our_families = ours.families[:size]
    real_families = real.families[:size]

    guesses = _guesses(our_features, real_features, our_families, real_families, comparison.seed)
    wins = _wins(guesses[:size], guesses[size:])
    value = float(wins.mean())
    rng = np.random.default_rng(comparison.seed)
    resampled = (_resampled(our_families, rng) @ wins * _resampled(real_families, rng)).sum(axis=1)
    low, high = np.quantile(resampled, [0.025, 0.975]).clip(0, 1).tolist()

    rows = _feature_rows(our_features, real_features)
    judged = f"Judged on {size} melodies a side, of {ours.melodies.lengths.mean():.0f} notes."
    if value >= _TOLD_APART and low > 0.5:
        remarks = [
            "Its {feature} is {mean:.2f}; in real tunes, {real_mean:.2f}.".format(**row)
            for row in rows[:_FEATURES_NAMED]
        ]
        return Finding(value, (low, high), [*remarks, judged], "can be told from real tunes", rows)
    if size < _FEWEST_TO_PASS:  # a classifier with so little to learn from is easy to fool
        remark = f"Not told apart on {size} melodies a side, but a pass takes {_FEWEST_TO_PASS}."
        return Finding(np.nan, remarks=[remark])
    return Finding(value, (low, high), [judged], rows=rows)


def _guesses(
    ours: dict[str, Floats],
    real: dict[str, Floats],
    our_families: Ints,
    real_families: Ints,
    seed: int,
) -> Floats:
    """For ours and then the real ones, the probability of being ours. No family spans two folds."""
    seed %= 2**32
    size = len(our_families)
    probabilities = cross_val_predict(
        RandomForestClassifier(
            _TREES, min_samples_leaf=2, class_weight="balanced", random_state=seed
        ),
        np.hstack([list(ours.values()), list(real.values())]).T,
        np.arange(2 * size) < size,
        groups=np.concatenate([2 * our_families, 2 * real_families + 1]),
        cv=StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed),
        method="predict_proba",
    )
    return np.asarray(probabilities[:, 1])


def _feature_rows(ours: dict[str, Floats], real: dict[str, Floats]) -> list[dict[str, Any]]:
    """Each feature alone, with those that tell the sides apart best first."""
    rows: list[dict[str, Any]] = [
        {
            "feature": name,
            "mean": ours[name].mean(),
            "real_mean": real[name].mean(),
            "auc": float(_wins(ours[name], real[name]).mean()),
        }
        for name in ours
    ]
    return sorted(rows, key=lambda row: -abs(row["auc"] - 0.5))
