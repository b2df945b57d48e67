"""Moving melodies to another tonic or mode."""

from functools import cache, lru_cache

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.chords import (
    NO_CHORD,
    Chord,
    Symbol,
    name_chord,
    parse_chord,
    transpose_chord,
)
from melodyfw.music.key import Key
from melodyfw.music.melody import Header, KeyChange
from melodyfw.music.pitch import fifths_of, pitch_class, simple_spelling
from melodyfw.music.qualities import (
    degree_number,
    degree_of,
    degree_semitones,
    degree_sharps,
    quality_name,
)
from melodyfw.music.ragged import Ints


def transpose(melodies: Melodies, semitones: int | Ints) -> Melodies:
    """Moves notes, keys and chords, by one amount or by one for each melody.

    A note pushed out of MIDI's range comes back by octaves.
    """
    shifts = np.broadcast_to(semitones, len(melodies))
    if not shifts.any():
        return melodies
    pitches = melodies.pitches + np.repeat(shifts, melodies.lengths)
    return evolve(melodies.with_each(shifts, _transposed), pitches=_in_range(pitches))


def _transposed(header: Header, semitones: int) -> Header:
    if semitones % 12 == 0:
        return header
    chords = tuple(Chord(transpose_chord(name, semitones), at) for name, at in header.chords)
    changes = tuple(KeyChange(key.transposed(semitones), at) for key, at in header.key_changes)
    key = header.key and header.key.transposed(semitones)
    return evolve(header, key=key, key_changes=changes, chords=chords)


def change_mode(melodies: Melodies, source: Key, mode: str) -> Melodies:
    """Each degree of `source` becomes that degree of `mode`. Major and minor keep accidentals.

    After a change of key, a passage in the mode of `source` is recast on its own tonic, and a
    passage in any other mode stays as it is.
    """
    if mode == source.mode:
        return melodies
    pitches = melodies.pitches + _nudges(source, mode)[melodies.pitches % 12]
    for row in np.flatnonzero(melodies.each(lambda header: bool(header.key_changes))):
        notes = np.arange(melodies.offsets[row], melodies.offsets[row + 1])
        for key, onset in melodies.headers[melodies.header_index[row]].key_changes:
            later = notes[melodies.onsets[notes] >= onset]
            pitches[later] = melodies.pitches[later]
            if key.mode == source.mode:
                pitches[later] += _nudges(key, mode)[pitches[later] % 12]
    recast = melodies.with_headers(lambda header: _recast_header(header, source, mode))
    return evolve(recast, pitches=_in_range(pitches))


@cache
def _nudges(source: Key, mode: str) -> Ints:
    """The semitones by which each pitch class moves."""
    target = Key(source.tonic, mode)
    if mode not in ("major", "minor"):  # a raised seventh or fourth would undo a church mode
        return target.pitch_at(source.ladder()[0][:12]) - np.arange(12)
    nudges = np.zeros(12, int)
    nudges[list(source.scale)] = np.subtract(target.steps, source.steps)
    return nudges


def _recast_header(header: Header, source: Key, mode: str) -> Header:
    before = evolve(header, key=source)
    chords = []
    for name, onset in header.chords:
        key = before.key_at(onset) or source
        recast_name = _recast_chord(name, key, mode) if key.mode == source.mode else name
        chords.append(Chord(recast_name, onset))
    target = Key(source.tonic, mode)
    changes: list[KeyChange] = []
    for key, onset in header.key_changes:
        recast = Key(key.tonic, mode) if key.mode == source.mode else key
        if recast != (changes[-1].key if changes else target):
            changes.append(KeyChange(recast, onset))
    return evolve(header, key=target, key_changes=tuple(changes), chords=tuple(chords))


@lru_cache(maxsize=4096)
def _recast_chord(name: str, source: Key, mode: str) -> str:
    """A common chord if the moved notes make one, and otherwise the same degrees, altered."""
    if name == NO_CHORD:
        return name
    symbol = parse_chord(name)
    nudges = _nudges(source, mode).tolist()
    root = pitch_class(symbol.root)
    bass = pitch_class(symbol.bass or symbol.root)
    tones = frozenset((tone + nudges[tone]) % 12 for tone in symbol.tones)
    common = name_chord(tones, (bass + nudges[bass]) % 12, Key(source.tonic, mode).signature)
    if common:
        return common
    degrees = set()
    for degree in symbol.degrees:
        nudge = nudges[(root + degree_semitones(degree)) % 12] - nudges[root]
        degrees.add(degree_of(degree_number(degree), degree_sharps(degree) + nudge))
    new_root = simple_spelling(fifths_of(symbol.root) + 7 * nudges[root])
    new_bass = simple_spelling(fifths_of(symbol.bass or symbol.root) + 7 * nudges[bass])
    return str(Symbol(new_root, quality_name(degrees), "" if new_bass == new_root else new_bass))


def _in_range(pitches: Ints) -> Ints:
    if not pitches.size or 0 <= pitches.min() <= pitches.max() <= 127:
        return pitches
    return np.where(pitches > 127, 116 + (pitches - 116) % 12, np.maximum(pitches, pitches % 12))
