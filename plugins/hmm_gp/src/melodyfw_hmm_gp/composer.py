"""Writes melodies of whole bars: the chords, then the HMM's seed, then each evolved phrase."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Chord, Melodies, Melody, Request
from melodyfw.models import GIVEN, Reason
from melodyfw.music.chords import NO_CHORD
from melodyfw.music.ragged import Floats, Ints
from melodyfw.plugins import Sample
from melodyfw_hmm_gp import layout
from melodyfw_hmm_gp.harmony import names_in, tonic_chord
from melodyfw_hmm_gp.hmm.model import Mealy
from melodyfw_hmm_gp.options import HmmGpOptions, HmmOptions
from melodyfw_hmm_gp.phrases import PhraseSection
from melodyfw_hmm_gp.progressions import Harmoniser
from melodyfw_hmm_gp.reasons import chord_names, hmm_reason
from melodyfw_hmm_gp.register import Register
from melodyfw_hmm_gp.seeds import Seeder, state_before, step_of, triads_at
from melodyfw_hmm_gp.trees.evolution import Outcome


@frozen(eq=False)
class Composer:
    """Made for one request in bars, which its methods are given again."""

    options: HmmOptions
    harmoniser: Harmoniser | None
    """None if the chords are given."""
    seeder: Seeder
    phrases: Mapping[int, PhraseSection]
    """By the time at which each begins. With none, the seed is the melody."""

    @classmethod
    def of(
        cls,
        tunes: Melodies,
        machine: Mealy,
        register: Register,
        request: Request,
        options: HmmOptions,
    ) -> Self:
        """Fits each stage to the corpus. It refuses a request that cannot be met."""
        seeder = Seeder.of(machine, register, request)
        harmoniser = None if request.chords else Harmoniser.of(tunes, request, options)
        phrases = {}
        if isinstance(options, HmmGpOptions):
            stretches = layout.phrases(request)
            by_size = {
                bars: PhraseSection.of(tunes, request, bars, register, options)
                for bars in {stretch.bars for stretch in stretches}
            }
            phrases = {start: by_size[bars] for start, bars in stretches}
        return cls(options, harmoniser, seeder, phrases)

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        """The melodies, with the curves of their fitness."""
        if self.harmoniser:
            progressions, chord_outcomes = self.harmoniser.evolve(request, rng)
        else:
            progressions = [_chords_to_follow(request)] * request.count
            chord_outcomes = []
        given = request.given
        melodies = Melodies.of(evolve(given, chords=chords) for chords in progressions)
        seeds = self.seeder.symbols(melodies, request, self.options.decode, rng)
        if not self.phrases:
            melodies = melodies.merged(self.seeder.notes(seeds, request))

        melody_outcomes = []
        for start, phrase in self.phrases.items():
            times = np.arange(start, start + phrase.ticks, step_of(request.meter))
            leaves: Ints = seeds[:, self.seeder.steps_at(times)]
            notes, outcome = phrase.evolve(melodies, start, leaves, request, rng)
            melodies = melodies.merged(notes)
            melody_outcomes.append(outcome)
        curves = _curves("chord", chord_outcomes) | _curves("melody", melody_outcomes)
        return Sample(melodies, curves=curves)

    def explain(self, melody: Melody, request: Request, bars_before: int = 0) -> list[Reason]:
        """A reason for each note. `bars_before` are those of any earlier pieces."""
        given = len(request.given.notes)
        if self.phrases:
            reasons = self._phrase_reasons(melody, request, bars_before)
        else:
            reasons = self._hmm_reasons(melody, request)
        new_chords = chord_names(melody)[given:]
        return [GIVEN] * given + [
            reason._replace(context=f"Over {chord}, {reason.context}")
            for reason, chord in zip(reasons, new_chords, strict=True)
        ]

    def _hmm_reasons(self, melody: Melody, request: Request) -> list[Reason]:
        batch = Melodies.of(melody)
        [outputs] = triads_at(batch, batch.onsets, request.key)
        steps = self.seeder.steps_at(batch.onsets)
        reasons = []
        for number in range(len(request.given.notes), len(melody.notes)):
            previous = melody.notes[number - 1] if number else None
            state = state_before(previous, melody.notes[number].onset, request.key)
            weights = self.seeder.weights_under(self.seeder.allowed[steps[number]])
            reasons.append(hmm_reason(weights[outputs[number], state], state, request.key))
        return reasons

    def _phrase_reasons(self, melody: Melody, request: Request, bars_before: int) -> list[Reason]:
        if request.chords:
            melody = evolve(melody, chords=_chords_to_follow(request))
        batch = Melodies.of(melody)
        new_onsets = batch.onsets[batch.onsets >= request.start]
        reasons = []
        for start, phrase in self.phrases.items():
            count = np.count_nonzero((start <= new_onsets) & (new_onsets < start + phrase.ticks))
            if not count:
                continue
            first = bars_before + (start - request.origin) // request.meter.bar + 1
            last = first + phrase.bars - 1
            bars = f"bars {first} to {last}" if last > first else f"bar {first}"
            reason = phrase.reason(batch, start, request)
            reasons += [reason._replace(context=f"in the phrase of {bars}")] * int(count)
        return reasons


def _chords_to_follow(request: Request) -> tuple[Chord, ...]:
    """The given chords, with the tonic for N.C. Core writes the user's own into each melody."""
    tonic = names_in(request.key)[tonic_chord(request.key)]
    return tuple(
        Chord(tonic if name == NO_CHORD else name, onset)
        for name, onset in request.chords_until(request.ticks or 0)
    )


def _curves(part: str, outcomes: Sequence[Outcome]) -> dict[str, Floats]:
    """Fitness by generation, averaged over the melodies and their sections."""
    if not outcomes:
        return {}
    return {
        f"best {part} fitness": np.mean([outcome.best for outcome in outcomes], axis=(0, 1)),
        f"mean {part} fitness": np.mean([outcome.mean for outcome in outcomes], axis=(0, 1)),
    }
