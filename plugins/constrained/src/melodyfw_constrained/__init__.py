"""The decoder for constraints and form, and the two generators of the constrained-Markov paper."""

from melodyfw import Decoder, Generator, hookimpl
from melodyfw_constrained.options import ConstrainedOptions, DecoderOptions, PhrasedOptions


@hookimpl
def melodyfw_decoders() -> list[Decoder]:
    """With it, every note model takes every constraint."""
    return [
        Decoder(
            "decoder",
            "Meets constraints, chords and form: exactly for chains, and by guided particles.",
            prepare="melodyfw_constrained.decoding.decoder:prepare",
            options=DecoderOptions,
            default=True,
        )
    ]


@hookimpl
def melodyfw_generators() -> list[Generator]:
    """Both are note models, which also prepare each request in their own way."""
    return [
        Generator(
            "constrained",
            "A Markov chain that knows the metre, sampled exactly under your constraints.",
            model="melodyfw_constrained.constrained:Constrained",
            options=ConstrainedOptions,
            in_bars=True,
        ),
        Generator(
            "phrased",
            "A constrained chain in phrases: an opening, its echo, a turn and a close.",
            model="melodyfw_constrained.phrases.phrased:Phrased",
            options=PhrasedOptions,
            in_bars=True,
        ),
    ]
