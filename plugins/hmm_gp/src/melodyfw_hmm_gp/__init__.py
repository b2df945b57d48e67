"""Chord progressions evolve as trees, an HMM proposes a melody, and melody trees evolve from it."""

from melodyfw import Generator, Meter, hookimpl
from melodyfw_hmm_gp.options import HmmGpOptions, HmmOptions


def _splits(meter: Meter) -> bool:
    """Trees split a bar in twos and threes."""
    return meter.beats > 1 and 6**8 % meter.beats == 0


@hookimpl
def melodyfw_generators() -> list[Generator]:
    def generator(name: str, summary: str, model: str, options: type, chunk: int) -> Generator:
        return Generator(
            name,
            summary,
            model=f"melodyfw_hmm_gp.generators:{model}",
            options=options,
            supports=("length", "bars", "chords"),
            meters=_splits,
            in_bars=True,
            chunk=chunk,
        )

    return [
        generator(
            "hmm-gp",
            "Chords and melody evolved as trees, from an HMM's seed.",
            "HmmGp",
            HmmGpOptions,
            16,
        ),
        generator(
            "hmm", "Evolved chords, and an HMM's note for each half bar.", "Hmm", HmmOptions, 64
        ),
    ]
