"""Why the HMM, or evolution, wrote a note."""

from collections.abc import Mapping

import numpy as np

from melodyfw import Floats, Ints, Key, Melodies, Melody, Reason, chords_at, pitch_name
from melodyfw_hmm_gp.fitness.agents import Band, consensus


def chord_names(melody: Melody) -> list[str]:
    batch = Melodies.of(melody)
    codes, names = chords_at(batch, batch.by_melody(batch.onsets))
    return [names[code] for code in codes]


def hmm_reason(weights: Floats, output: Ints, before: int, chord: str, key: Key) -> Reason:
    """States are semitones above the tonic, and then silence."""
    names = [*(pitch_name(60 + key.tonic + n, key.signature)[:-1] for n in range(12)), "rest"]
    chances = (weights[output, before] / weights[output, before].sum()).tolist()
    because = (
        "The HMM chose the pitch class, with the later chords in view; the octave is the nearest."
    )
    return Reason(
        f"Over {chord}, after {names[before]}", dict(zip(names, chances, strict=True)), because
    )


def agents_reason(
    measures: Mapping[str, Floats], bands: Mapping[str, Band], weights: Mapping[str, float]
) -> Reason:
    """A phrase is chosen whole, so its notes share a reason."""
    content = {
        name: float(consensus(measures, {name: band}, {})[0])
        for name, band in bands.items()
        if weights.get(name, 1)
    }
    worst = min(content, key=content.__getitem__)
    low, high, _ = bands[worst]
    because = (
        f"Evolved as a phrase. The least content agent is {worst}: it finds "
        f"{np.nan_to_num(measures[worst][0]):.2f}, and wants {low:.2f} to {high:.2f}."
    )
    return Reason("", content, because, "Agents' contentment")
