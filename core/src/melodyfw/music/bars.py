"""Bar lines: from a file's bars to a header's metre, and back."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.melody import ClockPoint, Header, KeyChange, Melody, MeterChange
from melodyfw.music.ragged import Ints, Ragged
from melodyfw.music.time import COMMON_TIME, Meter


class Bar(NamedTuple):
    start: int
    end: int
    meter: Meter


def bars_of(header: Header, end: int) -> Iterator[Bar]:
    """The bars up to a time. A change of metre cuts short the bar before it if it must."""
    start, meter = 0, header.meter or COMMON_TIME
    for change in (*header.meter_changes, None):
        while start < (min(change.onset, end) if change else end):
            stop = min(start + meter.bar, change.onset) if change else start + meter.bar
            yield Bar(start, stop, meter)
            start = stop
        meter = change.meter if change else meter


def has_pickup(melody: Melody) -> bool:
    """Whether its first bar begins with silence, and so is printed as a short bar 0."""
    entries = [note.onset for note in melody.notes[:1]] + [one.onset for one in melody.chords[:1]]
    return 0 < min(entries, default=0) < (melody.meter or COMMON_TIME).bar


def bar_number(melody: Melody, time: int) -> int:
    """The bar at a time, as a score numbers it: from 1, after a pickup as bar 0."""
    bars_begun = sum(1 for _ in bars_of(melody, time + 1))
    return bars_begun - has_pickup(melody)


def whereabouts(tunes: Melodies, note: int) -> tuple[str, int]:
    """The name of the tune that holds a note, and the note's bar."""
    row = int(np.searchsorted(tunes.offsets, note, "right")) - 1
    tune = tunes[row]
    return tune.name or f"tune {row + 1}", bar_number(tune, int(tunes.onsets[note]))


def with_bars(melody: Melody, bars: Sequence[Bar]) -> Melody:
    """Gives a melody the metre of these bars, which run on from time zero.

    A short first bar is a pickup. Short bars that add up, as around a repeat sign, leave no trace;
    after any other odd bar, the next full one restates its metre so that downbeats stay true.
    """
    if not bars:
        return melody
    first, changes = bars[0], []
    shift = -first.end % first.meter.bar if len(bars) > 1 else 0
    current = MeterChange(first.meter, 0)
    for start, end, meter in bars[1:]:
        astray = (start + shift - current.onset) % meter.bar and end - start >= meter.bar
        if (astray or meter != current.meter) and start < melody.end:
            changes.append(current := MeterChange(meter, start + shift))
    clock = melody.clock
    if shift:  # the file has none of the silence that completes the first bar
        points = clock or [ClockPoint(0, 0.0)]
        clock = tuple(ClockPoint(onset + shift, seconds) for onset, seconds in points)
    moved = delayed(melody, shift)
    return evolve(moved, meter=first.meter, meter_changes=tuple(changes), clock=clock)


def delayed(melody: Melody, ticks: int) -> Melody:
    """The notes, chords and changes of key, later by `ticks`. The opening key still opens it."""
    if not ticks:
        return melody
    notes = [(pitch, onset + ticks, duration) for pitch, onset, duration in melody.notes]
    chords = tuple(chord._replace(onset=chord.onset + ticks) for chord in melody.chords)
    keys = tuple(KeyChange(key, onset + ticks if onset else 0) for key, onset in melody.key_changes)
    return evolve(melody, notes=notes, chords=chords, key_changes=keys)


class Piece(NamedTuple):
    """Part of a note, or with no pitch of a rest."""

    pitch: int | None
    start: int
    end: int
    tied: bool
    """The note goes on in the next piece."""


def cut_at(melody: Melody, times: Iterable[int]) -> Iterator[Piece]:
    """The melody's notes and rests from time zero, cut at each of these times."""
    edges = {0, *times, *(time for note in melody.notes for time in (note.onset, note.end))}
    notes = iter(melody.notes)
    note = next(notes, None)
    for start, end in pairwise(sorted(edges)):
        if note is None or start < note.onset:
            yield Piece(None, start, end, tied=False)
        else:
            yield Piece(note.pitch, start, end, tied=end < note.end)
            note = note if end < note.end else next(notes, None)


def places_in_bar(melodies: Melodies, times: Ragged) -> tuple[Ints, Ints]:
    """For a row of times in each melody: ticks since the bar line, and the length of that bar."""
    lengths, since = times.spread(melodies.bar_lengths()), times.values.copy()
    for row in np.flatnonzero(melodies.each(lambda header: bool(header.meter_changes))):
        span = slice(*times.offsets[row : row + 2])
        for meter, onset in melodies.headers[melodies.header_index[row]].meter_changes:
            later = times.values[span] >= onset
            lengths[span][later], since[span][later] = meter.bar, times.values[span][later] - onset
    return since % lengths, lengths
