"""viewpoints: its speed, and how its melodies fare with the judges.

Takes the folders of Nottingham and POP909.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import markovify
import mido
import numpy as np
from attrs import evolve

import melodyfw
from benchmarks.timing import MELODYFW, best_of, command, show
from melodyfw import Key, Meter


def speed(nottingham):
    files = sorted(nottingham.glob("midi/*.mid"))
    alike = partial(
        evolve, key=Key(2), meter=Meter(4, 4), meter_changes=()
    )  # so that all are learnt
    tunes = melodyfw.read(nottingham / "abc").with_headers(alike)
    train = partial(melodyfw.train, "viewpoints", held_out=0)
    tenth, ours, theirs = best_of(
        lambda: train(tunes[::10]),
        lambda: train(tunes),
        lambda: [mido.MidiFile(file) for file in files],
        rounds=2,
    )
    show(f"train on {len(tunes.pitches):,} notes", ours, "ten passes of mido", 10 * theirs, 1)
    print(f"on a tenth: {tenth:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        melodyfw.convert(tunes, path := f"{folder}/tunes.json")
        seconds, peak = command(
            MELODYFW,
            "train",
            "--generator",
            "viewpoints",
            "--corpus",
            path,
            "--held-out",
            "0",
            "--out",
            "model.npz",
        )
    print(f"melodyfw train: {seconds:.1f} s, {peak:.0f} MB")

    model, notes = melodyfw.train("viewpoints", nottingham / "abc"), 400_000
    chain = markovify.Chain([[(n.pitch, n.duration) for n in tune.notes] for tune in tunes], 2)

    def walk():
        left = notes
        while left > 0:
            left -= len(chain.walk())

    ours, theirs = best_of(
        lambda: melodyfw.generate(model, count=notes // 100, length=100, jobs=1), walk, rounds=2
    )
    show(f"sample {notes:,} notes", ours, "uncompiled markovify", theirs, 0.25)


def quality(corpus):
    model, found = melodyfw.train("viewpoints", corpus), []
    for seed in range(5):
        with tempfile.TemporaryDirectory() as folder:
            run = melodyfw.run(
                model=model,
                bars=16,
                count=300,
                seed=seed,
                evaluator=["realism", "originality"],
                save=0,
                out=folder,
                jobs=1,
            )
            found.append(
                [
                    [
                        *(run.findings(label)[name].value for name in ("auc", "copying")),
                        run.scores[label]["copied"].mean(),
                    ]
                    for label in run.labels
                ]
            )
    for label, row in zip(run.labels, np.mean(found, axis=0), strict=True):
        print(
            corpus.name, label, "auc {:.3f}, copying {:.3f}, copied {:.1f}".format(*row), flush=True
        )


if __name__ == "__main__":
    nottingham, pop = map(Path, sys.argv[1:])
    speed(nottingham)
    quality(nottingham / "abc")
    quality(pop)
