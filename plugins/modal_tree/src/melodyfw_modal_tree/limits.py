"""The pitches and durations that the trees allow, which differ between writing and listening."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from melodyfw import Header, Request
from melodyfw.models import PITCHES
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import COMMON_TIME

_LONGEST_REST = 3  # bars, as in training; so a melody always comes to its next note
_ON_DEMAND = 1e-4  # the weight of what is written only if a constraint calls for it
_PSEUDOCOUNT = 0.02  # notes of each MIDI number, so that a listener rules out none
_NEGLIGIBLE = 1e-3


class Limits(NamedTuple):
    """What a `TreeState` adds to the trees' own probabilities."""

    steps: int
    """The most that any event lasts."""
    longest: int
    overrun: float
    """A factor for the probability that a note goes on after `longest` steps."""
    ends_notes: bool
    """A note that has lasted `steps` must end. A rest always must."""
    opens_with_note: bool
    negligible: float
    """Once an event is less likely than this to go on, its last step stands for all later ones."""
    candidates: Ints
    """The pitches that the pitch trees are asked about."""
    rare_pitches: Floats
    """Shape (128,): the probability of each other pitch."""
    off_grid: float
    """The probability that a note lasts no whole number of steps."""
    offsets: tuple[int, ...]
    """Ticks by which new notes may begin off the grid. Such a note ends on the grid."""


def writing_limits(
    request: Request, tick: int, longest: int, usage: Ints, candidates: Ints
) -> Limits:
    """Rare pitches and very long notes are left out, unless a constraint needs them."""
    on_demand = _ON_DEMAND if request.constraints else 0.0
    rare_pitches = on_demand * usage / usage.sum()
    rare_pitches[candidates] = 0
    half = tick // 2
    offsets = {(span.start + half) % tick - half for span in request.new_spans}
    return Limits(
        steps=max(longest, _LONGEST_REST * request.meter.bar // tick),
        longest=longest,
        overrun=on_demand,
        ends_notes=True,
        opens_with_note=True,
        negligible=_NEGLIGIBLE,
        candidates=candidates,
        rare_pitches=rare_pitches,
        off_grid=0.0,
        offsets=tuple(sorted(offsets - {0})),
    )


def listening_limits(
    headers: Sequence[Header],
    tick: int,
    longest: int,
    usage: Ints,
    candidates: Ints,
    off_grid: float,
) -> Limits:
    """Every pitch and duration is possible. A rare pitch keeps its share of the corpus."""
    rare_pitches = (usage + _PSEUDOCOUNT) / (usage.sum() + _PSEUDOCOUNT * PITCHES)
    rare_pitches[candidates] = 0
    bar = max(((header.meter or COMMON_TIME).bar for header in headers), default=0)
    return Limits(
        steps=max(longest, _LONGEST_REST * bar // tick),
        longest=longest,
        overrun=1.0,
        ends_notes=False,
        opens_with_note=False,
        negligible=0.0,
        candidates=candidates,
        rare_pitches=np.asarray(rare_pitches),
        off_grid=off_grid,
        offsets=(),
    )
