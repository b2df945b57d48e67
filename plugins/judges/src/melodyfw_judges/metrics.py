"""muspy's melody metrics (Dong and others, 2020), each in one compiled pass over a batch."""

import numpy as np

from melodyfw import QUARTER, Floats, Key, Melodies
from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.modulation import signatures_in_force
from melodyfw.music.ragged import Ints

_RANGE, _USED, _ENTROPY, _IN_SCALE = range(4)
_STEP = QUARTER // 24


@kernel
def _from_counts(pitches: Ints, offsets: Ints, fold: bool, what: int, majors: Ints) -> Floats:
    """`fold` counts pitch classes. `majors` are each melody's major scale, or -1 for the best."""
    found, counts = np.zeros(len(offsets) - 1), np.zeros(128, np.int64)
    for row in range(len(found)):
        notes = pitches[offsets[row] : offsets[row + 1]]
        if not len(notes):
            found[row] = np.nan if what >= _ENTROPY else 0
            continue
        low, high = 127, 0
        for place in range(len(notes)):
            low, high = min(low, notes[place]), max(high, notes[place])
        if what == _RANGE:
            found[row] = high - low
            continue
        counts[:] = 0
        for place in range(len(notes)):
            counts[notes[place] & 127] += 1
        if fold:
            for pitch in range(max(low, 12), high + 1):
                counts[pitch % 12] += counts[pitch]
            low, high = 0, 11
        for value in range(low, high + 1):
            if what == _IN_SCALE and majors[row] in (value, -1):
                inside = 0
                for step in (0, 2, 4, 5, 7, 9, 11):
                    inside += counts[(value + step) % 12]
                found[row] = max(found[row], inside / len(notes))
            elif what != _IN_SCALE and counts[value]:
                share = counts[value] / len(notes)
                found[row] += 1 if what == _USED else -share * np.log2(share)
    return found


def _counted(melodies: Melodies, fold: bool, what: int, majors: Ints | None = None) -> Floats:
    majors = np.full(len(melodies), -1) if majors is None else majors
    return np.asarray(
        call_compiled(_from_counts, melodies.pitches, melodies.offsets, fold, what, majors)
    )


def pitch_range(melodies: Melodies, options: object = None) -> Floats:
    return _counted(melodies, False, _RANGE)


def pitches_used(melodies: Melodies, options: object = None) -> Floats:
    return _counted(melodies, False, _USED)


def pitch_classes_used(melodies: Melodies, options: object = None) -> Floats:
    return _counted(melodies, True, _USED)


def pitch_entropy(melodies: Melodies, options: object = None) -> Floats:
    return _counted(melodies, False, _ENTROPY)


def pitch_class_entropy(melodies: Melodies, options: object = None) -> Floats:
    return _counted(melodies, True, _ENTROPY)


def scale_consistency(melodies: Melodies, options: object = None) -> Floats:
    return _counted(melodies, True, _IN_SCALE)


def in_scale(melodies: Melodies, options: object = None) -> Floats:
    """The share of notes in the key in force, by its signature; minor is the natural minor."""
    majors = melodies.each(lambda header: header.key.signature * 7 % 12 if header.key else -1)
    shares = _counted(melodies, True, _IN_SCALE, majors.astype(int))
    modulating = np.flatnonzero(melodies.each(lambda header: bool(header.key_changes)))
    if len(modulating):
        some = melodies[modulating]
        steps = (some.pitches - 7 * signatures_in_force(some)) % 12
        shares[modulating] = some.by_melody(steps).mean_of(np.isin(steps, Key(0).steps))
    return np.where(majors >= 0, shares, np.nan)


@kernel
def _empty_beats(onsets: Ints, durations: Ints, offsets: Ints) -> Floats:
    found = np.full(len(offsets) - 1, np.nan)
    for row in range(len(found)):
        empty, end = 0, -QUARTER
        for note in range(offsets[row], offsets[row + 1]):
            if onsets[note] - end > QUARTER:
                empty += onsets[note] // QUARTER - end // QUARTER - 1
            end = onsets[note] + durations[note]
        if end >= 0:
            found[row] = empty / (end // QUARTER + 1)
    return found


def empty_beats(melodies: Melodies, options: object = None) -> Floats:
    """As in muspy, a beat is a quarter note, and a note also fills the beat on which it stops."""
    return np.asarray(
        call_compiled(_empty_beats, melodies.onsets, melodies.durations, melodies.offsets)
    )


@kernel
def _groove(onsets: Ints, durations: Ints, offsets: Ints, bars: Ints) -> Floats:
    found = np.full(len(bars), np.nan)
    for row in range(len(found)):
        times, last = onsets[offsets[row] : offsets[row + 1]], offsets[row + 1] - 1
        bar = max(bars[row] // _STEP, 1)
        span = (times[-1] + durations[last] + _STEP // 2) // _STEP // bar * bar if len(times) else 0
        if span:
            struck, differing = np.zeros(span + bar, np.uint8), 0
            for place in range(len(times)):
                struck[(times[place] + _STEP // 2) // _STEP] = 1
            later = struck[bar:]
            for step in range(span):
                differing += struck[step] != later[step]
            found[row] = 1 - differing / span
    return found


def groove_consistency(melodies: Melodies, options: object = None) -> Floats:
    """1 less the share of a bar's 24ths of a quarter at which neighbouring bars' onsets differ."""
    bars = melodies.bar_lengths()
    return np.asarray(
        call_compiled(_groove, melodies.onsets, melodies.durations, melodies.offsets, bars)
    )
