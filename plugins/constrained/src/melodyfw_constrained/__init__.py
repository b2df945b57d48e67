"""Markov melodies drawn exactly under constraints, and melodies with a phrase form."""

from melodyfw import CONSTRAINTS, Generator, hookimpl
from melodyfw_constrained.options import ConstrainedOptions, PhrasedOptions

_SUPPORTS = ("length", "bars", "primer", "chords", *CONSTRAINTS)


@hookimpl
def melodyfw_generators() -> list[Generator]:
    return [
        Generator(
            "constrained",
            "A Markov chain that knows the metre, sampled exactly under your constraints.",
            model="melodyfw_constrained.constrained:Constrained",
            options=ConstrainedOptions,
            supports=_SUPPORTS,
            in_bars=True,
        ),
        Generator(
            "phrased",
            "A constrained chain in phrases: an opening, its echo, a turn and a close.",
            model="melodyfw_constrained.phrased:Phrased",
            options=PhrasedOptions,
            supports=_SUPPORTS,
            in_bars=True,
        ),
    ]
