"""What a plugin declares, and how plugins are found."""

from melodyfw.plugins.judging import MOST_JUDGED, Excerpts, SetComparison
from melodyfw.plugins.protocols import (
    Describes,
    Explains,
    Predicts,
    Prepares,
    Remarks,
    Sampler,
    StoresState,
    Trainable,
)
from melodyfw.plugins.specs import Baseline, Scheduler, Sweeper

__all__ = [
    "MOST_JUDGED",
    "Baseline",
    "Describes",
    "Excerpts",
    "Explains",
    "Predicts",
    "Prepares",
    "Remarks",
    "Sampler",
    "Scheduler",
    "SetComparison",
    "StoresState",
    "Sweeper",
    "Trainable",
]
