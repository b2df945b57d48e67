"""From the key signatures in a file to the keys of its melody.

A signature is evidence and not the truth: one flat may mean F major, D minor or G dorian, and many
programs write C major whatever the music is in.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.files.repairs import doubtful
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import KEYS, key_scores
from melodyfw.music.melody import KeyChange, Melody
from melodyfw.music.modulation import with_key_changes

STATED = inf
"""The trust in a key that is to be taken at its word."""

# Each church mode is scored as the major or minor key on its tonic.
_CHURCH_MODES = {"mixolydian": "major", "dorian": "minor"}
_CHURCH_MODE_COST = 3.0  # in nats; see the figures on keys in docs/measurements.md
_LEAST_SHARE_OF_MODE = 0.75  # of the notes that could tell the church mode from its plain key


class Signature(NamedTuple):
    """A key as a file gives it, from `onset` on, and how far to believe it, in nats."""

    key: Key
    onset: int
    trust: float = STATED
    """Gained by every key with these sharps or flats."""
    trust_in_mode: float = STATED
    """Gained on top of that by the very key that is written."""


def weigh_signatures(melody: Melody, signatures: Sequence[Signature]) -> Melody:
    """Gives a melody its keys, by weighing each signature against the notes and chords under it.

    The signatures are in order of time. One that returns is weighed once, on all its passages.
    """
    changes = [KeyChange(signature.key, signature.onset) for signature in signatures]
    written = with_key_changes(melody, changes)
    in_use = {written.key, *(key for key, _ in written.key_changes)}
    doubted = {one.key: one for one in signatures if one.trust != STATED and one.key in in_use}
    meant = {key: _likeliest(_passages_in(written, key), one) for key, one in doubted.items()}
    estimated = any(key != meant[key] or not one.trust_in_mode for key, one in doubted.items())
    if not estimated:
        return written

    repairs = tuple(
        doubtful(f"overruled the key signature, which says {key}, for {found}")
        for key, found in meant.items()
        if found.signature != key.signature
    )
    changes = [KeyChange(meant.get(key, key), onset) for key, onset in changes]
    melody = with_key_changes(melody, changes)
    return evolve(melody, key_estimated=True, repairs=melody.repairs + repairs)


def _passages_in(melody: Melody, key: Key) -> Melodies:
    """A batch of one melody: the notes and chords under that key."""
    if melody.key_changes:
        notes = [note for note in melody.notes if melody.key_at(note.onset) == key]
        chords = tuple(chord for chord in melody.chords if melody.key_at(chord.onset) == key)
        melody = Melody(notes, chords=chords)
    return Melodies.of(melody)


def _likeliest(passages: Melodies, signature: Signature) -> Key:
    scores = key_scores(passages)[0].tolist()
    sharps = signature.key.signature

    def score_of(key: Key) -> float:
        return float(scores[key.tonic + 12 * (_CHURCH_MODES.get(key.mode, key.mode) == "minor")])

    candidates: dict[Key, float] = {}
    for mode in ("major", "minor"):
        key = Key.from_signature(sharps, mode)
        candidates[key] = score_of(key) + signature.trust
        if key == signature.key:
            candidates[key] += signature.trust_in_mode
    best = KEYS[int(np.argmax(scores))]
    candidates.setdefault(best, score_of(best))
    for mode, plain_mode in _CHURCH_MODES.items():
        key = Key.from_signature(sharps, mode)
        if Key(key.tonic, plain_mode) == best and _keeps_to_mode(passages, key, best):
            candidates[key] = score_of(key) + signature.trust - _CHURCH_MODE_COST
    return max(candidates, key=candidates.__getitem__)


def _keeps_to_mode(passages: Melodies, modal: Key, plain: Key) -> bool:
    """Whether the notes use the mode's own degree: mixolydian's seventh, or dorian's sixth."""
    counts = np.bincount(passages.pitches % 12, minlength=12)
    [own] = set(modal.scale) - set(plain.scale)
    [other] = set(plain.scale) - set(modal.scale)
    return bool(counts[own] > _LEAST_SHARE_OF_MODE * (counts[own] + counts[other]))
