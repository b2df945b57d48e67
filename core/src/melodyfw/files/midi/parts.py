"""Which part is the melody."""

from collections.abc import Sequence

import numpy as np

from melodyfw.errors import UserError
from melodyfw.files.midi.names import name_evidence
from melodyfw.files.midi.performance import Part
from melodyfw.music.ragged import Array, Floats, Ragged, offsets_of, ranks

__all__ = ["choose_part", "name_evidence"]


def choose_part(parts: Sequence[Part], track: int | str | None, channel: int | None) -> Part:
    """The likeliest melody among the parts on the named track and channel."""
    by_word = isinstance(track, str) and all(
        track.casefold() != part.name.casefold() for part in parts
    )
    named = [
        part
        for part in parts
        if track in (None, part.track)
        or str(track).casefold() == part.name.casefold()
        or (by_word and str(track).casefold() in part.name.casefold().split())
        if channel in (None, part.channel)
    ]
    if not named:
        wanted = {"track": track, "channel": channel}
        where = ", ".join(f"{word} {value}" for word, value in wanted.items() if value is not None)
        raise UserError(f"It has no notes on {where}. It has: {'; '.join(map(str, parts[:16]))}.")
    if len(named) == 1:
        return named[0]
    return named[int(np.argmax(_likelihoods(named)))]


def _likelihoods(parts: Sequence[Part]) -> Floats:
    """A melody is one line, on top and in a singable register. It moves, mostly by step.

    The weights are rounded from a conditional logit on pop songs, chorales and quartets.
    """
    firsts = [np.flatnonzero(np.diff(part.onsets, prepend=-1) > 0.04) for part in parts]
    pairs = list(zip(parts, firsts, strict=True))
    pitches = np.concatenate([np.maximum.reduceat(part.pitches, at) for part, at in pairs])
    onsets = np.concatenate([part.onsets[at] for part, at in pairs])
    tops = Ragged(pitches, offsets_of([len(at) for at in firsts]))
    steps = tops.diff()
    in_chords = 1 - tops.lengths / [len(part.pitches) for part in parts]
    moments, count = ranks(np.rint(12 * onsets).astype(int))
    highest = np.zeros(count, int)
    np.maximum.at(highest, moments, pitches)
    covered = tops.mean_of(pitches < highest[moments])  # begins together with a higher note
    repeats = np.nan_to_num(steps.mean_of(steps.values == 0))  # as sung words bring
    spans = Ragged(onsets, tops.offsets).diff()
    unevenness = _deviations(spans, np.log(spans.values.clip(0.1, 4)))  # fills mix runs and holds
    after_intro = onsets[tops.offsets[:-1]] - onsets.min() > 8
    return np.asarray(
        30 * np.sign([name_evidence(part.name) for part in parts])
        - 25 * np.minimum(in_chords, 0.15)
        - 3 * covered
        - 9 * np.maximum(covered - 0.4, 0)
        + 0.25 * np.minimum(tops.mean_of(pitches), 68)
        - 2 * np.maximum(2 - _deviations(tops, pitches), 0)
        - 0.5 * np.clip(np.nan_to_num(steps.mean_of(abs(steps.values))) - 3, 0, 4)
        + 3 * np.minimum(repeats, 0.25)
        - 2 * unevenness
        + 2 * after_intro
        + 1.2 * np.log(tops.lengths)
    )


def _deviations(rows: Ragged, values: Array) -> Floats:
    return np.nan_to_num(np.sqrt(rows.mean_of((values - rows.spread(rows.mean_of(values))) ** 2)))
