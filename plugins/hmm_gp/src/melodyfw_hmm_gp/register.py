"""The two octaves in which a melody is written, and which of their pitches a request allows."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Melodies, Request
from melodyfw.music.ragged import Array, Ints
from melodyfw.request import Events, Range
from melodyfw_hmm_gp.trees.grammar import PITCHES

OCTAVE = 12
_MIDI_PITCHES = 128
_RECENT_NOTES = 16  # the primer's register is that of its last few bars


@frozen(eq=False)
class Register:
    """`PITCHES` semitones in a row. A symbol is a pitch counted from the lowest."""

    low: int
    in_range: Array
    """For each symbol, whether the requested range holds it."""
    corpus_shift: int
    """The whole octaves, in semitones, that bring the corpus nearest to this register."""

    @classmethod
    def of(cls, tunes: Melodies, request: Request) -> Self:
        """Around the primer, or else the corpus, and moved as little as the range requires."""
        usual_low = round(np.mean(tunes.pitches)) - PITCHES // 2
        low = usual_low
        if request.primer and request.primer.notes:
            recent = request.primer.pitches[-_RECENT_NOTES:]
            low = round(np.mean(recent)) - PITCHES // 2
            low = int(np.clip(low, recent[-1] - PITCHES + 1, recent[-1]))
        limits = request.constraint(Range) or Range(0, _MIDI_PITCHES - 1)
        if limits.high - limits.low < PITCHES:
            low = (limits.low + limits.high + 1 - PITCHES) // 2
            low = int(np.clip(low, 0, _MIDI_PITCHES - PITCHES))
        else:
            low = int(np.clip(low, limits.low, limits.high + 1 - PITCHES))
        pitches = low + np.arange(PITCHES)
        in_range = (limits.low <= pitches) & (pitches <= limits.high)
        return cls(low, in_range, OCTAVE * round((low - usual_low) / OCTAVE))

    def allowed(self, request: Request, onsets: Ints, ends: Ints) -> Array:
        """Shape (notes, symbols): the pitches that the constraints allow for each new note.

        Each is judged as if it ended the melody. It is then right whatever follows it, so a
        melody may be cut anywhere, and there is no chromatic note that would have to resolve.
        """
        candidates = Events(
            pitch=self.low + np.arange(PITCHES),
            onset=(onsets - request.origin)[:, None],
            duration=(ends - onsets)[:, None],
            number=0,
            last=np.True_,
        )
        allowed = np.ones((len(onsets), PITCHES), bool)
        for constraint in request.constraints:
            allowed &= constraint.allows(candidates)
        return allowed
