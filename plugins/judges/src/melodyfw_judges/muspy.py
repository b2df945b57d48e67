"""The melody metrics of muspy, as criteria."""

from melodyfw import Criterion, Evaluator, hookimpl

_METRICS = {
    "pitch_range": ("Highest less lowest pitch.", "semitones", "never"),
    "pitches_used": ("Distinct pitches.", "pitches", "never"),
    "pitch_classes_used": ("Distinct pitch classes.", "pitch classes", "never"),
    "pitch_entropy": ("Entropy of the pitches.", "bits", "with no notes"),
    "pitch_class_entropy": ("Entropy of the pitch classes.", "bits", "with no notes"),
    "in_scale": ("Notes in the melody's key.", "share of notes", "with no notes"),
    "scale_consistency": ("Notes in the scale that fits best.", "share of notes", "with no notes"),
    "empty_beats": ("Beats on which nothing sounds.", "share of beats", "with no notes"),
    "groove_consistency": ("Likeness of neighbouring bars' onsets.", "0 to 1", "below one bar"),
}


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            metric.replace("_", "-"),
            summary,
            measure=f"melodyfw_judges.metrics:{metric}",
            unit=unit,
            better="neither",
            undefined=undefined,
        )
        for metric, (summary, unit, undefined) in _METRICS.items()
    ]


@hookimpl
def melodyfw_evaluators() -> list[Evaluator]:
    weights = {criterion.name: 0 for criterion in melodyfw_criteria()}
    return [Evaluator("muspy", "The melody metrics of muspy.", weights=weights)]
