"""The key of a melody, from its notes.

Each of the 24 major and minor keys gets a score: a weighted sum of what the melody does on each
of the twelve semitones above that key's tonic. The score is a log probability up to a constant,
so outside evidence such as a key signature is simply added to it.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.ragged import Array, Floats

KEYS = tuple(Key(tonic, mode) for mode in ("major", "minor") for tonic in range(12))
CUES = ("time", "presence", "arrivals", "rising_fourths", "first", "last")


def cues(melodies: Melodies) -> Floats:
    """Shape (melodies, cues, 12): the evidence that each pitch class carries."""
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
    return np.stack([time, np.sqrt(time), shares(arrives), shares(rises), first, last], axis=1)


@cache
def _weights() -> Floats:
    """Shape (cues × 12, keys): each mode's fitted profiles, turned to every tonic."""
    profiles = json.loads(files(__package__).joinpath("key_profiles.json").read_text("utf-8"))
    by_key = [np.roll([profiles[key.mode][cue] for cue in CUES], key.tonic, 1) for key in KEYS]
    return np.reshape(by_key, (len(KEYS), -1)).T


def key_scores(melodies: Melodies) -> Floats:
    """Shape (melodies, 24), in the order of `KEYS`."""
    return cues(melodies).reshape(len(melodies), len(CUES) * 12) @ _weights()


def estimate_keys(melodies: Melodies, hint: Key | None = None, trust: float = 0) -> list[Key]:
    """The likeliest key of each melody, whatever its header says.

    A `hint` adds `trust` (in nats) to each key with its signature. Programs write "major" in a
    signature by default, so the hinted mode counts only when it is minor.
    """
    scores = key_scores(melodies)
    if hint is None:
        return [KEYS[best] for best in scores.argmax(axis=1)]
    keys = list(KEYS)
    for mode in ("major", "minor"):
        key = Key.from_signature(hint.signature, mode)
        keys[KEYS.index(key)] = key
        scores[:, KEYS.index(key)] += trust * (2 if mode == hint.mode == "minor" else 1)
    return [keys[best] for best in scores.argmax(axis=1)]


def with_keys(melodies: Melodies) -> Melodies:
    """The same melodies, with an estimated key wherever none is stated."""
    unknown = np.flatnonzero(melodies.each(lambda header: header.key is None))
    if not len(unknown):
        return melodies
    index, keys = melodies.header_index.copy(), estimate_keys(melodies[unknown])
    added = [
        evolve(melodies.headers[number], key=key, key_estimated=True)
        for number, key in zip(index[unknown], keys, strict=True)
    ]
    index[unknown] = len(melodies.headers) + np.arange(len(unknown))
    return evolve(melodies, headers=(*melodies.headers, *added), header_index=index)[:]
