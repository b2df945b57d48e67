"""Evolves chord progressions, which go on from the chords that a primer implies."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Chord, Key, Melodies, Meter, Request
from melodyfw.music.ragged import Floats, Ints, Ragged
from melodyfw_hmm_gp import layout
from melodyfw_hmm_gp.fitness import paper
from melodyfw_hmm_gp.fitness.agents import Band, consensus
from melodyfw_hmm_gp.harmony import (
    CHORDS,
    basic_chords,
    estimated_chords,
    forbidden_moves,
    names_in,
    numbers_at,
    tonic_chord,
    triads,
)
from melodyfw_hmm_gp.options import HmmOptions
from melodyfw_hmm_gp.style import excerpts
from melodyfw_hmm_gp.trees.evolution import Breeding, Fitness, Leaves, Outcome, evolve_trees
from melodyfw_hmm_gp.trees.grammar import Grammar, beat_splits, grammar_of, shape_of

_SECTION_BARS = {"agents": 8, "paper": 4}
_FEWEST_DISTINCT = 3
_TONIC_CLOSE = 0.7  # the cadence's score for a tonic last
_DOMINANT_BEFORE = 0.3  # and what a dominant before it adds


@frozen(eq=False)
class ChordAgents:
    """They see a progression as a row with a chord for each slot."""

    key: Key
    slot: int
    slots_a_bar: int
    bits: Floats
    """Shape (on a bar line or not, triads, chords): the surprise of each move."""

    def __call__(self, grid: Ints) -> dict[str, Floats]:
        slots = grid.shape[1]
        home = tonic_chord(self.key)
        plain = triads(grid)
        changes = np.diff(grid, prepend=-1) != 0
        last_change = slots - 1 - changes[:, ::-1].argmax(axis=1)
        before_last = grid[np.arange(len(grid)), last_change - 1]
        dominant = np.isin(before_last % 12, np.array(self.key.steps)[[4, 6]])
        bits = self.bits[_on_bar_line(slots, self.slots_a_bar), plain[:, :-1], grid[:, 1:]]
        return {
            "basic": basic_chords(self.key)[grid].mean(axis=1),
            "distinct": 1.0 + (np.diff(np.sort(plain)) > 0).sum(axis=1),
            "changes": changes.mean(axis=1) * self.slots_a_bar,
            "surprise": bits.sum(axis=1) / slots,
            "opening": (grid[:, 0] == home).astype(float),
            "cadence": (grid[:, -1] == home) * (_TONIC_CLOSE + _DOMINANT_BEFORE * dominant),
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
        """Fits the agents and the random trees to the corpus's sections of that length."""
        splits = _slot_splits(meter, options)
        slots_a_bar = int(np.prod(splits))
        slot = meter.bar // slots_a_bar
        sections = excerpts(tunes, meter, bars)
        times = sections.times(slot, bars * meter.bar)
        grid = numbers_at(sections.tunes, times, key).reshape(len(times), -1)
        grid = np.where(grid < 0, tonic_chord(key), grid)

        prior = (basic_chords(key) + 0.02) / 400  # keeps every chord possible
        usage = np.bincount(grid.ravel(), minlength=CHORDS) / grid.size + prior
        moves = np.tile(usage, (2, 24, 1))
        on_bar_line = _on_bar_line(grid.shape[1], slots_a_bar)
        np.add.at(moves, (on_bar_line, triads(grid[:, :-1]), grid[:, 1:]), 1)
        bits = -np.log2(moves / moves.sum(axis=2, keepdims=True))
        agents = ChordAgents(key, slot, slots_a_bar, bits)

        shape = shape_of(meter.bar, splits, len(splits), triplets=False)
        roots = bars
        probabilities = np.ones(CHORDS)
        if options.fitness == "agents":
            changes_within_bars = np.diff(grid)[:, on_bar_line == 0] != 0
            rate = np.mean(changes_within_bars) if slots_a_bar > 1 else 0
            shape = shape._replace(splits=shape.splits * 2 * rate)
            probabilities = usage
        elif meter.beats == meter.unit == bars == 4:
            shape = shape_of(4 * meter.bar, (), 3 + options.quarter_chords, triplets=False)
            roots = 1
        grammar = grammar_of(shape, roots, probabilities, forbidden_moves(key))
        return cls(grammar, options, meter.bar, agents, _bands(agents(grid), bars))

    def evolve(self, count: int, given: Ints, rng: np.random.Generator) -> Outcome:
        """`given` has the chords of the first slots, which stand in place of the trees' own."""

        def agents_score(leaves: Leaves, runs: Ints) -> Floats:
            return consensus(self.agents(self.grid(leaves, given)), self.bands, {})

        if self.options.fitness == "paper":
            fitness = paper.chord_fitness(self.agents.key, self.bar)
        else:
            fitness = Fitness(agents_score)

        def score_with_join(leaves: Leaves, runs: Ints) -> Floats:
            first_new = self.grid(leaves, given)[:, len(given)]
            is_forbidden = self.grammar.forbidden[given[-1], first_new]
            return np.where(is_forbidden, 0, fitness.score(leaves, runs))

        return evolve_trees(
            seeds=np.zeros((count, self.grammar.roots), int),
            regrow=1,
            grammar=self.grammar,
            fitness=evolve(fitness, score=score_with_join) if len(given) else fitness,
            breeding=Breeding.of(self.options),
            generations=self.options.chord_generations,
            rng=rng,
        )

    def grid(self, leaves: Leaves, given: Ints) -> Ints:
        """Shape (individuals, slots): the chord in each slot."""
        chords = np.repeat(leaves.symbols, leaves.durations // self.agents.slot)
        grid = chords.reshape(len(leaves.offsets) - 1, -1)
        grid[:, : len(given)] = given
        return grid


@frozen(eq=False)
class Harmoniser:
    """Writes the chords of one request, from bar 1. A pickup has none."""

    slot: int
    """Ticks in the shortest chord."""
    implied: Ints
    """The chord of each slot that begins within the primer."""
    sections: Mapping[int, ChordSection]
    """By the number of each one's first slot. They leave out what the primer fills."""

    @classmethod
    def of(cls, tunes: Melodies, request: Request, options: HmmOptions) -> Self:
        """Estimates the primer's chords, and prepares each section that is left."""
        meter = request.meter
        slot = meter.bar // int(np.prod(_slot_splits(meter, options)))
        implied = _implied_chords(request, slot)
        implied_end = request.origin + len(implied) * slot
        stretches = [
            stretch
            for stretch in layout.sections(request, _SECTION_BARS[options.fitness])
            if stretch.start + stretch.bars * meter.bar > implied_end
        ]
        by_size = {
            bars: ChordSection.of(tunes, request.key, meter, bars, options)
            for bars in {stretch.bars for stretch in stretches}
        }
        sections = {(start - request.origin) // slot: by_size[bars] for start, bars in stretches}
        return cls(slot, implied, sections)

    def evolve(
        self, request: Request, rng: np.random.Generator
    ) -> tuple[list[tuple[Chord, ...]], list[Outcome]]:
        """The chords of each melody, and how each section's evolution went."""
        grids = [np.tile(self.implied, (request.count, 1))]
        outcomes = []
        for first_slot, section in self.sections.items():
            given = self.implied[first_slot:]
            outcome = section.evolve(request.count, given, rng)
            grids.append(section.grid(outcome.winners, given)[:, len(given) :])
            outcomes.append(outcome)

        names = names_in(request.key)
        progressions = []
        for row in np.hstack(grids):
            changes = np.flatnonzero(np.diff(row, prepend=-1)).tolist()
            chords = [
                Chord(names[row[slot]], request.origin + slot * self.slot) for slot in changes
            ]
            progressions.append(tuple(chords))
        return progressions, outcomes


def _implied_chords(request: Request, slot: int) -> Ints:
    """The primer's chords, estimated as for a tune of the corpus that has none."""
    times = np.arange(request.origin, request.start, slot)
    if not len(times):
        return np.zeros(0, int)
    primer = request.given
    [chords] = estimated_chords(Melodies.of(primer), request.key, request.meter)
    harmonised = Melodies.of(evolve(primer, chords=chords))
    numbers = numbers_at(harmonised, Ragged(times, np.array([0, len(times)])), request.key)
    return np.where(numbers < 0, tonic_chord(request.key), numbers)


def _slot_splits(meter: Meter, options: HmmOptions) -> tuple[int, ...]:
    """How a bar divides into the shortest chords. Triple time has one a bar by default."""
    splits = beat_splits(meter)
    if options.quarter_chords:
        return splits[:2]
    return (2,) if splits[0] == 2 else ()


def _on_bar_line(slots: int, slots_a_bar: int) -> Ints:
    """For each move from one slot to the next, 1 if it crosses a bar line."""
    return np.where(np.arange(1, slots) % slots_a_bar == 0, 1, 0)


def _bands(corpus: Mapping[str, Floats], bars: int) -> dict[str, Band]:
    """The corpus's bands, but with some variety, a tonic first and a cadence last."""
    bands = {name: Band.of(values) for name, values in corpus.items()}
    fewest = min(max(bands["distinct"].low, _FEWEST_DISTINCT), bars)
    bands["distinct"] = Band(fewest, max(bands["distinct"].high, fewest), 0.2)
    bands["opening"] = Band.between(int(bars > 2), 1)
    bands["cadence"] = Band.between(1 if bars > 1 else _TONIC_CLOSE, 1)
    return bands
