"""Real tunes to compare a set with, and whether a classifier can tell the two apart."""

from melodyfw import Criterion, Evaluator, hookimpl
from melodyfw.plugins import Baseline


@hookimpl
def melodyfw_baselines() -> list[Baseline]:
    return [
        Baseline(
            "real-excerpts",
            "Cuts held-out tunes to the length of a run's melodies, as the set held-out.",
            prepare="melodyfw_judges.held_out:HeldOutTunes",
        )
    ]


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "auc",
            "How well a classifier tells the set from held-out real tunes; 0.5 is chance.",
            measure="melodyfw_judges.classifier:auc",
            per="set",
            needs="held-out",
            unit="area under the ROC curve",
            better="lower",
            undefined="below 20 melodies a side, or below 50 if it finds no fault",
        )
    ]


@hookimpl
def melodyfw_evaluators() -> list[Evaluator]:
    return [Evaluator("realism", "Can a classifier tell it from real tunes?", weights={"auc": 0})]
