"""Does the melody fit its chords?"""

import numpy as np

from melodyfw import Blame, Criterion, Floats, Melodies, Meter, hookimpl
from melodyfw.music.bars import bars_of
from melodyfw.music.ragged import Array, Ragged, offsets_of
from melodyfw.music.sounding import chords_at, every, pitches_at, tone_masks


def _fit(melodies: Melodies, beats: Ragged) -> tuple[Array, Array]:
    """Which beats have both a note and a chord, and on which of those they agree."""
    pitches, (chords, names) = pitches_at(melodies, beats), chords_at(melodies, beats)
    heard = (pitches >= 0) & (chords > 0)
    return heard, heard & (tone_masks(names)[chords] >> pitches % 12) > 0


def harmony(melodies: Melodies, options: object) -> Floats:
    """Of the strong beats with both a note and a chord, the share on which the note is in it."""
    beats = strong_beats(melodies)
    total, fitting = map(beats.sum_of, _fit(melodies, beats))
    return fitting / np.where(total, total, np.nan)


def blame(melodies: Melodies, options: object) -> Blame:
    beats = strong_beats(melodies)
    heard, fitting = _fit(melodies, beats)
    notes = np.searchsorted(melodies.onsets, beats.values[heard & ~fitting], "right") - 1
    return Blame(
        np.isin(np.arange(len(melodies.pitches)), notes), "outside the chord on a strong beat"
    )


def strong_beats(melodies: Melodies) -> Ragged:
    steps = melodies.each(lambda header: (header.meter or Meter(4, 4)).strong).astype(np.int64)
    beats = every(steps, melodies)
    if not len(
        irregular := np.flatnonzero(melodies.each(lambda header: bool(header.meter_changes)))
    ):
        return beats
    rows = np.split(beats.values, beats.offsets[1:-1])
    for row in irregular:
        bars = bars_of(melody := melodies[int(row)], melody.end)
        rows[row] = np.array(
            [t for bar in bars for t in range(bar.start, bar.end, bar.meter.strong)], int
        )
    return Ragged(np.concatenate(rows), offsets_of([len(row) for row in rows]))


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "harmony",
            "Has chord tones on strong beats.",
            measure=harmony,
            blame=blame,
            unit="share of strong beats",
            better="higher",
            undefined="without chords",
        )
    ]
