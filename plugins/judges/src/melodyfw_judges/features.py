"""What the realism classifier may notice, each under a name in musical words.

Rhythm is read from onsets alone, so a MIDI file's articulation gives nothing away. No feature
depends on the key, the register or the tempo.
"""

import numpy as np

from melodyfw import QUARTER, Floats, Melodies
from melodyfw.music.ragged import Array, Ragged
from melodyfw_judges import metrics


def _neighbours(rows: Ragged) -> tuple[Ragged, Array, Array]:
    """Each value that has one before it: their rows, the earlier values and the later."""
    pairs, later = rows.diff(), rows.values[rows.places() > 0]
    return pairs, later - pairs.values, later


def _fresh(rows: Ragged, n: int) -> Floats:
    """The share of a row's runs of `n` values that differ."""
    ends, runs, size = rows.ngrams(n)
    owners, size = rows.rows()[ends], max(size, 1)
    distinct = np.bincount(np.unique(owners * size + runs) // size, minlength=len(rows))
    return np.asarray(distinct / np.maximum(rows.lengths - n + 1, 1))


def _line(melodies: Melodies) -> dict[str, Floats]:
    steps = melodies.intervals()
    sizes, (pairs, before, after) = abs(steps.values), _neighbours(steps)
    return {
        "share of repeated notes": steps.mean_of(sizes == 0),
        "share of steps": steps.mean_of((sizes > 0) & (sizes < 3)),
        "share of thirds": steps.mean_of((sizes > 2) & (sizes < 5)),
        "share of tritones": steps.mean_of(sizes == 6),
        "share of leaps past a fifth": steps.mean_of(sizes > 7),
        "mean interval in semitones": steps.mean_of(sizes),
        "share of changes of direction": pairs.mean_of(before * after < 0),
        "share of leaps that are answered by a step back": pairs.sum_of(
            (abs(before) > 4) & (abs(after) < 3) & (before * after < 0)
        )
        / np.maximum(pairs.sum_of(abs(before) > 4), 1),
        "share of returns to the note before last": pairs.mean_of(before + after == 0),
        "range in semitones": metrics.pitch_range(melodies),
        "number of different pitches": metrics.pitches_used(melodies),
        "variety of pitch classes, in bits": metrics.pitch_class_entropy(melodies),
        "share of notes in one scale": metrics.scale_consistency(melodies),
        "share of 4-note figures that are new": _fresh(steps, 3),
        "share of 8-note figures that are new": _fresh(steps, 7),
    }


def _rhythm(melodies: Melodies) -> dict[str, Floats]:
    notes = melodies.by_melody(melodies.onsets)
    gaps, bar = notes.diff(), notes.spread(melodies.bar_lengths())
    (pairs, before, after), starts = (
        _neighbours(gaps),
        notes.places() < notes.spread(notes.lengths - 1),
    )
    place, bar = (melodies.onsets % bar)[starts], bar[starts]
    beat = np.where(bar % (3 * QUARTER) == 0, bar // 2, QUARTER)
    return {
        "mean note length in quarters": gaps.mean_of(gaps.values) / QUARTER,
        "share of changes of note length": pairs.mean_of(before != after),
        "share of 4-note rhythms that are new": _fresh(gaps, 4),
        "share of notes on a quarter-note beat": gaps.mean_of(place % QUARTER == 0),
        "share of notes off the eighth-note grid": gaps.mean_of(place % (QUARTER // 2) > 0),
        "share of notes held over a bar line": gaps.mean_of(place + gaps.values > bar),
        "share of notes held over the middle of a bar": gaps.mean_of(
            (2 * place < bar) & (2 * (place + gaps.values) > bar) & (place > 0)
        ),
        "share of syncopated notes": gaps.mean_of(
            (place % beat > 0) & (place % beat + gaps.values > beat)
        ),
    }


def _form(melodies: Melodies) -> dict[str, Floats]:
    notes, found = melodies.by_melody(melodies.onsets), dict[str, Floats]()
    keys, bar = notes.rows() << 40 | melodies.onsets, notes.spread(melodies.bar_lengths())
    steps = np.where(notes.places() > 0, np.diff(melodies.pitches, prepend=0), 128)
    traits = {"pitches": melodies.pitches, "intervals": steps, "onsets": 0 * steps}
    for bars, distance in {1: "a bar", 2: "2 bars", 4: "4 bars", 8: "8 bars"}.items():
        earlier = np.searchsorted(keys, keys - bars * bar)
        able = melodies.onsets >= bars * bar
        met = able & (keys[earlier] == keys - bars * bar)
        for name, trait in traits.items():
            echoes = notes.sum_of(met & (trait[earlier] == trait))
            found[f"share of {name} that echo those {distance} before"] = echoes / np.maximum(
                notes.sum_of(able), 1
            )
    return found


def features(melodies: Melodies) -> dict[str, Floats]:
    found = _line(melodies) | _rhythm(melodies) | _form(melodies)
    return {name: np.nan_to_num(column) for name, column in found.items()}
