"""The fast path of the chains and `random`: from streams of tokens to whole melodies."""

from collections.abc import Callable, Sequence

import numpy as np

from melodyfw import Melodies, Request
from melodyfw.music.ragged import Array, Ints
from melodyfw.plugins import Codec, Tokens

Stream = Callable[[int], Tokens]
"""Gives the next so many tokens of every melody, as columns of shape (melodies, notes)."""

RESTART = "restart"
"""An optional column: true where the stream had to start afresh."""

_SMALLEST_BLOCK = 8  # notes that are drawn at once to fill some bars


def compose(streams: Sequence[Stream], codec: Codec, request: Request) -> tuple[Melodies, int]:
    """The melodies, and the number of restarts within them."""
    given = request.primer.notes if request.primer else ()
    if request.length:
        blocks = [_draw(streams, request.length - len(given))]
    else:
        blocks = _fill(streams, request.count, (request.ticks or 0) - request.start)
    tokens = {name: _beside([block[name] for block in blocks]) for name in blocks[0]}

    pitches = codec.pitches(tokens, given[-1].pitch if given else None)
    durations = tokens["duration"]
    spans = durations + tokens["rest"]
    onsets = np.cumsum(spans, axis=1)
    onsets -= spans
    if given:
        onsets += request.start
    restarts = tokens.get(RESTART, 0)
    if request.ticks:
        restarts = restarts * (onsets < request.ticks)

    if given:
        opening = np.broadcast_to(np.array(given, np.int64), (request.count, len(given), 3))
        pitches = _beside([opening[:, :, 0], pitches])
        onsets = _beside([opening[:, :, 1], onsets])
        durations = _beside([opening[:, :, 2], durations])
    melodies = Melodies.from_grid(pitches, onsets, durations, request.header)
    if request.ticks:
        melodies = melodies.until(request.ticks)
    return melodies, int(np.sum(restarts))


def _draw(streams: Sequence[Stream], notes: int) -> Tokens:
    tokens: Tokens = {}
    for stream in streams:
        drawn = stream(notes)
        if RESTART in drawn and RESTART in tokens:
            drawn[RESTART] = np.add(drawn[RESTART], tokens[RESTART], dtype=np.int8)
        tokens |= drawn
    return tokens


def _fill(streams: Sequence[Stream], count: int, ticks: int) -> list[Tokens]:
    """Draws on until the slowest melody is long enough. Redrawing would favour long notes."""
    blocks: list[Tokens] = []
    elapsed: Ints = np.zeros(count, np.int64)
    drawn = 0
    while elapsed.min() < ticks:
        notes = _SMALLEST_BLOCK
        if drawn:
            missing = ticks - elapsed.min()
            notes = max(notes, int(missing * drawn / elapsed.mean()))
        block = _draw(streams, notes)
        blocks.append(block)
        elapsed = elapsed + (block["duration"] + block["rest"]).sum(axis=1)
        drawn += notes
    return blocks


def _beside(blocks: Sequence[Array]) -> Array:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
