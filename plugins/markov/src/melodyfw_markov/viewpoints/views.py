"""The viewpoints: what is known of a melody when its next event is chosen.

A melody has one `PROGRESS` record, one `VIEWS` record, and a `NOTE` record for each note so far.
Each event takes three calls in turn: `observe`, `set_duration` and `add_event`.

An event's symbol is twice the place of its duration among the model's, plus 1 for a rest. All
durations that the model does not know share the next place.
"""

from typing import Any, NamedTuple

import numpy as np

from melodyfw import QUARTER
from melodyfw.compiling import kernel
from melodyfw.music.ragged import Array, Ints
from melodyfw.request import REST
from melodyfw_markov.viewpoints.plan import CLOSE, EXACT, NONE

ECHO_LAGS = (1, 2, 4, 8)
"""In bars. An echo is the note that sounded so long ago."""
SOURCE = len(ECHO_LAGS)
"""The place of one more echo, in the bar that the plan names."""
NO_INTERVAL = 999

_ECHOES = SOURCE + 1
_FAR_FROM_END = 4  # notes
_NOTES_IN_CENTRE = 16
_MATCH_NOTES = 8
_MATCH_REACH = 200  # notes
_MATCH_DECAY = 0.8
_SIGNATURE_DECAY = 0.93

# Krumhansl and Kessler's (1982) probe-tone ratings, major and minor.
_RATINGS = np.array(
    [
        [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
        [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
    ]
)
_LOG_RATINGS = np.log(_RATINGS / _RATINGS.sum(axis=1, keepdims=True))
_MAJOR_SCALE = np.array([1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1])

# A field with several values holds the latest first, or else one for each echo.
VIEWS = np.dtype(
    [
        ("zero", np.int64),  # the anchor of a pitch or a symbol that is counted as it is
        ("c", np.int64),  # the anchor of a pitch class
        # The notes so far.
        ("pitches", np.int64, 9),
        ("intervals", np.int64, 5),
        ("contours", np.int64, 3),  # a leap down, a step down, a unison, a step up or a leap up
        ("note_symbols", np.int64, 2),
        ("symbols", np.int64, 8),  # of notes and rests
        ("after_rest", np.int64),
        ("pitches_on_beats", np.int64, 3),  # as it stood at each note: the last pitch on a beat
        # Register.
        ("first_pitch", np.int64),
        ("above_first", np.int64),  # this and the like are of the last pitch
        ("highest", np.int64),
        ("below_highest", np.int64),
        ("lowest", np.int64),
        ("above_lowest", np.int64),
        ("centre", np.int64),  # the mean of the recent pitches
        ("above_centre", np.int64),
        ("first_in_bar", np.int64),
        ("first_in_phrase", np.int64),
        # Time.
        ("beat", np.int64),  # the place in the bar, together with the bar's length
        ("bar_of_eight", np.int64),
        ("notes_in_bar", np.int64),
        ("ticks_in_phrase", np.int64),
        # The key as the notes so far suggest it.
        ("heard_tonic", np.int64),
        ("heard_mode", np.int64),
        ("heard_degrees", np.int64, 3),
        ("signature", np.int64),  # the tonic of the major scale that holds the recent notes best
        ("steps", np.int64, 5),  # semitones above that
        # The key and the chord as the header states them.
        ("tonic", np.int64),
        ("mode", np.int64),
        ("degrees", np.int64, 3),
        ("chord", np.int64),  # a bit for each of its tones, counted from the tonic
        ("tonic_under_chord", np.int64),  # this and the next are NONE where there is no chord
        ("pitch_under_chord", np.int64),
        # Earlier passages.
        ("echo_pitch", np.int64, _ECHOES),
        ("echo_by_interval", np.int64, _ECHOES),  # where the echo's interval would lead now
        ("echo_symbol", np.int64, _ECHOES),  # NONE unless an event began just then
        ("echo_is_in_step", np.int64, _ECHOES),
        ("pitches_echoed", np.int64, _ECHOES),  # how many in a row have followed the echo
        ("intervals_echoed", np.int64, _ECHOES),
        ("symbols_echoed", np.int64, _ECHOES),
        ("match_pitch", np.int64),  # what followed the passage most like the last notes
        ("match_strength", np.int64),
        # The plan. `BAR` explains those that it shares.
        ("notes_left", np.int64),  # in the bar, with this one; 0 where a rest is due
        ("notes_to_end", np.int64),
        ("note_to_target", np.int64),  # the symbol of a note that lasts until `target`
        ("likeness", np.int64),
        ("same_rhythm", np.int64),
        ("level", np.int64),
        ("below_level", np.int64),
        ("ceiling", np.int64),
        ("below_ceiling", np.int64),
        ("floor", np.int64),
        ("span", np.int64),
        ("next_opening", np.int64),  # the pitch that will open the next bar, if that is known
        # Known once the duration is chosen, so only for the pitch.
        ("symbol", np.int64),
        ("notes_after", np.int64),  # in the bar
        ("notes_before_end", np.int64),  # 0 for the last note
    ]
)

PROGRESS = np.dtype(
    [
        ("bar", np.int64),  # ticks
        ("length", np.int64),  # the notes asked for, or 0
        ("plan_start", np.int64),  # this and the next three are places in `Setting`
        ("plan_stop", np.int64),
        ("chords_start", np.int64),
        ("chords_stop", np.int64),
        ("time", np.int64),
        ("notes", np.int64),
        ("events", np.int64),
        ("latest", np.int64),  # the plan begins no note in this bar after this time
        ("target", np.int64),  # where the plan's next note begins, after those that are left
        ("breathes", np.int64),
        ("closes", np.int64),
        ("key_fits", np.float64, 24),  # the major keys, and then the minor
        ("signature_fits", np.float64, 12),
    ]
)

NOTE = np.dtype(
    [
        ("pitch", np.int64),
        ("onset", np.int64),
        ("end", np.int64),
        ("beat", np.int64),
        ("ticks_in_phrase", np.int64),
        ("symbol", np.int64),
        ("rest_symbol", np.int64),  # of the rest after it, or NONE
    ]
)


class Setting(NamedTuple):
    """What some melodies share, and never change."""

    durations: Ints
    """Sorted: those that have a symbol of their own."""
    plans: Array
    """The `BAR` records of all the plans, end to end."""
    chord_onsets: Ints
    chord_tones: Ints


@kernel
def symbol_of(durations: Ints, duration: int) -> int:
    """The symbol of a note that lasts so many ticks."""
    place = count_up_to(durations, duration)
    if place and durations[place - 1] == duration:
        return 2 * (place - 1)
    return 2 * len(durations)


@kernel
def count_up_to(values: Ints, limit: int) -> int:
    """How many of some sorted numbers are no larger than a limit."""
    return int(np.searchsorted(values, limit, "right"))


@kernel
def observe(progress: Any, views: Any, notes: Array, setting: Setting) -> None:
    """Fills the viewpoints that depend on the time at which the next event begins."""
    time = progress.time
    bar = progress.bar
    onsets = notes["onset"][: progress.notes]
    views.beat = (bar << 24) + time % bar
    entry = onsets[0] if len(onsets) else time
    first_full_bar = (entry + bar // 2) // bar  # a late entry is a pickup
    views.bar_of_eight = (time // bar - first_full_bar) % 8
    views.notes_in_bar = len(onsets) - count_up_to(onsets, time // bar * bar - 1)
    views.ticks_in_phrase = _ticks_in_phrase(notes, progress.notes, time)

    start = progress.chords_start
    begun = count_up_to(setting.chord_onsets[start : progress.chords_stop], time)
    views.chord = setting.chord_tones[start + begun - 1] if begun else 0
    views.tonic_under_chord = views.tonic if views.chord else NONE
    views.pitch_under_chord = views.pitches[0] if views.chord else NONE

    for echo in range(SOURCE):
        _find_echo(views, notes, onsets, echo, time - ECHO_LAGS[echo] * bar)
    _find_match(views, notes, progress.notes)
    if progress.plan_stop > progress.plan_start:
        _read_plan(progress, views, notes, setting)


@kernel
def _ticks_in_phrase(notes: Array, count: int, time: int) -> int:
    """A phrase begins after a wait of more than a quarter note, and twice the wait before it."""
    if not count:
        return NONE
    last = notes[count - 1]
    wait = time - last.onset
    if count > 1 and wait > QUARTER and wait >= 2 * (last.onset - notes[count - 2].onset):
        return 0
    return int(max(last.ticks_in_phrase, 0) + wait)


@kernel
def _find_echo(views: Any, notes: Array, onsets: Ints, echo: int, time: int) -> None:
    """Fills one echo from the last note that had begun by an earlier time."""
    number = count_up_to(onsets, time) - 1
    views.echo_pitch[echo] = NONE
    views.echo_by_interval[echo] = NONE
    views.echo_symbol[echo] = NONE
    views.echo_is_in_step[echo] = 0
    if number < 0:
        return
    note = notes[number]
    views.echo_pitch[echo] = note.pitch
    if note.end == time:
        views.echo_symbol[echo] = note.rest_symbol
    if note.onset == time:
        views.echo_symbol[echo] = note.symbol
        views.echo_is_in_step[echo] = 1
        if number:
            views.echo_by_interval[echo] = views.pitches[0] + note.pitch - notes[number - 1].pitch


@kernel
def _find_match(views: Any, notes: Array, count: int) -> None:
    """Finds the earlier note whose lead-in is most like the last notes, in pitch and rhythm."""
    best = 0.0
    views.match_pitch = NONE
    for candidate in range(count - 1, max(count - _MATCH_REACH, 0), -1):
        similarity = 0.5 if notes[candidate].beat == views.beat else 0.0
        weight = 1.0
        for back in range(1, min(_MATCH_NOTES, candidate) + 1):
            ours = notes[count - back]
            theirs = notes[candidate - back]
            similarity += weight * (ours.pitch == theirs.pitch)
            similarity += weight * 0.4 * (ours.symbol == theirs.symbol)
            weight *= _MATCH_DECAY
        if similarity > best:
            best = similarity
            views.match_pitch = notes[candidate].pitch
    views.match_strength = int(2 * best)


@kernel
def _read_plan(progress: Any, views: Any, notes: Array, setting: Setting) -> None:
    """Fills the plan's viewpoints. They go by the time, so a melody that strays finds its way back.

    Past the end of the plan, its last bar stands for every other.
    """
    bar = progress.bar
    bar_line = progress.time // bar * bar
    place = min(progress.plan_start + progress.time // bar, progress.plan_stop - 1)
    planned = setting.plans[place]
    onsets = notes["onset"][: progress.notes]
    delay = planned.lag * bar
    has_source = delay > 0 and not planned.is_pasted
    _find_echo(views, notes, onsets, SOURCE, progress.time - delay if has_source else -1)
    views.likeness = planned.likeness if views.echo_is_in_step[SOURCE] else NONE
    views.same_rhythm = planned.same_rhythm

    _count_notes_left(progress, views, onsets, planned)
    views.note_to_target = symbol_of(setting.durations, progress.target - progress.time)
    views.level = planned.level
    views.below_level = planned.level - views.pitches[0]
    views.ceiling = planned.ceiling
    views.below_ceiling = planned.ceiling - views.pitches[0]
    views.floor = planned.floor
    views.span = planned.ceiling - planned.floor

    views.next_opening = NONE
    if place + 1 < progress.plan_stop:
        following = setting.plans[place + 1]
        views.next_opening = following.opening
        if following.opening == NONE and CLOSE <= following.likeness <= EXACT:
            number = count_up_to(onsets, bar_line + bar - following.lag * bar - 1)
            if number < len(onsets):
                views.next_opening = notes[number].pitch


@kernel
def _count_notes_left(progress: Any, views: Any, onsets: Ints, planned: Any) -> None:
    """Fills `notes_left` and `notes_to_end`, and the times in `progress` that go with them."""
    bar = progress.bar
    bar_line = progress.time // bar * bar
    progress.latest = bar_line + planned.latest
    progress.target = bar_line + planned.next_entry
    progress.breathes = planned.breathes
    progress.closes = planned.closes

    wanted = planned.notes
    if planned.same_rhythm == EXACT:  # as many as its source turned out to have
        before = bar_line - planned.lag * bar - 1
        wanted = (count_up_to(onsets, before + bar) - count_up_to(onsets, before)) or wanted
    left = max(wanted - views.notes_in_bar, 0)
    to_end = left + planned.notes_later
    if progress.length:
        to_end = progress.length - progress.notes
        left = min(left, to_end)
        progress.closes = to_end <= left
        if progress.closes:
            progress.target = bar_line + bar
            progress.breathes = True
    if progress.time >= progress.latest:
        left = min(left, 1)
    if left and not views.notes_in_bar and progress.time < bar_line + planned.entry:
        if not views.after_rest:
            left = 0
            progress.target = bar_line + planned.entry
            progress.breathes = False
    elif views.after_rest or progress.breathes:
        left = max(left, 1)
    views.notes_left = left
    views.notes_to_end = min(max(to_end, 1), _FAR_FROM_END)


@kernel
def set_duration(progress: Any, views: Any, durations: Ints, duration: int) -> None:
    """Fills the viewpoints that depend on how many ticks the next note lasts."""
    views.symbol = symbol_of(durations, duration)
    views.notes_after = max(views.notes_left - 1, 0)
    views.notes_before_end = views.notes_to_end - 1
    fills_bar = progress.time % progress.bar + duration >= progress.bar
    if fills_bar:
        views.notes_after = 0
        if progress.closes and not progress.length:
            views.notes_before_end = 0


@kernel
def add_event(progress: Any, views: Any, notes: Array, pitch: int, duration: int) -> None:
    """Adds a note or a `REST` to the melody. `notes` must have room for one more."""
    is_rest = pitch == REST
    symbol = views.symbol + is_rest
    _push(views.symbols, symbol)
    views.after_rest = is_rest
    for echo in range(_ECHOES):
        follows = symbol == views.echo_symbol[echo]
        views.symbols_echoed[echo] = _streak(views.symbols_echoed[echo], follows, 8)
    if not is_rest:
        note = notes[progress.notes]
        note.pitch = pitch
        note.onset = progress.time
        note.end = progress.time + duration
        note.beat = views.beat
        note.ticks_in_phrase = views.ticks_in_phrase
        note.symbol = symbol
        note.rest_symbol = NONE
        progress.notes += 1
        _hear_key(progress, views, pitch, duration)
        _hear_register(progress, views, notes, pitch)
        _hear_pitch(progress, views, pitch)
    elif progress.notes:
        notes[progress.notes - 1].rest_symbol = symbol
    progress.events += 1
    progress.time += duration


@kernel
def _push(latest_first: Ints, value: int) -> None:
    for place in range(len(latest_first) - 1, 0, -1):
        latest_first[place] = latest_first[place - 1]
    latest_first[0] = value


@kernel(inline="always")
def _streak(length: int, goes_on: bool, longest: int) -> int:
    return min(length + 1, longest) if goes_on else 0


@kernel
def _hear_pitch(progress: Any, views: Any, pitch: int) -> None:
    for echo in range(_ECHOES):
        is_same = pitch == views.echo_pitch[echo]
        is_near = abs(pitch - views.echo_by_interval[echo]) <= 1
        views.pitches_echoed[echo] = _streak(views.pitches_echoed[echo], is_same, 6)
        views.intervals_echoed[echo] = _streak(views.intervals_echoed[echo], is_near, 4)
    if progress.notes > 1:
        interval = pitch - views.pitches[0]
        size = 2 if abs(interval) > 2 else 1
        _push(views.intervals, interval)
        _push(views.contours, 2 + np.sign(interval) * size)
    is_on_beat = progress.time % QUARTER == 0
    _push(views.pitches_on_beats, pitch if is_on_beat else views.pitches_on_beats[0])
    _push(views.pitches, pitch)
    _push(views.degrees, (pitch - views.tonic) % 12)
    _push(views.note_symbols, views.symbol)


@kernel
def _hear_register(progress: Any, views: Any, notes: Array, pitch: int) -> None:
    if progress.notes == 1:
        views.first_pitch = pitch
        views.lowest = pitch
    if not views.notes_in_bar:
        views.first_in_bar = pitch
    if views.ticks_in_phrase <= 0:
        views.first_in_phrase = pitch
    recent = notes["pitch"][max(progress.notes - _NOTES_IN_CENTRE, 0) : progress.notes]
    views.centre = round(recent.sum() / len(recent))
    views.highest = max(views.highest, pitch)
    views.lowest = min(views.lowest, pitch)
    views.above_first = pitch - views.first_pitch
    views.above_centre = pitch - views.centre
    views.below_highest = views.highest - pitch
    views.above_lowest = pitch - views.lowest


@kernel
def _hear_key(progress: Any, views: Any, pitch: int, duration: int) -> None:
    """Long notes and the first note say most about the key."""
    weight = np.sqrt(min(duration / QUARTER, 4))
    if progress.notes == 1:
        weight += 1
    for key in range(24):
        progress.key_fits[key] += weight * _LOG_RATINGS[key // 12, (pitch - key) % 12]
    views.heard_mode, views.heard_tonic = divmod(progress.key_fits.argmax(), 12)
    _push(views.heard_degrees, 12 * views.heard_mode + (pitch - views.heard_tonic) % 12)

    # The signature forgets, so that it follows a change of key. The ratings only break ties.
    for tonic in range(12):
        step = (pitch - tonic) % 12
        progress.signature_fits[tonic] *= _SIGNATURE_DECAY
        progress.signature_fits[tonic] += _MAJOR_SCALE[step] + 0.1 * weight * _LOG_RATINGS[0, step]
    views.signature = progress.signature_fits.argmax()
    _push(views.steps, (pitch - views.signature) % 12)


def as_numbers(views: Array) -> Ints:
    """The same memory as some `VIEWS` records, with shape (records, columns)."""
    return views.view(np.int64).reshape(len(views), VIEWS.itemsize // np.int64().itemsize)
