"""What is known when a note is chosen, as one row of integers a note. -1 is "there is none".

Only PITCH and KIND belong to the note itself. KIND, its length, is chosen first.
"""

from typing import NamedTuple

import numpy as np

from melodyfw import QUARTER, Floats, Ints
from melodyfw.compiling import kernel
from melodyfw_markov.viewpoints import form as plan

PITCH, KIND, ONSET, CHORD, GAP, ZERO, TONIC, MODE, BEAT, BAR_NUMBER, IN_BAR = range(11)
LAST, BEFORE_LAST, LAST_KIND, STEP, CONTOUR, DEGREE, FIRST, FROM_FIRST = range(11, 19)
HEARD_TONIC, HEARD_MODE, HEARD_DEGREE, CENTRE, HEIGHT, HEADROOM, LEGROOM = range(19, 26)
LEFT, TO_END, LIKENESS, SAME_RHYTHM, CEILING, FLOOR, SPAN, TO_CEILING = range(26, 34)
LEVEL, TO_LEVEL, AHEAD, C, SIGNATURE, IN_SIGNATURE, IN_PHRASE, MATCH, MATCH_RUN = range(34, 43)
BAR_FIRST, PHRASE_FIRST, BEAT_AGO, HIGHEST, LOWEST = range(43, 48)
ECHO_BARS = (1, 2, 4, 8, 0)  # the last is whichever bar the form names
ECHOES, ECHO_WIDTH = 48, 7
E_NOTE, E_PITCH, E_STEP, E_KIND, E_RUN, E_STEP_RUN, E_KIND_RUN = range(ECHO_WIDTH)
SOURCE = ECHOES + 4 * ECHO_WIDTH
WIDTH = SOURCE + ECHO_WIDTH

