"""Chord progressions evolve as trees, an HMM proposes a melody, and melody trees evolve from it."""

from melodyfw import Generator, Meter, hookimpl
from melodyfw_hmm_gp.options import HmmGpOptions, HmmOptions

_SUPPORTS = ("length", "bars", "chords", "primer", "range")


def _splits(meter: Meter) -> bool:
    """Trees split a bar in twos and threes."""
    return meter.beats > 1 and 6**8 % meter.beats == 0


@hookimpl
def melodyfw_generators() -> list[Generator]:
    """The whole method, and its first two stages alone."""
    return [
        Generator(
            "hmm-gp",
            "Chords and melody evolved as trees, from an HMM's seed.",
            model="melodyfw_hmm_gp.generators:HmmGp",
            options=HmmGpOptions,
            supports=_SUPPORTS,
            meters=_splits,
            in_bars=True,
            chunk=16,
        ),
        Generator(
            "hmm",
            "Evolved chords, and an HMM's note for each half bar.",
            model="melodyfw_hmm_gp.generators:Hmm",
            options=HmmOptions,
            supports=_SUPPORTS,
            meters=_splits,
            in_bars=True,
            chunk=64,
        ),
    ]
