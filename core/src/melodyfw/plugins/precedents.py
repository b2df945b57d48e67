"""Helps a generator that learns from tokens to explain its notes."""

from collections import Counter

import numpy as np

from melodyfw.models import GIVEN, Reason
from melodyfw.music.bars import whereabouts
from melodyfw.music.batch import Melodies
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import ranks
from melodyfw.music.time import quarters_text
from melodyfw.plugins.protocols import Tokens
from melodyfw.request import Request


def token_name(tokens: Tokens, place: int, signature: int) -> str:
    def word(column: str, value: int) -> str:
        if column == "rest":
            return f"rest {quarters_text(value)}" if value else ""
        if column == "duration":
            return quarters_text(value)
        return pitch_name(value, signature) if column == "pitch" else f"{column} {value}"

    return ":".join(filter(None, (word(name, int(tokens[name][place])) for name in tokens)))


def precedents(
    ours: Tokens, theirs: Tokens, tunes: Melodies, order: int, request: Request
) -> list[Reason]:
    """For each of our tokens, what follows its context in the tunes, whose tokens are `theirs`."""
    known, signature = len(tunes.pitches), request.key.signature
    both = {name: np.concatenate([theirs[name], ours[name]]) for name in theirs}
    codes, _ = ranks(*both.values())
    depth, reasons = tunes.by_melody(tunes.pitches).places(), []
    for place in range(known, len(codes)):
        met, length = np.arange(known), 0
        while length < min(order, place - known):
            closer = met[
                (depth[met] > length) & (codes[met - length - 1] == codes[place - length - 1])
            ]
            if not len(closer):
                break
            met, length = closer, length + 1
        _, firsts, counts = np.unique(codes[met], return_index=True, return_counts=True)
        options: Counter[str] = Counter()
        for first, count in zip(met[firsts], counts, strict=True):
            options[token_name(both, first, signature)] += count / len(met)
        before = " ".join(token_name(both, at, signature) for at in range(place - length, place))
        if len(same := met[codes[met] == codes[place]]):
            tune, bar = whereabouts(tunes, same[0])
            because = (
                f"Seen in {len(same):,} of {len(met):,} such places, first in {tune}, bar {bar}."
            )
        else:
            because = (
                "No training tune goes on so: it follows a restart or a rest, or was made to fit."
            )
        reasons.append(Reason(f"After {before}" if before else "With no context", options, because))
    given = len(request.primer.notes) if request.primer else 0
    return [GIVEN] * given + reasons[given:]
