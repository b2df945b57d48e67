"""`phrased`: the rule-and-probability method (RPM). A form says how phrases relate."""

from functools import partial
from typing import Self

import numpy as np
from attrs import asdict, define, evolve, frozen

from melodyfw import Melodies, Request, Training, UserError
from melodyfw.models import Context, Evidence
from melodyfw.plugins import Sampler
from melodyfw.request import ChordTones, Range, Rewrite, events_of
from melodyfw_constrained.constrained import Constrained
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.decoding.chain import TooLarge
from melodyfw_constrained.decoding.density import balanced
from melodyfw_constrained.decoding.rejection import gather
from melodyfw_constrained.options import PhrasedOptions
from melodyfw_constrained.phrases.continuation import Continuer
from melodyfw_constrained.phrases.form import Phrase, lay_out, parse_form
from melodyfw_constrained.phrases.rules import Climax
from melodyfw_constrained.phrases.techniques import Shift
from melodyfw_constrained.phrases.writer import PhraseWriter
from melodyfw_constrained.state import ChainState

_TEMPOS = {"lyrical": 80.0, "light": 140.0}
_HIGH_NOTES = (0.3, 0.6, 0.9)  # shares of the corpus's notes; lower ones serve only if they must
_PILOTS = (100, 5000)
_ENOUGH_SUCCESSES = 5  # in a pilot
_SHARE_OF_NOTES_IN_PHRASES = 0.9  # with a length in notes, the last phrase takes the rest


@frozen(eq=False)
class PhraseSampler:
    """A prepared request."""

    writer: PhraseWriter
    tempo: float

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        """`request.count` melodies."""
        melodies = gather(partial(self.writer.attempt, rng=rng), request.count)
        header = evolve(request.header, tempo=self.tempo)
        return evolve(melodies, headers=(header,), header_index=np.zeros(len(melodies), int))


@define
class PhraseState(ChainState):
    """The chain's state, whose evidence also names each note's phrase."""

    phrases: list[Phrase]

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence:
        """A phrase that develops another says so, in place of the chain's counts."""
        context, because = super().evidence(row, pitch, duration)
        number = sum(phrase.start <= self.times[row] for phrase in self.phrases)
        if not number:
            return Evidence(context, because)
        phrase = self.phrases[number - 1]
        role = f"Phrase {number}"
        if phrase.turn:
            role += ", the turn"
        if phrase.closes:
            role += ", the close"
        if phrase.source is not None:
            techniques = " or ".join(phrase.techniques)
            because = f"It develops phrase {phrase.source + 1}, by {techniques}."
        return Evidence(f"{role}. {context}", because)


