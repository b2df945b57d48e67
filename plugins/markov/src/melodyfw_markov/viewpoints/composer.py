"""A prepared request: draws a plan for each melody, and has it written."""

from functools import lru_cache

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    NO_CHORD,
    Chord,
    Floats,
    Ints,
    Melodies,
    Request,
    UserError,
    call_compiled,
    offsets_of,
    parse_chord,
)
from melodyfw_markov.viewpoints import form as plan
from melodyfw_markov.viewpoints import views as v
from melodyfw_markov.viewpoints.evidence import Counts, room_for
from melodyfw_markov.viewpoints.mix import Mix
from melodyfw_markov.viewpoints.options import ViewpointOptions
from melodyfw_markov.viewpoints.planning import Plan, Template, draw_plan
from melodyfw_markov.viewpoints.reading import key_of, spans
from melodyfw_markov.viewpoints.writing import Chooser, Limits, write

_ATTEMPTS = 300


@frozen(eq=False)
class Composer:
    options: ViewpointOptions
    tunes: Melodies
    spans: Ints
    mixes: tuple[Mix, Mix]
    """For length and for pitch, as are the counts."""
    counts: tuple[Counts, Counts]
    starts: list[tuple[Template, int]]
    shift: int
    limits: Limits

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        lines, headers, masks = [], [], dict[str, int]()
        choosers = [
            Chooser(
                mix.layout,
                counts,
                mix.weights / self.options.temperature,
                call_compiled(room_for, mix.layout, 1),
            )
            for mix, counts in zip(self.mixes, self.counts, strict=True)
        ]
        plans = lru_cache(1024)(
            lambda start: draw_plan(*self.starts[start], request, self.options.pickup)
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
        if request.chords or primer or "chord" not in self.options.views:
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
            self.spans,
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
        tunes = self.tunes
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