# Krumhansl and Kessler's (1982) probe-tone ratings, major and minor.
_RATINGS = np.array(
    [
        [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
        [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
    ]
)
_FIT = np.log(_RATINGS / _RATINGS.sum(axis=1, keepdims=True))


_SCALE = np.array([1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1])
KEYS = 36  # 24 keys, then 12 signatures


class Setting(NamedTuple):
    bar: int
    origin: int
    tonic: int
    mode: int
    form: Ints
    """With no rows for a listener, who cannot know it."""


@kernel
def observe(rows: Ints, t: int, setting: Setting, keys: Floats) -> None:
    """Fills row `t` from the rows before it. `keys` adds up how well each key fits."""
    row, (bar, origin, tonic, mode, form) = rows[t], setting
    number = row[ONSET] // bar
    row[TONIC:] = -1
    row[ZERO], row[C], row[TONIC], row[MODE], row[IN_BAR] = 0, 0, tonic, mode, 0
    row[BEAT], row[BAR_NUMBER], row[STEP] = bar << 24 | row[ONSET] % bar, (number - origin) % 8, 999
    if t:
        old = rows[t - 1]
        last = row[LAST] = old[PITCH]
        row[BEFORE_LAST], row[LAST_KIND], row[FIRST] = old[LAST], old[KIND], rows[0, PITCH]
        row[IN_BAR] = old[IN_BAR] + 1 if old[ONSET] // bar == number else 0
        row[DEGREE], row[FROM_FIRST] = (last - tonic) % 12, last - rows[0, PITCH]
        row[HEADROOM] = row[LEGROOM] = 0
        if t > 1:
            step = row[STEP] = last - old[LAST]
            row[CONTOUR] = np.sign(step) * (1 + (abs(step) > 2)) + 2
            row[HEADROOM], row[LEGROOM] = max(old[HEADROOM] - step, 0), max(old[LEGROOM] + step, 0)
        waited = row[ONSET] - old[ONSET]
        breath = t > 1 and waited >= 2 * (old[ONSET] - rows[t - 2, ONSET]) and waited > QUARTER
        row[IN_PHRASE] = 0 if breath else max(old[IN_PHRASE], 0) + waited
        _hear_key(row, keys, np.sqrt(min(waited / QUARTER, 4)) + (t == 1))
        row[BAR_FIRST] = last if not old[IN_BAR] else old[BAR_FIRST]
        row[PHRASE_FIRST] = last if old[IN_PHRASE] <= 0 else old[PHRASE_FIRST]
        row[BEAT_AGO] = old[BEAT_AGO] if old[ONSET] % QUARTER else last
        row[HIGHEST], row[LOWEST] = last + row[HEADROOM], last - row[LEGROOM]
        if not len(form):
            _match(rows, t)
        row[CENTRE] = round(rows[max(t - 16, 0) : t, PITCH].mean())
        row[HEIGHT] = last - row[CENTRE]
    for echo in range(len(ECHO_BARS)):
        lag = ECHO_BARS[echo] if echo < 4 or not len(form) else form[number, plan.LAG]
        _echo(rows, t, ECHOES + echo * ECHO_WIDTH, lag * bar)
    if len(form):
        planned = form[number]
        row[LEFT] = max(planned[plan.NOTES] - row[IN_BAR], 1)
        row[TO_END] = min(row[LEFT] + planned[plan.LATER], 4)
        row[LIKENESS] = planned[plan.LIKENESS] if row[SOURCE + E_KIND] >= 0 else -1
        row[SAME_RHYTHM] = planned[plan.SAME_RHYTHM]
        row[CEILING], row[FLOOR] = planned[plan.CEILING], planned[plan.FLOOR]
        row[SPAN], row[TO_CEILING] = row[CEILING] - row[FLOOR], row[CEILING] - row[LAST]
        row[LEVEL], row[TO_LEVEL] = planned[plan.LEVEL], planned[plan.LEVEL] - row[LAST]
        if number + 1 < len(form) and 3 <= form[number + 1, plan.LIKENESS] <= plan.EXACT:
            start = (number + 1 - form[number + 1, plan.LAG]) * bar
            note = np.searchsorted(rows[:t, ONSET], start)
            row[AHEAD] = rows[note, PITCH] if note < t else -1


@kernel
def _hear_key(row: Ints, keys: Floats, weight: float) -> None:
    for key in range(24):
        keys[key] += weight * _FIT[key // 12, (row[LAST] - key) % 12]
    row[HEARD_MODE], row[HEARD_TONIC] = divmod(keys[:24].argmax(), 12)
    row[HEARD_DEGREE] = 12 * row[HEARD_MODE] + (row[LAST] - row[HEARD_TONIC]) % 12
    for major in range(12):  # it forgets, to follow a change of key; the keys break ties
        step = (row[LAST] - major) % 12
        keys[24 + major] = 0.93 * keys[24 + major] + _SCALE[step] + 0.1 * weight * _FIT[0, step]
    row[SIGNATURE] = keys[24:].argmax()
    row[IN_SIGNATURE] = (row[LAST] - row[SIGNATURE]) % 12


@kernel
def _match(rows: Ints, t: int) -> None:
    """What came after the earlier passage that is most like the last eight notes."""
    best = 0.0
    for other in range(t - 1, max(t - 200, 0), -1):
        likeness, weight = 0.5 * (rows[other, BEAT] == rows[t, BEAT]), 1.0
        for back in range(min(8, other)):
            ours, theirs = rows[t - back], rows[other - back]
            likeness += weight * (
                (ours[LAST] == theirs[LAST]) + 0.4 * (ours[LAST_KIND] == theirs[LAST_KIND])
            )
            weight *= 0.8
        if likeness > best:
            best, rows[t, MATCH], rows[t, MATCH_RUN] = (
                likeness,
                rows[other, PITCH],
                int(2 * likeness),
            )


@kernel
def _echo(rows: Ints, t: int, at: int, ticks: int) -> None:
    """The note that was sounding so many ticks ago, and how long the melody has followed it."""
    row, time = rows[t], rows[t, ONSET] - ticks
    if not t or not ticks or time < rows[0, ONSET]:
        return
    old, note = rows[t - 1], t - 1
    if at != SOURCE:
        note = max(old[at + E_NOTE], 0)
    while rows[note, ONSET] > time:
        note -= 1
    while rows[note + 1, ONSET] <= time:
        note += 1
    row[at + E_NOTE], row[at + E_PITCH] = note, rows[note, PITCH]
    if rows[note, ONSET] == time:
        row[at + E_KIND] = rows[note, KIND]
        row[at + E_STEP] = row[LAST] + rows[note, PITCH] - rows[note, LAST] if note else -1
        row[at + E_RUN] = min(max(old[at + E_RUN], 0) + 1, 6) * (old[PITCH] == old[at + E_PITCH])
        row[at + E_STEP_RUN] = min(max(old[at + E_STEP_RUN], 0) + 1, 4) * (
            abs(old[PITCH] - old[at + E_STEP]) < 2
        )
        row[at + E_KIND_RUN] = min(max(old[at + E_KIND_RUN], 0) + 1, 8) * (
            old[KIND] == old[at + E_KIND]
        )


@kernel
def observe_all(rows: Ints, setting: Setting) -> None:
    keys = np.zeros(KEYS)
    for t in range(len(rows)):
        observe(rows, t, setting, keys)
