"""Where bars, beats and eighths fall, as a table that a melody moves through step by step."""

from collections.abc import Sequence
from math import lcm
from typing import NamedTuple

import numpy as np

from melodyfw import Header, Meter
from melodyfw.music.ragged import Array, Ints
from melodyfw.music.time import COMMON_TIME
from melodyfw_modal_tree import windows


class Pulse(NamedTuple):
    """Steps in the bar. Those after a melody's last change of metre form a loop."""

    marks: Array
    """Shape (places, 4), as `windows.marks` gives them."""
    following: Ints
    """The place of the next step."""


def pulse_of(headers: Sequence[Header], tick: int) -> tuple[Pulse, Ints]:
    """One table for all these melodies, and the place where each begins."""
    starts: dict[object, int] = {}
    marks = [np.empty((0, windows.MARKS), bool)]
    following: list[int] = []
    for header in headers:
        metres = (header.meter, header.meter_changes)
        if metres not in starts:
            start = len(following)
            starts[metres] = start
            own_marks, loop = _marks_until_repeat(header, tick)
            marks.append(own_marks)
            following.extend(range(start + 1, start + len(own_marks)))
            following.append(start + loop)
    places = [starts[header.meter, header.meter_changes] for header in headers]
    pulse = Pulse(np.concatenate(marks), np.array(following, np.int64))
    return pulse, np.array(places, np.int64)


def _marks_until_repeat(header: Header, tick: int) -> tuple[Array, int]:
    """The marks of each step, and the step to go back to after the last."""
    meter: Meter = header.meter or COMMON_TIME
    metres = [(meter, 0), *header.meter_changes]
    last_meter, last_onset = metres[-1]
    loop = -(-last_onset // tick)
    times = np.arange(0, loop * tick + lcm(last_meter.bar, tick), tick)
    marks = np.empty((len(times), windows.MARKS), bool)
    for current, onset in metres:
        later = times >= onset
        marks[later] = windows.marks((times[later] - onset) % current.bar, meter)
    return marks, loop
