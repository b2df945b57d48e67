"""Ways to develop a phrase without drawing new notes. Times run from the phrase's start."""

from bisect import bisect_right
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import NO_CHORD, REST, Ints, Key, Melodies, Progression, parse_chord, pitch_class

SEQUENCE_STEPS = (-2, -1, 1, 2)


@frozen
class Shift:
    """Moves each note by the scale steps in force at its onset. Repetition moves by none."""

    key: Key
    steps: tuple[int, ...] = (0,)
    starts: tuple[int, ...] = (0,)

    @classmethod
    def with_chords(
        cls, key: Key, chords: Progression, source: int, target: int, ticks: int
    ) -> Self:
        """The sequence that follows the roots, from the chords at one time to those at another."""
        timed = chords.until(target + ticks)
        onsets = [chord.onset for chord in timed]
        offsets = {onset - start for onset in onsets for start in (source, target)}
        starts = sorted(offset for offset in {0, *offsets} if 0 <= offset < ticks)

        def root(time: int) -> int | None:
            name = timed[bisect_right(onsets, time) - 1].name
            return (
                None
                if name == NO_CHORD
                else int(key.ladder()[0][pitch_class(parse_chord(name).root)])
            )

        roots = [(root(source + start), root(target + start)) for start in starts]
        steps = [0 if old is None or new is None else (new - old + 3) % 7 - 3 for old, new in roots]
        return cls(key, tuple(steps), tuple(starts))

    def __call__(self, pitches: Ints, onsets: Ints) -> Ints:
        """A note that moves loses its accidental."""
        steps = np.array(self.steps)[np.searchsorted(self.starts, onsets, "right") - 1]
        moved = self.key.pitch_at(self.key.ladder()[0][pitches] + steps).clip(0, 127)
        return np.where((steps == 0) | (pitches == REST), pitches, moved)


def develop(phrases: Melodies, technique: str, shift: Shift, ticks: int) -> Melodies:
    """`ticks` is the phrase's length."""
    key = shift.key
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
    return evolve(phrases, pitches=shift(pitches, onsets))
