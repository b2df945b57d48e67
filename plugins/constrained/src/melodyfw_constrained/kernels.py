"""The two loops that numba compiles. The arrays are those of `Clock` and `Automaton`."""

import numpy as np

from melodyfw import SYMBOLS, Array, Floats, Ints
from melodyfw.compiling import kernel


@kernel
def backward(
    goto: Ints,
    weights: Floats,
    graph: tuple[Ints, Ints, Floats, Ints],
    beta: Floats,
    scales: Floats,
) -> None:
    """Fills in `beta[moment, state]`, the weight of all ways to finish, from its last row.

    Each row is kept at a largest value of 1, with its logarithm in `scales`. The scales are also
    worked into `weights`, so that a draw needs no logarithms.
    """
    first_edge, targets, chances, symbols = graph
    rest = len(weights[0]) - 1
    onward = np.empty(len(symbols))
    for moment in range(len(goto) - 1, -1, -1):
        scale = -np.inf
        for after in goto[moment].ravel():
            if after >= 0:
                scale = max(scale, scales[after])
        onward[:] = 0
        for step in range(len(goto[moment, 0])):
            for symbol in range(rest + 1):
                after = goto[moment, int(symbol == rest), step]
                alive = after >= 0 and scales[after] > -np.inf
                weights[moment, symbol, step] *= np.exp(scales[after] - scale) if alive else 0
            weight = weights[moment, :, step].copy()
            if weight.any():
                note, silence = beta[goto[moment, 0, step]], beta[goto[moment, 1, step]]
                for state, symbol in enumerate(symbols):
                    onward[state] += weight[symbol] * (
                        silence[state] if symbol == rest else note[state]
                    )
        largest = 0.0
        for state in range(len(symbols)):
            total = 0.0
            for edge in range(first_edge[state], first_edge[state + 1]):
                total += chances[edge] * onward[targets[edge]]
            beta[moment, state], largest = total, max(largest, total)
        if largest > 0:
            beta[moment] /= largest
            weights[moment] /= largest
            scales[moment] = scale + np.log(largest)


@kernel
def draw(
    rng: np.random.Generator,
    goto: Ints,
    weights: Floats,
    graph: tuple[Ints, Ints, Floats, Ints],
    beta: Floats,
    alphabet: tuple[Ints, Ints],
    copies: tuple[Ints, Ints, Ints, Ints, int, bool],
    cursors: Ints,
    tries: int,
    notes: Ints,
    lengths: Ints,
) -> None:
    """Writes `notes` (pitch, ticks from the start, duration) and a length for each cursor.

    A cursor is a moment, a state, a node of the copy trie and the last pitch; its state is moved
    on. A melody that copies too much is begun again, and after `tries` its length is -1.
    """
    first_edge, targets, chances, symbols = graph
    pitches, durations = alphabet
    keys, first_child, links, depths, limit, any_key = copies
    rest, written = len(pitches) - 1, 0
    for row in range(len(cursors)):
        lengths[row] = -1
        for _ in range(tries if beta[cursors[row, 0], cursors[row, 1]] > 0 else 0):
            moment, state, node, previous = cursors[row]
            time = length = 0
            while moment < len(goto) and (limit == 0 or depths[node] < limit):
                # If rounding leaves a little over, the last possible event takes it.
                left, target, step = rng.random() * beta[moment, state], -1, -1
                for edge in range(first_edge[state], first_edge[state + 1]):
                    to = targets[edge]
                    kind = int(symbols[to] == rest)
                    for option in range(len(durations)):
                        weight = weights[moment, symbols[to], option]
                        if weight > 0:
                            weight *= chances[edge] * beta[goto[moment, kind, option], to]
                            if weight > 0:
                                left, target, step = left - weight, to, option
                                if left < 0:
                                    break
                    if left < 0:
                        break
                state, pitch = target, pitches[symbols[target]]
                moment = goto[moment, int(pitch < 0), step]
                if pitch >= 0:
                    notes[written + length] = pitch, time, durations[step]
                    length += 1
                    if limit and (previous >= 0 or not any_key):
                        node = _follow(
                            keys,
                            first_child,
                            links,
                            node,
                            pitch - previous + 128 if any_key else pitch,
                        )
                    previous = pitch
                time += durations[step]
            if limit == 0 or depths[node] < limit:
                cursors[row, 1], lengths[row], written = state, length, written + length
                break


@kernel
def _follow(keys: Ints, first_child: Ints, links: Array, node: int, symbol: int) -> int:
    """`Trie.step` for one node."""
    while True:
        for child in range(first_child[node], first_child[node + 1]):
            if keys[child] == node * SYMBOLS + symbol:
                return child
        if node == 0:
            return 0
        node = links[node]
