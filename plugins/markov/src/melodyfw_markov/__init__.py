"""Models that count: Markov chains, PPM, IDyOM, a mix of viewpoints, and the random baseline."""

from melodyfw import Criterion, Generator, hookimpl
from melodyfw_markov.baseline import RandomNotes
from melodyfw_markov.chain import Markov
from melodyfw_markov.idyom.options import IdyomOptions
from melodyfw_markov.options import MarkovOptions, PpmOptions
from melodyfw_markov.surprise import SURPRISE
from melodyfw_markov.viewpoints.spec import VIEWPOINTS

_SUPPORTS = ("length", "bars", "primer")


@hookimpl
def melodyfw_generators() -> list[Generator]:
    """The chains, PPM, IDyOM, viewpoints and the baseline."""

    def markov(name: str, summary: str, **preset: int) -> Generator:
        return Generator(
            name,
            summary,
            model=Markov,
            options=MarkovOptions,
            supports=_SUPPORTS,
            tokeniser="separate",
            preset=preset,
            default=name == "markov2",
        )

    return [
        markov("markov", "A Markov chain of any order."),
        markov("markov1", "markov with order 1: each note follows from the last.", order=1),
        markov("markov2", "markov with order 2: each note follows from the last two.", order=2),
        Generator(
            "ppm",
            "A variable-order model of tokens, with long-term and short-term memory.",
            model="melodyfw_markov.ppm.models:Ppm",
            any_style=True,
            options=PpmOptions,
            chunk=2048,
            tokeniser="separate",
        ),
        Generator(
            "idyom",
            "IDyOM, with its viewpoints, options and defaults.",
            model="melodyfw_markov.idyom.model:Idyom",
            any_style=True,
            options=IdyomOptions,
            chunk=1024,
        ),
        VIEWPOINTS,
        Generator(
            "random",
            "The baseline: every token of the corpus is equally likely.",
            model=RandomNotes,
            supports=_SUPPORTS,
            tokeniser="separate",
        ),
    ]


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    """The surprise of a melody's pitches."""
    return [SURPRISE]
