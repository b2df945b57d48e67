"""From streams of tokens to melodies of the requested length."""

from collections.abc import Callable, Sequence

import numpy as np

from melodyfw import Array, Codec, Ints, Melodies, Request, Tokens

Stream = Callable[[int], Tokens]
"""Gives the next so many tokens of every melody, as columns of shape (melodies, notes)."""

RESTART = "restart"
"""An optional column: true where the stream had to start afresh."""


def compose(streams: Sequence[Stream], codec: Codec, request: Request) -> tuple[Melodies, int]:
    """The melodies, and the number of restarts within them."""
    primer = request.primer
    opening = np.array(primer.notes if primer else [], np.int64).reshape(-1, 3)
    start = request.start
    if request.length:
        blocks = [_draw(streams, request.length - len(opening))]
    else:
        blocks = _fill(streams, (request.ticks or 0) - start)
    tokens = {name: _beside([block[name] for block in blocks]) for name in blocks[0]}
    durations = tokens["duration"]
    spans = durations + tokens["rest"]
    onsets = np.cumsum(spans, axis=1)
    onsets -= spans
    columns = [codec.pitches(tokens, primer.notes[-1].pitch if primer else None), onsets, durations]
    restarts = tokens.get(RESTART, 0)
    if primer:
        onsets += start
        given = (np.broadcast_to(column, (request.count, len(column))) for column in opening.T)
        columns = [_beside(pair) for pair in zip(given, columns, strict=True)]
    melodies = Melodies.from_grid(columns[0], columns[1], columns[2], request.header)
    if request.ticks:
        return melodies.until(request.ticks), int(np.sum(restarts * (onsets < request.ticks)))
    return melodies, int(np.sum(restarts))


def _draw(streams: Sequence[Stream], notes: int) -> Tokens:
    tokens: Tokens = {}
    for stream in streams:
        drawn = stream(notes)
        if RESTART in drawn and RESTART in tokens:
            drawn[RESTART] = np.add(drawn[RESTART], tokens[RESTART], dtype=np.int8)
        tokens |= drawn
    return tokens


def _fill(streams: Sequence[Stream], ticks: int) -> list[Tokens]:
    """Draws on until the slowest melody is long enough. Redrawing would favour long notes."""
    blocks: list[Tokens] = []
    elapsed: Ints = np.zeros(1, np.int64)
    drawn, notes = 0, 8
    while (missing := ticks - elapsed.min()) > 0:
        if drawn:
            notes = max(8, int(missing * drawn / elapsed.mean()))
        blocks.append(block := _draw(streams, notes))
        elapsed = elapsed + (block["duration"] + block["rest"]).sum(axis=1)
        drawn += notes
    return blocks


def _beside(blocks: Sequence[Array]) -> Array:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
