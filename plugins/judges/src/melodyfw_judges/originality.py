"""Does the set copy its training tunes, or itself?"""

import numpy as np
from attrs import field, frozen

from melodyfw import (
    Blame,
    Contest,
    Criterion,
    Evaluator,
    Finding,
    Floats,
    Melodies,
    Reference,
    hookimpl,
    whereabouts,
)
from melodyfw_judges.copies import Copies, CopyIndex

_FIGURE = 5  # intervals
_TOO_MANY, _TOO_ALIKE = 0.15, 0.5


@frozen
class Indexed:
    index: CopyIndex = field(repr=False)
    baseline: CopyIndex = field(repr=False)
    """Of tunes that the held-out ones are not among."""
    reference: Reference = field(repr=False)

    def longest(self, melodies: Melodies) -> Copies:
        """A primer is the user's choice, so its notes are no copy."""
        copies = self.index.longest(_after(melodies, self.reference.given))
        return copies._replace(start=copies.start + self.reference.given)


def _after(melodies: Melodies, given: int) -> Melodies:
    return (
        melodies.keep_notes(melodies.by_melody(melodies.pitches).places() >= given)
        if given
        else melodies
    )


def calibrate(reference: Reference, options: object) -> Indexed:
    index = CopyIndex.of(reference.training or reference.corpus)
    return Indexed(index, CopyIndex.of(reference.kept) if reference.kept else index, reference)


def copied(melodies: Melodies, settings: Indexed) -> Floats:
    return settings.longest(melodies).notes.astype(float)


def blame(melodies: Melodies, settings: Indexed) -> Blame:
    notes, start, source = (int(column[0]) for column in settings.longest(melodies))
    places, (tune, bar) = (
        np.arange(len(melodies.pitches)),
        whereabouts(settings.index.corpus, source),
    )
    return Blame(
        (places >= start) & (places < start + notes), f"the intervals of {tune}, from bar {bar}"
    )


def copying(contest: Contest, settings: Indexed) -> Finding:
    """The share of melodies that copy more than 95% of unseen real tunes do by chance.

    Without unseen tunes, the limit is half of the melody, and at least 12 notes.
    """
    index, melodies = settings.index, contest.ours.melodies
    copies, rows = settings.longest(melodies), []
    for number, (notes, start, source) in enumerate(np.transpose(copies).tolist(), 1):
        tune, bar = whereabouts(index.corpus, source)
        rows.append(
            {"melody": number, "notes": notes, "from_note": start + 1, "source": tune, "bar": bar}
        )
    longest = "The longest copy is in melody {melody}: {notes} notes of {source}, from bar {bar}."
    remarks = [longest.format(**rows[int(copies.notes.argmax())])]
    lengths = melodies.lengths - contest.given
    limit = np.maximum(lengths // 2, 12)
    if contest.real:
        limit[:] = usual = np.quantile(
            settings.baseline.longest(contest.real.melodies).notes, 0.95, method="higher"
        )
        remarks.append(
            f"Unseen real tunes share up to {usual} notes with training, in 95% of cases."
        )
    if not (telling := lengths > limit).any():
        return Finding(
            np.nan,
            None,
            [*remarks, "The melodies are too short to tell a copy from chance."],
            None,
            rows,
        )
    share = float((copies.notes > limit)[telling].mean())
    return Finding(
        share, None, remarks, "copies its training tunes" if share > _TOO_MANY else None, rows
    )


def diversity(contest: Contest, options: object) -> Finding:
    """The share of a melody's six-note figures, in any key, that another of the set lacks."""
    steps, count = (
        _after(contest.ours.melodies, contest.given).intervals(),
        len(contest.ours.melodies),
    )
    ends, figures, _ = steps.ngrams(_FIGURE)
    if count < 2 or not len(ends):
        return Finding(np.nan)
    holders = np.bincount(np.unique(figures * count + steps.rows()[ends]) // count)
    value = float(1 - holders @ (holders - 1) / (holders.sum() * (count - 1)))
    return Finding(
        value, fault="writes much the same melody every time" if value < _TOO_ALIKE else None
    )


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "copied",
            "The longest passage shared with a training tune, in any key.",
            measure=copied,
            calibrate=calibrate,
            blame=blame,
            needs="corpus",
            unit="notes",
            better="lower",
            undefined="never",
        ),
        Criterion(
            "copying",
            "Melodies that copy more than unseen real tunes do.",
            measure=copying,
            calibrate=calibrate,
            per="set",
            needs="corpus",
            unit="share of melodies",
            better="lower",
            undefined="for very short melodies",
        ),
        Criterion(
            "diversity",
            "How little the melodies share with one another.",
            measure=diversity,
            per="set",
            unit="share of figures",
            better="higher",
            undefined="below two melodies of six notes",
        ),
    ]


@hookimpl
def melodyfw_evaluators() -> list[Evaluator]:
    weights = {criterion.name: 0 for criterion in melodyfw_criteria()}
    return [
        Evaluator("originality", "Does it copy its training tunes, or itself?", weights=weights)
    ]
