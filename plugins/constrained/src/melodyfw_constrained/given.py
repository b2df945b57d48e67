"""The notes that the user gives, and the gaps between them that are to be filled."""

from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import REST, ChordTones, Events, Melodies, Melody, Request, Rewrite
from melodyfw_constrained.events import events_of


class Gap(NamedTuple):
    before: tuple[int, ...]
    """The given pitches and rests that lead up to it."""
    start: int
    end: int | None
    """None if it runs to a number of notes."""


@frozen
class Given:
    notes: Melodies
    """One melody, perhaps empty."""
    gaps: tuple[Gap, ...]
    after: tuple[int, ...]
    events: Events

    @classmethod
    def of(cls, request: Request) -> Self:
        primer, rewrite = request.primer or Melody([]), request.constraint(Rewrite)
        spans = rewrite.spans if rewrite else [(request.start, request.ticks)]
        notes = [
            (pitch, onset, min([duration, *(start - onset for start, _ in spans if start > onset)]))
            for pitch, onset, duration in primer.notes
            if not any(start <= onset < (end or 0) for start, end in spans)
        ]
        edges = [
            0,
            *(time or 0 for span in spans for time in span),
            (request.ticks or 0) if rewrite else 0,
        ]
        runs = [_run(notes, start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
        melody = Melodies.of(Melody.under(request.header, notes))
        events = events_of(melody)[0]
        sounding = Events(*(column[~events.rests] for column in events))
        ends_given = bool(rewrite) and any(pitch != REST for pitch in runs[-1])
        gaps = tuple(Gap(run, *span) for run, span in zip(runs, spans, strict=False))
        return cls(
            melody,
            gaps,
            runs[-1],
            sounding._replace(last=sounding.last & ends_given, previous=REST),
        )

    def first_breach(self, request: Request) -> int | None:
        """When a given note first breaks a constraint. Chords bind only new notes."""
        fine = np.ones(len(self.events.pitch), bool)
        silent = []
        for constraint in request.constraints:
            if not isinstance(constraint, ChordTones):
                fine &= constraint.allows(self.events)
            if (onset := getattr(constraint, "onset", None)) is not None:
                free = any(start <= onset < (end or onset + 1) for _, start, end in self.gaps)
                rest = Events(np.array(REST), onset, 0, 0, np.False_)
                covered = (self.events.onset <= onset) & (onset < self.events.end)
                if (
                    not free
                    and not covered.any()
                    and not constraint.allows(rest._replace(duration=1))
                ):
                    silent.append(onset)
        return min([*self.events.onset[~fine].tolist(), *silent], default=None)


def _run(notes: list[tuple[int, int, int]], start: int, end: int) -> tuple[int, ...]:
    """The pitches and rests between two times. Silence before the melody begins is no rest."""
    run, now = [], start
    for pitch, onset, duration in notes:
        if start <= onset < end:
            run += [REST, pitch] if onset > now > 0 else [pitch]
            now = onset + duration
    return (*run, REST) if end > now > 0 else tuple(run)
