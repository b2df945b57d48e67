"""Options, apart from the code so that listing them does not import numba."""

from typing import Literal

from attrs import frozen

from melodyfw import option


@frozen
class MarkovOptions:
    order: int = option(2, "How many earlier tokens a token depends on.", low=0, high=1000)


@frozen
class PpmOptions:
    order: int | None = option(None, "The longest context (no limit).", 0, 1000)
    memory: Literal["long", "short", "both"] = option(
        "both", "Learn from the corpus, from the melody so far, or from both."
    )
