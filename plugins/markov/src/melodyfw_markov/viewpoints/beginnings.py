"""The records of melodies that have no notes yet, and the viewpoints of whole tunes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from melodyfw import Header, Key, Melodies
from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.chords import Chord
from melodyfw.music.excerpts import first_downbeats
from melodyfw.music.ragged import Array, Ints, offsets_of
from melodyfw.music.sounding import tone_masks
from melodyfw.music.time import COMMON_TIME
from melodyfw.request import REST, events_of
from melodyfw_markov.viewpoints.plan import BAR, NONE, Plan, read_bars
from melodyfw_markov.viewpoints.views import (
    NO_INTERVAL,
    NOTE,
    PROGRESS,
    VIEWS,
    Setting,
    add_event,
    as_numbers,
    observe,
    set_duration,
)


def begin(
    headers: Sequence[Header], plans: Sequence[Plan], durations: Ints
) -> tuple[Array, Array, Setting]:
    """A `PROGRESS` and a `VIEWS` record for each melody, and what they share.

    Melodies that are given the very same plan share its place in the setting.
    """
    keys = [header.key or Key(0) for header in headers]
    views = np.zeros(len(headers), VIEWS)
    as_numbers(views)[:] = NONE
    for name in ("zero", "c", "after_rest"):
        views[name] = 0
    views["intervals"] = NO_INTERVAL
    views["tonic"] = [key.tonic for key in keys]
    views["mode"] = [_mode_bits(key) for key in keys]

    distinct = {id(plan): (plan, key.tonic) for plan, key in zip(plans, keys, strict=True)}
    places = {identity: place for place, identity in enumerate(distinct)}
    own = np.array([places[id(plan)] for plan in plans], np.int64)
    bar_offsets = offsets_of([len(plan.bars) for plan, _ in distinct.values()])
    chord_offsets = offsets_of([len(plan.chords) for plan, _ in distinct.values()])
    progress = np.zeros(len(headers), PROGRESS)
    progress["bar"] = [(header.meter or COMMON_TIME).bar for header in headers]
    progress["plan_start"] = bar_offsets[own]
    progress["plan_stop"] = bar_offsets[own + 1]
    progress["chords_start"] = chord_offsets[own]
    progress["chords_stop"] = chord_offsets[own + 1]

    bars = np.empty(bar_offsets[-1], BAR)
    chords: list[tuple[Chord, int]] = []
    for start, (plan, tonic) in zip(bar_offsets, distinct.values(), strict=False):
        bars[start : start + len(plan.bars)] = plan.bars
        chords += [(chord, tonic) for chord in plan.chords]
    onsets = np.array([chord.onset for chord, _ in chords], np.int64)
    tones = np.array([chord_bits(chord.name, tonic) for chord, tonic in chords], np.int64)
    return progress, views, Setting(np.array(durations, np.int64), bars, onsets, tones)


@lru_cache(4096)
def chord_bits(name: str, tonic: int) -> int:
    """A bit for each tone of a chord, of which the lowest is for the tonic. No chord gives 0."""
    tones = int(tone_masks([name])[0])
    return (tones << 12 | tones) >> tonic & 0xFFF


@lru_cache(256)
def _mode_bits(key: Key) -> int:
    return sum(1 << step for step in key.steps)


class Observed(NamedTuple):
    """One tune as one of the two mixtures sees it."""

    views: Ints
    """Shape (events, columns): the viewpoints before each event."""
    values: Ints
    """What came: the symbol, or the pitch."""


def observe_tunes(tunes: Melodies, durations: Ints) -> tuple[list[Observed], list[Observed]]:
    """Each tune's events with their symbols, and its notes with their pitches.

    A tune has the plan that can be read from it.
    """
    headers = [tunes.headers[index] for index in tunes.header_index.tolist()]
    origins = first_downbeats(tunes).tolist()
    plans = []
    for row, bar in enumerate(tunes.bar_lengths().tolist()):
        notes = slice(*tunes.offsets[row : row + 2])
        onsets = tunes.onsets[notes]
        bars = read_bars(tunes.pitches[notes], onsets, bar, origins[row], onsets[-1] // bar + 1)
        plans.append(Plan(bars, headers[row].chords))
    progress, views, setting = begin(headers, plans, durations)

    events, owners = events_of(tunes, opening_rest=True)
    offsets = offsets_of(np.bincount(owners))
    by_symbol = []
    by_pitch = []
    for row in range(len(tunes)):
        own = slice(*offsets[row : row + 2])
        pitches = events.pitch[own]
        seen = np.empty(len(pitches), VIEWS)
        arguments = (progress[row], views[row], np.empty(len(pitches), NOTE), setting)
        call_compiled(_follow, *arguments, pitches, events.duration[own], seen)
        sounding = pitches != REST
        by_symbol.append(Observed(as_numbers(seen), seen["symbol"] + ~sounding))
        by_pitch.append(Observed(as_numbers(seen)[sounding], pitches[sounding]))
    return by_symbol, by_pitch


@kernel
def _follow(
    progress: Array,
    views: Array,
    notes: Array,
    setting: Setting,
    pitches: Ints,
    durations: Ints,
    seen: Array,
) -> None:
    """Takes one melody's records through its events, and copies `views` to `seen` at each."""
    for event in range(len(pitches)):
        observe(progress, views, notes, setting)
        set_duration(progress, views, setting.durations, durations[event])
        seen[event] = views
        add_event(progress, views, notes, pitches[event], durations[event])
