"""Does the melody end at home?"""

from typing import Literal

import numpy as np
from attrs import frozen

from melodyfw import Blame, Criterion, Floats, Melodies, hookimpl, option
from melodyfw.music.modulation import final_tonics
from melodyfw.music.ragged import Ints

C_SHARP, D, F_SHARP, G, A = 1, 2, 6, 7, 9


@frozen
class Tonic:
    rule: Literal["key", "paper"] = option(
        "key", "The melody's own key, or the study's choice between G and D."
    )


def tonic(melodies: Melodies, options: Tonic) -> Floats:
    """1 if the last note is the tonic of the key then in force, in any octave, and otherwise 0."""
    if options.rule == "paper":
        tonics = _g_or_d(melodies)
    else:
        tonics = final_tonics(melodies)
    at_home = melodies.by_melody(melodies.pitches).last() % 12 == tonics
    return np.where((melodies.lengths > 0) & (tonics >= 0), at_home, np.nan)


def _g_or_d(melodies: Melodies) -> Ints:
    """D if the last eight notes hold two C sharps, two Ds, and an A or F sharp."""
    notes = melodies.by_melody(melodies.pitches % 12)
    counts = notes.counts(12, notes.places() >= notes.spread(notes.lengths - 8))
    in_d = (counts[:, C_SHARP] >= 2) & (counts[:, D] >= 2) & (counts[:, A] + counts[:, F_SHARP] > 0)
    return np.where(in_d, D, G)


def blame(melodies: Melodies, options: Tonic) -> Blame:
    last = np.arange(len(melodies.pitches))[::-1] == 0
    return Blame(last & (tonic(melodies, options)[0] == 0), "the last note is not the tonic")


@hookimpl
def melodyfw_criteria() -> list[Criterion]:
    return [
        Criterion(
            "tonic",
            "Ends on the tonic.",
            measure=tonic,
            options=Tonic,
            blame=blame,
            unit="0 or 1",
            better="higher",
            undefined="with no notes",
        )
    ]
