"""Moving melodies to another tonic or mode."""

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.chords import NO_CHORD, Chord, name_chord, parse_chord, transpose_chord
from melodyfw.music.key import Key
from melodyfw.music.melody import Header
from melodyfw.music.pitch import pitch_class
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
    return evolve(header, key=header.key and header.key.transposed(semitones), chords=chords)


def change_mode(melodies: Melodies, source: Key, mode: str) -> Melodies:
    """Each degree of `source` becomes that degree of `mode`. Major and minor keep accidentals."""
    if mode == source.mode:
        return melodies
    target = Key(source.tonic, mode)
    nudge = np.zeros(12, int)
    nudge[list(source.scale)] = np.subtract(target.steps, source.steps)
    if mode not in ("major", "minor"):  # a raised seventh or fourth would undo a church mode
        nudge = target.pitch_at(source.ladder()[0][:12]) - np.arange(12)

    def move(tone: int) -> int:
        return int(tone + nudge[tone]) % 12

    def chord(name: str) -> str:
        if name == NO_CHORD:
            return name
        symbol = parse_chord(name)
        tones, bass = map(move, symbol.tones), move(pitch_class(symbol.bass or symbol.root))
        return name_chord(frozenset(tones), bass, target.signature) or NO_CHORD

    def header(old: Header) -> Header:
        return evolve(old, key=target, chords=tuple(Chord(chord(n), at) for n, at in old.chords))

    pitches = _in_range(melodies.pitches + nudge[melodies.pitches % 12])
    return evolve(melodies.with_headers(header), pitches=pitches)


def _in_range(pitches: Ints) -> Ints:
    if not pitches.size or 0 <= pitches.min() <= pitches.max() <= 127:
        return pitches
    return np.where(pitches > 127, 116 + (pitches - 116) % 12, np.maximum(pitches, pitches % 12))
