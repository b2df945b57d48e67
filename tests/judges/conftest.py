import numpy as np
import pytest

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Melody, Meter


def made_up(count, seed):
    """Tunes of eight bars, in which the first four come again."""
    rng, tunes = np.random.default_rng(seed), []
    for number in range(count):
        degrees = np.cumsum(rng.integers(-2, 3, 32)) + 35
        pitches = np.tile(degrees // 7 * 12 + np.array([0, 2, 4, 5, 7, 9, 11])[degrees % 7], 2)
        notes = [
            (int(p), n * QUARTER // 2, QUARTER // 2) for n, p in enumerate(pitches.clip(1, 120))
        ]
        tunes.append(
            Melody(notes=notes, key=Key(0), meter=Meter(4, 4), name=f"tune {seed}.{number}")
        )
    return Melodies.of(tunes)


@pytest.fixture
def corpus():
    melodyfw.convert(made_up(300, seed=0), "corpus.json")
    return "corpus.json"
