"""Sweeps, which run each generator under each combination of some settings, and Dask.

The module `melodyfw_sweeps.sweep` is public, for reports on a sweep.
"""

from melodyfw import hookimpl
from melodyfw.plugins import Scheduler, Sweeper


@hookimpl
def melodyfw_sweepers() -> list[Sweeper]:
    return [
        Sweeper(
            "grid-sweep",
            "Serves --sweep: a run for each generator and each combination of values.",
            run="melodyfw_sweeps.runner:run_sweep",
            open="melodyfw_sweeps.sweep:open_sweep",
        )
    ]


@hookimpl
def melodyfw_schedulers() -> list[Scheduler]:
    return [
        Scheduler(
            "dask",
            "Serves --scheduler: does the work on a Dask cluster.",
            connect="melodyfw_sweeps.cluster:connected",
        )
    ]
