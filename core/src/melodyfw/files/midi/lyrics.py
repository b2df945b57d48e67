"""Which parts are sung, from where the syllables fall."""

from collections.abc import Sequence

import numpy as np

from melodyfw.files.midi.performance import TOGETHER, Part, Syllable
from melodyfw.music.ragged import Floats

_FEWEST_SYLLABLES = 4
_NEAR = 0.15  # quarter notes between a syllable and its note
_LEAST_MATCH = 0.5
_SAME_TRACK = 0.25
_AS_GOOD = 0.15


def sung_parts(parts: Sequence[Part], syllables: Sequence[Syllable]) -> list[Part]:
    """The parts whose notes the lyrics match best. Several do if they share a rhythm."""
    times = np.unique([syllable.time for syllable in syllables])
    if len(times) < _FEWEST_SYLLABLES:
        return []
    tracks = {syllable.track for syllable in syllables}
    matches = {}
    for part in parts:
        onsets = part.onsets[np.diff(part.onsets, prepend=-1) > TOGETHER]
        match = _match(onsets, times)
        if match < _LEAST_MATCH:
            continue
        if part.track in tracks:
            matches[part] = match + _SAME_TRACK
        elif 2 * len(onsets) > len(part.onsets):  # chords on every beat also meet many syllables
            matches[part] = match
    best = max(matches.values(), default=0)
    return [part for part, match in matches.items() if match > best - _AS_GOOD]


def _match(onsets: Floats, syllables: Floats) -> float:
    """The F-measure of the syllables that have a note, and the notes that have a syllable.

    Notes before the first syllable and after the last do not count against a part.
    """
    during = onsets[(onsets >= syllables[0] - _NEAR) & (onsets <= syllables[-1] + _NEAR)]
    nearest_after = np.append(during, np.inf)[np.searchsorted(during, syllables - _NEAR)]
    met = np.unique(nearest_after[nearest_after <= syllables + _NEAR])
    return 2 * len(met) / (len(during) + len(syllables))
