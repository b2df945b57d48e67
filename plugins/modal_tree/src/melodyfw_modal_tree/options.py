"""Options, apart from the code so that listing them does not import numba."""

from typing import Literal

from attrs import frozen

from melodyfw import option


@frozen
class FlatOptions:
    recipe: Literal["notes", "cells"] = option(
        "notes", "A rhythm tree and a pitch tree, or the paper's one tree asked of every cell."
    )
    temperature: float = option(
        1, "Below 1 is tamer; 0 always takes the likeliest.", 0, 10, sampling=True
    )
    beats: int = option(16, "How many quarter notes a tree looks back.", low=1)
    octaves: int = option(1, "How far above and below a pitch it sees.", 1, 4)
    instances: int = option(60_000, "The most that each tree learns from.", 10, 2_000_000)
    positives: float = option(0.3, "The share of instances that are the note played.", 0.01, 0.9)
    leaf: int = option(20, "The fewest instances in a leaf.", low=1)
    evidence: float = option(10, "The least that a split must gain, in nats.", low=0)
    depth: int | None = option(None, "The most questions on a path.", low=1)


@frozen
class TreeOptions(FlatOptions):
    start: Literal["anchored", "global"] = option(
        "anchored", "From the last step, or from no world."
    )
    lags: bool = option(True, "May ask about 1, 2, 4, ... 64 steps ago.")


@frozen
class ForestOptions(TreeOptions):
    trees: int = option(10, "Trees in each forest.", 1, 1000)
