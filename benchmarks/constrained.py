"""Exact sampling against markovify with rejection, set-up included.

python -m benchmarks.constrained CORPUS
"""

import random
import sys
import time
from itertools import pairwise

import markovify

import melodyfw
from benchmarks.timing import MELODYFW, best_of, command, show
from melodyfw.runs.selection import select_tunes

ASKED = ["end=tonic", "cross-bars=no", "max-copy=8"]
COUNT, PEER_SECONDS = 100_000, 20


def runs_of_intervals(pitches):
    steps = [later - earlier for earlier, later in pairwise(pitches)]
    return (tuple(steps[start : start + 8]) for start in range(len(steps) - 7))


def peer_rate(corpus, model):
    """Melodies a second. An attempt stops at its first note across a bar line."""
    bar, tunes = model.meter.bar, select_tunes(corpus, model.key, model.meter)[0]
    chain = markovify.Chain(
        [[(n.pitch, n.duration) for n in tune.notes] for tune in tunes], 2
    ).compile()
    known = {run for tune in corpus for run in runs_of_intervals(tune.pitches)}
    random.seed(0)
    accepted, attempts, began = 0, 0, time.perf_counter()
    while time.perf_counter() - began < PEER_SECONDS:
        pitches, now = [], 0
        for pitch, duration in chain.gen():
            if now % bar + duration > bar or now == 8 * bar:
                break
            pitches.append(pitch)
            now += duration
        attempts += 1
        if now == 8 * bar and pitches[-1] % 12 == model.key.tonic:
            accepted += known.isdisjoint(runs_of_intervals(pitches))
    print(f"markovify accepts {accepted / attempts:.2%}: {accepted / PEER_SECONDS:.0f} a second")
    return accepted / PEER_SECONDS


if __name__ == "__main__":
    source = melodyfw.files.sources.pinned(sys.argv[1])
    corpus = melodyfw.read(source)
    model = melodyfw.train("constrained", corpus, held_out=0)
    melodyfw.generate(model, count=1)  # compiles, if this is the first use
    theirs = COUNT / peer_rate(corpus, model)

    def generate(generator="constrained", order=2, **asked):
        trained = melodyfw.train(generator, corpus, held_out=0, set={generator: {"order": order}})
        return melodyfw.generate(trained, seed=1, **asked)

    [ours] = best_of(lambda: generate(count=COUNT, constraint=ASKED), rounds=2)
    show(f"{COUNT:,} melodies of 8 bars, API", ours, "markovify, scaled", theirs, 100)
    flags = [word for text in ASKED for word in ("--constraint", text)]
    run = [
        MELODYFW,
        "run",
        "--generator",
        "constrained",
        "--corpus",
        source,
        "--jobs",
        "1",
        "--held-out",
        "0",
        *flags,
    ]
    seconds, megabytes = command(*run, "--count", str(COUNT))
    show(f"the same by CLI, scored, {megabytes:.0f} MB", seconds, "markovify, scaled", theirs, 100)
    jobs = {
        **{
            f"{bars} bars, no copy limit": {"bars": bars, "constraint": ASKED[:2]}
            for bars in (8, 32, 256)
        },
        "order 5, max-copy=8": {"order": 5, "constraint": ASKED},
        "phrased": {"generator": "phrased", "constraint": ASKED},
    }
    for name, asked in jobs.items():
        [seconds] = best_of(lambda asked=asked: generate(count=10_000, **asked), rounds=1)
        print(f"10,000 melodies, {name}: {seconds:.2f} s")
