"""`viewpoints` as a composer."""

from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    GIVEN,
    NO_CHORD,
    Chord,
    End,
    Floats,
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
    offsets_of,
    parse_chord,
)
from melodyfw_markov.options import ViewpointOptions
from melodyfw_markov.viewpoints import form as plan
from melodyfw_markov.viewpoints import views as v
from melodyfw_markov.viewpoints.evidence import Counts, room_for
from melodyfw_markov.viewpoints.mix import Mix
from melodyfw_markov.viewpoints.planning import Plan, Template, draw_plan, openings
from melodyfw_markov.viewpoints.reading import commonest, key_of, rows_of, spans
from melodyfw_markov.viewpoints.reasons import reasons_for
from melodyfw_markov.viewpoints.writing import Chooser, Limits, passage_codes, write

_ATTEMPTS = 300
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
            *(Mix.fit(one, options.views, True, rows, kin) for one in (v.KIND, v.PITCH)),
        )

    @cached_property
    def counts(self) -> tuple[Counts, Counts]:
        rows = rows_of(self.tunes, self.spans, composing=True)
        return self.length.counts(rows), self.pitch.counts(rows)

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        return self.prepare(request).sample(request, rng)

    def prepare(self, request: Request) -> "Composer":
        bar, shift = request.meter.bar, self._octaves(request)
        limits = self._limits(request, shift)
        steady = [tune for tune in self.tunes if not tune.meter_changes] or list(self.tunes)
        starts = openings([Template.of(tune, bar) for tune in steady], request, limits.places)
        return Composer(self, self.counts, starts, shift, limits)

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


@frozen(eq=False)
class Composer:
    model: Viewpoints
    counts: tuple[Counts, Counts]
    starts: list[tuple[Template, int]]
    shift: int
    limits: Limits

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        model, lines, headers, masks = self.model, [], [], dict[str, int]()
        choosers = [
            Chooser(
                mix.layout,
                counts,
                mix.weights / model.options.temperature,
                call_compiled(room_for, mix.layout, 1),
            )
            for mix, counts in zip((model.length, model.pitch), self.counts, strict=True)
        ]
        plans = lru_cache(1024)(
            lambda start: draw_plan(*self.starts[start], request, model.options.pickup)
        )
        for _ in range(request.count):
            attempts = (
                self._attempt(plans(rng.integers(len(self.starts))), request, choosers, masks, rng)
                for _ in range(_ATTEMPTS)
            )
            if not (found := next(filter(None, attempts), None)):
                raise UserError(
                    f"{_ATTEMPTS} attempts in a row met a dead end. Relax the constraints, or use "
                    "constrained, which finds a melody if there is one."
                )
            lines.append(found[0])
            headers.append(evolve(request.header, chords=found[1]))
        pitches, onsets, gaps = np.vstack(lines).T
        offsets = offsets_of([len(line) for line in lines])
        durations = self._durations(pitches, onsets, gaps, offsets, request, rng)
        melodies = Melodies(
            pitches + self.shift, onsets, durations, offsets, tuple(headers), np.arange(len(lines))
        )
        return (
            melodies.merged(Melodies.of(request.primer)[np.zeros(len(lines), int)])
            if request.primer
            else melodies
        )

    def _attempt(
        self,
        drawn: Plan,
        request: Request,
        choosers: list[Chooser],
        masks: dict[str, int],
        rng: np.random.Generator,
    ) -> tuple[Ints, tuple[Chord, ...]] | None:
        """The new notes' pitches, onsets and spans, and the chords; None at a dead end."""
        bar, primer, (tonic, mode) = request.meter.bar, request.primer, key_of(request.header)
        form, (_, origin, chords, home) = drawn.form.copy(), drawn
        if request.chords or primer or "chord" not in self.model.options.views:
            chords = request.chords.until(len(form) * bar) if request.chords else ()
        for name in {chord.name for chord in chords} - {*masks}:
            masks[name] = (
                0
                if name == NO_CHORD
                else sum(1 << (tone - tonic) % 12 for tone in parse_chord(name).tones)
            )
        harmony = np.array(
            [[-1, *(c.onset for c in chords)], [0, *(masks[c.name] for c in chords)]]
        )
        if request.chords:  # a bar comes again only over the same chord
            tones = harmony[1, np.searchsorted(harmony[0], np.arange(len(form)) * bar, "right") - 1]
            form[tones != tones[np.arange(len(form)) - form[:, plan.LAG]], plan.LIKENESS] = 0
        allowed, rows = (
            np.flatnonzero(self.limits.pitches),
            np.zeros((form[:, plan.NOTES].sum() + 1, v.WIDTH), np.int64),
        )
        form[:, plan.CEILING : plan.LATER] = form[:, plan.CEILING : plan.LATER].clip(
            allowed[0], allowed[-1]
        )
        first, given = np.flatnonzero(form[:, plan.NOTES])[0], len(primer.notes) if primer else 0
        if primer:
            rows[:given, v.PITCH], rows[:given, v.ONSET] = (
                np.clip(np.subtract(primer.pitches, self.shift), 0, 127),
                [note.onset for note in primer.notes],
            )
        rows[given, v.ONSET] = request.start if primer else first * bar + form[first, plan.ENTRY]
        setting = v.Setting(bar, origin, tonic, mode, form)
        size = call_compiled(
            write,
            rows,
            given,
            setting,
            harmony,
            self.model.spans,
            *choosers,
            self.limits._replace(home=home),
            rng.random((len(rows), 2)),
        )
        if not size or size != (request.length or size):
            return None
        return np.c_[
            rows[given:size, [v.PITCH, v.ONSET]], np.diff(rows[given : size + 1, v.ONSET])
        ], tuple(chords)

    def _durations(
        self,
        pitches: Ints,
        onsets: Ints,
        gaps: Ints,
        offsets: Ints,
        request: Request,
        rng: np.random.Generator,
    ) -> Ints:
        """A note sounds as long as one of the corpus with its span, and alike when it returns."""
        tunes = self.model.tunes
        order = np.argsort(theirs := spans(tunes), kind="stable")
        low, high = (np.searchsorted(theirs[order], gaps, side) for side in ("left", "right"))
        dice: Floats = (
            np.repeat(rng.random(len(offsets) - 1), np.diff(offsets)) + pitches * 0.618
        ) % 1
        like = tunes.durations[order.take(low + (dice * (high - low)).astype(int), mode="clip")]
        tidy = np.isin((onsets + like) % request.meter.bar, self.limits.places)
        durations = np.where((high > low) & tidy, like, np.minimum(gaps, request.meter.bar))
        durations[offsets[1:] - 1] = gaps[offsets[1:] - 1]
        return np.minimum(durations, request.meter.bar) if request.chords else durations
