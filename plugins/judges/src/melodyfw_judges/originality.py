"""Does the set copy its training tunes, or itself?"""

import numpy as np
from attrs import field, frozen

from melodyfw import Blame, Criterion, Evaluator, Floats, Melodies, hookimpl
from melodyfw.music.bars import whereabouts
from melodyfw.plugins import Finding, Reference, SetComparison
from melodyfw_judges.copies import Copies, CopyIndex

_FIGURE = 5  # intervals
_USUAL_QUANTILE = 0.95
_SHORTEST_LIMIT = 12  # notes
_TOO_MANY = 0.15
_TOO_ALIKE = 0.5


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
    if not given:
        return melodies
    return melodies.keep_notes(melodies.by_melody(melodies.pitches).places() >= given)


def calibrate(reference: Reference, options: object) -> Indexed:
    """Indexes the tunes that the melodies may have copied."""
    index = CopyIndex.of(reference.training or reference.corpus)
    return Indexed(index, CopyIndex.of(reference.kept) if reference.kept else index, reference)


def copied(melodies: Melodies, settings: Indexed) -> Floats:
    """The notes in each melody's longest run of a training tune's intervals."""
    return settings.longest(melodies).notes.astype(float)


def blame(melodies: Melodies, settings: Indexed) -> Blame:
    """The notes of that run."""
    notes, start, source = (int(column[0]) for column in settings.longest(melodies))
    places = np.arange(len(melodies.pitches))
    is_copied = (places >= start) & (places < start + notes)
    tune, bar = whereabouts(settings.index.corpus, source)
    return Blame(is_copied, f"the intervals of {tune}, from bar {bar}")


def copying(comparison: SetComparison, settings: Indexed) -> Finding:
    """The share of melodies whose longest copy is above a limit.

    The limit is the 95th percentile of the same measure for held-out real tunes. Without those, it
    is half of the melody, and at least 12 notes.
    """
    melodies = comparison.ours.melodies
    copies = settings.longest(melodies)
    rows = []
    for number, (notes, start, source) in enumerate(np.transpose(copies).tolist(), 1):
        tune, bar = whereabouts(settings.index.corpus, source)
        rows.append(
            {"melody": number, "notes": notes, "from_note": start + 1, "source": tune, "bar": bar}
        )
    longest = "The longest copy is in melody {melody}: {notes} notes of {source}, from bar {bar}."
    remarks = [longest.format(**rows[int(copies.notes.argmax())])]
    lengths = melodies.lengths - comparison.given
    limit = np.maximum(lengths // 2, _SHORTEST_LIMIT)
    if comparison.real:
        of_real_tunes = settings.baseline.longest(comparison.real.melodies).notes
        usual = np.quantile(of_real_tunes, _USUAL_QUANTILE, method="higher")
        limit[:] = usual
        remarks.append(
            f"Unseen real tunes share up to {usual} notes with training, in 95% of cases."
        )
    is_long_enough = lengths > limit
    if not is_long_enough.any():
        remarks.append("The melodies are too short to tell a copy from chance.")
        return Finding(np.nan, remarks=remarks, rows=rows)
    share = float((copies.notes > limit)[is_long_enough].mean())
    fault = "copies its training tunes" if share > _TOO_MANY else None
    return Finding(share, remarks=remarks, fault=fault, rows=rows)


def diversity(comparison: SetComparison, options: object) -> Finding:
    """The share of a melody's six-note figures, in any key, that another of the set lacks."""
    count = len(comparison.ours.melodies)
    steps = _after(comparison.ours.melodies, comparison.given).intervals()
    ends, figures, _ = steps.ngrams(_FIGURE)
    if count < 2 or not len(ends):
        return Finding(np.nan)
    holders = np.bincount(np.unique(figures * count + steps.rows()[ends]) // count)
    value = float(1 - holders @ (holders - 1) / (holders.sum() * (count - 1)))
    fault = "writes much the same melody every time" if value < _TOO_ALIKE else None
    return Finding(value, fault=fault)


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
