"""What `melodyfw explain` shows."""

import numpy as np
from rich.console import Group, RenderableType

from melodyfw.display import plain, table
from melodyfw.files.text import format_notes
from melodyfw.runs.explanation import Explanation


def show_explanation(explanation: Explanation) -> RenderableType:
    melody, reasons, scores, blames = explanation
    rows = [
        (number, name, "\n".join(reason.lines()))
        for number, (name, reason) in enumerate(
            zip(explanation.note_names(), reasons, strict=False), 1
        )
    ]
    notes = (
        table(["", "note", "why"], rows, words=3)
        if rows
        else plain("No model stands behind these notes.")
    )
    costs = []
    for name, score in scores.items():
        blamed = np.flatnonzero(blames[name].notes if name in blames else []) + 1
        runs = np.split(blamed, np.flatnonzero(np.diff(blamed) > 1) + 1) if len(blamed) else []
        spans = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        costs.append(
            (
                name,
                "undefined" if np.isnan(score) else f"{score:.3f}",
                spans and f"{spans}: {blames[name].why}",
            )
        )
    marks = [table(["measure", "score", "notes that cost points"], costs, words=3)] if costs else []
    return Group(plain(format_notes(melody)), "", notes, "", *marks)
