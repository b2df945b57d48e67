"""Evolves one phrase of many melodies, from the HMM's seeds."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Chord, Header, Key, Melodies, Meter, Request
from melodyfw.compiling import call_compiled
from melodyfw.models import Reason
from melodyfw.music.ragged import Floats, Ints, Ragged
from melodyfw.music.sounding import chords_at, tone_masks
from melodyfw_hmm_gp.fitness import paper
from melodyfw_hmm_gp.fitness.agents import Band, consensus, parse_weights
from melodyfw_hmm_gp.fitness.features import CELL, FEATURES, Setting, measure, notes_of
from melodyfw_hmm_gp.harmony import numbers_at
from melodyfw_hmm_gp.options import HmmGpOptions
from melodyfw_hmm_gp.reasons import agents_reason
from melodyfw_hmm_gp.register import Register
from melodyfw_hmm_gp.seeds import step_onsets
from melodyfw_hmm_gp.style import (
    Excerpts,
    excerpts,
    fitted_shape,
    leaf_probabilities,
    rhythm_surprise,
)
from melodyfw_hmm_gp.trees.evolution import Breeding, Fitness, Leaves, Outcome, evolve_trees
from melodyfw_hmm_gp.trees.grammar import (
    PAPER_MELODY,
    Grammar,
    bar_shape,
    beat_splits,
    grammar_of,
)
from melodyfw_hmm_gp.trees.repair import Repair

# The probability that a seed's leaf regrows at the start. Real tunes are far busier than a seed.
_REGROW = {"paper": 0.25, "agents": 0.6}
_ENDING_WEIGHT = 4
_JOIN = "join"  # the agent that measures the interval from the primer to the first new note
_USUAL_SHARE_OF_INTERVALS = 0.75


class Surroundings(NamedTuple):
    """What the agents need to know of each phrase, apart from its notes."""

    setting: Setting
    headers: tuple[Header, ...]
    """For installed criteria, with the phrase's chords."""


