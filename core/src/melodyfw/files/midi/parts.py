"""Which part is the melody."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError
from melodyfw.files.midi import names
from melodyfw.files.midi.lyrics import sung_parts
from melodyfw.files.midi.names import name_evidence
from melodyfw.files.midi.performance import TOGETHER, Part, Syllable
from melodyfw.files.repairs import doubtful
from melodyfw.music.ragged import Array, Floats, Ragged, offsets_of, ranks

__all__ = ["choose_part", "name_evidence"]

# Evidence in nats, to add to that of the notes. A band's "Choir" is often a pad of chords.
_BY_NAME = {
    names.MELODY: 45,
    names.TOP_VOICE: 35,
    names.VOICE: 30,
    names.PERHAPS: 3,
    0: 0,
    names.AGAINST: -30,
}
_SUNG = 33
_ACCOMPANIES = -15
_CLOSE = 1.0  # a runner-up this near is more than a third as likely as the winner


def choose_part(
    parts: Sequence[Part],
    track: int | str | None,
    channel: int | None,
    syllables: Sequence[Syllable] = (),
) -> Part:
    """The likeliest melody among the parts on the named track and channel.

    If there were several parts, its repairs say which was taken.
    """
    candidates = [part for part in _on_track(parts, track) if channel in (None, part.channel)]
    if not candidates:
        wanted = {"track": track, "channel": channel}
        where = ", ".join(f"{word} {value}" for word, value in wanted.items() if value is not None)
        raise UserError(f"It has no notes on {where}. It has: {'; '.join(map(str, parts[:16]))}.")
    if len(parts) == 1:
        return parts[0]
    best, rival = _best_and_rival(candidates, syllables)
    if rival:
        repair = doubtful(f"guessed the melody's part: {best}, and not {rival}")
    else:
        repair = f"took {best} as the melody, of {len(parts)} parts"
    return evolve(best, repairs=(repair, *best.repairs))


def _on_track(parts: Sequence[Part], track: int | str | None) -> list[Part]:
    """Those on the track with this number or name, or failing that with this word in its name."""
    if track is None:
        return list(parts)
    name = str(track).casefold()
    exact = [part for part in parts if track == part.track or name == part.name.casefold()]
    if exact or isinstance(track, int):
        return exact
    return [part for part in parts if name in part.name.casefold().split()]


def _best_and_rival(
    parts: Sequence[Part], syllables: Sequence[Syllable]
) -> tuple[Part, Part | None]:
    """A rival is nearly as likely as the best part, and does not merely double it."""
    if len(parts) == 1:
        return parts[0], None
    scores = _likelihoods(parts) + _outside_evidence(parts, syllables)
    first, *others = np.argsort(-scores, kind="stable")
    best = parts[first]
    for other in others:
        close = scores[first] - scores[other] < _CLOSE
        if close and not np.array_equal(best.pitches % 12, parts[other].pitches % 12):
            return best, parts[other]
    return best, None


def _outside_evidence(parts: Sequence[Part], syllables: Sequence[Syllable]) -> list[int]:
    """What names and lyrics say of each part."""
    grades = [name_evidence(part.label) for part in parts]
    sung = sung_parts(parts, syllables)
    evidence = []
    for part, grade in zip(parts, grades, strict=True):
        if part in sung:  # even if it is named "Bass"
            evidence.append(_SUNG + max(_BY_NAME[grade], 0))
        elif grade == 0 and max(grades) > 0 and names.names_chordal_instrument(part.label):
            evidence.append(_ACCOMPANIES)
        else:
            evidence.append(_BY_NAME[grade])
    return evidence


def _likelihoods(parts: Sequence[Part]) -> Floats:
    """A melody is one line, on top and in a singable register. It moves, mostly by step.

    The weights are rounded from a conditional logit on pop songs, chorales and quartets.
    """
    firsts = [np.flatnonzero(np.diff(part.onsets, prepend=-1) > TOGETHER) for part in parts]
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
        -25 * np.minimum(in_chords, 0.15)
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
