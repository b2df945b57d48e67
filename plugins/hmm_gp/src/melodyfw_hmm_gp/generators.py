"""`hmm` and `hmm-gp`: chords first, then a seed for them, then the melody."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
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
from melodyfw_hmm_gp.composer import SILENT, Composer, Medley
from melodyfw_hmm_gp.fitness.agents import parse_weights
from melodyfw_hmm_gp.harmony import estimated_chords, numbers_at, tonic_chord, triads
from melodyfw_hmm_gp.hmm.model import Mealy
from melodyfw_hmm_gp.options import HmmGpOptions, HmmOptions
from melodyfw_hmm_gp.phrases import PhraseSection
from melodyfw_hmm_gp.progressions import ChordSection
from melodyfw_hmm_gp.reasons import chord_names, hmm_reason
from melodyfw_hmm_gp.trees.evolution import Breeding
from melodyfw_hmm_gp.trees.grammar import PITCHES, beat_splits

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
        states = Ragged(np.where(pitches < 0, SILENT, (pitches - key.tonic) % 12)[known], offsets)
        machine = Mealy.counted(states, outputs, (SILENT + 1, 24), start=SILENT)
        for _ in range(_BAUM_WELCH_STEPS if options.training == "baum-welch" else 0):
            machine = machine.reestimated(Ragged(outputs, offsets))[0]
        return cls(options=options, tunes=tunes, machine=machine, remark=remark)

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        return self.prepare(request).sample(request, rng)

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        batch, key, bar = Melodies.of(melody), request.key, request.meter.bar
        times, chords = batch.by_melody(batch.onsets), chord_names(melody)
        if piece := self._composer(self._piece(request)).phrases:
            phrases = [*piece] * -(-melody.end // (bar * sum(phrase.bars for phrase in piece)))
            starts = offsets_of([phrase.bars * bar for phrase in phrases]).tolist()
            reasons = [
                phrase.reason(batch, start, number % len(piece) == 0)
                for number, (phrase, start) in enumerate(zip(phrases, starts, strict=False), 1)
                if start < melody.end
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
            SILENT,
        )
        return [
            hmm_reason(self.machine.weights, output, state, chord, key)
            for output, state, chord in zip(outputs, states, chords, strict=True)
        ]

    def prepare(self, request: Request) -> Composer | Medley:
        piece = self._piece(request)
        return (
            Medley(self._composer(piece), piece.bars or 0)
            if request.length
            else self._composer(piece)
        )

    def _piece(self, request: Request) -> Request:
        """For a length in notes: eight bars, or as many more as finish a round of the chords."""
        if not request.length:
            return request
        cycle = request.chords.cycle // request.meter.bar if request.chords else 1
        return evolve(request, length=None, bars=-(-8 // cycle) * cycle)

    def _composer(self, request: Request) -> Composer:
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
