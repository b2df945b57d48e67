"""The key of a melody, from its notes.

Each of the 24 major and minor keys gets a score: a weighted sum of what the melody does on each
of the twelve semitones above that key's tonic. The score is a log probability up to a constant,
so outside evidence such as a key signature is simply added to it.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.chords import NO_CHORD, Chord, parse_chord
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.music.pitch import pitch_class
from melodyfw.music.ragged import Array, Floats

KEYS = tuple(Key(tonic, mode) for mode in ("major", "minor") for tonic in range(12))
CUES = ("time", "presence", "arrivals", "rising_fourths", "first", "last")


def cues(melodies: Melodies) -> Floats:
    """Shape (melodies, cues, 12): the evidence that each pitch class carries; less in few notes."""
    tones = melodies.by_melody(melodies.pitches % 12)

    def shares(weights: Array) -> Any:
        totals = tones.counts(12, weights)
        return totals / np.maximum(totals.sum(axis=1, keepdims=True), 1)

    spans = melodies.durations + melodies.rests()
    follows = tones.places() > 0
    arrives = follows & (spans > np.roll(spans, 1))
    rises = follows & ((melodies.pitches - np.roll(melodies.pitches, 1)) % 12 == 5)
    time = shares(melodies.durations)
    first, last = (end[:, None] == np.arange(12) for end in (tones.first(), tones.last()))
    found = np.stack([time, np.sqrt(time), shares(arrives), shares(rises), first, last], axis=1)
    return np.asarray(found * (tones.lengths / (tones.lengths + 8))[:, None, None])


@cache
def _weights() -> Floats:
    """Shape (cues × 12, keys): each mode's fitted profiles, turned to every tonic."""
    profiles = json.loads(files(__package__).joinpath("key_profiles.json").read_text("utf-8"))
    by_key = [np.roll([profiles[key.mode][cue] for cue in CUES], key.tonic, 1) for key in KEYS]
    return np.reshape(by_key, (len(KEYS), -1)).T


def key_scores(melodies: Melodies) -> Floats:
    """Shape (melodies, 24), in the order of `KEYS`."""
    return cues(melodies).reshape(len(melodies), len(CUES) * 12) @ _weights()


def estimate_keys(melodies: Melodies) -> list[Key]:
    """The likeliest key of each melody, whatever its header says."""
    return [KEYS[best] for best in key_scores(melodies).argmax(axis=1)]


def key_of_chords(chords: Sequence[Chord]) -> Key | None:
    """A key whose own chord opens or closes them, and which holds most of their notes."""
    if not (symbols := [parse_chord(name) for name, _ in chords if name != NO_CHORD]):
        return None

    def fit(key: Key) -> float:
        scale = {*key.scale, (key.tonic - 1) % 12}  # a minor key may raise its seventh
        home = [pitch_class(s.root) == key.tonic and key.scale[2] in s.tones for s in symbols]
        foreign = sum(len(symbol.tones - scale) for symbol in symbols)
        frame = 0.7 * home[0] + 0.5 * home[-1] + (home[0] and home[-1]) + 0.5 * any(home)
        return frame - 1.2 * foreign / len(symbols)

    return max(KEYS, key=fit)


def with_signature(melody: Melody, written: Key, trust: float, trust_in_mode: float) -> Melody:
    """Weighs a key signature against the notes.

    Both keys with that signature gain `trust`, in nats, and the written one `trust_in_mode` more.
    """
    [scores], keys = key_scores(Melodies.of(melody)), list(KEYS)
    for mode in ("major", "minor"):
        key = Key.from_signature(written.signature, mode)
        keys[place := KEYS.index(key)] = key
        scores[place] += trust + trust_in_mode * (key == written)
    key = keys[scores.argmax()]
    overruled = (f"overruled the key signature, which says {written}, for {key}",)
    repairs = melody.repairs + overruled * (key.signature != written.signature)
    return evolve(melody, key=key, key_estimated=True, repairs=repairs)


def with_keys(melodies: Melodies) -> Melodies:
    """The same melodies, with an estimated key wherever none is stated."""
    unknown = np.flatnonzero(melodies.each(lambda header: header.key is None))
    if not len(unknown):
        return melodies
    found = np.full(len(melodies), -1)
    found[unknown] = key_scores(melodies[unknown]).argmax(axis=1)
    return melodies.with_each(
        found, lambda old, key: old if key < 0 else evolve(old, key=KEYS[key], key_estimated=True)
    )
