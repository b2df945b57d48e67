"""A random forest tries to tell a set from real tunes."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from melodyfw import Contest, Finding, Floats, Ints, ranks
from melodyfw_judges.features import features

_FEWEST, _MOST, _FOLDS, _RESAMPLES = 20, 500, 5, 1000
_TOLD_APART, _FEWEST_TO_PASS = 0.65, 50


def _wins(ours: Floats, real: Floats) -> Floats:
    """For each pair, 1 if ours is higher, and a half for a tie."""
    return np.asarray((np.sign(ours[:, None] - real) + 1) / 2)


def _resampled(families: Ints, rng: np.random.Generator) -> Floats:
    """Bootstrap weights, each row adding up to 1. Whole families are drawn."""
    codes, size = ranks(families)
    weights = rng.multinomial(size, np.full(size, 1 / size), _RESAMPLES)[:, codes]
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def auc(contest: Contest, options: object) -> Finding:
    if (
        not contest.real
        or (n := min(len(contest.ours.families), len(contest.real.families), _MOST)) < _FEWEST
    ):
        return Finding(np.nan, remarks=[f"It takes {_FEWEST} melodies a side, of like length."])
    sides = contest.ours, contest.real
    ours, real = (features(side.melodies[:n]) for side in sides)
    families = [side.families[:n] for side in sides]
    rng, seed = np.random.default_rng(contest.seed), contest.seed % 2**32
    guesses = cross_val_predict(
        RandomForestClassifier(100, min_samples_leaf=2, class_weight="balanced", random_state=seed),
        np.hstack([list(ours.values()), list(real.values())]).T,
        np.arange(2 * n) < n,
        groups=np.concatenate([2 * families[0], 2 * families[1] + 1]),
        cv=StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed),
        method="predict_proba",
    )[:, 1]
    wins = _wins(guesses[:n], guesses[n:])
    again = (_resampled(families[0], rng) @ wins * _resampled(families[1], rng)).sum(axis=1)
    value, (low, high) = float(wins.mean()), np.quantile(again, [0.025, 0.975]).clip(0, 1).tolist()
    alone = {name: float(_wins(ours[name], real[name]).mean()) for name in ours}
    rows = [
        {
            "feature": name,
            "mean": ours[name].mean(),
            "real_mean": real[name].mean(),
            "auc": alone[name],
        }
        for name in sorted(alone, key=lambda name: -abs(alone[name] - 0.5))
    ]
    judged = f"Judged on {n} melodies a side, of {sides[0].melodies.lengths.mean():.0f} notes."
    if value < _TOLD_APART or low <= 0.5:
        if n < _FEWEST_TO_PASS:  # a classifier with so little to learn from is easy to fool
            return Finding(
                np.nan,
                remarks=[
                    f"Not told apart on {n} melodies a side, but a pass takes {_FEWEST_TO_PASS}."
                ],
            )
        return Finding(value, (low, high), [judged], rows=rows)
    remarks = [
        "Its {feature} is {mean:.2f}; in real tunes, {real_mean:.2f}.".format(**row)
        for row in rows[:3]
    ]
    return Finding(value, (low, high), [*remarks, judged], "can be told from real tunes", rows)
