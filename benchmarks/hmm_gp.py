"""Genetic programming against DEAP, and the HMM against hmmlearn.

python -m benchmarks.hmm_gp
"""

import random
from bisect import bisect
from functools import partial
from itertools import accumulate

import numpy as np
from deap import gp, tools
from hmmlearn.hmm import CategoricalHMM

from benchmarks.timing import best_of, show
from melodyfw import parse_chord
from melodyfw.music.ragged import Ragged
from melodyfw_hmm_gp.experiments import PROGRESSION, SEED, melody_experiment
from melodyfw_hmm_gp.hmm.model import Mealy

TONES = [parse_chord(name).tones for name in PROGRESSION]
SPLITS = {parts: gp.Primitive(f"split{parts}", [object] * parts, object) for parts in (2, 3)}
LEAVES = [gp.Terminal(symbol, False, object) for symbol in range(26)]


def fitness(tree):
    """The paper's, or None if the tree is too deep. A root lasts 768 ticks."""
    stack, now, total, leaves = [768], 0, 0, 0
    for node in tree:
        ticks = stack.pop()
        if node.arity:
            if ticks < 24 or (node.arity == 3 and (ticks > 96 or ticks % 3)):
                return None
            stack += [ticks // node.arity] * node.arity
        else:
            total += (node.value < 24 and node.value % 12 in TONES[now // 96]) - (ticks > 192)
            now, leaves = now + ticks, leaves + 1
    return total / leaves


def grow(depth=3):
    if depth and random.random() < 0.5:
        return [SPLITS[2], *grow(depth - 1), *grow(depth - 1)]
    return [random.choice(LEAVES)]


def deap_run(size):
    """DEAP's trees and crossover, tuned: shallow copies, plain scores and a bisected wheel."""
    seed = [SPLITS[-cell] if cell < 0 else LEAVES[cell] for cell in SEED]
    trees = [
        gp.PrimitiveTree(
            [
                n
                for node in seed
                for n in (grow() if not node.arity and random.random() < 0.25 else [node])
            ]
        )
        for _ in range(size)
    ]
    scores = list(map(fitness, trees))
    for _ in range(250):
        wheel, places = list(accumulate(score + 1 for score in scores)), range(size)

        def parent(wheel=wheel, places=places, scores=scores):
            if random.random() < 0.5:
                return min(bisect(wheel, random.random() * wheel[-1]), size - 1)
            return max(tools.selRandom(places, 3), key=scores.__getitem__)

        children = [
            (trees[i], scores[i]) for i in sorted(places, key=scores.__getitem__)[-size // 10 :]
        ]
        while len(children) < size:
            first = parent()
            child = gp.PrimitiveTree(trees[first])
            if random.random() < 0.8:
                gp.cxOnePoint(child, gp.PrimitiveTree(trees[parent()]))
            if random.random() < 0.1:
                child[child.searchSubtree(random.randrange(len(child)))] = grow()
            score = fitness(child)
            children.append((trees[first], scores[first]) if score is None else (child, score))
        trees, scores = zip(*children, strict=True)


def evolution():
    """Neither side stops early, so both make the same number of individuals a run."""
    for size in (20, 100):
        runs, peer_runs = 8000 // size, 400 // size
        ours, theirs = best_of(
            partial(melody_experiment, size, runs, np.random.default_rng(0), stop_at=2),
            lambda size=size, peer_runs=peer_runs: [deap_run(size) for _ in range(peer_runs)],
            rounds=3,
        )
        show(
            f"2,008,000 individuals, population {size}",
            ours,
            "DEAP, a 20th scaled",
            theirs * 20,
            20,
        )


def hmm():
    rng, states, sequences, steps = np.random.default_rng(0), 24, 1000, 200
    outputs = Ragged(rng.integers(24, size=sequences * steps), np.arange(sequences + 1) * steps)
    weights = rng.random((24, states, states))
    machine = Mealy(weights / weights.sum(axis=(0, 2), keepdims=True), 0)
    peer = CategoricalHMM(states, n_iter=5, tol=-np.inf, implementation="scaling", random_state=0)
    column, lengths = outputs.values[:, None], outputs.lengths

    def train():
        trained = machine
        for _ in range(5):
            trained = trained.reestimated(outputs)[0]

    peer.fit(column, lengths)
    peer.init_params = ""
    ours, theirs = best_of(train, partial(peer.fit, column, lengths), rounds=3)
    show("5 Baum-Welch steps, 24 states, 200,000 notes", ours, "hmmlearn, scaling", theirs, 2)
    ours, theirs = best_of(partial(machine.viterbi, outputs), partial(peer.decode, column, lengths))
    show("Viterbi, 24 states, 200,000 notes", ours, "hmmlearn", theirs, 2)


if __name__ == "__main__":
    evolution()
    hmm()
