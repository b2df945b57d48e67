"""The sustain pedal, which keeps a note sounding after its key is let go."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from melodyfw.errors import counted
from melodyfw.files.midi.performance import TOGETHER, Part

# In quarter notes. Pianists lift the pedal within 8 in 99% of POP909's presses. A longer one is a
# controller left on, as in many of its melody tracks, and would erase every rest.
_LONGEST_PRESS = 32


def sustained(part: Part, pedal: Sequence[tuple[float, bool]]) -> Part:
    """The part, with each gap filled for as long as the pedal holds the note before it.

    `pedal` gives the times at which it goes down (True) or up, in order. No note is held past the
    start of the next, and the last one is left as it is.
    """
    if not pedal:
        return part
    times = np.array([time for time, _ in pedal])
    down = np.array([is_down for _, is_down in pedal])
    was_down = np.append(False, down)
    caught = was_down[np.searchsorted(times, part.ends, side="left")]
    presses = np.append(0, times[down & ~was_down[:-1]])
    pressed = presses[np.searchsorted(presses[1:], part.ends, side="left")]
    lifts = np.append(times[~down], part.ends.max())
    lifted = lifts[np.searchsorted(lifts[:-1], part.ends, side="left")]
    caught &= lifted - pressed <= _LONGEST_PRESS
    following = np.searchsorted(part.onsets, part.onsets + TOGETHER, side="right")
    next_onsets = np.append(part.onsets, -np.inf)[following]
    limits = np.minimum(lifted, next_onsets)
    held = caught & (limits > part.ends)
    if not held.any():
        return part
    repair = f"lengthened {counted(int(held.sum()), 'note')} that the sustain pedal holds"
    return evolve(part, ends=np.where(held, limits, part.ends), repairs=(*part.repairs, repair))
