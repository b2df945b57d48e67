"""Is the rhythm varied, yet patterned?"""

import numpy as np
from attrs import frozen

from melodyfw import Blame, Criterion, Floats, Melodies, hookimpl, option
from melodyfw.music.ragged import Ragged, ranks
from melodyfw.plugins import Reference
from melodyfw_scorecards.repetition import repetition, unrepeated


@frozen
class Rhythm:
    k: int | None = option(
        None, "Distinct durations that full variety takes (the corpus's).", low=1
    )


@frozen
class Calibrated:
    options: Rhythm
    k: int


def calibrate(reference: Reference, options: Rhythm) -> Calibrated:
    return Calibrated(options, options.k or max(ranks(reference.corpus.durations)[1], 1))


def rhythm(melodies: Melodies, settings: Calibrated) -> Floats:
    """Half the entropy of the durations over ln K, and half their repetition.

    A melody with more than K distinct durations uses its own number, unless K was given.
    """
    codes, size = ranks(melodies.durations)
    durations = melodies.by_melody(codes)
    entropy, distinct = _entropy(durations, size)
    k = np.maximum(settings.k, 0 if settings.options.k else distinct)
    variety = np.where(k > 1, np.clip(entropy / np.log(np.maximum(k, 2)), 0, 1), 0)
    return (variety + repetition(durations)) / 2


def _entropy(codes: Ragged, size: int) -> tuple[Floats, Floats]:
    """Each row's entropy in nats, and how many distinct values it has."""
    counts = codes.counts(size)
    numbers = np.arange(counts.max(initial=0) + 1)
    c_log_c = (numbers * np.log(np.maximum(numbers, 1))).take(counts) @ np.ones(size)
    lengths = np.maximum(codes.lengths, 1)
    return (lengths * np.log(lengths) - c_log_c) / lengths, (counts > 0) @ np.ones(size)


def blame(melodies: Melodies, options: object) -> Blame:
    lengths, counts = np.unique(melodies.durations, return_counts=True)
    if counts.max() > 0.8 * counts.sum():
        return Blame(melodies.durations == lengths[counts.argmax()], "all of one length")
    return Blame(unrepeated(melodies.durations), "ends a pair of lengths that is heard only once")


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "rhythm",
            "Varies its durations, and repeats patterns of them.",
            measure=rhythm,
            calibrate=calibrate,
            options=Rhythm,
            blame=blame,
            unit="0 to 1",
            better="higher",
            undefined="with no notes",
        )
    ]
