"""Keeps the tunes in some metres or modes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from melodyfw.errors import UserError, unknown
from melodyfw.music.batch import Melodies
from melodyfw.music.key import MODES
from melodyfw.music.time import Meter


def only(melodies: Melodies, wanted: Sequence[str]) -> Melodies:
    """Tunes in any of the metres named, and in any of the modes named."""
    meters = [str(Meter.parse(word)) for word in wanted if "/" in word]
    modes = [word.lower() for word in wanted if "/" not in word]
    for mode in {*modes} - MODES.keys():
        raise unknown("mode", mode, MODES)
    if not wanted or not len(melodies):
        return melodies
    has_meter = melodies.each(lambda header: str(header.meter or "no metre"))
    has_mode = melodies.each(lambda header: header.key.mode if header.key else "no key")
    keep = np.isin(has_meter, meters or has_meter) & np.isin(has_mode, modes or has_mode)
    if not keep.any():
        kinds = Counter(zip(has_mode, has_meter, strict=True)).most_common(6)
        found = ", ".join(f"{mode} {meter} ({count:,})" for (mode, meter), count in kinds)
        raise UserError(f"No tune is in {' and '.join(wanted)}. The commonest are: {found}.")
    return melodies[keep]
