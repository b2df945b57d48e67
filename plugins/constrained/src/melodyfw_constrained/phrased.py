"""`phrased`: the rule-and-probability method (RPM). A form says how phrases relate."""

from functools import partial
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    GIVEN,
    ChordTones,
    Melodies,
    Melody,
    Range,
    Reason,
    Request,
    Rewrite,
    Training,
    UserError,
)
from melodyfw_constrained.automaton import TooLarge
from melodyfw_constrained.constrained import Constrained, Plan, gather
from melodyfw_constrained.continuation import Continuer
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.density import balanced
from melodyfw_constrained.form import Phrase, lay_out, parse_form
from melodyfw_constrained.given import Given
from melodyfw_constrained.options import PhrasedOptions
from melodyfw_constrained.phrase_rules import Climax
from melodyfw_constrained.phrase_writer import PhraseWriter
from melodyfw_constrained.techniques import Shift

_TEMPOS = {"lyrical": 80.0, "light": 140.0}
_HIGH_NOTES = (0.3, 0.6, 0.9)  # shares of the corpus's notes; lower ones serve only if they must
_PILOTS = (100, 5000)


@frozen(eq=False)
class FormPlan:
    writer: PhraseWriter
    tempo: float

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        melodies = gather(partial(self.writer.attempt, rng=rng), request.count)
        header = evolve(request.header, tempo=self.tempo)
        return evolve(melodies, headers=(header,), header_index=np.zeros(len(melodies), int))


@frozen(eq=False)
class Phrased:
    chain: Constrained
    options: PhrasedOptions

    @classmethod
    def fit(cls, training: Training, options: PhrasedOptions) -> Self:
        parse_form(options.form)
        return cls(Constrained.fit(training, options), options)

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        return self.prepare(request).sample(request, rng)

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        reasons = self.chain.explain(melody, request, tunes)
        if request.constraint(Rewrite):
            return reasons
        phrases = self._phrases(self.chain.counts_for(request), request)
        places = np.searchsorted(
            [one.start for one in phrases], [n.onset for n in melody.notes], "right"
        )
        return [
            reason if reason is GIVEN else _in_phrase(reason, place, phrases[place - 1])
            for reason, place in zip(reasons, places.tolist(), strict=True)
        ]

    def prepare(self, request: Request) -> FormPlan | Plan:
        if request.constraint(Rewrite):  # the user's melody has its own form
            return self.chain.prepare(request)
        counts = self.chain.counts_for(request)
        phrases = self._phrases(counts, request)
        passages, rng = self.chain.passages(counts, request), np.random.default_rng(0)

        def writer_for(counts: Counts, share: float) -> PhraseWriter:
            climaxes = _climaxes(counts, request, phrases, share)
            return PhraseWriter(Continuer(counts, request, passages), phrases, climaxes)

        try:
            for share in _HIGH_NOTES:
                tuned = balanced(counts, request, lambda c: writer_for(c, share).attempt(100, rng))  # noqa: B023
                writer = writer_for(tuned, share)
                if works := any(len(writer.attempt(count, rng)) >= 5 for count in _PILOTS):
                    break
        except TooLarge:
            raise UserError(
                "This request needs too much memory. Lower the order or the length."
            ) from None
        if not works or writer.given.first_breach(request) is not None:
            self.chain.prepare(request)  # if the constraints clash among themselves, this says how
            if not request.constraints and not request.primer:
                raise UserError(
                    f'The corpus has too few notes and rhythms for the form "{self.options.form}". '
                    "Add tunes, or use constrained."
                )
            [(cause, _)] = writer.failures.most_common(1)
            raise UserError(
                f'The constraints can be met, but hardly ever in the form "{self.options.form}": '
                f"attempts fail mostly at {cause}. Relax them, change the form, lower the order, "
                "or use constrained."
            )
        style = None if request.tempo_is_given else self.options.style
        return FormPlan(writer, _TEMPOS[style] if style else request.tempo)

    def _phrases(self, counts: Counts, request: Request) -> list[Phrase]:
        section, meter = parse_form(self.options.form), request.meter
        bars = request.bars or max(
            1, round(0.9 * (request.length or 1) / counts.notes_a_tick / meter.bar)
        )
        size = self.options.phrase_bars or max(
            1, min(meter.phrase // meter.bar, bars // len(section))
        )
        phrases = lay_out(section, bars, size, meter.bar)
        if request.length:
            phrases[-1] = Phrase(phrases[-1].start, None, closes=True)
        return [
            Phrase(*phrase[:2], closes=phrase.closes)
            if _must_be_new(place, phrases, len(section), request)
            else phrase
            for place, phrase in enumerate(phrases)
        ]


def _in_phrase(reason: Reason, number: int, phrase: Phrase) -> Reason:
    role = f"Phrase {number}{', the turn' * phrase.turn}{', the close' * phrase.closes}"
    if phrase.source is None:
        return reason._replace(context=f"{role}. {reason.context}")
    return reason._replace(
        context=f"{role}. {reason.context}",
        because=f"It develops phrase {phrase.source + 1}, by {' or '.join(phrase.techniques)}.",
    )


def _must_be_new(place: int, phrases: list[Phrase], section: int, request: Request) -> bool:
    """Under the primer, if its copy would clash with the chords, or in a section with others."""
    phrase, harmony = phrases[place], request.constraint(ChordTones)
    if phrase.start < request.start or phrase.source is None or not harmony or not phrase.end:
        return phrase.start < request.start
    source = phrases[phrase.source].start
    if source < request.start and not harmony.allows(Given.of(request).events).all():
        return True
    shift = Shift.with_chords(
        request.key, harmony.progression, source, phrase.start, phrase.end - phrase.start
    )
    return place >= section and any(shift.steps)


def _climaxes(
    counts: Counts, request: Request, phrases: list[Phrase], share: float
) -> list[Climax]:
    """Ways for the turn to hold the climax: one of the corpus's high notes, on a strong beat."""
    turn = next((phrase for phrase in phrases if phrase.turn and phrase.end), None)
    if not turn or not turn.end:
        return []
    bounds = request.constraint(Range) or Range(0, 127)
    pitches, notes = counts.pitches[:-1], counts.by_pitch[:-1].sum(axis=1)
    notes = notes * ((bounds.low <= pitches) & (pitches <= bounds.high))
    lowest = max(request.primer.pitches) + 1 if request.primer else 0
    share_above = np.cumsum(notes[::-1])[::-1] / max(notes.sum(), 1)
    high = pitches[(notes > 0) & (pitches >= lowest) & (share_above <= share)][:4].tolist()
    if not notes[pitches >= lowest].any():  # the primer has already been to the top
        return []
    step = request.meter.strong if turn.end - turn.start > request.meter.bar else request.meter.beat
    peaks = range(turn.start, turn.end, step)
    peaks = peaks[1:-1] or peaks[-1:]
    return [
        Climax(pitch, turn.start, peak)
        for pitch in high or [max(lowest, int(pitches[notes.argmax()]))]
        for peak in peaks
    ]
