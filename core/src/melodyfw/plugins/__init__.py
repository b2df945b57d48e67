"""What a plugin declares, and how plugins are found."""

from melodyfw.plugins.judging import MOST_JUDGED, Excerpts, Finding, Reference, SetComparison
from melodyfw.plugins.options import structure
from melodyfw.plugins.protocols import (
    Codec,
    Describes,
    Explains,
    File,
    LearnsAsItListens,
    Predicts,
    Prepares,
    Remarks,
    Sample,
    Sampler,
    Skipped,
    StoresState,
    Tokens,
    Trainable,
)
from melodyfw.plugins.specs import Baseline, Scheduler, Sweeper

__all__ = [
    "MOST_JUDGED",
    "Baseline",
    "Codec",
    "Describes",
    "Excerpts",
    "Explains",
    "File",
    "Finding",
    "LearnsAsItListens",
    "Predicts",
    "Prepares",
    "Reference",
    "Remarks",
    "Sample",
    "Sampler",
    "Scheduler",
    "SetComparison",
    "Skipped",
    "StoresState",
    "Sweeper",
    "Tokens",
    "Trainable",
    "structure",
]
