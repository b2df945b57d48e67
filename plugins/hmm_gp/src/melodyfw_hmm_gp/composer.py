"""Writes the melodies of one request."""

from collections.abc import Mapping, Sequence

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    Chord,
    Floats,
    Ints,
    Melodies,
    Melody,
    Ragged,
    Request,
    Sample,
    UserError,
)
from melodyfw_hmm_gp.harmony import names_in, numbers_at, tonic_chord, triads
from melodyfw_hmm_gp.hmm.model import Mealy
from melodyfw_hmm_gp.options import HmmOptions
from melodyfw_hmm_gp.phrases import PhraseSection
from melodyfw_hmm_gp.progressions import ChordSection
from melodyfw_hmm_gp.trees.evolution import Outcome
from melodyfw_hmm_gp.trees.grammar import PITCHES, REST, beat_splits

SILENT = 12  # the state after the twelve pitch classes above the tonic
_MOST_SILENT = 20


@frozen(eq=False)
class Composer:
    machine: Mealy
    options: HmmOptions
    low: int
    chords: Sequence[ChordSection]
    phrases: Sequence[PhraseSection]

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        melodies, chord_outcomes = self._progressions(request, rng)
        step, outcomes = request.meter.bar // beat_splits(request.meter)[0], []
        seeds = self._seeds(melodies, request, step, rng)
        if not self.phrases:
            onsets = np.broadcast_to(np.arange(len(seeds.T)) * step, seeds.shape)
            notes = Melodies.from_grid(
                self.low + seeds, onsets, np.full(seeds.shape, step), request.header
            )
            melodies = melodies.merged(notes.keep_notes(seeds.ravel() != REST))
        start = 0
        for phrase in self.phrases:
            end = start + phrase.bars * request.meter.bar
            notes, outcome = phrase.evolve(
                melodies, start, seeds[:, start // step : end // step], end == request.ticks, rng
            )
            melodies, start = melodies.merged(notes), end
            outcomes.append(outcome)
        return Sample(melodies, curves=_curves({"chord": chord_outcomes, "melody": outcomes}))

    def _progressions(
        self, request: Request, rng: np.random.Generator
    ) -> tuple[Melodies, list[Outcome]]:
        """Melodies with chords and no notes yet."""
        given = request.chords.until(request.ticks or 0) if request.chords else ()
        progressions, names = [list(given) for _ in range(request.count)], names_in(request.key)
        outcomes, start = [section.evolve(request.count, rng) for section in self.chords], 0
        for symbols, onsets, durations, offsets in (outcome.winners for outcome in outcomes):
            rows = Ragged(symbols, offsets).rows().tolist()
            for row, symbol, onset in zip(rows, symbols.tolist(), onsets.tolist(), strict=True):
                if not progressions[row] or progressions[row][-1].name != names[symbol]:
                    progressions[row].append(Chord(names[symbol], start + onset))
            start += int(onsets[-1] + durations[-1])
        headers = [evolve(request.header, chords=tuple(chords)) for chords in progressions]
        return Melodies.of(Melody.under(header, []) for header in headers), outcomes

    def _seeds(
        self, melodies: Melodies, request: Request, step: int, rng: np.random.Generator
    ) -> Ints:
        """A leaf for each step. Each pitch class takes the octave nearest the last note."""
        times = np.arange(0, request.ticks or 0, step)
        grid = Ragged(np.tile(times, len(melodies)), np.arange(len(melodies) + 1) * len(times))
        numbers = numbers_at(melodies, grid, request.key)
        outputs = triads(np.where(numbers < 0, tonic_chord(request.key), numbers))
        if self.options.decode == "viterbi":
            states = self.machine.viterbi(Ragged(outputs, grid.offsets)).reshape(len(melodies), -1)
        else:
            states = self.machine.sample(outputs.reshape(len(melodies), -1), rng)
        seeds, last = (
            (states + request.key.tonic - self.low) % 12,
            np.full(len(melodies), PITCHES / 2),
        )
        for column, silent in zip(seeds.T, states.T == SILENT, strict=True):
            aim = (3 * last + PITCHES / 2) / 4  # with a slight pull to the middle
            column += 12 * (abs(column + 12 - aim) < abs(column - aim))
            last = np.where(silent, last, column)
        return np.where(states == SILENT, REST, seeds)


@frozen(eq=False)
class Medley:
    """Trees fill bars. For a number of notes, pieces follow one another, and the last is cut."""

    composer: Composer
    bars: int

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        piece, length = evolve(request, length=None, bars=self.bars), request.length or 0
        first = self.composer.sample(piece, rng)
        pieces, written = [first.melodies], first.melodies.lengths
        while written.min() < length:
            if len(pieces) > _MOST_SILENT + written.min():
                raise UserError("The model is nearly always silent here. Ask for --bars.")
            pieces.append(self.composer.sample(piece, rng).melodies)
            written = written + pieces[-1].lengths
        joined = (_joined(some, piece.ticks or 0, length) for some in zip(*pieces, strict=True))
        return evolve(first, melodies=Melodies.of(joined))


def _joined(pieces: Sequence[Melody], ticks: int, length: int) -> Melody:
    notes = [
        (pitch, at + n * ticks, held)
        for n, one in enumerate(pieces)
        for pitch, at, held in one.notes
    ][:length]
    chords = [
        Chord(name, at + n * ticks) for n, one in enumerate(pieces) for name, at in one.chords
    ]
    end = notes[-1][1] + notes[-1][2]
    return evolve(pieces[0], notes=notes, chords=tuple(one for one in chords if one.onset < end))


def _curves(outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, Floats]:
    """By generation, averaged over the melodies and their sections."""
    return {
        f"{which} {part} fitness": np.mean(
            [getattr(outcome, which) for outcome in some], axis=(0, 1)
        )
        for part, some in outcomes.items()
        for which in ("best", "mean") * bool(some)
    }
