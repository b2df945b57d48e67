"""R, I and D together."""

from melodyfw import Evaluator, hookimpl


@hookimpl
def melodyfw_evaluators() -> list[Evaluator]:
    shown = dict.fromkeys(
        ("related", "related-any", "pop-intervals", "pop-intervals-pooled", "long-endings"), 0
    )
    weights = {**shown, "related-share": 1, "long-endings-share": 1}
    return [
        Evaluator(
            "phrasing", "R, I and D. Its total is the mean of R and D per phrase.", weights=weights
        )
    ]
