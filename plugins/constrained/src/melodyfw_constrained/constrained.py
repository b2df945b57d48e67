"""`constrained`: melodies drawn exactly from the paper's chain, given every constraint."""

import logging
from functools import partial
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Melodies, Request, Training, UserError
from melodyfw.models import AdjustedModel, Context, octaves_to_register
from melodyfw.music.pitch import pitch_name
from melodyfw.plugins import Sampler
from melodyfw.request import MaxCopy, Pin, Scale
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.decoding.chain import TooLarge
from melodyfw_constrained.decoding.conflicts import Conflict
from melodyfw_constrained.decoding.exact import SeldomMet, prepare_exact, solve
from melodyfw_constrained.decoding.solution import Problem
from melodyfw_constrained.options import ConstrainedOptions
from melodyfw_constrained.state import ChainState

_LOWER_ORDERS = (3, 2, 1, 0)


@frozen(eq=False)
class Constrained:
    """A note model whose durations depend on the time, so it gives the decoder its own chain."""

    counts: Counts
    tunes: Melodies
    """Those that it learnt from, in the run's key."""

    @classmethod
    def fit(cls, training: Training, options: ConstrainedOptions) -> Self:
        """Counts the tunes."""
        return cls(Counts.of(training, options), training.tunes)

    def start(self, context: Context) -> ChainState:
        """The state of one empty melody for each of the context's headers."""
        zeros = np.zeros(len(context.headers), np.int64)
        signature = context.request.key.signature if context.request else 0
        is_listening = context.request is None
        return ChainState(
            self.counts, self.tunes, signature, is_listening, zeros, zeros.copy(), zeros - 1
        )

    def prepare(self, request: Request) -> Sampler:
        """An exact sampler. The guided decoder takes over for a form, or a rule seldom met."""
        counts = self.counts_for(request)
        if request.form:
            return self._guided(counts, request)
        options = counts.options
        density = None if options.density == "auto" else options.density
        try:
            sampler = prepare_exact(
                counts, request, options.megabytes, density, counts.notes_a_tick
            )
        except SeldomMet:
            return self._guided(counts, request)
        except TooLarge:
            raise UserError(_too_large(request, options.megabytes)) from None
        if not sampler:
            raise UserError(_conflict(counts, request))
        return sampler

    def counts_for(self, request: Request) -> Counts:
        """In the register that the request calls for. It checks that its times lie on the grid."""
        _check_on_grid(self.counts, request)
        octaves = self.counts.options.octave
        if octaves is None:
            octaves = octaves_to_register(self.tunes.pitches, request)
        counts = self.counts.moved(octaves)
        _warn_of_lacking_tones(counts, request)
        return counts

    def _guided(self, counts: Counts, request: Request) -> Sampler:
        assert request.decoder, "this plugin has one"
        shift = int(counts.pitches[0] - self.counts.pitches[0])
        tunes = evolve(self.tunes, pitches=self.tunes.pitches + shift)
        sampler: Sampler = request.decoder(AdjustedModel(self, tunes, shift=shift), request)
        return sampler


def _check_on_grid(counts: Counts, request: Request) -> None:
    times = {"The primer's end": request.new_spans[0].start}
    for pin in request.constraints:
        if isinstance(pin, Pin) and pin.onset is not None:
            times[pin.text] = request.origin + pin.onset
    for text, time in times.items():
        if not counts.possible_durations(np.array([time])).any():
            raise UserError(
                f"{text} falls at {request.place_in_words(time)}, between the pulses. Move it, or "
                "raise the option shortest."
            )


def _warn_of_lacking_tones(counts: Counts, request: Request) -> None:
    scale = request.constraint(Scale)
    if not scale:
        return
    lacking = {pitch % 12 for pitch in scale.pitches} - set((counts.pitches[:-1] % 12).tolist())
    if lacking:
        names = [pitch_name(60 + tone, request.key.signature)[:-1] for tone in sorted(lacking)]
        logging.getLogger("melodyfw").warning(
            "In %s the corpus has no %s, so no melody will.", request.key, ", ".join(names)
        )


def _too_large(request: Request, megabytes: int) -> str:
    remedies = "fewer bars, a narrower range or a lower order, or raise the option megabytes"
    limit = request.constraint(MaxCopy)
    if not limit:
        return f"This request needs more than {megabytes:,} MB. Ask for {remedies}."
    return (
        f"{limit.text} rules out nearly every melody, and tracking it needs more than "
        f"{megabytes:,} MB. Raise max-copy, ask for {remedies}."
    )


def _conflict(counts: Counts, request: Request) -> str:
    megabytes = counts.options.megabytes

    def problem_of(other: Request) -> Problem:
        limit = other.constraint(MaxCopy)
        return Problem.of(counts, other, megabytes, limit.passages if limit else None)

    is_possible = partial(solve, counts, megabytes=megabytes)
    explanation = Conflict(counts, request, is_possible, problem_of).explanation()
    for order in _LOWER_ORDERS:
        simpler = evolve(counts, options=evolve(counts.options, order=order))
        if order < counts.options.order and _may_be_possible(simpler, request):
            sparse = f"The corpus is too sparse for order {counts.options.order}"
            return f"{explanation} {sparse}: it works at order {order}."
    return explanation


def _may_be_possible(counts: Counts, request: Request) -> bool:
    try:
        return bool(solve(counts, request, counts.options.megabytes))
    except TooLarge:
        return True
