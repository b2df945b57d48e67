"""Options, apart from the code so that listing them does not import numba."""

from attrs import frozen

from melodyfw import option

VIEWS = ("pitch", "interval", "degree", "register", "rhythm", "echo", "chord")


@frozen
class ViewpointOptions:
    views: str = option(",".join(VIEWS), "The groups of tables to mix, with commas.")
    temperature: float = option(0.85, "Below 1 favours the likelier notes.", 0.1, 10, sampling=True)
    pickup: bool = option(
        False, "Begin with a pickup, bar 0, where the plan has one.", sampling=True
    )
