"""Cuts real tunes to the length of generated melodies."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import numpy as np
from attrs import evolve

from melodyfw.music.bars import bars_of
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord
from melodyfw.music.melody import KeyChange, Melody
from melodyfw.music.modulation import with_key_changes
from melodyfw.music.ragged import Ints


def first_downbeats(melodies: Melodies) -> Ints:
    """The bar line at which each melody gets going, after any pickup."""
    bars = melodies.bar_lengths()
    return np.asarray((melodies.by_melody(melodies.onsets).first(0) + bars // 2) // bars * bars)


def excerpts_of(tune: Melody, length: int | None, bars: int | None) -> Iterator[Melody]:
    """Runs of so many notes or bars, from a bar line. They neither overlap nor change metre."""
    onsets, grid = [note.onset for note in tune.notes], list(bars_of(tune, tune.end))
    free = int(first_downbeats(Melodies.of(tune))[0])
    for number, (start, bar_end, meter) in enumerate(grid, 1):
        first = bisect_left(onsets, start)
        if start < free or first == len(onsets) or onsets[first] >= bar_end:
            continue
        end = start + (bars or 0) * meter.bar
        notes = tune.notes[first : first + length if length else bisect_left(onsets, end)]
        end = notes[-1].end if length else end
        if len(notes) < (length or 2) or end > grid[-1].end:
            continue
        if meter == (tune.meter or meter) and not any(
            start < at < end for _, at in tune.meter_changes
        ):
            sounding = max(bisect_right([chord.onset for chord in tune.chords], start) - 1, 0)
            chords = [
                Chord(name, max(at - start, 0)) for name, at in tune.chords[sounding:] if at < end
            ]
            excerpt = evolve(
                tune,
                notes=[
                    (pitch, at - start, min(duration, end - at)) for pitch, at, duration in notes
                ],
                chords=tuple(chords),
                meter_changes=(),
                closing_rest=0,
                name=f"{tune.name}, from bar {number}",
            )
            yield with_key_changes(excerpt, _keys_from(tune, start))
            free = end


def _keys_from(tune: Melody, start: int) -> list[KeyChange]:
    """The key in force at `start` and those after it, timed from there. Empty if it has one key."""
    opening = tune.key_at(start)
    if not opening or not tune.key_changes:
        return []
    later = [KeyChange(key, onset - start) for key, onset in tune.key_changes if onset > start]
    return [KeyChange(opening, 0), *later]


def endings(melodies: Melodies, length: int) -> Melodies:
    """The last so many notes of each, at their own times."""
    notes = melodies.by_melody(melodies.pitches)
    return melodies.keep_notes(notes.places() >= notes.spread(notes.lengths) - length)
