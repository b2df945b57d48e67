"""The 204 chords, their functions, and the corpus's chords in those terms.

A chord is numbered 12 times its type plus its root, with the root counted from the tonic.
"""

import numpy as np

from melodyfw import Chord, Key, Melodies, Meter, parse_chord, pitch_name
from melodyfw.music.chords import NO_CHORD
from melodyfw.music.pitch import pitch_class
from melodyfw.music.ragged import Array, Ints, Ragged
from melodyfw.music.sounding import chords_at, every, tone_masks

TYPES = (
    "",
    "m",
    "7",
    "m7",
    "maj7",
    "mmaj7",
    "dim7",
    "aug",
    "dim",
    "7#5",
    "7b5",
    "maj7#5",
    "m7b5",
    "6",
    "m6",
    "sus4",
    "7sus4",
)
CHORDS = 12 * len(TYPES)
_BASIC_IN_C = "C F G Am Dm Em E Cmaj7 Csus4 Fmaj7 G7 Gsus4 Am7 Dm7 Em7 E7"


def names_in(key: Key) -> list[str]:
    roots = [
        pitch_name(60 + (key.tonic + root) % 12, max(-4, min(key.signature, 4)))[:-1]
        for root in range(12)
    ]
    return [root + kind for kind in TYPES for root in roots]


def number_of(name: str, key: Key) -> int:
    """Of the type that is nearest in its notes; -1 for no chord."""
    if name == NO_CHORD:
        return -1
    symbol = parse_chord(name)
    root = pitch_class(symbol.root)
    third = {(root + 3) % 12} if "b3" in symbol.degrees else {(root + 4) % 12} & symbol.tones

    def distance(quality: str) -> tuple[bool, int]:
        """A type with the chord's own third comes first, so that minor stays minor."""
        tones = symbol._replace(quality=quality).tones
        return not third <= tones, len(symbol.tones ^ tones)

    kind = TYPES.index(symbol.quality if symbol.quality in TYPES else min(TYPES, key=distance))
    return 12 * kind + (pitch_class(symbol.root) - key.tonic) % 12


def triads(chords: Ints) -> Ints:
    """The nearest of 24: major on each root, then minor."""
    minor = np.array([3 in parse_chord(f"C{kind}").tones for kind in TYPES])
    return np.asarray(chords % 12 + 12 * minor[chords // 12])


def tonic_chord(key: Key) -> int:
    return 12 * (key.steps[2] == 3)


def basic_chords(key: Key) -> Array:
    """The paper's sixteen for C major and A minor, moved to the key's signature."""
    in_white = Key.from_signature(0, key.mode)
    return np.isin(np.arange(CHORDS), [number_of(name, in_white) for name in _BASIC_IN_C.split()])


def forbidden_moves(key: Key) -> Array:
    """Shape (chords, chords): from a dominant (V, VII) to a subdominant (IV, II), by root alone."""
    roots, steps = np.arange(CHORDS) % 12, np.array(key.steps)
    return np.isin(roots, steps[[4, 6]])[:, None] & np.isin(roots, steps[[3, 1]])


def numbers_at(melodies: Melodies, times: Ragged, key: Key) -> Ints:
    codes, names = chords_at(melodies, times)
    return np.array([number_of(name, key) for name in names])[codes]


def estimated_chords(tunes: Melodies, key: Key, meter: Meter) -> list[tuple[Chord, ...]]:
    """For each bar, the scale's triad that holds most of its notes, above all those on beats."""
    steps, bars = key.steps, every(meter.bar, tunes)
    shapes = [[(steps[(n + up) % 7] - steps[n]) % 12 for up in (2, 4)] for n in range(7)]
    kinds = [{(4, 7): "", (3, 7): "m"}.get((third, fifth)) for third, fifth in shapes]
    numbers = [
        12 * TYPES.index(kind) + steps[n] for n, kind in enumerate(kinds) if kind is not None
    ]
    numbers += [7] * (key.mode == "minor")  # the major dominant
    names = [names_in(key)[number] for number in numbers]
    notes = tunes.by_melody(tunes.pitches)
    cells = 12 * (notes.spread(bars.offsets[:-1]) + tunes.onsets // meter.bar) + tunes.pitches % 12
    weights = tunes.durations * (1 + (tunes.onsets % meter.strong == 0)) / meter.bar
    time = np.bincount(cells, weights, 12 * len(bars.values)).reshape(-1, 12)
    liking = [{0: 0.3, 7: 0.25, 5: 0.15}.get(number % 12, 0) for number in numbers]
    best = (time @ (tone_masks(names) >> np.arange(12)[:, None] & 1) + liking).argmax(axis=1)
    chords = [
        Chord(names[index], onset) for index, onset in zip(best, bars.values.tolist(), strict=True)
    ]
    return [
        tuple(chords[start:stop])
        for start, stop in zip(bars.offsets, bars.offsets[1:], strict=False)
    ]
