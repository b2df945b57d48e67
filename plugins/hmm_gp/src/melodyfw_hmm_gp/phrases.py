"""Evolves one phrase of many melodies, from the HMM's seeds."""

from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    Chord,
    Floats,
    Header,
    Ints,
    Key,
    Melodies,
    Meter,
    Ragged,
    Reason,
    Request,
    call_compiled,
    chords_at,
    tone_masks,
)
from melodyfw_hmm_gp.fitness import paper
from melodyfw_hmm_gp.fitness.agents import Band, consensus, parse_weights
from melodyfw_hmm_gp.fitness.features import CELL, FEATURES, Setting, measure, notes_of
from melodyfw_hmm_gp.harmony import numbers_at
from melodyfw_hmm_gp.options import HmmGpOptions
from melodyfw_hmm_gp.reasons import agents_reason
from melodyfw_hmm_gp.style import Excerpts, excerpts, fitted_shape, leaf_chances, rhythm_surprise
from melodyfw_hmm_gp.trees.evolution import Breeding, Fitness, Leaves, Outcome, evolve_trees
from melodyfw_hmm_gp.trees.grammar import (
    HOLD,
    PAPER_MELODY,
    Grammar,
    bar_shape,
    beat_splits,
    grammar_of,
)

# The chance that a seed's leaf regrows at the start. Real tunes are far busier than a seed.
_REGROW = {"paper": 0.25, "agents": 0.6}


