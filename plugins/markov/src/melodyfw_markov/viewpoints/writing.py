"""Fills a form with notes: first when the next note comes, then this note's pitch."""

from typing import NamedTuple

import numpy as np

from melodyfw import Array, Floats, Ints
from melodyfw.compiling import kernel
from melodyfw_markov.viewpoints import form as plan
from melodyfw_markov.viewpoints import views as v
from melodyfw_markov.viewpoints.evidence import (
    VALUES,
    Counts,
    Terms,
    add_up,
    gather,
    note_contexts,
    note_value,
)

_BASE = 0x5851F42D4C957F2D


class Chooser(NamedTuple):
    tables: Ints
    counts: Counts
    weights: Floats
    room: Terms


class Limits(NamedTuple):
    pitches: Array
    """True for each MIDI number that is allowed; `endings` likewise for the last note."""
    endings: Array
    strong: int
    """Notes that sound at a multiple of this many ticks are chord tones; 0 if none need be."""
    passages: Ints
    """The sorted codes of all runs of `run` pitches that must not be copied."""
    run: int
    any_key: bool
    places: Ints
    """In the bar, sorted: where the corpus is used to notes beginning."""
    home: int = 0
    """The pitch class to end on, if nothing forbids it."""


@kernel
def passage_code(before: Ints, pitch: int, any_key: bool) -> int:
    code = 0 if any_key else pitch
    for other in before:
        code = (code + other - pitch + 128) * _BASE
    return int(code)


@kernel
def passage_codes(pitches: Ints, ends: Ints, run: int, any_key: bool) -> Ints:
    return np.array(
        [passage_code(pitches[end + 1 - run : end], pitches[end], any_key) for end in ends],
        np.int64,
    )


@kernel
def _choose(
    chooser: Chooser, rows: Ints, t: int, events: Ints, allowed: Array, scores: Floats, die: float
) -> int:
    """-1 if nothing is allowed."""
    values = np.flatnonzero(allowed)
    if len(values) < 2:
        return int(values[0]) if len(values) else -1
    size = gather(
        chooser.tables,
        chooser.counts,
        chooser.counts,
        -1,
        rows,
        t,
        events,
        (values[0], values[-1]),
        chooser.room,
    )
    add_up(chooser.room, size, chooser.weights, scores)
    running = np.cumsum(np.exp(scores[values] - scores[values].max()))
    return int(values[np.searchsorted(running, die * running[-1])])


@kernel
def _among(values: Ints, value: int) -> bool:
    return bool(values[np.searchsorted(values, value, "right") - 1] == value)


@kernel
def _only(allowed: Array, value: int) -> None:
    if allowed[value]:
        allowed[:] = False
        allowed[value] = True


@kernel
def _allow_pitches(
    allowed: Array, rows: Ints, t: int, end: int, setting: v.Setting, chords: Ints, limits: Limits
) -> None:
    row = rows[t]
    allowed[:] = limits.endings if row[v.TO_END] == 1 else limits.pitches
    if limits.strong:
        for time in range(-(-row[v.ONSET] // limits.strong) * limits.strong, end, limits.strong):
            tones = chords[1, np.searchsorted(chords[0], time, "right") - 1]
            for value in range(VALUES if tones else 0):
                allowed[value] &= tones >> (value - setting.tonic) % 12 & 1 == 1
    if len(limits.passages) and t + 1 >= limits.run:
        for pitch in range(VALUES):
            code = passage_code(rows[t + 1 - limits.run : t, v.PITCH], pitch, limits.any_key)
            allowed[pitch] &= not _among(limits.passages, code)
    if row[v.TO_END] == 1 and allowed[limits.home :: 12].any():
        allowed &= np.arange(VALUES) % 12 == limits.home
    if row[v.LIKENESS] == plan.EXACT:
        _only(allowed, row[v.SOURCE + v.E_PITCH])


@kernel
def write(
    rows: Ints,
    given: int,
    setting: v.Setting,
    chords: Ints,
    spans: Ints,
    length: Chooser,
    pitch: Chooser,
    limits: Limits,
    dice: Floats,
) -> int:
    """Fills the rows after the `given` ones, from an onset that is set. The last row is spare.

    `chords` has onsets over tone masks. Gives the number of notes, or 0 at a dead end.
    """
    bar, form, keys, size = setting.bar, setting.form, np.zeros(v.KEYS), len(rows) - 1
    timing, pitching = (
        np.empty((len(length.tables), size), np.int64),
        np.empty((len(pitch.tables), size), np.int64),
    )
    allowed, scores = np.zeros(VALUES, np.bool_), np.zeros(VALUES)
    for t in range(size):
        row = rows[t]
        onset, number = row[v.ONSET], row[v.ONSET] // bar
        row[v.CHORD] = chords[1, np.searchsorted(chords[0], onset, "right") - 1]
        v.observe(rows, t, setting, keys)
        note_contexts(length.tables, rows, t, timing)
        if t >= given:
            rows[t + 1, v.ONSET] = (number + 1) * bar
            if row[v.LEFT] > 1:
                allowed[:] = False
                for kind in range(len(spans)):
                    allowed[kind] = _among(limits.places, onset % bar + spans[kind])
                if row[v.SAME_RHYTHM] == plan.EXACT and row[v.SOURCE + v.E_KIND] >= 0:
                    _only(allowed, row[v.SOURCE + v.E_KIND])
                kind = _choose(length, rows, t, timing, allowed, scores, dice[t, 0])
                if kind >= 0:
                    rows[t + 1, v.ONSET] = onset + spans[kind]
            if rows[t + 1, v.ONSET] // bar > number:  # on to the next bar that has notes
                row[v.LEFT], row[v.TO_END] = 1, min(1 + form[number, plan.LATER], 4)
                for later in range(number + 1, len(form)):
                    if form[later, plan.NOTES]:
                        rows[t + 1, v.ONSET] = later * bar + form[later, plan.ENTRY]
                        break
        span = rows[t + 1, v.ONSET] - onset
        kind = np.searchsorted(spans, span)
        row[v.KIND] = kind if spans[min(kind, len(spans) - 1)] == span else len(spans)
        note_value(length.tables, rows, t, timing, row[v.KIND])
        note_contexts(pitch.tables, rows, t, pitching)
        if t >= given:
            _allow_pitches(allowed, rows, t, onset + min(span, bar), setting, chords, limits)
            row[v.PITCH] = _choose(pitch, rows, t, pitching, allowed, scores, dice[t, 1])
            if row[v.PITCH] < 0 or row[v.TO_END] == 1:
                return 0 if row[v.PITCH] < 0 else t + 1
        note_value(pitch.tables, rows, t, pitching, row[v.PITCH])
    return 0
