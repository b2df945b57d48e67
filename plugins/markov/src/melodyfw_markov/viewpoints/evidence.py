"""A note's score is a sum over the tables, so its largest terms explain it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from melodyfw import Request
from melodyfw.compiling import call_compiled
from melodyfw.models import PITCHES
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw_markov.viewpoints.counts import CORPUS, VALUES
from melodyfw_markov.viewpoints.plan import EXACT, SEQUENCE, Plan
from melodyfw_markov.viewpoints.tables import Table
from melodyfw_markov.viewpoints.weights import SLOTS, terms_of

_TERMS_NAMED = 3
_NOTES_NAMED = 3
_LEAST_LIKENESS = 2  # half of the bar comes again
_VERBS = {EXACT: "repeats", SEQUENCE: "moves"}


def place_in_words(progress: Any, plan: Plan, earlier: Ints, request: Request | None) -> str:
    """Such as "Bar 5, which repeats bar 1; after G4 A4 B4"."""
    place = int(progress["time"] // progress["bar"])
    number = place + 1
    if request and request.origin:
        number = place  # a pickup is bar 0
    words = f"Bar {number}"
    if place < len(plan.bars) and plan.bars[place]["likeness"] >= _LEAST_LIKENESS:
        verb = _VERBS.get(plan.bars[place]["likeness"], "varies")
        words += f", which {verb} bar {number - plan.bars[place]['lag']}"
    if len(earlier):
        signature = request.key.signature if request else 0
        names = [pitch_name(pitch, signature) for pitch in earlier[-_NOTES_NAMED:].tolist()]
        words += f"; after {' '.join(names)}"
    return words


def largest_terms(
    tables: Sequence[Table], weights: Floats, cases: Array, probabilities: Floats, pitch: int
) -> str:
    """Names the tables that lift a pitch furthest above what its rivals get from them."""
    rivals = np.zeros(SLOTS)
    rivals[:PITCHES] = probabilities + 1e-300
    rivals[pitch] = 0
    rivals /= rivals.sum()
    rivals[VALUES:] = np.bincount(np.arange(PITCHES) % 12, rivals[:PITCHES])

    terms = np.array([call_compiled(terms_of, case) for case in cases]).reshape(len(cases), 3)
    scores = (weights[cases["table"], cases["memory"]] * terms).sum(axis=1)
    is_own = np.isin(cases["value"], [pitch, VALUES + pitch % 12])
    lifts = np.zeros(weights.shape[:2])
    np.add.at(lifts, (cases["table"], cases["memory"]), scores * (is_own - rivals[cases["value"]]))

    own = cases[is_own]
    own_lifts = lifts[own["table"], own["memory"]]
    parts = []
    for place in np.argsort(-own_lifts)[:_TERMS_NAMED]:
        if own_lifts[place] > 0:
            case = own[place]
            memory = "training" if case["memory"] == CORPUS else "earlier"
            counts = f"in {case['count']:,} of {case['total']:,} {memory} cases"
            parts.append(f"{tables[case['table']].words}, {counts} ({own_lifts[place]:+.1f})")
    return f"Largest terms: {'; '.join(parts) or 'none favours it'}."
