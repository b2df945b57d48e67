"""`hmm` and `hmm-gp`: chords first, then a seed for them, then the melody."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Header, Melodies, Melody, Request, Training
from melodyfw.errors import counted
from melodyfw.models import Reason
from melodyfw.music.ragged import Ragged, offsets_of
from melodyfw.music.sounding import every, pitches_at
from melodyfw.plugins import Sample
from melodyfw_hmm_gp.composer import Composer
from melodyfw_hmm_gp.fitness.agents import parse_weights
from melodyfw_hmm_gp.harmony import estimated_chords, numbers_at, triads
from melodyfw_hmm_gp.hmm.model import Mealy
from melodyfw_hmm_gp.layout import first_piece, later_piece
from melodyfw_hmm_gp.medley import Medley
from melodyfw_hmm_gp.options import HmmGpOptions, HmmOptions
from melodyfw_hmm_gp.register import OCTAVE, Register
from melodyfw_hmm_gp.seeds import SILENT, step_of
from melodyfw_hmm_gp.trees.evolution import Breeding

_BAUM_WELCH_STEPS = 50
_TRIADS = 24


@frozen(eq=False)
class Hmm:
    """Evolves chords unless they are given, and lets the HMM write a note for each step."""

    options: HmmOptions
    tunes: Melodies
    """All with chords."""
    machine: Mealy
    remark: str

    @classmethod
    def fit(cls, training: Training, options: HmmOptions) -> Self:
        """Counts how the pitch class moves from step to step, and under which triads."""
        _check(options)
        tunes, remark = _with_chords(training)
        key = training.key
        times = every(step_of(training.meter), tunes)
        chords = numbers_at(tunes, times, key)
        pitches = pitches_at(tunes, times)
        states = np.where(pitches < 0, SILENT, (pitches - key.tonic) % OCTAVE)

        has_chord = chords >= 0
        offsets = offsets_of(has_chord)[times.offsets]
        outputs = triads(chords[has_chord])
        paths = Ragged(states[has_chord], offsets)
        machine = Mealy.counted(paths, outputs, (SILENT + 1, _TRIADS), start=SILENT)
        if options.training == "baum-welch":
            for _ in range(_BAUM_WELCH_STEPS):
                machine, _likelihood = machine.reestimated(Ragged(outputs, offsets))
        return cls(options=options, tunes=tunes, machine=machine, remark=remark)

    def prepare(self, request: Request) -> Composer | Medley:
        """What writes the melodies of a request. It refuses one that cannot be met."""
        _check(self.options)  # they may have been set on a saved model
        register = Register.of(self.tunes, request)

        def composer(piece: Request) -> Composer:
            return Composer.of(self.tunes, self.machine, register, piece, self.options)

        if not request.length:
            return composer(request)
        first = composer(first_piece(request))
        later = composer(later_piece(request)) if request.primer else first
        return Medley(first, later)

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        """Prepares the request, and writes its melodies."""
        return self.prepare(request).sample(request, rng)

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        """A reason for each note."""
        return self.prepare(request).explain(melody, request)


@frozen(eq=False)
class HmmGp(Hmm):
    """Goes on to evolve melody trees from the HMM's notes."""

    options: HmmGpOptions


def _check(options: HmmOptions) -> None:
    """Refuses a selection ratio or an agent's weight that cannot be read."""
    Breeding.of(options)
    if isinstance(options, HmmGpOptions):
        parse_weights(options.agents)


def _with_chords(training: Training) -> tuple[Melodies, str]:
    """The tunes, with estimated chords for those that have none, and a remark if any did."""
    tunes = training.tunes
    bare = int(tunes.each(lambda header: not header.chords).sum())
    if not bare:
        return tunes, ""
    estimates = estimated_chords(tunes, training.key, training.meter)

    def filled(header: Header, row: int) -> Header:
        return evolve(header, chords=header.chords or estimates[row])

    remark = f"chords estimated from the melody for {counted(bare, 'tune')}"
    return tunes.with_each(np.arange(len(tunes)), filled), remark
