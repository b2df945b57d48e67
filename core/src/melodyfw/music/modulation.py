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


def tonics_in_force(melodies: Melodies) -> Ints:
    """For each note, the pitch class of the tonic when it begins, or `NO_KEY`."""
    return _in_force(melodies, "tonic", NO_KEY)


def signatures_in_force(melodies: Melodies) -> Ints:
    """For each note, the sharps (negative for flats) in the signature then. 0 with no key."""
    return _in_force(melodies, "signature", 0)


def _in_force(melodies: Melodies, attribute: str, default: int) -> Ints:
    of_main_keys = melodies.each(lambda header: getattr(header.key, attribute, default))
    values = np.repeat(of_main_keys.astype(np.int64), melodies.lengths)
    for row in np.flatnonzero(melodies.each(lambda header: bool(header.key_changes))):
        notes = slice(melodies.offsets[row], melodies.offsets[row + 1])
        for key, onset in melodies.headers[melodies.header_index[row]].key_changes:
            values[notes][melodies.onsets[notes] >= onset] = getattr(key, attribute)
    return values
