"""The constrained-Markov paper's comparison: a plain chain against `phrased`, beside real tunes.

    python examples/phrase_study.py [CORPUS]

Each piece has eight phrases, a random key, and 2/4 or 4/4 at random; 50 in each style.
"""

import sys
from collections import Counter

import numpy as np
import rich
from attrs import evolve

import melodyfw
from melodyfw import QUARTER, Melodies, Meter

PIECES, QUARTERS = 50, 64
STYLES = {"lyrical": 80, "light": 140}
MEASURES = {"related": "R", "related-any": "R any", "pop-intervals": "I %", "long-endings": "D"}

corpus = melodyfw.read(sys.argv[1] if len(sys.argv) > 1 else "folk")
rng = np.random.default_rng(1)
sets = {}
for style, tempo in STYLES.items():
    meters = Counter(rng.choice([2, 4], PIECES).tolist())
    keys = rng.integers(-6, 6, PIECES)
    for label, generator, options in (
        ("plain", "constrained", {"order": 1, "rhythm": "pitch"}),
        ("phrased", "phrased", {"style": style}),
    ):
        model = melodyfw.train(generator, corpus, held_out=0, set={generator: options})
        batches = [
            melodyfw.generate(
                model,
                count=count,
                meter=Meter(beats, 4),
                bars=QUARTERS // beats,
                tempo=tempo,
                seed=int(rng.integers(10**9)),
            )
            for beats, count in meters.items()
        ]
        sets[f"{label}-{style}"] = melodyfw.transpose(Melodies.join(batches), keys)

# Real tunes are cut to the same length, from the bar in which they begin.
bars, firsts = corpus.bar_lengths(), corpus.by_melody(corpus.onsets).first()
silence = np.repeat(firsts // bars * bars, corpus.lengths)
sets["real"] = evolve(corpus, onsets=corpus.onsets - silence).until(QUARTERS * QUARTER)

run = melodyfw.score(sets, evaluator="phrasing", report="stats")
rows = [
    [label, len(sets[label]), *(f"{np.nanmean(run.scores[label][name]):.2f}" for name in MEASURES)]
    for label in run.labels
]
rich.print(melodyfw.table(["mean", "pieces", *MEASURES.values()], rows))
print(f"The pieces and their statistics are in {run.folder}")
