"""Checks melodies against their request, whoever wrote them, in one pass over the whole batch.

Constraints bind the new notes, and the step from a new note into one that the user gave.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.music.batch import Melodies
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Array, Ints
from melodyfw.request.constraints import Constraint, MaxCopy
from melodyfw.request.events import REST, Events, events_of
from melodyfw.request.form import Form
from melodyfw.request.request import Request


class Breach(NamedTuple):
    """Where a melody departs from the request."""

    melody: int
    """Its row in the batch."""
    rule: str
    """The part of the request, in the user's words."""
    place: str
    """Such as "note 5 (F#4), at bar 2, beat 1"."""


class _Faults(NamedTuple):
    """The melody and the time of each departure from one rule."""

    rule: str
    rows: Ints
    times: Ints


def first_breach(melodies: Melodies, request: Request) -> Breach | None:
    """One departure from the request, or None if every melody meets all of it."""
    for rule, rows, times in _faults(melodies, request):
        if len(rows):
            row = int(rows[0])
            time = int(times[rows == row].min())
            return Breach(row, rule, _place(melodies, row, time, request))
    return None


def meets_request(melodies: Melodies, request: Request) -> Array:
    """True for each melody that meets the whole request."""
    meets = np.ones(len(melodies), bool)
    for faults in _faults(melodies, request):
        meets[faults.rows] = False
    return meets


def _faults(melodies: Melodies, request: Request) -> Iterator[_Faults]:
    ends = melodies.by_melody(melodies.onsets + melodies.durations).last(0)
    if request.length:
        wrong = np.flatnonzero(melodies.lengths != request.length)
        yield _Faults(f"the length of {request.length} notes", wrong, ends[wrong])
    elif request.ticks:
        wrong = np.flatnonzero(ends > request.ticks)
        yield _Faults(f"the length of {request.bars} bars", wrong, ends[wrong] - 1)
    if request.primer:
        given = Melodies.of(request.given)[np.zeros(len(melodies), int)]
        kept = melodies.keep_notes(~request.in_new_span(melodies.onsets))
        yield _Faults("the primer", *_differences(kept, given))
    if not request.constraints:
        return

    silent = np.flatnonzero(melodies.lengths == 0)
    yield _Faults("the need for at least one note", silent, np.zeros_like(silent))
    events, rows = events_of(melodies, request.ticks or 0, opening_rest=True)
    # A rest may begin in the primer's closing silence, and is new if it goes on past that.
    is_new = request.is_new(np.where(events.rests, events.end - 1, events.onset))
    follows_new = request.is_new(events.previous_onset)
    scored = events._replace(previous_is_new=follows_new).delayed(-request.origin)
    for constraint in request.constraints:
        if isinstance(constraint, Form):
            yield from _form_faults(melodies, constraint, request)
        elif isinstance(constraint, MaxCopy):
            yield _copy_faults(melodies, constraint, request)
        else:
            broken = _breaks(constraint, scored, is_new)
            yield _Faults(constraint.text, rows[broken], events.onset[broken])


def _breaks(constraint: Constraint, events: Events, is_new: Array) -> Array:
    broken = np.broadcast_to(np.logical_not(constraint.allows(events)), is_new.shape)
    joins = broken & ~is_new & events.previous_is_new
    if joins.any():  # a given note is at fault only for how it follows the new one
        joins &= constraint.allows(events._replace(previous=REST))
    return np.asarray((broken & is_new) | joins)


def _copy_faults(melodies: Melodies, limit: MaxCopy, request: Request) -> _Faults:
    """A passage that is too long counts if any of its notes is new."""
    assert limit.passages, "core gives max-copy its corpus before any melody is written"
    ends = limit.passages.ends(melodies)
    is_new = request.is_new(melodies.onsets)
    new_before = np.append(0, np.cumsum(is_new))
    ends = ends[new_before[ends + 1] > new_before[ends - limit.notes]]
    return _Faults(limit.text, melodies.by_melody(is_new).rows()[ends], melodies.onsets[ends])


def _form_faults(melodies: Melodies, form: Form, request: Request) -> Iterator[_Faults]:
    def compared(start: int, end: int, delay: int) -> tuple[Ints, Ints]:
        start = max(request.origin + start, request.start)
        end += request.origin
        echoes = evolve(melodies, onsets=melodies.onsets + delay)
        return _differences(_window(melodies, start, end), _window(echoes, start, end))

    for copy in form.copies:
        yield _Faults(form.text, *compared(*copy))
    for ending in form.new_endings:
        if request.start < request.origin + ending.end:
            same = np.setdiff1d(np.arange(len(melodies)), compared(*ending)[0])
            yield _Faults(form.text, same, np.full(len(same), request.origin + ending.start))


def _window(melodies: Melodies, start: int, end: int) -> Melodies:
    return melodies.keep_notes(melodies.onsets >= start).until(end)


def _differences(ours: Melodies, theirs: Melodies) -> tuple[Ints, Ints]:
    """The rows and onsets of the notes that one batch has and the other lacks, row by row."""
    is_same = np.array_equal(ours.offsets, theirs.offsets) and all(
        np.array_equal(getattr(ours, column), getattr(theirs, column))
        for column in ("pitches", "onsets", "durations")
    )
    if is_same:
        return np.zeros(0, int), np.zeros(0, int)
    both = [
        np.c_[one.by_melody(one.onsets).rows(), one.onsets, one.pitches, one.durations]
        for one in (ours, theirs)
    ]
    notes, counts = np.unique(np.vstack(both), axis=0, return_counts=True)
    return notes[counts == 1, 0], notes[counts == 1, 1]


def _place(melodies: Melodies, row: int, time: int, request: Request) -> str:
    notes = slice(melodies.offsets[row], melodies.offsets[row + 1])
    onsets = melodies.onsets[notes]
    sounding = np.flatnonzero((onsets <= time) & (time < onsets + melodies.durations[notes]))
    if not len(sounding):
        return f"the silence at {request.place_in_words(time)}"
    name = pitch_name(int(melodies.pitches[notes][sounding[0]]), request.key.signature)
    return f"note {sounding[0] + 1} ({name}), at {request.place_in_words(int(onsets[sounding[0]]))}"
