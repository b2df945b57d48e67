"""Whether a recording keeps to the beats that its file declares."""

import numpy as np

from melodyfw.music.ragged import Floats

_FEWEST_ONSETS = 12
_DIVISIONS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16])
_PHASES = 40  # places in a beat at which onsets are counted
_NEAR = 4  # of those places, on either side, count as the same moment

# Set by comparing POP909's bare MIDI files with their annotated beats.
_PLAINLY_ON_BEAT = 0.4
_RIVAL = 1.7
_LOOSE_FIT = 0.4


def is_off_beat(onsets: Floats) -> bool:
    """Whether few of these times, in beats from a bar line, fall on a beat, and either
    they gather elsewhere in the beat (a late start) or they fit no division of it (a free tempo).
    """
    if len(onsets) < _FEWEST_ONSETS:
        return False
    phases = np.floor(onsets * _PHASES).astype(int) % _PHASES
    shares = np.bincount(phases, minlength=_PHASES) / len(onsets)
    windows = np.arange(_PHASES)[:, None] + np.arange(-_NEAR, _NEAR)
    nearby = shares[windows % _PHASES].sum(axis=1)
    on_beat = nearby[0]
    if on_beat >= _PLAINLY_ON_BEAT:
        return False
    # 1 if every onset lies on a division of the beat, and about 0 if they fall anywhere.
    fit = np.cos(2 * np.pi * onsets[:, None] * _DIVISIONS).mean(axis=0).max()
    if fit < _LOOSE_FIT:
        return True
    # A narrower window, since one that holds two neighbouring fast notes would beat the beat's.
    places = np.rint(onsets * _PHASES / _NEAR).astype(int) % (_PHASES // _NEAR)
    commonest = np.bincount(places).max() / len(onsets)
    return bool(commonest > _RIVAL * on_beat)
