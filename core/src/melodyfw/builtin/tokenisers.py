"""Four views of the same notes. They differ in how they write pitch, and in what they join."""

from typing import ClassVar, Literal, Self

import numpy as np
from attrs import frozen

from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.ragged import Ints
from melodyfw.plugins.options import option
from melodyfw.plugins.protocols import Tokens

Streams = tuple[tuple[str, ...], ...]
_RHYTHM = ("duration", "rest")


def _rhythm(melodies: Melodies) -> Tokens:
    """A rest loses its whole bars: an interlude is not part of a melody's rhythm."""
    rests = melodies.rests()
    resting = np.flatnonzero(rests)
    rests[resting] %= melodies.bar_lengths()[
        np.searchsorted(melodies.offsets, resting, "right") - 1
    ]
    return {"duration": melodies.durations, "rest": rests}


@frozen
class Separate:
    streams: ClassVar[Streams] = (("pitch",), _RHYTHM)

    @classmethod
    def fit(cls, tunes: Melodies, key: Key, options: object) -> Self:
        return cls()

    def encode(self, melodies: Melodies) -> Tokens:
        return {"pitch": melodies.pitches, **_rhythm(melodies)}

    def pitches(self, tokens: Tokens, previous: int | None) -> Ints:
        return tokens["pitch"]


@frozen
class Joint(Separate):
    streams: ClassVar[Streams] = (("pitch", *_RHYTHM),)


@frozen
class Compass:
    """Where relative tokens are played: from a central tonic, within the tunes' range."""

    tonic: int
    low: int
    high: int

    @classmethod
    def of(cls, tunes: Melodies, key: Key) -> Self:
        low, high = int(tunes.pitches.min()), int(tunes.pitches.max())
        low = min(low, max(high - 12, 0))  # an octave at least, so that every note has a place
        tonic = key.tonic + 12 * round((float(tunes.pitches.mean()) - key.tonic) / 12)
        return cls(tonic, low, max(high, low + 12))

    def octaves_back(self, pitches: Ints) -> Ints:
        """The fewest octaves up (or down, if negative) that bring each pitch within range."""
        return np.minimum((self.high - pitches) // 12, 0) - np.minimum(
            (pitches - self.low) // 12, 0
        )


@frozen
class IntervalOptions:
    unit: Literal["steps", "semitones"] = option(
        "steps", "Scale steps keep a melody in its key; semitones let it wander."
    )


@frozen
class Intervals:
    """A token is the move from the last note, and any accidental. The first is from the tonic."""

    streams: ClassVar[Streams] = (("interval", "accidental"), _RHYTHM)
    key: Key
    compass: Compass
    unit: str

    @classmethod
    def fit(cls, tunes: Melodies, key: Key, options: IntervalOptions) -> Self:
        return cls(key, Compass.of(tunes, key), options.unit)

    def encode(self, melodies: Melodies) -> Tokens:
        rungs, accidentals = (table[melodies.pitches] for table in self._ladder())
        before = np.roll(rungs, 1)
        before[melodies.offsets[:-1][melodies.lengths > 0]] = 0
        return {"interval": rungs - before, "accidental": accidentals, **_rhythm(melodies)}

    def pitches(self, tokens: Tokens, previous: int | None) -> Ints:
        steps = np.array(self.key.steps) if self.unit == "steps" else np.arange(12)
        rung = np.full(
            len(tokens["interval"]), 0 if previous is None else self._ladder()[0][previous]
        )
        pitches = np.empty(tokens["interval"].shape, np.int16)
        for note in range(len(pitches.T)):
            rung += tokens["interval"][:, note]
            octave, degree = np.divmod(rung, len(steps))
            pitch = self.compass.tonic + 12 * octave + steps[degree] + tokens["accidental"][:, note]
            back = self.compass.octaves_back(pitch)
            rung += back * len(steps)
            pitches[:, note] = pitch + 12 * back
        return pitches

    def _ladder(self) -> tuple[Ints, Ints]:
        """For each MIDI number: its distance from the central tonic, and its accidental."""
        if self.unit == "semitones":
            return np.arange(128) - self.compass.tonic, np.zeros(128, int)
        rungs, accidentals = self.key.ladder()
        return rungs - 7 * (self.compass.tonic // 12), accidentals


@frozen
class Degrees:
    """A token is the semitones above the tonic, 0 to 11, played in the nearest octave."""

    streams: ClassVar[Streams] = (("degree",), _RHYTHM)
    compass: Compass

    @classmethod
    def fit(cls, tunes: Melodies, key: Key, options: object) -> Self:
        return cls(Compass.of(tunes, key))

    def encode(self, melodies: Melodies) -> Tokens:
        return {"degree": (melodies.pitches - self.compass.tonic) % 12, **_rhythm(melodies)}

    def pitches(self, tokens: Tokens, previous: int | None) -> Ints:
        tonic = self.compass.tonic
        pitch = np.full(len(tokens["degree"]), tonic if previous is None else previous)
        pitches = np.empty(tokens["degree"].shape, np.int16)
        for note in range(len(pitches.T)):
            pitch += (tonic + tokens["degree"][:, note] - pitch + 6) % 12 - 6
            pitch += 12 * self.compass.octaves_back(pitch)
            pitches[:, note] = pitch
        return pitches
