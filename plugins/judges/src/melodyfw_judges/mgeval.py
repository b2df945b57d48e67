"""The set-against-set measures of mgeval."""

from melodyfw import Criterion, Evaluator, hookimpl


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "overlap",
            "Overlap of distances among real tunes with distances from them to the set.",
            measure="melodyfw_judges.distances:overlap",
            per="set",
            needs="held-out",
            unit="0 to 1",
            better="higher",
            undefined="without real tunes of like length",
        ),
        Criterion(
            "kl",
            "Kullback-Leibler divergence between the distances that overlap compares.",
            measure="melodyfw_judges.distances:kl",
            per="set",
            needs="held-out",
            unit="nats",
            better="lower",
            undefined="without real tunes of like length",
        ),
    ]


@hookimpl
def melodyfw_evaluators() -> list[Evaluator]:
    return [
        Evaluator("mgeval", "Overlap and KL against real tunes.", weights={"overlap": 0, "kl": 0})
    ]
