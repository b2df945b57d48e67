"""The melody metrics of muspy (Dong and others, 2020), for a whole batch at once."""

import numpy as np

from melodyfw import QUARTER, Array, Criterion, Evaluator, Floats, Melodies, hookimpl, ranks

_MAJOR = np.isin(np.arange(12), [0, 2, 4, 5, 7, 9, 11])
_SCALES = np.array([np.roll(_MAJOR, tonic) for tonic in range(12)], float).T


def _pitches(melodies: Melodies) -> Array:
    codes, size = ranks(melodies.pitches)
    return melodies.by_melody(codes).counts(max(size, 1))


def pitch_classes(melodies: Melodies) -> Array:
    return melodies.by_melody(melodies.pitches % 12).counts(12)


def _sizes(melodies: Melodies) -> Floats:
    return np.where(melodies.lengths, melodies.lengths, np.nan)


def _entropy(counts: Array, sizes: Floats) -> Floats:
    numbers = np.arange(counts.max(initial=0) + 1)
    c_log_c = (numbers * np.log2(np.maximum(numbers, 1))).take(counts).sum(axis=1)
    return np.asarray(np.log2(sizes) - c_log_c / sizes).clip(0)


def pitch_range(melodies: Melodies, options: object = None) -> Floats:
    spans, filled = np.zeros(len(melodies)), melodies.lengths > 0
    starts, pitches = melodies.offsets[:-1][filled], melodies.pitches
    spans[filled] = np.maximum.reduceat(pitches, starts) - np.minimum.reduceat(pitches, starts)
    return spans


def pitches_used(melodies: Melodies, options: object = None) -> Floats:
    return np.asarray((_pitches(melodies) > 0).sum(axis=1), float)


def pitch_classes_used(melodies: Melodies, options: object = None) -> Floats:
    return np.asarray((pitch_classes(melodies) > 0).sum(axis=1), float)


def pitch_entropy(melodies: Melodies, options: object = None) -> Floats:
    return _entropy(_pitches(melodies), _sizes(melodies))


def pitch_class_entropy(melodies: Melodies, options: object = None) -> Floats:
    return _entropy(pitch_classes(melodies), _sizes(melodies))


def scale_consistency(melodies: Melodies, options: object = None) -> Floats:
    return np.asarray((pitch_classes(melodies) @ _SCALES).max(axis=1) / _sizes(melodies))


def in_scale(melodies: Melodies, options: object = None) -> Floats:
    """In the melody's own key, by its signature; a minor key is the natural minor."""
    majors = melodies.each(lambda header: header.key.signature * 7 % 12 if header.key else -1)
    inside = (pitch_classes(melodies) @ _SCALES)[np.arange(len(melodies)), majors.astype(int)]
    return np.where(majors >= 0, inside / _sizes(melodies), np.nan)


def empty_beats(melodies: Melodies, options: object = None) -> Floats:
    """As in muspy, a beat is a quarter note, and a note also fills the beat on which it stops."""
    first, last = melodies.onsets // QUARTER, (melodies.onsets + melodies.durations) // QUARTER
    beats = melodies.by_melody(last)
    skipped = np.where(beats.places() > 0, np.maximum(first - np.roll(last, 1) - 1, 0), first)
    return np.where(melodies.lengths, beats.sum_of(skipped) / (beats.last(0) + 1), np.nan)


def groove_consistency(melodies: Melodies, options: object = None) -> Floats:
    """1 less the share of a bar's 24ths of a quarter at which neighbouring bars' onsets differ."""
    step, notes = QUARTER // 24, melodies.by_melody(melodies.onsets)
    bar, times = melodies.bar_lengths() // step, (melodies.onsets + step // 2) // step
    ends = melodies.by_melody(melodies.onsets + melodies.durations).last(0)
    pairs = (ends + step // 2) // step // bar
    keys, lag = notes.rows() << 36 | times, notes.spread(bar)
    echoed = keys.take(np.searchsorted(keys, keys + lag), mode="clip") == keys + lag
    sides = (times >= lag).astype(int) + (times < notes.spread(pairs * bar)) - 2 * echoed
    differing = notes.sum_of(sides * (np.diff(keys, prepend=-1) > 0))
    return 1 - differing / np.where(pairs, pairs * bar, np.nan)


_METRICS = {
    pitch_range: ("Highest less lowest pitch.", "semitones", "never"),
    pitches_used: ("Distinct pitches.", "pitches", "never"),
    pitch_classes_used: ("Distinct pitch classes.", "pitch classes", "never"),
    pitch_entropy: ("Entropy of the pitches.", "bits", "with no notes"),
    pitch_class_entropy: ("Entropy of the pitch classes.", "bits", "with no notes"),
    in_scale: ("Notes in the melody's key.", "share of notes", "with no notes"),
    scale_consistency: ("Notes in the scale that fits best.", "share of notes", "with no notes"),
    empty_beats: ("Beats on which nothing sounds.", "share of beats", "with no notes"),
    groove_consistency: ("Likeness of neighbouring bars' onsets.", "0 to 1", "below one bar"),
}


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            metric.__name__.replace("_", "-"),
            summary,
            measure=metric,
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
