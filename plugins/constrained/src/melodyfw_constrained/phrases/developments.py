"""The ways in which a phrase may develop an earlier one, and how likely each is."""

from typing import NamedTuple

from melodyfw import Request
from melodyfw_constrained.phrases.form import Phrase
from melodyfw_constrained.phrases.techniques import Shift

COPIES = ("repetition", "sequence")
"""The techniques that keep every note in its place."""

_SEQUENCE_STEPS = (-2, -1, 1, 2)
# A copy that ignores new chords seldom fits. It stays possible in case the other breaks a rule.
_FOLLOWS_CHORDS = 0.97


class Development(NamedTuple):
    """A technique, and how it moves the pitches. A new phrase has no technique."""

    technique: str
    shift: Shift


def developments(
    phrase: Phrase, phrases: list[Phrase], request: Request
) -> dict[Development, float]:
    """Each way to write a phrase, with its probability. Over new chords a sequence follows them."""
    techniques = dict.fromkeys(phrase.techniques or ("",))
    weights = {}
    for technique in techniques:
        distances = _SEQUENCE_STEPS if technique == "sequence" else (0,)
        for steps in distances:
            weights[Development(technique, Shift(request.key, (steps,)))] = 1 / len(distances)

    copies = [one for one in weights if one.technique in COPIES]
    if copies and request.chords and phrase.source is not None and phrase.end:
        source = phrases[phrase.source].start - request.origin
        target = phrase.start - request.origin
        ticks = phrase.end - phrase.start
        shift = Shift.with_chords(request.key, request.chords, source, target, ticks)
        if any(shift.steps):
            moved = _FOLLOWS_CHORDS * sum(weights[copy] for copy in copies)
            for copy in copies:
                weights[copy] *= 1 - _FOLLOWS_CHORDS
            following = Development("sequence", shift)
            weights[following] = weights.get(following, 0) + moved

    total = sum(weights.values())
    return {development: weight / total for development, weight in weights.items()}
