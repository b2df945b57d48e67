"""Whether a classifier can tell real from generated clips by length, loudness, register and ending.

Usage: python -m benchmarks.survey_blindness NOTTINGHAM_ABC_FOLDER [SURVEYS]
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

import melodyfw
from melodyfw.music.families import families
from tests.survey.blindness import blindness

GENERATORS = ["viewpoints", "markov2", "constrained", "hmm-gp"]
GENERATED = 600
"""Enough that few melodies recur between surveys."""


def report(name, run, surveys, **settings):
    found = blindness(run, range(surveys), **settings)
    aucs = f"{found.forest:.2f} | {found.linear:.2f} | {found.remembering:.2f}"
    print(f"| {name} | {aucs} | {found.named:.0%} |", flush=True)


def main(nottingham, surveys, folder):
    print("| Sets | Forest | Logistic | Forest, tunes known | Cue named |")
    runs = {}
    for name, corpus in {"folk": "builtin:folk", "Nottingham": nottingham}.items():
        runs[name] = melodyfw.run(
            generator=GENERATORS,
            corpus=corpus,
            count=GENERATED,
            seed=3,
            format=[],
            out=folder / name,
        )
        for generator in GENERATORS:
            report(f"{name}, {generator}", runs[name], surveys, generator=generator)

    # A control: both sides come from one generator, and one side is as small as the folk corpus.
    same = runs["folk"].melodies("markov2")
    run = melodyfw.score({"people": same[:12], "machine": same[12:]}, out=folder / "control")
    report("12 of markov2 against the rest", run, surveys, human="people")

    tunes = melodyfw.read(nottingham)
    for generator in ("viewpoints", "markov2"):
        sets = {"people": tunes, "machine": runs["Nottingham"].melodies(generator)}
        run = melodyfw.score(sets, out=folder / generator)
        report(f"whole tunes as people, {generator} as machine", run, surveys, human="people")

    first_half = families(tunes) % 2 == 0
    sets = {"people": tunes[first_half], "machine": tunes[np.logical_not(first_half)]}
    run = melodyfw.score(sets, out=folder / "halves")
    report("real against real", run, surveys, human="people")


if __name__ == "__main__":
    logging.getLogger("melodyfw").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 30, Path(temporary))
