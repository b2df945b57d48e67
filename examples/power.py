"""How often a study of 75 melodies a set finds that order 2 beats order 1."""

import numpy as np
from scipy.stats import mannwhitneyu

import melodyfw

TRIALS = 10_000

scores = []
for generator in ("markov1", "markov2"):
    model = melodyfw.train(generator, "minuet-study")
    melodies = melodyfw.generate(model, count=75 * TRIALS, seed=1)
    totals = melodyfw.measure(melodies, set={"tonic": {"rule": "paper"}})["scorecard"]
    scores.append(totals.round(12).reshape(TRIALS, 75))

first, second = scores
u, p = mannwhitneyu(second, first, axis=1)
print(f"Order 2 leads by {second.mean() - first.mean():.4f}.")
print(f"It wins at p < 0.05 in {np.mean((p < 0.05) & (u > 75**2 / 2)):.1%} of {TRIALS:,} studies.")