@frozen(eq=False)
class PhraseSection:
    """How to evolve a phrase of so many bars."""

    grammar: Grammar
    options: HmmGpOptions
    key: Key
    meter: Meter
    bars: int
    register: Register
    surprise: Floats
    criteria: Mapping[str, Callable[[Melodies], Floats]]
    bands: Mapping[str, Band]

    @classmethod
    def of(
        cls, tunes: Melodies, request: Request, bars: int, register: Register, options: HmmGpOptions
    ) -> Self:
        """Fits the agents and the random trees to the corpus's phrases of that length."""
        meter = request.meter
        criteria = {
            name: request.criterion(name, tunes)
            for name in parse_weights(options.agents)
            if name not in (*FEATURES, _JOIN)
        }
        section = cls(
            grammar=_grammar(tunes, meter, bars, register, options),
            options=options,
            key=request.key,
            meter=meter,
            bars=bars,
            register=register,
            surprise=rhythm_surprise(tunes, meter),
            criteria=criteria,
            bands={},
        )
        phrases = excerpts(tunes, meter, bars)
        rows = np.arange(len(phrases.starts))
        found = section._measures(phrases.notes, rows, section._surroundings(phrases))
        found["echo"] = found["echo"][phrases.starts >= section.ticks]
        bands = {
            name: Band.of(values, criteria[name].better if name in criteria else "neither")
            for name, values in found.items()
        }
        if request.chords:  # the rule puts a chord tone on every strong beat
            bands["strong-beats"] = bands["strong-beats"]._replace(high=np.inf)
        if request.primer:
            intervals = np.append(abs(tunes.intervals().values), 0)
            bands[_JOIN] = Band.between(0, float(np.quantile(intervals, _USUAL_SHARE_OF_INTERVALS)))
        return evolve(section, bands=bands)

    @property
    def ticks(self) -> int:
        """The phrase's length."""
        return self.bars * self.meter.bar

    def evolve(
        self, so_far: Melodies, start: int, seeds: Ints, request: Request, rng: np.random.Generator
    ) -> tuple[Melodies, Outcome]:
        """The new notes of the phrase at `start`, and how its evolution went.

        `so_far` has the chords and all earlier notes, and `seeds` has a leaf for each step.
        """
        count = len(so_far)
        surroundings = self._surroundings(Excerpts(so_far, so_far, np.full(count, start)))
        bands, weights = self._wishes(start, request)
        repair = self._repair(start, request)
        given = self._within(so_far, start)
        paper_fitness = paper.melody_fitness(
            surroundings.setting.tones, CELL, self.register.low, self.meter.bar
        )

        def repaired(leaves: Leaves) -> Leaves:
            return repair.apply(leaves) if repair else leaves

        def new_notes(leaves: Leaves, runs: Ints) -> Melodies:
            columns = call_compiled(notes_of, *repaired(leaves), self.register.low)
            pitches, onsets, durations, offsets = columns
            return Melodies(pitches, onsets, durations, offsets, surroundings.headers, runs)

        def paper_score(leaves: Leaves, runs: Ints) -> Floats:
            return paper_fitness.score(repaired(leaves), runs)

        def agents_score(leaves: Leaves, runs: Ints) -> Floats:
            new = new_notes(leaves, runs)
            whole = new.merged(given[runs]) if len(given.pitches) else new
            measures = self._measures(whole, runs, surroundings)
            if _JOIN in bands:
                measures[_JOIN] = _join_intervals(new, request)
            return consensus(measures, bands, weights)

        if self.options.fitness == "paper":
            fitness = evolve(paper_fitness, score=paper_score)
        else:
            fitness = Fitness(agents_score)
        outcome = evolve_trees(
            seeds=self._trees(seeds),
            regrow=_REGROW[self.options.fitness],
            grammar=self.grammar,
            fitness=fitness,
            breeding=Breeding.of(self.options),
            generations=self.options.generations,
            rng=rng,
        )
        notes = new_notes(outcome.winners, np.arange(count))
        return evolve(notes, onsets=notes.onsets + start), outcome

    def reason(self, melody: Melodies, start: int, request: Request) -> Reason:
        """What the agents make of the phrase at `start`, in a batch of one melody."""
        if self.options.fitness == "paper":
            return Reason("", {}, "Evolved as a phrase, under the paper's fitness.")
        notes = self._within(melody, start)
        surroundings = self._surroundings(Excerpts(notes, melody, np.array([start])))
        measures = self._measures(notes, np.arange(1), surroundings)
        bands, weights = self._wishes(start, request)
        if _JOIN in bands:
            new = melody.keep_notes(melody.onsets >= request.start)
            measures[_JOIN] = _join_intervals(new, request)
        return agents_reason(measures, bands, weights)

    def _wishes(self, start: int, request: Request) -> tuple[dict[str, Band], dict[str, float]]:
        """The agents' bands and weights for the phrase at `start`."""
        is_final = start + self.ticks == request.ticks
        bands = {**self.bands, "ending": Band.between(int(is_final), 1)}
        if start > request.start or not request.given.notes:
            bands.pop(_JOIN, None)
        weights = {"ending": _ENDING_WEIGHT} | parse_weights(self.options.agents)
        if start <= request.origin:
            weights["echo"] = 0
        return bands, weights

    def _repair(self, start: int, request: Request) -> Repair | None:
        """What the phrase at `start` may hold, or None if any tree will do."""
        if not request.constraints and start >= request.start:
            return None
        end = start + self.ticks
        steps = step_onsets(request)
        steps = steps[(start <= steps) & (steps < end)]
        # Strong beats and chords begin steps. A step's first tick is a slice of its own, since
        # a note that begins after it has more freedom.
        edges = np.unique(np.concatenate([steps, steps + 1, [end]]))
        allowed = self.register.allowed(request, edges[:-1], edges[1:])
        return Repair.of(edges - start, allowed)

    def _within(self, melodies: Melodies, start: int) -> Melodies:
        """The notes that begin in the phrase at `start`, timed from there."""
        moved = evolve(melodies, onsets=melodies.onsets - start)
        return moved.keep_notes(moved.onsets >= 0).until(self.ticks)

    def _trees(self, seeds: Ints) -> Ints:
        """Each row of leaves under the splits that make them equally long."""
        has_root_a_bar = self.grammar.roots == self.bars
        splits = beat_splits(self.meter)[:1] if has_root_a_bar else (2, 2, 2)
        pattern = [0]
        for parts in splits:
            pattern = [-parts, *pattern * parts]
        trees = np.tile(pattern, (len(seeds), self.grammar.roots))
        trees[trees == 0] = seeds.ravel()
        return trees

    def _measures(
        self, notes: Melodies, rows: Ints, surroundings: Surroundings
    ) -> dict[str, Floats]:
        """Each agent's measure of each phrase. `rows` say which surroundings are whose."""
        columns = (notes.pitches, notes.onsets, notes.durations, notes.offsets)
        features = call_compiled(measure, *columns, rows, surroundings.setting)
        measures = dict(zip(FEATURES, features, strict=True))
        notes = evolve(notes, headers=surroundings.headers, header_index=rows)
        for name, criterion in self.criteria.items():
            measures[name] = criterion(notes)
        return measures

    def _surroundings(self, phrases: Excerpts) -> Surroundings:
        """The chords of each phrase, and the notes of the equally long stretch before it."""
        tunes = phrases.tunes
        count = len(tunes)
        codes, names = chords_at(tunes, phrases.times(CELL, self.ticks))
        codes = codes.reshape(count, -1)
        last_ticks = Ragged(phrases.starts + self.ticks - 1, np.arange(count + 1))
        last_chords = numbers_at(tunes, last_ticks, self.key)

        shifts = np.repeat(phrases.starts - self.ticks, tunes.lengths)
        before = evolve(tunes, onsets=tunes.onsets - shifts)
        before = before.keep_notes((before.onsets >= 0) & (before.onsets < self.ticks))
        pitches_before = before.by_melody(before.pitches.astype(np.int64))
        earlier = np.full((count, self.ticks // CELL), -1)
        earlier[pitches_before.rows(), before.onsets // CELL] = pitches_before.values

        setting = Setting(
            tones=tone_masks(names)[codes],
            earlier=earlier,
            last_pitch=pitches_before.last(),
            last_root=(last_chords + self.key.tonic) % 12,
            scale=sum(1 << tone for tone in self.key.scale),
            bar=self.meter.bar,
            strong=self.meter.strong,
            surprise=self.surprise,
        )
        if not self.criteria:
            return Surroundings(setting, (Header(),) * count)
        headers = []
        for row in codes:
            changes = np.flatnonzero(np.diff(row, prepend=-1)).tolist()
            chords = tuple(Chord(names[row[cell]], CELL * cell) for cell in changes)
            headers.append(Header(key=self.key, meter=self.meter, chords=chords))
        return Surroundings(setting, tuple(headers))


def _grammar(
    tunes: Melodies, meter: Meter, bars: int, register: Register, options: HmmGpOptions
) -> Grammar:
    """The trees of a phrase. No pitch outside the range is ever a leaf."""
    shape = bar_shape(meter, options.shortest)
    if options.fitness == "agents":
        probabilities = leaf_probabilities(tunes, meter, register)
        return grammar_of(fitted_shape(shape, tunes), bars, probabilities)
    rest_and_hold = [1.0, 1.0]
    evenly = np.append(register.in_range, rest_and_hold)
    if meter.beats == meter.unit == bars == 4:
        return grammar_of(PAPER_MELODY, 1, evenly)
    return grammar_of(shape, bars, evenly)


def _join_intervals(new: Melodies, request: Request) -> Floats:
    """Semitones from the primer's last note to each first new one. NaN if there is none."""
    assert request.primer
    first = new.by_melody(new.pitches).first()
    return np.where(new.lengths > 0, abs(first - request.primer.notes[-1].pitch), np.nan)
