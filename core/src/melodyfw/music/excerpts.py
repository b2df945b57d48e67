"""Where an excerpt of a melody may begin."""

import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Ints


def first_downbeats(melodies: Melodies) -> Ints:
    """The bar line at which each melody gets going, after any pickup."""
    bars = melodies.bar_lengths()
    return np.asarray((melodies.by_melody(melodies.onsets).first(0) + bars // 2) // bars * bars)
