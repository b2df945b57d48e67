"""Writes melodies phrase by phrase. Each new phrase is exact, given the notes before it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw import QUARTER, Melodies
from melodyfw.models import PITCHES
from melodyfw.music.ragged import Array, ranks
from melodyfw.request import (
    ChordTones,
    Constraint,
    Contour,
    End,
    Events,
    Range,
    Scale,
    events_of,
    first_breach,
    meets_request,
)
from melodyfw_constrained.decoding.planning import Delayed, is_planned
from melodyfw_constrained.phrases.continuation import Continuer
from melodyfw_constrained.phrases.developments import COPIES, Development, developments
from melodyfw_constrained.phrases.form import Phrase
from melodyfw_constrained.phrases.rules import Climax, Close, Echo, Rhythm, Shape
from melodyfw_constrained.phrases.techniques import develop


class Design(NamedTuple):
    """What is settled for a melody before its notes."""

    developments: tuple[Development, ...]
    """One for each phrase."""
    climax: Climax | None


class PhraseWriter:
    """Attempts melodies in one form, and counts the causes for which attempts fail."""

    def __init__(
        self, continuer: Continuer, phrases: list[Phrase], climaxes: Sequence[Climax]
    ) -> None:
        self.continuer = continuer
        self.counts = continuer.counts
        self.request = continuer.request
        self.phrases = phrases
        self.climaxes = climaxes
        self.developments = [developments(phrase, phrases, self.request) for phrase in phrases]
        self.failures = Counter[str]()

        meter = self.request.meter
        note_durations = self.counts.durations[self.counts.by_pitch[:-1].any(axis=0)]
        usual = meter.beat if meter.beat > QUARTER else 2 * QUARTER
        self.long_note = min(usual, meter.bar, int(note_durations[-1]))

    def attempt(self, count: int, rng: np.random.Generator) -> Melodies:
        """Those of `count` attempts that meet every constraint, in random order."""
        given = Melodies.of(self.request.given)
        found = []
        for design, size in self._designs(count, rng):
            melodies = given[np.zeros(size, int)]
            for number, phrase in enumerate(self.phrases):
                is_given = phrase.end and phrase.end <= self.request.start
                if len(melodies) and not is_given:
                    melodies = self._with_phrase(melodies, design, number, rng)
            found.append(melodies)
        melodies = Melodies.join(found)
        return self._meeting_request(melodies[rng.permutation(len(melodies))])

    def _designs(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Design, int]]:
        """Draws `count` designs, and gives each distinct one with how often it was drawn."""
        picks = [rng.choice(len(ways), count, p=list(ways.values())) for ways in self.developments]
        climaxes = rng.integers(len(self.climaxes) or 1, size=count)
        kinds, _ = ranks(climaxes, *picks)
        _, rows, sizes = np.unique(kinds, return_index=True, return_counts=True)
        for row, size in zip(rows, sizes, strict=True):
            chosen = tuple(
                list(ways)[pick[row]] for ways, pick in zip(self.developments, picks, strict=True)
            )
            climax = self.climaxes[climaxes[row]] if self.climaxes else None
            yield Design(chosen, climax), size

    def _with_phrase(
        self, melodies: Melodies, design: Design, number: int, rng: np.random.Generator
    ) -> Melodies:
        phrase = self.phrases[number]
        technique, shift = design.developments[number]
        start = max(phrase.start, self.request.start)
        own_rules = self._own_rules(design, number)
        rules = [*own_rules, *self._echoes(design, number)]

        def extended(melodies: Melodies, start: int, shape: Constraint) -> Melodies:
            has_room = melodies.lengths < (self.request.length or np.inf)
            melodies = self._keeping(melodies, has_room, "the length")
            longer, went_on = self.continuer.extend(
                melodies, start, phrase.end, [*rules, shape], rng
            )
            return self._keeping(longer, went_on, f"phrase {number + 1}")

        shape = Shape(phrase.start, phrase.end, self._last_note_length(phrase))
        if phrase.source is None or not phrase.end:
            return extended(melodies, start, shape)

        earlier = self.phrases[phrase.source].start
        ticks = phrase.end - start
        source = _moved(melodies.keep_notes(melodies.onsets >= earlier), -earlier).until(ticks)
        if technique == "varied-ending":
            half = ticks // 2 // self.counts.pulse * self.counts.pulse
            begun = melodies.merged(_moved(source.until(half), start))
            return extended(begun, start + half, shape)
        if technique == "same-rhythm":
            parts = []
            for row, model in enumerate(_moved(source, start)):
                rhythm = Rhythm(tuple((note.onset, note.duration) for note in model.notes))
                parts.append(extended(melodies[row : row + 1], start, rhythm))
            return Melodies.join(parts)

        notes = _moved(develop(source, technique, shift, ticks), start)
        grid = self.counts.pulse if technique == "diminution" else 1
        fits = _fit(notes, phrase.end, own_rules, grid)
        return self._keeping(melodies.merged(notes), fits, f"the {technique}")

    def _last_note_length(self, phrase: Phrase) -> int:
        """The least length of a phrase's last note. It is 0 where a long note cannot be asked."""
        request = self.request
        if phrase.start < request.origin:  # it is the rest of a pickup
            return 0
        if phrase.end and request.start > max(phrase.start, phrase.end - request.meter.bar):
            return 0  # the primer has all but finished it
        end = request.constraint(End)
        if end and phrase is self.phrases[-1] and not self._can_hold(phrase, end.pitches):
            return 0
        return self.long_note

    def _own_rules(self, design: Design, number: int) -> list[Constraint]:
        """What the form asks of any phrase in this place, new or not."""
        phrase = self.phrases[number]
        tonic = self.request.key.tonic
        tonics = range(tonic, PITCHES, 12)
        user_chose_end = phrase is self.phrases[-1] and self.request.constraint(End)
        rules: list[Constraint] = []
        if phrase.closes and not user_chose_end and self._can_hold(phrase, tonics):
            rules.append(Close(phrase.end, tonic))
        if design.climax and phrase.start <= design.climax.start:
            rules.append(design.climax)
        return rules

    def _can_hold(self, phrase: Phrase, pitches: Iterable[int]) -> bool:
        """Whether a phrase may end long on one of these pitches. If not, the form gives way."""
        if not phrase.end:
            return True
        onset = phrase.end - self.long_note - self.request.origin
        endings = Events(np.array(list(pitches)), onset, self.long_note, 0, np.False_)
        allowed = np.True_
        for rule in self.request.constraints:
            if isinstance(rule, ChordTones | Contour | Range | Scale) and not rule.counts_notes:
                allowed = allowed & rule.allows(endings)
        return bool(allowed.any())

    def _echoes(self, design: Design, number: int) -> Iterator[Echo]:
        """The repetitions and sequences of a phrase pass their constraints back to it."""
        by_time = [
            Delayed(rule, self.request.origin)
            for rule in self.request.constraints
            if is_planned(rule, self.request) and not rule.counts_notes
        ]
        start = self.phrases[number].start
        for later, (technique, shift) in enumerate(design.developments):
            if self.phrases[later].source == number and technique in COPIES:
                rules = (*by_time, *self._own_rules(design, later), *self._echoes(design, later))
                delay = self.phrases[later].start - start
                yield Echo(rules, start, delay, shift, self.request.ticks)

    def _meeting_request(self, melodies: Melodies) -> Melodies:
        meets = meets_request(melodies, self.request)
        breach = first_breach(melodies[~meets], self.request)
        return self._keeping(melodies, meets, breach.rule) if breach else melodies

    def _keeping(self, melodies: Melodies, kept: Array, cause: str) -> Melodies:
        self.failures[cause] += int((~kept).sum())
        return melodies if kept.all() else melodies[kept]


def _fit(phrases: Melodies, end: int, rules: Sequence[Constraint], grid: int) -> Array:
    """Whether each phrase has a note, keeps the rules, and stays on a grid of so many ticks."""
    events, rows = events_of(phrases, end)
    allowed = (events.onset % grid == 0) & (events.duration % grid == 0)
    for rule in rules:
        allowed &= rule.allows(events)
    faults = np.bincount(rows, ~allowed, len(phrases))
    return np.asarray((faults == 0) & (phrases.lengths > 0))


def _moved(melodies: Melodies, ticks: int) -> Melodies:
    return evolve(melodies, onsets=melodies.onsets + ticks)
