"""The paper's two experiments, in C major, with its own trees and fitness."""

import numpy as np
from attrs import evolve

from melodyfw import QUARTER, Key
from melodyfw.music.sounding import tone_masks
from melodyfw_hmm_gp.fitness import paper
from melodyfw_hmm_gp.harmony import CHORDS, forbidden_moves
from melodyfw_hmm_gp.options import HmmOptions
from melodyfw_hmm_gp.trees.evolution import Breeding, Outcome, evolve_trees
from melodyfw_hmm_gp.trees.grammar import HOLD, PAPER_CHORDS, PAPER_MELODY, REST, grammar_of

PAPER_SUCCESSES = {
    "chords": {5: 2, 10: 6, **dict.fromkeys(range(50, 101, 10), 10)},
    "melody": {5: 6, 10: 7, 15: 8, 20: 10},
}
"""Of ten runs, by population."""

PROGRESSION = ["C", "C", "F", "C", "Dm", "C", "Am", "C"]
SEED = [-2, -2, -2, 2, 2, -2, 0, 4, -2, -2, 9, REST, -2, 0, 2]  # D D C E A rest C D


def chord_experiment(population: int, runs: int, rng: np.random.Generator) -> Outcome:
    grammar = grammar_of(PAPER_CHORDS, 1, np.ones(CHORDS), forbidden_moves(Key(0)))
    fitness, breeding = (
        paper.chord_fitness(Key(0), 4 * QUARTER),
        Breeding.of(HmmOptions(population=population)),
    )
    return evolve_trees(np.zeros((runs, 1), int), 1, grammar, fitness, breeding, 50, rng)


def melody_experiment(
    population: int, runs: int, rng: np.random.Generator, stop_at: float = 1
) -> Outcome:
    fitness = paper.melody_fitness(
        np.tile(tone_masks(PROGRESSION), (runs, 1)), 2 * QUARTER, 60, 4 * QUARTER
    )
    grammar, breeding = (
        grammar_of(PAPER_MELODY, 1, np.ones(HOLD + 1)),
        Breeding.of(HmmOptions(population=population)),
    )
    return evolve_trees(
        np.tile(SEED, (runs, 1)), 0.25, grammar, evolve(fitness, best=stop_at), breeding, 250, rng
    )
