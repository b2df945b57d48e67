"""Options, apart from the code so that listing them does not import numba."""

from typing import Literal

from attrs import frozen

from melodyfw import option


@frozen
class HmmOptions:
    """Only the HMM is trained. Evolution happens as melodies are written."""

    training: Literal["counting", "baum-welch"] = option(
        "counting", "baum-welch goes on from the counts with 50 steps that see only chords."
    )
    decode: Literal["sample", "viterbi"] = option(
        "sample", "A path from the posterior, or the best.", sampling=True
    )
    fitness: Literal["agents", "paper"] = option(
        "agents", "Fitted to the corpus, or the paper's.", sampling=True
    )
    population: int = option(100, "Individuals in each generation.", 2, 10_000, sampling=True)
    chord_generations: int = option(
        50, "The most generations for chords.", 0, 10_000, sampling=True
    )
    selection: str = option(
        "10:45:45", "The ratio of elite, roulette and tournament selection.", sampling=True
    )
    crossover: float = option(0.8, "The probability of crossover.", 0, 1, sampling=True)
    mutation: float = option(
        0.1, "The probability that an individual mutates.", 0, 1, sampling=True
    )
    quarter_chords: bool = option(
        False, "Let chords last a quarter of a bar, not only a half.", sampling=True
    )


@frozen
class HmmGpOptions(HmmOptions):
    """With those for evolving the melody."""

    generations: int = option(250, "The most generations for the melody.", 0, 10_000, sampling=True)
    shortest: Literal[8, 16, 32, 64] = option(64, "The shortest note: 64 is a 64th.", sampling=True)
    agents: tuple[str, ...] = option(
        (), "Criteria to add as agents, and weights, as NAME or NAME=2.", sampling=True
    )
