"""Which part is the melody."""

import re
from collections.abc import Sequence

import numpy as np

from melodyfw.errors import UserError
from melodyfw.files.midi.performance import Part

_MELODY = re.compile(r"(?i)melod|vocal|\bvoice\b|\bvox\b|\blead\b|soprano|\btune\b|旋律|メロディ")
_OTHER = re.compile(r"(?i)chord|accomp|bass|back|harmon(y|ie)|counter|\bpad\b|left|drum|perc")


def name_evidence(name: str) -> int:
    """1 if a part's name says melody, -1 if it says something else, and 0 if it does not say."""
    return -1 if _OTHER.search(name) else int(bool(_MELODY.search(name)))


def choose_part(parts: Sequence[Part], track: int | str | None, channel: int | None) -> Part:
    """The likeliest melody among the parts on the named track and channel."""
    named = [
        part
        for part in parts
        if track in (None, part.track) or str(track).casefold() == part.name.casefold()
        if channel in (None, part.channel)
    ]
    if not named:
        wanted = {"track": track, "channel": channel}
        where = ", ".join(f"{word} {value}" for word, value in wanted.items() if value is not None)
        raise UserError(f"It has no notes on {where}. It has: {'; '.join(map(str, parts[:16]))}.")
    if len(named) == 1:
        return named[0]
    most = max(len(part.pitches) for part in named)
    return max(named, key=lambda part: _likelihood(part, most))


def _likelihood(part: Part, most_notes: int) -> float:
    """A melody is one line, in a singable register and range, moves by small steps, and lasts."""
    firsts = np.flatnonzero(np.diff(part.onsets, prepend=-1) > 0.04)
    top = np.maximum.reduceat(part.pitches, firsts)
    overlaps = np.maximum.accumulate(part.ends)[:-1] - part.onsets[1:] > 0.2
    steps = abs(np.diff(top, append=top[-1]))
    return float(
        10 * name_evidence(part.name)
        - 4 * (1 - len(firsts) / len(part.pitches))
        - 2 * overlaps.sum() / len(part.pitches)
        + 0.12 * min(top.mean(), 74)
        - 0.5 * max(top.std() - 4.5, 0)
        - 1.0 * max(2 - top.std(), 0)
        - 0.5 * max(steps.mean() - 3, 0)
        + 1.2 * np.log(len(firsts) / most_notes)
    )
