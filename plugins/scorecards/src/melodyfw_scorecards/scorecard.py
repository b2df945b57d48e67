"""The total of the Markov-orders study."""

from melodyfw import Evaluator, hookimpl


@hookimpl
def melodyfw_evaluators() -> list[Evaluator]:
    criteria = ("tonic", "smoothness", "stepwise", "motif", "rhythm")
    summary = "The mean of five rules of thumb. It describes melodies, and is easy to game."
    return [Evaluator("scorecard", summary, weights=dict.fromkeys(criteria, 1), default=True)]
