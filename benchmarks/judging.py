"""The judges: their verdicts on Nottingham, and their speed.

uv run --group peers python -m benchmarks.judging NOTTINGHAM_ABC
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import muspy
import numpy as np

import melodyfw
from benchmarks.timing import best_of, show
from melodyfw_judges.copies import CopyIndex
from tests.judges import cheats
from tests.judges.test_measures import for_muspy, muspy_metrics


def verdicts(corpus, folder):
    names = ["drone", "trill", "shuffled", "random", "markov2", "replay"]
    asked = {
        "length": 64,
        "count": 200,
        "evaluator": ["realism", "originality"],
        "save": 0,
        "jobs": 1,
    }
    runs = [
        melodyfw.run(
            generator=names,
            corpus=corpus,
            seed=seed,
            plugins=[cheats],
            out=f"{folder}/{seed}",
            **asked,
        )
        for seed in range(5)
    ]
    for label in runs[0].labels:
        means = {
            name: np.mean([run.findings(label)[name].value for run in runs])
            for name in ("auc", "copying", "diversity")
        }
        print(f"{label:<10}", *(f"{name} {mean:.3f}" for name, mean in means.items()))


def speed(corpus, folder):
    tunes = melodyfw.read(corpus)
    pieces = [for_muspy(muspy, tune) for tune in tunes]
    ours, theirs = best_of(
        lambda: melodyfw.measure(tunes, evaluator="muspy"),
        lambda: [muspy_metrics(muspy, *piece) for piece in pieces],
    )
    show(f"nine metrics, {len(tunes):,} tunes", ours, "muspy", theirs, 100)

    many = melodyfw.run(
        corpus=corpus, length=100, count=40_000, seed=0, save=0, out=f"{folder}/many"
    ).melodies("markov2")

    def search(known, asked):
        CopyIndex.of(many[:known]).longest(many[-asked:])

    sizes = [(2_000, 2_000), (20_000, 2_000), (2_000, 20_000), (20_000, 20_000)]
    for size, seconds in zip(
        sizes, best_of(*(partial(search, *size) for size in sizes), rounds=3), strict=True
    ):
        print(
            "copy search: {:,} tunes, {:,} melodies of 100 notes:".format(*size), f"{seconds:.2f} s"
        )

    job = partial(melodyfw.run, corpus=corpus, count=10**6, report="html", out=f"{folder}/million")
    [seconds], size = best_of(job, rounds=1), Path(folder, "million/report.html").stat().st_size
    print(f"a million melodies and their report: {seconds:.0f} s, {size / 1e6:.2f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(sys.argv[1], scratch)
        verdicts(sys.argv[1], scratch)
