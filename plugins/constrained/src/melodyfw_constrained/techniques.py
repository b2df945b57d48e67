"""Ways to develop a phrase without drawing new notes. Times run from the phrase's start."""

import numpy as np
from attrs import evolve

from melodyfw import Ints, Key, Melodies

SEQUENCE_STEPS = (-2, -1, 1, 2)


def stepped(key: Key, steps: int) -> Ints:
    """For each MIDI number, the pitch so many scale steps away. An accidental does not travel."""
    return key.pitch_at(key.ladder()[0] + steps).clip(0, 127) if steps else np.arange(128)


def develop(phrases: Melodies, technique: str, steps: int, ticks: int, key: Key) -> Melodies:
    """`ticks` is the phrase's length. Repetition is a sequence of no steps."""
    pitches, onsets, durations = phrases.pitches, phrases.onsets, phrases.durations
    notes = phrases.by_melody(pitches)
    match technique:
        case "inversion":
            rungs = key.ladder()[0]
            mirrored = key.pitch_at(2 * rungs[notes.spread(notes.first())] - rungs[pitches])
            return evolve(phrases, pitches=mirrored.clip(0, 127))
        case "retrograde":
            back = notes.spread(notes.offsets[1:] - 1) - notes.places()
            starts = ticks - onsets - durations
            return evolve(
                phrases, pitches=pitches[back], onsets=starts[back], durations=durations[back]
            )
        case "augmentation":
            return evolve(phrases, onsets=2 * onsets, durations=2 * durations).until(ticks)
        case "diminution":
            halved = evolve(phrases, onsets=onsets // 2, durations=durations // 2)
            return halved.merged(evolve(halved, onsets=halved.onsets + ticks // 2))
    return evolve(phrases, pitches=stepped(key, steps)[pitches])
