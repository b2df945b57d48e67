"""The `pianoroll` tokeniser: what sounds at each step of a grid."""

from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import QUARTER, Key, Melodies, option
from melodyfw.music.ragged import Array, Ints, Ragged
from melodyfw.music.sounding import every, pitches_at
from melodyfw.plugins import Tokens

_LONGEST_SILENCE = 2  # bars


@frozen
class RollOptions:
    steps: Literal[1, 2, 3, 4, 6, 8, 12] = option(4, "Steps in a quarter note.")


class Roll(NamedTuple):
    """Melodies step by step, from the bar in which each begins to its last note."""

    pitches: Ragged
    """-1 in a silence."""
    onsets: Array
    times: Ragged
    tunes: Melodies
    """On the grid, so that `times` are their times."""
    note_steps: Ints
    """For each note as it was given, the step where it begins."""


@frozen
class PianoRoll:
    streams: ClassVar[tuple[tuple[str, ...], ...]] = (("pitch", "duration", "rest"),)
    tick: int = QUARTER // 4

    @classmethod
    def fit(cls, tunes: Melodies, key: Key, options: RollOptions) -> Self:
        return cls(QUARTER // options.steps)

    def _snapped(self, melodies: Melodies) -> tuple[Ints, Ints]:
        """Onsets and ends. Every note keeps a step, though it may share it with the next."""
        onsets, ends = (
            (t + self.tick // 2) // self.tick * self.tick
            for t in (melodies.onsets, melodies.onsets + melodies.durations)
        )
        return onsets, np.maximum(ends, onsets + self.tick)

    def encode(self, melodies: Melodies) -> Tokens:
        onsets, ends = self._snapped(melodies)
        snapped = evolve(melodies, onsets=onsets, durations=ends - onsets)
        rests = snapped.rests().clip(0) % np.repeat(melodies.bar_lengths(), melodies.lengths)
        return {"pitch": melodies.pitches, "duration": snapped.durations, "rest": rests}

    def pitches(self, tokens: Tokens, previous: int | None) -> Ints:
        return tokens["pitch"]

    def roll(self, melodies: Melodies, interludes: bool = True) -> Roll:
        """Without `interludes`, a long silence loses whole bars."""
        onsets, ends = self._snapped(melodies)
        tunes, notes = (
            evolve(melodies, onsets=onsets, durations=ends - onsets),
            melodies.by_melody(onsets),
        )
        grid, bars = every(self.tick, tunes), tunes.bar_lengths()
        pitches, keep = (
            pitches_at(tunes, grid),
            grid.values >= grid.spread(notes.first(0) // bars * bars),
        )
        note_steps = notes.spread(grid.offsets[:-1]) + onsets // self.tick
        if not interludes:
            bar, rests = notes.spread(bars), tunes.rests()
            for note in np.flatnonzero(rests >= (_LONGEST_SILENCE + 1) * bar):
                cut = (rests[note] // bar[note] - _LONGEST_SILENCE) * bar[note] // self.tick
                stop = note_steps[note + 1] - bar[note] // self.tick
                keep[stop - cut : stop] = False
        begins, kept = np.zeros(len(keep), bool), np.append(0, np.cumsum(keep))
        begins[note_steps] = True
        offsets = kept[grid.offsets]
        return Roll(
            Ragged(pitches[keep], offsets),
            begins[keep],
            Ragged(grid.values[keep], offsets),
            tunes,
            kept[note_steps],
        )
