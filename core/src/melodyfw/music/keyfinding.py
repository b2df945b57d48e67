"""The key of a melody, from its notes and chords.

Each of the 24 major and minor keys gets a score: a weighted sum of what the melody does on each
of the twelve semitones above that key's tonic. The weights come from a multinomial logistic
regression (tools/fit_key_profiles.py). A score is therefore a log probability up to a constant,
and outside evidence such as a key signature is simply added to it.
"""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.chords import NO_CHORD, Chord, parse_chord
from melodyfw.music.key import Key
from melodyfw.music.pitch import pitch_class
from melodyfw.music.ragged import Array, Floats

KEYS = tuple(Key(tonic, mode) for mode in ("major", "minor") for tonic in range(12))
NOTE_CUES = ("time", "presence", "arrivals", "rising_fourths", "first", "last")
CHORD_CUES = (
    "major_chords",
    "minor_chords",
    "first_major",
    "first_minor",
    "last_major",
    "last_minor",
)

# With this many notes, or chords, the evidence counts half as much as in a very long tune.
_FEW_NOTES = 8
_FEW_CHORDS = 3
_SCORED_AT_ONCE = 20_000  # melodies; their cues take far more memory than their notes


def note_cues(melodies: Melodies) -> Floats:
    """Shape (melodies, `NOTE_CUES`, 12): the evidence that each pitch class carries."""
    tones = melodies.by_melody(melodies.pitches % 12)

    def shares(weights: Array) -> Floats:
        totals = tones.counts(12, weights)
        return np.asarray(totals / np.maximum(totals.sum(axis=1, keepdims=True), 1))

    spans = melodies.durations + melodies.rests()
    follows = tones.places() > 0
    arrives = follows & (spans > np.roll(spans, 1))
    rises_a_fourth = follows & ((melodies.pitches - np.roll(melodies.pitches, 1)) % 12 == 5)
    time = shares(melodies.durations)
    first = tones.first()[:, None] == np.arange(12)
    last = tones.last()[:, None] == np.arange(12)
    cues = [time, np.sqrt(time), shares(arrives), shares(rises_a_fourth), first, last]
    confidence = tones.lengths / (tones.lengths + _FEW_NOTES)
    return np.asarray(np.stack(cues, axis=1) * confidence[:, None, None])


def chord_cues(chords: Sequence[Chord]) -> Floats:
    """Shape (`CHORD_CUES`, 12): on which roots the major and the minor chords stand."""
    triads = [triad for name, _ in chords if (triad := _triad(name)) is not None]
    cues = np.zeros((3, len(KEYS)))
    if triads:
        cues[0] = np.sqrt(np.bincount(triads, minlength=len(KEYS)) / len(triads))
        cues[1, triads[0]] = 1
        cues[2, triads[-1]] = 1
    confidence = len(triads) / (len(triads) + _FEW_CHORDS)
    return confidence * cues.reshape(len(CHORD_CUES), 12)


@lru_cache(maxsize=4096)
def _triad(name: str) -> int | None:
    """The place in `KEYS` of the key whose tonic chord this could be, if there is one."""
    if name == NO_CHORD:
        return None
    symbol = parse_chord(name)
    root = pitch_class(symbol.root)
    steps = {(tone - root) % 12 for tone in symbol.tones}
    if 4 in steps:
        return root
    if {3, 7} <= steps:
        return 12 + root
    return None


@cache
def _weights(cues: tuple[str, ...]) -> Floats:
    """Shape (cues × 12, keys): each mode's fitted profiles, turned to every tonic."""
    profiles = json.loads(files(__package__).joinpath("key_profiles.json").read_text("utf-8"))
    by_key = [np.roll([profiles[key.mode][cue] for cue in cues], key.tonic, 1) for key in KEYS]
    return np.reshape(by_key, (len(KEYS), -1)).T


def scores_from_notes(melodies: Melodies) -> Floats:
    """Shape (melodies, 24), in the order of `KEYS`."""
    cues = note_cues(melodies).reshape(len(melodies), len(NOTE_CUES) * 12)
    return cues @ _weights(NOTE_CUES)


def key_scores(melodies: Melodies) -> Floats:
    """Shape (melodies, 24): the scores from the notes, corrected by any chords."""
    from_chords = np.zeros((len(melodies.headers), len(KEYS)))
    for row, header in enumerate(melodies.headers):
        if header.chords:
            from_chords[row] = chord_cues(header.chords).ravel() @ _weights(CHORD_CUES)
    return scores_from_notes(melodies) + from_chords[melodies.header_index]


def estimate_keys(melodies: Melodies) -> list[Key]:
    """The likeliest key of each melody from its notes alone, whatever its header says."""
    return [KEYS[best] for best in scores_from_notes(melodies).argmax(axis=1)]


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


def with_keys(melodies: Melodies) -> Melodies:
    """The same melodies, with an estimated key wherever none is stated."""
    unknown = np.flatnonzero(melodies.each(lambda header: header.key is None))
    if not len(unknown):
        return melodies
    found = np.full(len(melodies), -1)
    for start in range(0, len(unknown), _SCORED_AT_ONCE):
        rows = unknown[start : start + _SCORED_AT_ONCE]
        found[rows] = key_scores(melodies[rows]).argmax(axis=1)
    return melodies.with_each(
        found, lambda old, key: old if key < 0 else evolve(old, key=KEYS[key], key_estimated=True)
    )
