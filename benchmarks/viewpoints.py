"""viewpoints: its speed, and how its melodies fare with the judges.

Takes the folders of Nottingham and POP909.
"""

import sys
import tempfile
from collections import defaultdict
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
    # With one key and metre, all the tunes are learnt.
    alike = partial(evolve, key=Key(2), meter=Meter(4, 4), meter_changes=())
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


def decoding(nottingham):
    """What constraints cost, and how long a rewrite takes once the model is loaded."""
    model = melodyfw.train("viewpoints", nottingham / "abc", key="D", meter="4/4")
    generate = partial(melodyfw.generate, model, seed=1, jobs=1)
    rules = ["range=D4..A5", "pin=bar 2: B", "pin=bar 11: E"]
    [tune] = generate(count=1, bars=16)
    free, constrained, rewrite = best_of(
        lambda: generate(count=100, bars=16),
        lambda: generate(count=100, bars=16, form="AABA", chords="D G A7 D", constraint=rules),
        lambda: generate(count=8, primer=tune, constraint="rewrite=3..4"),
        rounds=3,
    )
    job = "100 with chords, form, a range and pins"
    show(job, constrained, "15 times as with none", 15 * free, 1)
    show("rewrite two bars eight ways", rewrite, "one second", 1, 1)


def quality(corpus):
    """Prints the judges' figures, as means over five seeds."""
    model = melodyfw.train("viewpoints", corpus)
    figures = defaultdict(list)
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
            for label in run.labels:
                findings = run.findings(label)
                copied = run.scores[label]["copied"].mean()
                figures[label].append([findings["auc"].value, findings["copying"].value, copied])
    for label, rows in figures.items():
        auc, copying, copied = np.mean(rows, axis=0)
        print(corpus.name, label, f"auc {auc:.3f}, copying {copying:.3f}, copied {copied:.1f}")


if __name__ == "__main__":
    nottingham, pop = map(Path, sys.argv[1:])
    speed(nottingham)
    decoding(nottingham)
    quality(nottingham / "abc")
    quality(pop)