@frozen(eq=False)
class PhraseSection:
    """How to evolve a phrase of so many bars. Symbol 0 is the pitch `low`."""

    grammar: Grammar
    options: HmmGpOptions
    key: Key
    meter: Meter
    bars: int
    low: int
    surprise: Floats
    criteria: Mapping[str, Callable[[Melodies], Floats]]
    bands: Mapping[str, Band]

    @classmethod
    def of(
        cls, tunes: Melodies, request: Request, bars: int, low: int, options: HmmGpOptions
    ) -> Self:
        meter, shape = request.meter, bar_shape(request.meter, options.shortest)
        if options.fitness == "agents":
            grammar = grammar_of(fitted_shape(shape, tunes), bars, leaf_chances(tunes, meter, low))
        elif meter.beats == meter.unit == bars == 4:
            grammar = grammar_of(PAPER_MELODY, 1, np.ones(HOLD + 1))
        else:
            grammar = grammar_of(shape, bars, np.ones(HOLD + 1))
        outside = {
            name: request.criterion(name, tunes)
            for name in parse_weights(options.agents)
            if name not in FEATURES
        }
        section = cls(
            grammar,
            options,
            request.key,
            meter,
            bars,
            low,
            rhythm_surprise(tunes, meter),
            outside,
            {},
        )
        phrases = excerpts(tunes, meter, bars)
        found = section._measures(
            phrases.notes, np.arange(len(phrases.starts)), *section._surroundings(phrases)
        )
        found["echo"] = found["echo"][phrases.starts >= bars * meter.bar]
        bands = {
            name: Band.of(values, outside[name].better if name in outside else "neither")
            for name, values in found.items()
        }
        return evolve(section, bands=bands)

    def evolve(
        self, so_far: Melodies, start: int, seeds: Ints, final: bool, rng: np.random.Generator
    ) -> tuple[Melodies, Outcome]:
        """The notes from `start` on. `so_far` has the chords, and `seeds` a leaf for each step."""
        setting, headers = self._surroundings(Excerpts(so_far, so_far, np.full(len(so_far), start)))
        bands, weights = self._wishes(start, final)

        def score(leaves: Leaves, runs: Ints) -> Floats:
            return consensus(
                self._measures(self._notes(leaves, headers, runs), runs, setting, headers),
                bands,
                weights,
            )

        fitness = Fitness(score)
        if self.options.fitness == "paper":
            fitness = paper.melody_fitness(setting.tones, CELL, self.low, self.meter.bar)
        breeding, generations = Breeding.of(self.options), self.options.generations
        outcome = evolve_trees(
            self._trees(seeds),
            _REGROW[self.options.fitness],
            self.grammar,
            fitness,
            breeding,
            generations,
            rng,
        )
        notes = self._notes(outcome.winners, headers, np.arange(len(so_far)))
        return evolve(notes, onsets=notes.onsets + start), outcome

    def _wishes(self, start: int, final: bool) -> tuple[dict[str, Band], dict[str, float]]:
        weights = (
            {"ending": 4} | parse_weights(self.options.agents) | ({} if start else {"echo": 0})
        )
        return {**self.bands, "ending": Band.between(int(final), 1)}, weights

    def reason(self, melody: Melodies, start: int, final: bool) -> Reason:
        if self.options.fitness == "paper":
            return Reason("", {}, "Evolved as a phrase, under the paper's fitness.")
        notes = (
            evolve(melody, onsets=melody.onsets - start)
            .keep_notes(melody.onsets >= start)
            .until(self.bars * self.meter.bar)
        )
        surroundings = self._surroundings(Excerpts(notes, melody, np.array([start])))
        return agents_reason(
            self._measures(notes, np.arange(1), *surroundings), *self._wishes(start, final)
        )

    def _trees(self, seeds: Ints) -> Ints:
        """Each row of leaves under the splits that make them equally long."""
        splits = beat_splits(self.meter)[:1] if self.grammar.roots == self.bars else (2, 2, 2)
        pattern = [0]
        for parts in splits:
            pattern = [-parts, *pattern * parts]
        trees = np.tile(pattern, (len(seeds), self.grammar.roots))
        trees[trees == 0] = seeds.ravel()
        return trees

    def _notes(self, leaves: Leaves, headers: tuple[Header, ...], runs: Ints) -> Melodies:
        pitches, onsets, durations, offsets = call_compiled(notes_of, *leaves, self.low)
        return Melodies(pitches, onsets, durations, offsets, headers, runs)

    def _measures(
        self, notes: Melodies, rows: Ints, setting: Setting, headers: tuple[Header, ...]
    ) -> dict[str, Floats]:
        found = call_compiled(
            measure, notes.pitches, notes.onsets, notes.durations, notes.offsets, rows, setting
        )
        notes = evolve(notes, headers=headers, header_index=rows)
        return dict(zip(FEATURES, found, strict=True)) | {
            name: gauge(notes) for name, gauge in self.criteria.items()
        }

    def _surroundings(self, phrases: Excerpts) -> tuple[Setting, tuple[Header, ...]]:
        """The chords of each phrase and the notes before it; and for criteria, its header."""
        tunes, starts, ticks = phrases.tunes, phrases.starts, self.bars * self.meter.bar
        codes, names = chords_at(tunes, phrases.times(CELL, ticks))
        before = evolve(tunes, onsets=tunes.onsets - np.repeat(starts - ticks, tunes.lengths))
        before = before.keep_notes((before.onsets >= 0) & (before.onsets < ticks))
        earlier, notes = (
            np.full((len(tunes), ticks // CELL), -1),
            before.by_melody(before.pitches.astype(np.int64)),
        )
        earlier[notes.rows(), before.onsets // CELL] = notes.values
        last = numbers_at(tunes, Ragged(starts + ticks - 1, np.arange(len(tunes) + 1)), self.key)
        scale = sum(1 << tone for tone in self.key.scale)
        tones = tone_masks(names)[codes].reshape(len(tunes), -1)
        setting = Setting(
            tones,
            earlier,
            notes.last(),
            (last + self.key.tonic) % 12,
            scale,
            self.meter.bar,
            self.meter.strong,
            self.surprise,
        )
        if not self.criteria:
            return setting, (Header(),) * len(tunes)
        rows = codes.reshape(len(tunes), -1)
        chords = [
            tuple(
                Chord(names[row[cell]], CELL * cell)
                for cell in np.flatnonzero(np.diff(row, prepend=-1)).tolist()
            )
            for row in rows
        ]
        return setting, tuple(
            Header(key=self.key, meter=self.meter, chords=some) for some in chords
        )
