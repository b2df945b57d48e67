"""Evolves chord progressions."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Floats, Ints, Key, Melodies, Meter
from melodyfw_hmm_gp.fitness import paper
from melodyfw_hmm_gp.fitness.agents import Band, consensus
from melodyfw_hmm_gp.harmony import (
    CHORDS,
    basic_chords,
    forbidden_moves,
    numbers_at,
    tonic_chord,
    triads,
)
from melodyfw_hmm_gp.options import HmmOptions
from melodyfw_hmm_gp.style import excerpts
from melodyfw_hmm_gp.trees.evolution import Breeding, Fitness, Leaves, Outcome, evolve_trees
from melodyfw_hmm_gp.trees.grammar import Grammar, beat_splits, grammar_of, shape_of


@frozen(eq=False)
class ChordAgents:
    """They see a progression as a row with a chord for each slot."""

    key: Key
    slot: int
    slots_a_bar: int
    bits: Floats
    """Shape (on a bar line or not, triads, chords): the surprise of each move."""

    def __call__(self, grid: Ints) -> dict[str, Floats]:
        home, on_line = tonic_chord(self.key), np.arange(1, len(grid.T)) % self.slots_a_bar == 0
        changes, plain = np.diff(grid, prepend=-1) != 0, triads(grid)
        before_last = np.take_along_axis(
            grid, len(grid.T) - 2 - changes[:, ::-1].argmax(axis=1)[:, None], 1
        )[:, 0]
        dominant = np.isin(before_last % 12, np.array(self.key.steps)[[4, 6]])
        return {
            "basic": basic_chords(self.key)[grid].mean(axis=1),
            "distinct": 1.0 + (np.diff(np.sort(plain)) > 0).sum(axis=1),
            "changes": changes.mean(axis=1) * self.slots_a_bar,
            "surprise": self.bits[on_line.astype(int), plain[:, :-1], grid[:, 1:]].sum(axis=1)
            / len(grid.T),
            "opening": (grid[:, 0] == home).astype(float),
            "cadence": (grid[:, -1] == home) * (0.7 + 0.3 * dominant),
        }


@frozen(eq=False)
class ChordSection:
    """How to evolve the chords of so many bars."""

    grammar: Grammar
    options: HmmOptions
    bar: int
    agents: ChordAgents
    bands: dict[str, Band]

    @classmethod
    def of(cls, tunes: Melodies, key: Key, meter: Meter, bars: int, options: HmmOptions) -> Self:
        splits = beat_splits(meter)[: 1 + options.quarter_chords]
        splits = splits if options.quarter_chords or splits[0] == 2 else ()
        slots, phrases = int(np.prod(splits)), excerpts(tunes, meter, bars)
        times = phrases.times(meter.bar // slots, bars * meter.bar)
        grid = numbers_at(phrases.tunes, times, key).reshape(len(times), -1)
        grid = np.where(grid < 0, tonic_chord(key), grid)
        usage = (
            np.bincount(grid.ravel(), minlength=CHORDS) / grid.size
            + (basic_chords(key) + 0.02) / 400
        )
        moves = np.tile(usage, (2, 24, 1))
        on_line = (np.arange(1, len(grid.T)) % slots == 0).astype(int)
        np.add.at(moves, (on_line, triads(grid[:, :-1]), grid[:, 1:]), 1)
        agents = ChordAgents(
            key, meter.bar // slots, slots, -np.log2(moves / moves.sum(axis=2, keepdims=True))
        )
        bands = {name: Band.of(values) for name, values in agents(grid).items()}
        fewest = min(max(bands["distinct"].low, 3), bars)
        bands["distinct"] = Band(fewest, max(bands["distinct"].high, fewest), 0.2)
        bands["opening"], bands["cadence"] = (
            Band.between(int(bars > 2), 1),
            Band.between(1 if bars > 1 else 0.7, 1),
        )
        shape, roots = shape_of(meter.bar, splits, len(splits), triplets=False), bars
        if options.fitness == "agents":
            inner = np.mean(np.diff(grid)[:, on_line == 0] != 0) if slots > 1 else 0
            shape = shape._replace(splits=shape.splits * 2 * inner)
        elif meter.beats == meter.unit == bars == 4:
            shape, roots = (
                shape_of(4 * meter.bar, (), 3 + options.quarter_chords, triplets=False),
                1,
            )
        chances = usage if options.fitness == "agents" else np.ones(CHORDS)
        return cls(
            grammar_of(shape, roots, chances, forbidden_moves(key)),
            options,
            meter.bar,
            agents,
            bands,
        )

    def evolve(self, count: int, rng: np.random.Generator) -> Outcome:
        agents, options = self.agents, self.options

        def score(leaves: Leaves, runs: Ints) -> Floats:
            grid = np.repeat(leaves.symbols, leaves.durations // agents.slot).reshape(len(runs), -1)
            return consensus(agents(grid), self.bands, {})

        fitness = (
            paper.chord_fitness(agents.key, self.bar)
            if options.fitness == "paper"
            else Fitness(score)
        )
        seeds = np.zeros((count, self.grammar.roots), int)
        return evolve_trees(
            seeds, 1, self.grammar, fitness, Breeding.of(options), options.chord_generations, rng
        )
