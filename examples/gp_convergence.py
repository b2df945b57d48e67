"""Reruns both convergence experiments of Komatsu and colleagues, and draws the curves.

python examples/gp_convergence.py [RUNS]
"""

import sys

import numpy as np
import rich
from matplotlib.figure import Figure

import melodyfw
from melodyfw_hmm_gp.experiments import PAPER_SUCCESSES, chord_experiment, melody_experiment

runs, rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1000, []
figure = Figure(figsize=(11, 4), layout="constrained")
tasks = (("chords", chord_experiment, 2), ("melody", melody_experiment, 1))
for axes, (task, experiment, top) in zip(figure.subplots(1, 2), tasks, strict=True):
    for population, paper in PAPER_SUCCESSES[task].items():
        best = experiment(population, runs, np.random.default_rng(population)).best
        reached = best[best[:, -1] == top] == top
        when = f"{reached.argmax(axis=1).mean():.1f}"
        rows.append([task, population, f"{paper}/10", f"{len(reached) / runs:.1%}", when])
        axes.plot(best.mean(axis=0), label=population)
    axes.set(title=task, xlabel="generation", ylabel=f"best fitness, mean of {runs:,} runs")
    axes.legend(title="population")
rich.print(melodyfw.table(["task", "population", "paper", "ours", "mean generation"], rows))
figure.savefig("convergence.svg")
print("The curves are in convergence.svg")
