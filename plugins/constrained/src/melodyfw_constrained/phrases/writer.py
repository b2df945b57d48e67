"""Writes melodies phrase by phrase. Each new phrase is exact, given the notes before it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw import QUARTER, Melodies
from melodyfw.music.ragged import Array, Ints, ranks
from melodyfw.request import (
    ChordTones,
    Constraint,
    End,
    Events,
    events_of,
    first_breach,
    meets_request,
)
from melodyfw_constrained.decoding.planning import Delayed, is_planned
from melodyfw_constrained.phrases.continuation import Continuer
from melodyfw_constrained.phrases.form import Phrase
from melodyfw_constrained.phrases.rules import Climax, Close, Echo, Rhythm, Shape
from melodyfw_constrained.phrases.techniques import SEQUENCE_STEPS, Shift, develop


class Design(NamedTuple):
    """What is settled for a melody before its notes."""

    techniques: tuple[tuple[str, Shift], ...]
    """For each phrase: a technique, and how it moves the pitches."""
    climax: Climax | None


class PhraseWriter:
    def __init__(
        self, continuer: Continuer, phrases: list[Phrase], climaxes: Sequence[Climax]
    ) -> None:
        self.continuer, self.phrases, self.climaxes = continuer, phrases, climaxes
        self.counts, self.request = continuer.counts, continuer.request
        self.given = Melodies.of(self.request.given)
        self.ways = [self._ways(phrase) for phrase in phrases]
        self.failures = Counter[str]()
        meter, longest = (
            self.request.meter,
            self.counts.durations[self.counts.by_pitch[:-1].any(axis=0)][-1],
        )
        self.long = min(
            meter.beat if meter.beat > QUARTER else 2 * QUARTER, meter.bar, int(longest)
        )

    def _ways(self, phrase: Phrase) -> dict[tuple[str, Shift], float]:
        """Each way to write a phrase, with its chance. Over new chords a sequence follows them."""
        key, chords, names = self.request.key, self.request.chords, phrase.techniques or ("",)
        sequences = [Shift(key, (steps,)) for steps in SEQUENCE_STEPS]
        shifts = {name: sequences if name == "sequence" else [Shift(key)] for name in names}
        ways = {
            (name, one): 1 / len(shifts) / len(some)
            for name, some in shifts.items()
            for one in some
        }
        if (
            chords
            and phrase.source is not None
            and phrase.end
            and {"repetition", "sequence"} & {*names}
        ):
            source = self.phrases[phrase.source].start - self.request.origin
            target = phrase.start - self.request.origin
            shift = Shift.with_chords(key, chords, source, target, phrase.end - phrase.start)
            if any(shift.steps):
                # The plain ways seldom fit, but are there for when this one breaks a constraint.
                for plain in [way for way in ways if way[0] in ("repetition", "sequence")]:
                    ways["sequence", shift] = ways.get(("sequence", shift), 0) + 0.97 * ways[plain]
                    ways[plain] *= 0.03
        total = sum(ways.values())
        return {way: chance / total for way, chance in ways.items()}

    def attempt(self, count: int, rng: np.random.Generator) -> Melodies:
        """Those of `count` attempts that meet every constraint, in random order."""
        picks = [rng.choice(len(ways), count, p=[*ways.values()]) for ways in self.ways]
        climaxes = rng.integers(len(self.climaxes) or 1, size=count)
        _, rows, sizes = np.unique(
            ranks(climaxes, *picks)[0], return_index=True, return_counts=True
        )
        found = []
        for row, size in zip(rows, sizes, strict=True):
            techniques = tuple(
                [*ways][pick[row]] for ways, pick in zip(self.ways, picks, strict=True)
            )
            design = Design(techniques, self.climaxes[climaxes[row]] if self.climaxes else None)
            melodies = self.given[np.zeros(size, int)]
            for number, phrase in enumerate(self.phrases):
                if len(melodies) and (phrase.end or np.inf) > self.request.start:
                    melodies = self._with_phrase(melodies, design, number, rng)
            found.append(melodies)
        melodies = Melodies.join(found)
        return self._meeting_all(melodies[rng.permutation(len(melodies))])

    def _with_phrase(
        self, melodies: Melodies, design: Design, number: int, rng: np.random.Generator
    ) -> Melodies:
        phrase, (technique, shift) = self.phrases[number], design.techniques[number]
        start, own = max(phrase.start, self.request.start), self._own_rules(design, number)
        rules, cause = (
            [*own, *self._echoes(design, number)],
            f"phrase {number + 1}",
        )

        def extended(melodies: Melodies, start: int, shape: Constraint) -> Melodies:
            melodies = self._keeping(
                melodies, melodies.lengths < (self.request.length or np.inf), "the length"
            )
            return self._keeping(
                *self.continuer.extend(melodies, start, phrase.end, [*rules, shape], rng), cause
            )

        end = self.request.constraint(End) if phrase is self.phrases[-1] else None
        long = self.long if not end or self._can_hold(phrase, end.pitches) else 0
        if phrase.end and phrase.start < start > phrase.end - self.request.meter.bar:
            long = 0  # the primer has all but finished this phrase
        if phrase.start < self.request.origin:
            long = 0  # it is the rest of a pickup
        ending = Shape(phrase.start, phrase.end, long)
        if phrase.source is None or not phrase.end:
            return extended(melodies, start, ending)
        earlier, ticks = self.phrases[phrase.source].start, phrase.end - start
        source = _moved(melodies.keep_notes(melodies.onsets >= earlier), -earlier).until(ticks)
        if technique == "varied-ending":
            half = ticks // 2 // self.counts.pulse * self.counts.pulse
            return extended(
                melodies.merged(_moved(source.until(half), start)), start + half, ending
            )
        if technique == "same-rhythm":
            rhythms = [
                Rhythm(tuple(note[1:] for note in one.notes)) for one in _moved(source, start)
            ]
            parts = [
                extended(melodies[row : row + 1], start, rhythm)
                for row, rhythm in enumerate(rhythms)
            ]
            return Melodies.join(parts)
        notes = _moved(develop(source, technique, shift, ticks), start)
        events, rows = events_of(notes, phrase.end)
        grid = self.counts.pulse if technique == "diminution" else 1
        on_grid = (events.onset % grid == 0) & (events.duration % grid == 0)
        fine = _all_allowed(events, rows, len(notes), own, on_grid) & (notes.lengths > 0)
        return self._keeping(melodies.merged(notes), fine, f"the {technique}")

    def _own_rules(self, design: Design, number: int) -> tuple[Constraint, ...]:
        """What the form asks of any phrase in this place, new or not."""
        phrase, final = self.phrases[number], number == len(self.phrases) - 1
        closes = phrase.closes and not (final and self.request.constraint(End))
        closes = closes and self._can_hold(phrase, {self.request.key.tonic})
        climax = design.climax if design.climax and phrase.start <= design.climax.start else None
        return (
            *[Close(phrase.end, self.request.key.tonic)] * closes,
            *([climax] if climax else []),
        )

    def _can_hold(self, phrase: Phrase, pitches: Iterable[int]) -> bool:
        """Whether the chords let a phrase end long on one of these. If not, the form gives way."""
        if not (harmony := self.request.constraint(ChordTones)) or not phrase.end:
            return True
        endings = Events(np.array([*pitches]), phrase.end - self.long, self.long, 0, np.False_)
        return bool(harmony.allows(endings.delayed(-self.request.origin)).any())

    def _echoes(self, design: Design, number: int) -> Iterator[Echo]:
        """The repetitions and sequences of a phrase pass their constraints back to it."""
        by_time = [
            Delayed(rule, self.request.origin)
            for rule in self.request.constraints
            if is_planned(rule, self.request) and not rule.counts_notes
        ]
        start = self.phrases[number].start
        for later, (technique, shift) in enumerate(design.techniques):
            if self.phrases[later].source == number and technique in ("repetition", "sequence"):
                rules = (*by_time, *self._own_rules(design, later), *self._echoes(design, later))
                yield Echo(
                    rules, start, self.phrases[later].start - start, shift, self.request.ticks
                )

    def _meeting_all(self, melodies: Melodies) -> Melodies:
        meets = meets_request(melodies, self.request)
        breach = first_breach(melodies[~meets], self.request)
        return self._keeping(melodies, meets, breach.rule) if breach else melodies

    def _keeping(self, melodies: Melodies, fine: Array, cause: str) -> Melodies:
        self.failures[cause] += int((~fine).sum())
        return melodies if fine.all() else melodies[fine]


def _all_allowed(
    events: Events, rows: Ints, count: int, rules: Sequence[Constraint], allowed: Array
) -> Array:
    for rule in rules:
        allowed = allowed & rule.allows(events)
    return np.asarray(np.bincount(rows, ~allowed, count) == 0)


def _moved(melodies: Melodies, ticks: int) -> Melodies:
    return evolve(melodies, onsets=melodies.onsets + ticks)
