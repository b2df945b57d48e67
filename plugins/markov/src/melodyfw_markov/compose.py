"""From tunes to streams of tokens, and from those to melodies of the requested length."""

from collections.abc import Callable, Sequence

import numpy as np

from melodyfw import Array, Codec, Ints, Melodies, Request, Tokens, Training, ranks

Stream = Callable[[int, Array], Tokens]
"""Gives the next so many tokens of every melody, as columns of shape (melodies, notes).

It is told which melodies still want any, and may give the others anything.
"""

RESTART = "restart"
"""An optional column: true where the stream had to start afresh."""


def compose(streams: Sequence[Stream], codec: Codec, request: Request) -> tuple[Melodies, int]:
    """The melodies, and the number of restarts within them."""
    primer = request.primer
    opening = np.array(primer.notes if primer else [], np.int64).reshape(-1, 3)
    start = request.start
    if request.length:
        blocks = [_draw(streams, request.length - len(opening), np.ones(request.count, bool))]
    else:
        blocks = _fill(streams, request.count, (request.ticks or 0) - start)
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


def _draw(streams: Sequence[Stream], notes: int, wanted: Array) -> Tokens:
    tokens: Tokens = {}
    for stream in streams:
        drawn = stream(notes, wanted)
        if RESTART in drawn and RESTART in tokens:
            drawn[RESTART] = np.add(drawn[RESTART], tokens[RESTART], dtype=np.int8)
        tokens |= drawn
    return tokens


def _fill(streams: Sequence[Stream], count: int, ticks: int) -> list[Tokens]:
    """Draws on until the slowest melody is long enough. Redrawing would favour long notes."""
    blocks: list[Tokens] = []
    elapsed: Ints = np.zeros(count, np.int64)
    drawn, notes = 0, 8
    while (missing := ticks - elapsed.min()) > 0:
        if drawn:
            notes = max(8, int(missing * drawn / elapsed.mean()))
        blocks.append(block := _draw(streams, notes, elapsed < ticks))
        elapsed = elapsed + (block["duration"] + block["rest"]).sum(axis=1)
        drawn += notes
    return blocks


def _beside(blocks: Sequence[Array]) -> Array:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)


def streams_of(training: Training) -> tuple[Codec, list[Tokens]]:
    """The tunes' tokens, stream by stream."""
    assert training.codec
    tokens = training.codec.encode(training.tunes)
    return training.codec, [
        {name: tokens[name] for name in names} for names in training.codec.streams
    ]


def alphabet_of(tokens: Tokens) -> tuple[Tokens, Ints]:
    """The distinct tokens, and the place of each token among them."""
    codes, _ = ranks(*tokens.values())
    examples = np.unique(codes, return_index=True)[1]
    return {name: column[examples] for name, column in tokens.items()}, codes
