"""Why the HMM, or evolution, wrote a note."""

from collections.abc import Mapping

import numpy as np

from melodyfw import Key, Melodies, Melody
from melodyfw.models import Reason
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Floats
from melodyfw.music.sounding import chords_at
from melodyfw_hmm_gp.fitness.agents import Band, consensus

_MIDDLE_C = 60


def chord_names(melody: Melody) -> list[str]:
    """The chord under which each note begins."""
    batch = Melodies.of(melody)
    codes, names = chords_at(batch, batch.by_melody(batch.onsets))
    return [names[code] for code in codes]


def hmm_reason(weights: Floats, before: int, key: Key) -> Reason:
    """From the weights of the moves out of one state: semitones above the tonic, then silence."""
    tonic = _MIDDLE_C + key.tonic
    names = [pitch_name(tonic + semitones, key.signature)[:-1] for semitones in range(12)]
    names.append("rest")
    probabilities = (weights / weights.sum()).tolist()
    options = {name: share for name, share in zip(names, probabilities, strict=True) if share}
    because = (
        "The HMM chose the pitch class, with the later chords in view; the octave is the nearest."
    )
    return Reason(f"after {names[before]}", options, because)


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
