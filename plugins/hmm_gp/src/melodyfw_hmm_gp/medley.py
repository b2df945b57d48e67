"""Trees fill bars. For a length in notes, pieces follow one another, and the last is cut."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from melodyfw import Chord, Melodies, Melody, Request, UserError
from melodyfw.models import Reason
from melodyfw.music.bars import delayed
from melodyfw.plugins import Sample
from melodyfw_hmm_gp.composer import Composer
from melodyfw_hmm_gp.layout import first_piece, later_piece

_MOST_SILENT_PIECES = 20


@frozen(eq=False)
class Medley:
    """The first piece holds the primer. All are in one register."""

    first: Composer
    later: Composer

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        """The melodies, with the first piece's curves of fitness."""
        assert request.length
        opening = self.first.sample(first_piece(request), rng)
        pieces = [opening.melodies]
        written = opening.melodies.lengths
        while written.min() < request.length:
            if len(pieces) > _MOST_SILENT_PIECES + written.min():
                raise UserError("The model is nearly always silent here. Ask for --bars.")
            pieces.append(self.later.sample(later_piece(request), rng).melodies)
            written = written + pieces[-1].lengths
        joined = (_joined(parts, request) for parts in zip(*pieces, strict=True))
        return evolve(opening, melodies=Melodies.of(joined))

    def explain(self, melody: Melody, request: Request) -> list[Reason]:
        """A reason for each note, from the piece that holds it."""
        composer = self.first
        piece = first_piece(request)
        start = 0
        bars_before = 0
        reasons = []
        while start < melody.end:
            assert piece.ticks and piece.bars
            part = _between(melody, start, start + piece.ticks)
            if part.notes:
                reasons += composer.explain(part, piece, bars_before)
            start += piece.ticks
            bars_before += piece.bars
            composer = self.later
            piece = later_piece(request)
        return reasons


def _joined(parts: Sequence[Melody], request: Request) -> Melody:
    """One part after another, as far as the requested number of notes."""
    notes = list(parts[0].notes)
    chords = list(parts[0].chords)
    start = first_piece(request).ticks or 0
    ticks = later_piece(request).ticks or 0
    for part in parts[1:]:
        moved = delayed(part, start)
        notes += moved.notes
        chords += moved.chords
        start += ticks
    notes = notes[: request.length]
    heard = tuple(chord for chord in chords if chord.onset < notes[-1].end)
    return evolve(parts[0], notes=notes, chords=heard)


def _between(melody: Melody, start: int, end: int) -> Melody:
    """The notes and chords that begin in a stretch, timed from its start."""
    notes = [
        (pitch, onset - start, duration)
        for pitch, onset, duration in melody.notes
        if start <= onset < end
    ]
    chords = [Chord(name, onset - start) for name, onset in melody.chords if start <= onset < end]
    return evolve(melody, notes=notes, chords=tuple(chords))
