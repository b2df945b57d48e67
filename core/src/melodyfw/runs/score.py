"""The score stage: calibrates the criteria for each set, and judges whole sets.

Single melodies are scored by workers, in work.py, with the `Scorer` of their set.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import numpy as np

from melodyfw.files.chunks import chunk_path
from melodyfw.music.batch import Melodies
from melodyfw.plugins.judging import MOST_JUDGED, Excerpts, Finding, Reference, SetComparison
from melodyfw.runs.baseline import RealTunes, unmet_needs
from melodyfw.runs.criteria import Scorer
from melodyfw.runs.resolve import Plan
from melodyfw.runs.sets import REAL_LABEL, MelodySet
from melodyfw.runs.split import Split
from melodyfw.runs.stored import read_stored
from melodyfw.workers.progress import Progress


def calibrated_scorers(
    plan: Plan, sets: Sequence[MelodySet], real_tunes: RealTunes | None
) -> dict[str, Scorer]:
    """A scorer for each set, by label. They differ only in the tunes that a set may have copied."""
    scorer = plan.scorer.without(unmet_needs(plan, real_tunes))
    depends_on_set = any(criterion.spec.needs == "corpus" for criterion in scorer.criteria)
    scorers: dict[str, Scorer] = {}
    for one in sets:
        if depends_on_set or not scorers:
            scorer = scorer.calibrated(cache(partial(_reference, plan, one)))
        scorers[one.label] = scorer
    return scorers


def _reference(plan: Plan, melody_set: MelodySet) -> Reference:
    if plan.corpus is None or plan.unseen is None:
        chunks = [chunk for one in plan.outside_sets for chunk in one.chunks]
        return Reference(Melodies.join([chunk.make().melodies for chunk in chunks]))
    if melody_set.label == REAL_LABEL:
        return Reference(plan.corpus, plan.unseen.training(plan.corpus))
    model = melody_set.model
    learnt = model.split.training(model.corpus) if model else None
    return reference_for(plan.corpus, plan.unseen, learnt, plan.primer_notes)


def reference_for(
    corpus: Melodies, split: Split, learnt: Melodies | None, primer_notes: int
) -> Reference:
    """What to calibrate on, for melodies whose model `learnt` those tunes.

    Melodies with no known model may have been learnt from the whole corpus, held-out tunes too.
    """
    if learnt is None:
        learnt = corpus
    kept = split.training(corpus)
    return Reference(corpus, learnt, None if learnt == kept else kept, primer_notes)


def judge_sets(
    plan: Plan,
    folder: Path,
    sets: Sequence[MelodySet],
    scorers: Mapping[str, Scorer],
    real_tunes: RealTunes | None,
) -> dict[str, dict[str, Finding]]:
    """`findings[label][criterion]`, from the criteria that judge a whole set."""
    findings: dict[str, dict[str, Finding]] = {}
    with closing(Progress("Judging", len(sets))) as progress:
        for one in sets:
            criteria = scorers[one.label].per("set").criteria
            if not criteria:
                continue
            melodies = _first_melodies(folder, one)
            findings[one.label] = {}
            for criterion in criteria:
                if real_tunes:
                    is_real = one.label == REAL_LABEL
                    comparison = real_tunes.comparison(melodies, criterion.spec, is_real)
                else:
                    ours = Excerpts(melodies, np.arange(len(melodies)))
                    comparison = SetComparison(ours, None, plan.seed, plan.primer_notes)
                findings[one.label][criterion.spec.name] = criterion.judge(comparison)
            progress.advance()
    return findings


def _first_melodies(folder: Path, melody_set: MelodySet) -> Melodies:
    """Those that stand for the whole set, read back from the folder."""
    parts = [
        read_stored(chunk_path(folder, chunk.label, chunk.number), "melodies")
        for chunk in melody_set.chunks
        if chunk.start < MOST_JUDGED
    ]
    return Melodies.join(parts)[:MOST_JUDGED]
