"""From the key signatures in a file to the keys of its melody.

A signature is evidence and not the truth: one flat may mean F major, D minor or G dorian, and many
programs write C major whatever the music is in.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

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
_CHURCH_MODE_COST = 2.0  # in nats, like the trusts
_LEAST_SHARE_OF_MODE = 0.75  # of the notes that could tell the church mode from its plain key
_FINAL_BASS_BONUS = 3.0  # about nine pieces in ten end with the tonic in the bass


class Signature(NamedTuple):
    """A key as a file gives it, from `onset` on, and how far to believe it, in nats."""

    key: Key
    onset: int
    trust: float = STATED
    """Gained by every key with these sharps or flats."""
    trust_in_mode: float = STATED
    """Gained on top of that by the very key that is written."""


def weigh_signatures(
    melody: Melody, signatures: Sequence[Signature], final_bass: int | None = None
) -> Melody:
    """Gives a melody its keys, by weighing each signature against the notes and chords under it.

    The signatures are in order of time. One that returns is weighed once, on all its passages.
    `final_bass` is the lowest pitch under the melody's end, if it is accompanied.
    """
    changes = [KeyChange(signature.key, signature.onset) for signature in signatures]
    written = with_key_changes(melody, changes)
    in_use = {written.key, *(key for key, _ in written.key_changes)}
    doubted = {one.key: one for one in signatures if one.trust != STATED and one.key in in_use}
    meant = {}
    for key, signature in doubted.items():
        bass = final_bass if key == written.key_at(written.end) else None
        meant[key] = _likeliest(_passages_in(written, key), signature, bass)
    if all(key == meant[key] and one.trust_in_mode for key, one in doubted.items()):
        return written

    repairs = list(melody.repairs)
    for key, found in meant.items():
        if found.signature != key.signature:
            repair = f"overruled the key signature, which says {key}, for {found}"
            # No sharps or flats is what programs write when they are told nothing.
            repairs.append(doubtful(repair) if key.signature else repair)
    changes = [KeyChange(meant.get(key, key), onset) for key, onset in changes]
    return evolve(with_key_changes(melody, changes), key_estimated=True, repairs=tuple(repairs))


def _passages_in(melody: Melody, key: Key) -> Melodies:
    """A batch of one melody: the notes and chords under that key."""
    if melody.key_changes:
        notes = [note for note in melody.notes if melody.key_at(note.onset) == key]
        chords = tuple(chord for chord in melody.chords if melody.key_at(chord.onset) == key)
        melody = Melody(notes, chords=chords)
    return Melodies.of(melody)


def _likeliest(passages: Melodies, signature: Signature, final_bass: int | None) -> Key:
    sharps = signature.key.signature
    scores = dict(zip(KEYS, key_scores(passages)[0].tolist(), strict=True))
    for mode in ("major", "minor"):
        key = Key.from_signature(sharps, mode)
        scores[key] = scores.pop(key) + signature.trust  # the pop gives it this spelling
    scores[signature.key] += signature.trust_in_mode
    for mode, plain_mode in _CHURCH_MODES.items():
        key = Key.from_signature(sharps, mode)
        if passages.pitches[-1] % 12 == key.tonic:
            scores[key] = _modal_score(passages, key, plain_mode) + signature.trust
    for key in scores:
        if final_bass is not None and key.tonic == final_bass % 12:
            scores[key] += _FINAL_BASS_BONUS
    return max(scores, key=scores.__getitem__)


def _modal_score(passages: Melodies, modal: Key, plain_mode: str) -> float:
    """The score of the major or minor key on its tonic, with the mode's own degree altered to suit.

    That degree is mixolydian's flat seventh or dorian's sharp sixth. The notes must mostly use it.
    """
    plain = Key(modal.tonic, plain_mode)
    [own] = set(modal.scale) - set(plain.scale)
    [other] = set(plain.scale) - set(modal.scale)
    is_own = passages.pitches % 12 == own
    is_other = passages.pitches % 12 == other
    if is_own.sum() <= _LEAST_SHARE_OF_MODE * (is_own | is_other).sum():
        return -inf
    altered = evolve(passages, pitches=passages.pitches + is_own * (other - own))
    return float(key_scores(altered)[0, KEYS.index(plain)]) - _CHURCH_MODE_COST
