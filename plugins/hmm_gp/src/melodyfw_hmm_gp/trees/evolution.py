"""Evolves many populations side by side."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import Floats, UserError
from melodyfw.compiling import call_compiled
from melodyfw.errors import excerpt
from melodyfw.music.ragged import Ints
from melodyfw_hmm_gp.options import HmmOptions
from melodyfw_hmm_gp.trees import kernels
from melodyfw_hmm_gp.trees.grammar import Grammar


class Leaves(NamedTuple):
    """Individuals as music: individual `i` has the leaves `offsets[i]:offsets[i + 1]`."""

    symbols: Ints
    onsets: Ints
    durations: Ints
    offsets: Ints


@frozen
class Fitness:
    score: Callable[[Leaves, Ints], Floats]
    """Of a whole batch, given the run that each individual belongs to."""
    best: float = 1
    """A run stops once it gets here."""
    least: float = 0


@frozen
class Breeding:
    population: int
    elite: int
    roulette: float
    crossover: float
    mutation: float

    @classmethod
    def of(cls, options: HmmOptions) -> Self:
        ratio = re.fullmatch(":".join([r" *(\d{1,6}(?:\.\d+)?) *"] * 3), options.selection)
        elite, roulette, tournament = map(float, ratio.groups()) if ratio else (0, 0, 0)
        if not roulette + tournament:
            raise UserError(
                f"The selection {excerpt(options.selection)} is not a ratio of elite, roulette and "
                "tournament with some of the last two. Write it like 10:45:45."
            )
        kept = int(options.population * elite / (elite + roulette + tournament) + 1e-9)
        share = roulette / (roulette + tournament)
        return cls(
            options.population,
            max(kept, bool(elite)),
            share,
            float(options.crossover),
            float(options.mutation),
        )


class Outcome(NamedTuple):
    winners: Leaves
    best: Floats
    """Shape (runs, generations + 1): the best fitness so far."""
    mean: Floats


def evolve_trees(
    seeds: Ints,
    regrow: float,
    grammar: Grammar,
    fitness: Fitness,
    breeding: Breeding,
    generations: int,
    rng: np.random.Generator,
) -> Outcome:
    """A run for each seed individual. Each gives the best that it ever held."""
    count, cells = len(seeds), _capacity(grammar)
    states, runs = rng.integers(2**63, size=count).astype(np.uint64), np.arange(count)
    trees, spare = np.empty((2, count, breeding.population, cells), np.int16)
    sizes, spare_sizes = np.empty((2, count, breeding.population), np.int64)
    winners, winner_sizes = np.empty((count, cells), np.int16), np.empty(count, np.int64)
    best, mean = np.full((2, generations + 2, count), -np.inf)
    call_compiled(
        kernels.populate,
        np.ascontiguousarray(seeds, np.int16),
        float(regrow),
        grammar,
        states,
        trees,
        sizes,
    )
    rates = (
        int(breeding.elite),
        breeding.roulette,
        -float(fitness.least),
        breeding.crossover,
        breeding.mutation,
    )
    for generation in range(generations + 1):
        batch = decode(trees.reshape(-1, cells), sizes.ravel(), grammar)
        scores = fitness.score(batch, np.repeat(runs, breeding.population)).reshape(len(runs), -1)
        top, rows = scores.argmax(axis=1), np.arange(len(runs))
        better = np.flatnonzero(scores[rows, top] > best[generation, runs])
        winners[runs[better]], winner_sizes[runs[better]] = (
            trees[better, top[better]],
            sizes[better, top[better]],
        )
        best[generation + 1], mean[generation + 1] = best[generation], mean[generation]
        best[generation + 1, runs[better]], mean[generation + 1, runs] = (
            scores[better, top[better]],
            scores.mean(axis=1),
        )
        going = best[generation + 1, runs] < fitness.best - 1e-9
        if generation == generations or not going.any():
            best[generation + 1 :], mean[generation + 1 :] = (
                best[generation + 1],
                mean[generation + 1],
            )
            break
        call_compiled(
            kernels.breed,
            trees,
            sizes,
            np.ascontiguousarray(scores),
            rates,
            grammar,
            states,
            spare,
            spare_sizes,
        )
        trees, spare, sizes, spare_sizes = spare, trees, spare_sizes, sizes
        for row in np.flatnonzero(~going)[::-1]:  # the last run takes a finished one's place
            for column in (trees, sizes, states, runs):
                column[row] = column[-1]
            trees, spare, sizes, spare_sizes = trees[:-1], spare[:-1], sizes[:-1], spare_sizes[:-1]
            states, runs = states[:-1], runs[:-1]
    return Outcome(decode(winners, winner_sizes, grammar), best[1:].T, mean[1:].T)


def decode(trees: Ints, sizes: Ints, grammar: Grammar) -> Leaves:
    return Leaves(*call_compiled(kernels.leaves, trees, sizes, grammar))


def _capacity(grammar: Grammar) -> int:
    """The cells of the largest valid individual."""

    def largest(kind: int) -> int:
        splits = zip((2, 3), grammar.children[kind], strict=True)
        return 1 + max((parts * largest(child) for parts, child in splits if child >= 0), default=0)

    return grammar.roots * largest(0)
