"""Cuts real tunes to the length of generated melodies."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from attrs import evolve

from melodyfw import Chord, Melodies, Melody
from melodyfw.music.bars import bars_of
from melodyfw.music.excerpts import first_downbeats
from melodyfw.music.melody import KeyChange
from melodyfw.music.modulation import with_key_changes

_FEWEST_NOTES = 2


def excerpts_of(tune: Melody, length: int | None, bars: int | None) -> Iterator[Melody]:
    """Runs of so many notes or bars, from a bar line. They neither overlap nor change metre."""
    onsets = [note.onset for note in tune.notes]
    all_bars = list(bars_of(tune, tune.end))
    earliest = int(first_downbeats(Melodies.of(tune))[0])
    for number, (start, bar_end, meter) in enumerate(all_bars, 1):
        first = bisect_left(onsets, start)
        is_silent = first == len(onsets) or onsets[first] >= bar_end
        if start < earliest or is_silent:
            continue
        if length:
            notes = tune.notes[first : first + length]
            end = notes[-1].end
        else:
            end = start + (bars or 0) * meter.bar
            notes = tune.notes[first : bisect_left(onsets, end)]
        if len(notes) < (length or _FEWEST_NOTES) or end > all_bars[-1].end:
            continue
        changes_meter = any(start < onset < end for _, onset in tune.meter_changes)
        if changes_meter or meter != (tune.meter or meter):
            continue
        excerpt = evolve(
            tune,
            notes=[(n.pitch, n.onset - start, min(n.duration, end - n.onset)) for n in notes],
            chords=_chords_between(tune, start, end),
            meter_changes=(),
            clock=(),
            closing_rest=0,
            name=f"{tune.name}, from bar {number}",
        )
        yield with_key_changes(excerpt, _keys_from(tune, start))
        earliest = end


def _chords_between(tune: Melody, start: int, end: int) -> tuple[Chord, ...]:
    """The chord that sounds at `start` and those that follow before `end`, timed from `start`."""
    sounding = max(bisect_right([chord.onset for chord in tune.chords], start) - 1, 0)
    chords = tune.chords[sounding:]
    return tuple(Chord(name, max(onset - start, 0)) for name, onset in chords if onset < end)


def _keys_from(tune: Melody, start: int) -> list[KeyChange]:
    """The key in force at `start` and those after it, timed from there. Empty if it has one key."""
    opening = tune.key_at(start)
    if not opening or not tune.key_changes:
        return []
    later = [KeyChange(key, onset - start) for key, onset in tune.key_changes if onset > start]
    return [KeyChange(opening, 0), *later]
