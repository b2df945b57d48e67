"""`hmm` and `hmm-gp`: chords first, then a seed for them, then the melody."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    Chord,
    Floats,
    Ints,
    Melodies,
    Melody,
    Ragged,
    Reason,
    Request,
    Sample,
    Training,
    counted,
    every,
    offsets_of,
    pitches_at,
)
from melodyfw_hmm_gp.fitness.agents import parse_weights
from melodyfw_hmm_gp.harmony import estimated_chords, names_in, numbers_at, tonic_chord, triads
from melodyfw_hmm_gp.hmm.model import Mealy
from melodyfw_hmm_gp.options import HmmGpOptions, HmmOptions
from melodyfw_hmm_gp.phrases import PhraseSection
from melodyfw_hmm_gp.progressions import ChordSection
from melodyfw_hmm_gp.reasons import chord_names, hmm_reason
from melodyfw_hmm_gp.trees.evolution import Breeding, Outcome
from melodyfw_hmm_gp.trees.grammar import PITCHES, REST, beat_splits

_SILENT = 12  # the state after the twelve pitch classes above the tonic
_BAUM_WELCH_STEPS = 50


@frozen(eq=False)
class Hmm:
    options: HmmOptions
    tunes: Melodies
    """All with chords."""
    machine: Mealy
    remark: str

    @classmethod
    def fit(cls, training: Training, options: HmmOptions) -> Self:
        tunes, key, meter = training.tunes, training.key, training.meter
        Breeding.of(options)
        bare, remark = tunes.each(lambda header: not header.chords), ""
        if bare.any():
            chords = estimated_chords(tunes, key, meter)
            tunes = tunes.with_each(
                np.arange(len(tunes)),
                lambda old, row: evolve(old, chords=old.chords or chords[row]),
            )
            remark = f"chords estimated from the melody for {counted(int(bare.sum()), 'tune')}"
        times = every(meter.bar // beat_splits(meter)[0], tunes)
        numbers, pitches = numbers_at(tunes, times, key), pitches_at(tunes, times)
        known = numbers >= 0
        offsets, outputs = offsets_of(known)[times.offsets], triads(numbers[known])
        states = Ragged(np.where(pitches < 0, _SILENT, (pitches - key.tonic) % 12)[known], offsets)
        machine = Mealy.counted(states, outputs, (_SILENT + 1, 24), start=_SILENT)
        for _ in range(_BAUM_WELCH_STEPS if options.training == "baum-welch" else 0):
            machine = machine.reestimated(Ragged(outputs, offsets))[0]
        return cls(options=options, tunes=tunes, machine=machine, remark=remark)

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        return self.prepare(request).sample(request, rng)

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        batch, key, bar = Melodies.of(melody), request.key, request.meter.bar
        times, chords = batch.by_melody(batch.onsets), chord_names(melody)
        if phrases := self.prepare(request).phrases:
            starts = offsets_of([phrase.bars * bar for phrase in phrases]).tolist()
            reasons = [
                phrase.reason(batch, start, start == starts[-2])
                for phrase, start in zip(phrases, starts, strict=False)
            ]
            places = np.searchsorted(starts, batch.onsets, "right")
            return [
                reasons[place - 1]._replace(context=f"Over {chord}, in phrase {place}")
                for place, chord in zip(places, chords, strict=True)
            ]
        numbers = numbers_at(batch, times, key)
        outputs = triads(np.where(numbers < 0, tonic_chord(key), numbers))
        earlier = batch.onsets - bar // beat_splits(request.meter)[0]
        states = np.where(
            earlier == np.roll(batch.onsets, 1),
            (np.roll(batch.pitches, 1) - key.tonic) % 12,
            _SILENT,
        )
        return [
            hmm_reason(self.machine.weights, output, state, chord, key)
            for output, state, chord in zip(outputs, states, chords, strict=True)
        ]

    def prepare(self, request: Request) -> "Composer":
        options, bars = self.options, request.bars or 0
        low = int(np.clip(round(np.mean(self.tunes.pitches)) - PITCHES // 2, 0, 128 - PITCHES))
        sizes = [] if request.chords else _sections(bars, 4 if options.fitness == "paper" else 8)
        chords = {
            size: ChordSection.of(self.tunes, request.key, request.meter, size, options)
            for size in {*sizes}
        }
        phrases: list[PhraseSection] = []
        if isinstance(options, HmmGpOptions):
            kinds = {
                size: PhraseSection.of(self.tunes, request, size, low, options)
                for size in {*_sections(bars, 4)}
            }
            phrases = [kinds[size] for size in _sections(bars, 4)]
        return Composer(self.machine, options, low, [chords[size] for size in sizes], phrases)


@frozen(eq=False)
class HmmGp(Hmm):
    options: HmmGpOptions

    @classmethod
    def fit(cls, training: Training, options: HmmOptions) -> Self:
        assert isinstance(options, HmmGpOptions)
        parse_weights(options.agents)
        return super().fit(training, options)


def _sections(bars: int, size: int) -> list[int]:
    """Whole sections, with a short remainder joined to the last."""
    whole, left = divmod(bars, size)
    if whole and 0 < left < 3:
        return [size] * (whole - 1) + [size + left]
    return [size] * whole + [left] * bool(left)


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
        for column, silent in zip(seeds.T, states.T == _SILENT, strict=True):
            aim = (3 * last + PITCHES / 2) / 4  # with a slight pull to the middle
            column += 12 * (abs(column + 12 - aim) < abs(column - aim))
            last = np.where(silent, last, column)
        return np.where(states == _SILENT, REST, seeds)


def _curves(outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, Floats]:
    """By generation, averaged over the melodies and their sections."""
    return {
        f"{which} {part} fitness": np.mean(
            [getattr(outcome, which) for outcome in some], axis=(0, 1)
        )
        for part, some in outcomes.items()
        for which in ("best", "mean") * bool(some)
    }
