"""A note's score is a sum over tables, so the largest terms explain it."""

from collections.abc import Iterator

import numpy as np

from melodyfw import Ints, Reason, Request, pitch_name
from melodyfw_markov.viewpoints import form as plan
from melodyfw_markov.viewpoints import views as v
from melodyfw_markov.viewpoints.evidence import TERMS, Counts, span
from melodyfw_markov.viewpoints.mix import Mix


def reasons_for(
    mix: Mix, corpus: Counts, rows: Ints, request: Request, shift: int
) -> Iterator[Reason]:
    """A term counts by how far it lifts the note above what the alternatives get from it."""
    names = [pitch_name(pitch + shift, request.key.signature) for pitch in range(128)]
    bar, events = request.meter.bar, mix.events(rows)
    for t, (row, terms) in enumerate(
        zip(rows, mix.terms(corpus, rows, range(len(rows))), strict=True)
    ):
        chances = mix.chances(terms)
        rivals = np.where(np.arange(128) == row[v.PITCH], 0, chances + 1e-300)
        rivals /= rivals.sum()
        lifts = (
            mix.weights[terms.terms]
            * terms.sizes
            * ((terms.values == row[v.PITCH]) - rivals[terms.values])
        )
        lifts = np.bincount(
            terms.terms // TERMS * 2 + (terms.terms % TERMS > 1), lifts, 2 * len(events)
        )
        lifts[::2] *= [_cases(corpus, word)[0] > 0 for word in events[:, t]]
        parts = []
        for best in np.argsort(-lifts)[: min(3, (lifts > 0).sum())]:
            table, word = mix.tables[best // 2], events[best // 2, t]
            earlier = events[best // 2, :t]
            count, total = (
                ((earlier == word).sum(), (earlier ^ word < 256).sum())
                if best % 2
                else _cases(corpus, word)
            )
            parts.append(
                f"{table.words}, in {count:,} of {total:,} {'earlier' if best % 2 else 'training'} "
                f"cases ({lifts[best]:+.1f})"
            )
        context = f"Bar {row[v.ONSET] // bar + 1}"
        if row[v.LIKENESS] > 1:
            how = {plan.EXACT: "repeats", plan.SEQUENCE: "moves"}.get(row[v.LIKENESS], "varies")
            context += f", which {how} bar {rows[row[v.SOURCE + v.E_NOTE], v.ONSET] // bar + 1}"
        if t:
            context += (
                f"; after {' '.join(names[pitch] for pitch in rows[max(t - 3, 0) : t, v.PITCH])}"
            )
        options = {
            names[p]: float(chances[p]) for p in {*np.flatnonzero(chances > 0.005), row[v.PITCH]}
        }
        yield Reason(context, options, f"Largest terms: {'; '.join(parts) or 'none favours it'}.")


def _cases(corpus: Counts, word: int) -> tuple[int, int]:
    cases = slice(*span(corpus, word))
    return int(corpus.counts[cases] @ (corpus.words[cases] == word)), int(
        corpus.counts[cases].sum()
    )