@frozen(eq=False)
class Phrased:
    """The paper's chain as a note model, and the paper's phrases as a way to compose with it."""

    chain: Constrained
    options: PhrasedOptions

    @classmethod
    def fit(cls, training: Training, options: PhrasedOptions) -> Self:
        """Counts the tunes."""
        parse_form(options.form)
        return cls(Constrained.fit(training, options), options)

    def start(self, context: Context) -> ChainState:
        """The chain's state. When a melody is being explained, it knows the phrases too."""
        state = self.chain.start(context)
        request = context.request
        if not context.finished or not request or _has_its_own_form(request):
            return state
        return PhraseState(**asdict(state, recurse=False), phrases=self._phrases(request))

    def prepare(self, request: Request) -> Sampler:
        """Finds the highest climax with which the phrases can meet the request."""
        if _has_its_own_form(request):
            return self.chain.prepare(request)
        counts = self.chain.counts_for(request)
        phrases = self._phrases(request)
        rng = np.random.default_rng(0)
        try:
            for share in _HIGH_NOTES:
                writer = self._writer(counts, request, phrases, share, rng)
                pilots = (writer.attempt(count, rng) for count in _PILOTS)
                if any(len(melodies) >= _ENOUGH_SUCCESSES for melodies in pilots):
                    style = None if request.tempo_is_given else self.options.style
                    return PhraseSampler(writer, _TEMPOS[style] if style else request.tempo)
        except TooLarge:
            raise UserError(
                "This request needs too much memory. Lower the order or the length."
            ) from None
        self.chain.prepare(request)  # if the constraints clash among themselves, this says how
        raise UserError(self._failure(writer, request))

    def _writer(
        self,
        counts: Counts,
        request: Request,
        phrases: list[Phrase],
        share: float,
        rng: np.random.Generator,
    ) -> PhraseWriter:
        climaxes = _climaxes(counts, request, phrases, share)

        def writer_at(density: float) -> PhraseWriter:
            return PhraseWriter(Continuer(counts, request, density), phrases, climaxes)

        def pilot(density: float) -> Melodies:
            return writer_at(density).attempt(_PILOTS[0], rng)

        if self.options.density == "auto":
            return writer_at(balanced(counts.notes_a_tick, request, pilot))
        return writer_at(self.options.density)

    def _failure(self, writer: PhraseWriter, request: Request) -> str:
        if not request.constraints and not request.primer:
            return (
                f'The corpus has too few notes and rhythms for the form "{self.options.form}". '
                "Add tunes, or use constrained."
            )
        [(cause, _)] = writer.failures.most_common(1)
        return (
            f'The constraints can be met, but hardly ever in the form "{self.options.form}": '
            f"attempts fail mostly at {cause}. Relax them, change the form, lower the order, "
            "or use constrained."
        )

    def _phrases(self, request: Request) -> list[Phrase]:
        section = parse_form(self.options.form)
        meter = request.meter
        notes_a_bar = self.chain.counts.notes_a_tick * meter.bar
        notes = _SHARE_OF_NOTES_IN_PHRASES * (request.length or 1)
        bars = request.bars or max(1, round(notes / notes_a_bar))
        usual_size = max(1, min(meter.phrase // meter.bar, bars // len(section)))
        phrases = [
            phrase._replace(
                start=request.origin + phrase.start, end=request.origin + (phrase.end or 0)
            )
            for phrase in lay_out(section, bars, self.options.phrase_bars or usual_size, meter.bar)
        ]
        if request.start < request.origin:  # the primer stops short of the first full bar
            phrases.insert(0, Phrase(request.start, request.origin))
            phrases = [
                one if one.source is None else one._replace(source=one.source + 1)
                for one in phrases
            ]
        if request.length:
            phrases[-1] = Phrase(phrases[-1].start, None, closes=True)
        return [
            Phrase(phrase.start, phrase.end, closes=phrase.closes)
            if _must_be_new(place, phrases, len(section), request)
            else phrase
            for place, phrase in enumerate(phrases)
        ]


def _has_its_own_form(request: Request) -> bool:
    """The user's sections, or those of a melody that is rewritten, take the phrases' place."""
    return bool(request.form or request.constraint(Rewrite))


def _must_be_new(place: int, phrases: list[Phrase], section: int, request: Request) -> bool:
    """Under the primer, if its copy would break a constraint, or in a section with other chords."""
    phrase = phrases[place]
    if phrase.start < request.start:
        return True
    if phrase.source is None or not phrase.end:
        return False
    source = phrases[phrase.source].start
    if source < request.start and not _primer_keeps_constraints(request):
        return True
    harmony = request.constraint(ChordTones)
    if not harmony:
        return False
    times = (source - request.origin, phrase.start - request.origin, phrase.end - phrase.start)
    return place >= section and any(
        Shift.with_chords(request.key, harmony.progression, *times).steps
    )


def _primer_keeps_constraints(request: Request) -> bool:
    events = events_of(Melodies.of(request.given))[0]
    events = events._replace(last=np.False_).delayed(-request.origin)
    return all(np.all(constraint.allows(events)) for constraint in request.constraints)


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
