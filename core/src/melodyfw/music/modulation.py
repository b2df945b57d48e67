"""Melodies that change key."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.melody import KeyChange, Melody
from melodyfw.music.ragged import Ints
from melodyfw.music.time import prevailing

NO_KEY = -1


def with_key_changes(melody: Melody, keys: Sequence[KeyChange]) -> Melody:
    """Gives a melody these keys, in order of time. The one in force for longest is its main key.

    The first key holds from the start. A key under which no note begins is dropped.
    """
    if not keys:
        return melody
    note_onsets = [note.onset for note in melody.notes]
    first_notes = np.searchsorted(note_onsets, [change.onset for change in keys]).tolist()
    first_notes[0] = 0
    next_first_notes = [*first_notes[1:], len(note_onsets)]
    changes: list[KeyChange] = []
    for change, first, stop in zip(keys, first_notes, next_first_notes, strict=True):
        if first == stop:
            continue
        if not changes:
            changes.append(KeyChange(change.key, 0))
        elif change.key != changes[-1].key:
            changes.append(change)
    if not changes:
        return evolve(melody, key=keys[0].key, key_changes=())
    main = prevailing([(onset, key) for key, onset in changes], melody.end)
    if changes[0].key == main:
        del changes[0]
    return evolve(melody, key=main, key_changes=tuple(changes))


def final_tonics(melodies: Melodies) -> Ints:
    """For each melody, the pitch class of the tonic at its last note, or `NO_KEY`."""
    tonics = melodies.each(lambda header: header.key.tonic if header.key else NO_KEY)
    for row in _modulating(melodies):
        melody = melodies[row]
        key = melody.key_at(melody.notes[-1].onset) if melody.notes else None
        tonics[row] = key.tonic if key else NO_KEY
    return tonics


def signatures_in_force(melodies: Melodies) -> Ints:
    """For each note, the sharps (negative for flats) in the signature then. 0 with no key."""
    of_main_keys = melodies.each(lambda header: header.key.signature if header.key else 0)
    signatures = np.repeat(of_main_keys, melodies.lengths)
    for row in _modulating(melodies):
        notes = slice(melodies.offsets[row], melodies.offsets[row + 1])
        for key, onset in melodies.headers[melodies.header_index[row]].key_changes:
            signatures[notes][melodies.onsets[notes] >= onset] = key.signature
    return signatures


def _modulating(melodies: Melodies) -> list[int]:
    changes_key = melodies.each(lambda header: bool(header.key_changes))
    return [int(row) for row in np.flatnonzero(changes_key)]
