"""Options, apart from the code so that listing them does not import numba."""

from typing import Literal

from attrs import frozen

from melodyfw import option

_DENSITY = "A factor for each event; above 1 favours more. auto keeps the corpus's notes a bar."
_MEGABYTES = "The most memory to use for one request."


@frozen
class DecoderOptions:
    """For any note model under constraints."""

    particles: int = option(8, "Drafts of each melody; more come closer to exact.", 1, 10_000)
    density: float | Literal["auto"] = option("auto", _DENSITY, 0.1, 10)
    exact: bool = option(True, "Decode a model with few states exactly.")
    megabytes: int = option(2000, _MEGABYTES, low=1)


@frozen
class ConstrainedOptions:
    """For the paper's chain."""

    order: int = option(2, "How many earlier pitches and rests a pitch depends on.", 0, 100)
    rhythm: Literal["meter", "pitch", "pulse"] = option(
        "meter", "A duration depends on the place in the bar and the pitch, the pitch, or the last."
    )
    shortest: Literal[4, 8, 16, 32] = option(16, "The shortest plain note: 16 is a sixteenth.")
    triplets: bool = option(True, "Keep the corpus's triplets, in the places where it has them.")
    density: float | Literal["auto"] = option(1, _DENSITY, 0.1, 10, sampling=True)
    octave: int | None = option(
        None, "Octaves to move the corpus by (as the range needs).", -5, 5, sampling=True
    )
    megabytes: int = option(2000, _MEGABYTES, low=1, sampling=True)


@frozen
class PhrasedOptions(ConstrainedOptions):
    """For the paper's phrases."""

    density: float | Literal["auto"] = option("auto", _DENSITY, 0.1, 10, sampling=True)
    form: str = option(
        "A A(repetition/sequence) B(turn) C",
        "A letter a phrase, with any technique in brackets.",
        sampling=True,
    )
    style: Literal["lyrical", "light"] | None = option(
        None, "A tempo of 80, or of 140.", sampling=True
    )
    phrase_bars: int | None = option(
        None, "Bars in a phrase (eight quarter notes' worth).", 1, 64, sampling=True
    )
