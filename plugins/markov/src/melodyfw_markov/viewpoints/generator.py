"""`viewpoints` as a generator: training, and preparing a request."""

from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    GIVEN,
    End,
    Ints,
    MaxCopy,
    Melodies,
    Melody,
    Range,
    Reason,
    Request,
    Training,
    UserError,
    call_compiled,
    families,
)
from melodyfw_markov.viewpoints import views as v
from melodyfw_markov.viewpoints.composer import Composer
from melodyfw_markov.viewpoints.evidence import Counts
from melodyfw_markov.viewpoints.mix import Mix
from melodyfw_markov.viewpoints.options import ViewpointOptions
from melodyfw_markov.viewpoints.planning import Template, openings
from melodyfw_markov.viewpoints.reading import commonest, rows_of, spans
from melodyfw_markov.viewpoints.reasons import reasons_for
from melodyfw_markov.viewpoints.writing import Limits, passage_codes

_USUAL = 0.001  # a place in the bar with a smaller share of the notes is a slip or an ornament


@frozen(eq=False)
class Viewpoints:
    options: ViewpointOptions
    tunes: Melodies
    corpus: Melodies
    """Every tune, for max-copy."""
    spans: Ints
    length: Mix
    pitch: Mix

    @classmethod
    def fit(cls, training: Training, options: ViewpointOptions) -> Self:
        tunes, known = training.tunes, commonest(spans(training.tunes))
        rows, kin = rows_of(tunes, known, composing=True), families(tunes)
        corpus = Melodies.join([training.corpus, *filter(None, [training.held_out])])
        return cls(
            options,
            tunes,
            corpus,
            known,
            *(
                Mix.fit(one, options.views, True, rows, kin, training.seed)
                for one in (v.KIND, v.PITCH)
            ),
        )

    @cached_property
    def counts(self) -> tuple[Counts, Counts]:
        rows = rows_of(self.tunes, self.spans, composing=True)
        return self.length.counts(rows), self.pitch.counts(rows)

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        return self.prepare(request).sample(request, rng)

    def prepare(self, request: Request) -> Composer:
        bar, shift = request.meter.bar, self._octaves(request)
        limits = self._limits(request, shift)
        steady = [tune for tune in self.tunes if not tune.meter_changes] or list(self.tunes)
        starts = openings([Template.of(tune, bar) for tune in steady], request, limits.places)
        return Composer(
            self.options,
            self.tunes,
            self.spans,
            (self.length, self.pitch),
            self.counts,
            starts,
            shift,
            limits,
        )

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        batch, shift, given = (
            Melodies.of(melody),
            self._octaves(request),
            len(request.primer.notes) if request.primer else 0,
        )
        [rows] = rows_of(
            evolve(batch, pitches=(batch.pitches - shift).clip(0, 127)), self.spans, composing=True
        )
        return [GIVEN] * given + list(
            reasons_for(self.pitch, self.counts[1], rows, request, shift)
        )[given:]

    def _octaves(self, request: Request) -> int:
        """It composes in the corpus's register. The melody is then moved by so many semitones."""
        bounds, mean = request.constraint(Range), self.tunes.pitches.mean()
        aim = np.mean(request.primer.pitches) if request.primer else mean
        if bounds and not bounds.low + 4 <= aim <= bounds.high - 4:
            aim = (bounds.low + bounds.high) / 2
        return int(12 * round((aim - mean) / 12))

    def _limits(self, request: Request, shift: int) -> Limits:
        pitches, bounds = np.arange(128) + shift, request.constraint(Range) or Range(0, 127)
        known = np.isin(pitches % 12, [*self.tunes.pitches % 12, *request.key.scale])
        allowed = (
            (known | bool(request.chords)) & (pitches >= bounds.low) & (pitches <= bounds.high)
        )
        near = allowed & (
            abs(
                pitches
                - shift
                - np.clip(pitches - shift, self.tunes.pitches.min(), self.tunes.pitches.max())
            )
            < 3
        )
        allowed = near if near.sum() > 7 else allowed
        endings = allowed.copy()
        for end in (one for one in request.constraints if isinstance(one, End)):
            endings &= np.isin(pitches, list(end.pitches))
        if not endings.any():
            raise UserError(
                "No pitch near the corpus's is both in the range and a way to end. Widen the "
                "range, or change the ending."
            )
        codes, copy = np.zeros(0, np.int64), request.constraint(MaxCopy)
        if copy:
            tunes = Melodies.join([self.corpus, self.tunes]) if copy.any_key else self.tunes
            ends = np.flatnonzero(tunes.by_melody(tunes.pitches).places() >= copy.notes)
            codes = np.unique(
                call_compiled(
                    passage_codes,
                    tunes.pitches.astype(np.int64),
                    ends,
                    copy.notes + 1,
                    copy.any_key,
                )
            )
        places, counts = np.unique(self.tunes.onsets % request.meter.bar, return_counts=True)
        return Limits(
            allowed,
            endings,
            request.meter.strong * bool(request.chords),
            codes,
            copy.notes + 1 if copy else 0,
            bool(copy and copy.any_key),
            places[counts >= min(_USUAL * counts.sum(), counts.max())],
        )
