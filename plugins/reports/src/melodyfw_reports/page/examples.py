"""The melodies on show: which, engraved, and with all that the page says of each note."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np
import verovio
from attrs import evolve

from melodyfw import QUARTER, Melodies, Melody, Run, encode, installed
from melodyfw.runs import Explainer
from melodyfw_reports.verdict import headline_measures

_MOST_NOTES = 128
_LAYOUT = {
    "pageWidth": 2000,
    "pageHeight": 60000,
    "adjustPageHeight": True,
    "svgViewBox": True,
    "header": "none",
    "footer": "none",
    "xmlIdChecksum": True,
    "pageMarginTop": 20,
    "pageMarginBottom": 10,
    "spacingSystem": 2,
}


def chosen(run: Run, label: str) -> dict[int, str]:
    """Melody numbers, each with the rule that chose it."""
    picks: dict[int, str] = {}
    for name, _, _ in headline_measures(run)[:1]:
        scores = run.scores[label][name]
        order = np.argsort(scores, kind="stable")[: np.isfinite(scores).sum()]
        for word, place in {"Median": len(order) // 2, "Highest": -1, "Lowest": 0}.items():
            if len(order):
                picks.setdefault(int(order[place]) + 1, f"{word} on {name}")
    if "copied" in run.scores[label]:
        picks.setdefault(int(run.scores[label]["copied"].argmax()) + 1, "Longest copy")
    return picks or {1: "First"}


def _engraved(melody: Melody) -> tuple[str, list[list[str]]]:
    """The score as SVG, and the ids of each note's heads, of which a tied note has several."""
    if not installed("musicxml"):
        return "", [[] for _ in melody.notes]
    verovio.enableLog(verovio.LOG_OFF)
    engraver = verovio.toolkit()
    onsets = [note.onset for note in melody.notes]
    engraver.setOptions(_LAYOUT)
    engraver.loadData(encode(evolve(melody, name=""), "musicxml").decode())
    svg = engraver.renderToSVG(1)
    heads = [list[str]() for _ in onsets]
    events = [event for event in engraver.renderToTimemap() if "on" in event]
    for event in events:
        time = onsets[0] + (event["qstamp"] - events[0]["qstamp"] + 0.02) * QUARTER
        heads[bisect_right(onsets, time) - 1] += event["on"]
    return svg, heads


def examples(explainer: Explainer, label: str) -> Iterator[dict[str, Any]]:
    """What the page's template needs for each melody that it shows of a set."""
    for number, rule in chosen(explainer.run, label).items():
        explanation = explainer.explain(label, number)
        whole, reasons, scores, blames = explanation
        melody = whole
        cut = len(whole.notes) > _MOST_NOTES
        if cut:
            melody = Melodies.of(whole).until(whole.notes[_MOST_NOTES].onset)[0]
        svg, heads = _engraved(melody)
        seconds = 60 / (melody.tempo or 120) / QUARTER
        notes = []
        for place, (note, name) in enumerate(
            zip(melody.notes, explanation.note_names(), strict=False)
        ):
            costs = {key: blame.why for key, blame in blames.items() if blame.notes[place]}
            lines = [f"Note {place + 1}, {name}", *(reasons[place].lines() if reasons else ())]
            notes.append(
                {
                    "pitch": note.pitch,
                    "start": round((note.onset - melody.notes[0].onset) * seconds, 4),
                    "length": round(note.duration * seconds, 4),
                    "heads": heads[place],
                    "copied": "copied" in costs,
                    "lines": [*lines, *(f"{key}: {why}" for key, why in costs.items())],
                }
            )
        yield {
            "number": number,
            "rule": rule,
            "name": whole.name,
            "cut": cut and _MOST_NOTES,
            "svg": svg,
            "names": " ".join(explanation.note_names()[:_MOST_NOTES]),
            "notes": notes,
            "scores": {m.name: scores[m.name] for m in headline_measures(explainer.run)[:4]},
            "passage": "copied" in blames
            and f"{scores['copied']:.0f} notes have {blames['copied'].why}",
        }
