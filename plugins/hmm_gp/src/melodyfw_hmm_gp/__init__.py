"""Chord progressions evolve as trees, an HMM proposes a melody, and melody trees evolve from it."""

from melodyfw import Generator, hookimpl
from melodyfw_hmm_gp.options import HmmGpOptions, HmmOptions


@hookimpl
def melodyfw_generators() -> list[Generator]:
    def generator(name: str, summary: str, model: str, options: type, chunk: int) -> Generator:
        code, supports = f"melodyfw_hmm_gp.generators:{model}", ("bars", "chords")
        return Generator(
            name, summary, model=code, options=options, supports=supports, in_bars=True, chunk=chunk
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
            "hmm", "That seed alone: a note for each half bar of the chords.", "Hmm", HmmOptions, 64
        ),
    ]
