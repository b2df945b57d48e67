"""The two loops that numba compiles. `goto` is a `Clock`'s, and `graph` an `Automaton`'s.

`weights` has the shape (moments, symbols, durations), and `beta` (moments and the end, states).
The last symbol is the rest.
"""

from typing import NamedTuple

import numpy as np

from melodyfw.compiling import kernel
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.trie import SYMBOLS
from melodyfw_constrained.decoding.automaton import Graph


class CopyLimit(NamedTuple):
    """The arrays of a `Passages`. A `depth` of 0 stands for no limit."""

    keys: Ints
    first_child: Ints
    links: Ints
    depths: Ints
    depth: int
    any_key: bool


class Cursors(NamedTuple):
    """Where each of many melodies stands."""

    moments: Ints
    states: Ints
    nodes: Ints
    """In the trie of copied passages."""
    pitches: Ints
    """The last that sounded, or -1."""


@kernel
def backward(goto: Ints, weights: Floats, graph: Graph, beta: Floats, scales: Floats) -> None:
    """Fills in `beta[moment, state]`, the weight of all ways to finish, from its last row.

    Each row is kept at a largest value of 1, with the logarithm of its factor in `scales`. The
    scales are also worked into `weights`, so that a draw needs no logarithms.
    """
    first_edge, targets, probabilities, steps, symbols = graph
    rest = weights.shape[1] - 1
    durations_are_open = len(steps) > 0 and steps[0] < 0
    onward = np.zeros(len(symbols))  # of entering each state, with any duration
    for moment in range(len(goto) - 1, -1, -1):
        scale = _rescale(goto[moment], weights[moment], scales)
        if durations_are_open:
            _sum_over_durations(goto[moment], weights[moment], symbols, beta, onward)
        largest = 0.0
        for state in range(len(symbols)):
            total = 0.0
            for edge in range(first_edge[state], first_edge[state + 1]):
                target = targets[edge]
                if durations_are_open:
                    total += probabilities[edge] * onward[target]
                    continue
                weight = weights[moment, symbols[target], steps[edge]]
                if weight > 0:
                    after = goto[moment, int(symbols[target] == rest), steps[edge]]
                    total += probabilities[edge] * weight * beta[after, target]
            beta[moment, state] = total
            largest = max(largest, total)
        if largest > 0:
            beta[moment] /= largest
            weights[moment] /= largest
            scales[moment] = scale + np.log(largest)


@kernel
def _rescale(goto: Ints, weights: Floats, scales: Floats) -> float:
    """Brings one moment's events to the largest scale among those that follow, and gives that."""
    scale = -np.inf
    for after in goto.ravel():
        if after >= 0:
            scale = max(scale, scales[after])
    rest = len(weights) - 1
    for step in range(goto.shape[1]):
        for kind in range(2):
            after = goto[kind, step]
            is_alive = after >= 0 and scales[after] > -np.inf
            factor = np.exp(scales[after] - scale) if is_alive else 0.0
            for symbol in range(rest * kind, rest + kind):
                weights[symbol, step] *= factor
    return float(scale)


@kernel
def _sum_over_durations(
    goto: Ints, weights: Floats, symbols: Ints, beta: Floats, onward: Floats
) -> None:
    rest = len(weights) - 1
    onward[:] = 0
    for step in range(goto.shape[1]):
        by_symbol = weights[:, step].copy()
        if by_symbol.any():
            after_note = beta[goto[0, step]]
            after_rest = beta[goto[1, step]]
            for state, symbol in enumerate(symbols):
                finishing = after_rest[state] if symbol == rest else after_note[state]
                onward[state] += by_symbol[symbol] * finishing


@kernel
def draw(
    rng: np.random.Generator,
    goto: Ints,
    weights: Floats,
    graph: Graph,
    beta: Floats,
    onward: Floats,
    alphabet: tuple[Ints, Ints],
    limit: CopyLimit,
    cursors: Cursors,
    tries: int,
    notes: Ints,
    lengths: Ints,
) -> None:
    """Writes `notes` (pitch, ticks from the start, duration) and a length for each cursor.

    The cursors' states are moved on. A melody that copies too much is begun again, and after
    `tries` its length is -1. `onward` comes as zeros in the shape of `beta`. It remembers the
    weight of entering a state with any duration, so that later draws pass over it in one step.
    """
    pitches, durations = alphabet
    written = 0
    for row in range(len(lengths)):
        lengths[row] = -1
        can_finish = beta[cursors.moments[row], cursors.states[row]] > 0
        for _ in range(tries if can_finish else 0):
            moment = cursors.moments[row]
            state = cursors.states[row]
            node = cursors.nodes[row]
            previous = cursors.pitches[row]
            time = 0
            length = 0
            failed = False
            while moment < len(goto) and not failed:
                uniform = rng.random()
                state, step = _choose(goto, weights, graph, beta, onward, moment, state, uniform)
                if state < 0:
                    failed = True
                    break
                pitch = pitches[graph.symbols[state]]
                moment = goto[moment, int(pitch < 0), step]
                if pitch >= 0:
                    notes[written + length, 0] = pitch
                    notes[written + length, 1] = time
                    notes[written + length, 2] = durations[step]
                    length += 1
                    if limit.depth and (previous >= 0 or not limit.any_key):
                        symbol = pitch - previous + 128 if limit.any_key else pitch % 12
                        node = _follow(limit, node, symbol)
                        failed = limit.depths[node] >= limit.depth
                    previous = pitch
                time += durations[step]
            if not failed:
                cursors.states[row] = state
                lengths[row] = length
                written += length
                break


@kernel(inline="always")
def _choose(
    goto: Ints,
    weights: Floats,
    graph: Graph,
    beta: Floats,
    onward: Floats,
    moment: int,
    state: int,
    uniform: float,
) -> tuple[int, int]:
    """The next state and duration, or -1 if rounding carries the draw past the last event."""
    first_edge, targets, probabilities, steps, symbols = graph
    rest = weights.shape[1] - 1
    left = uniform * beta[moment, state]
    for edge in range(first_edge[state], first_edge[state + 1]):
        target = targets[edge]
        known = probabilities[edge] * onward[moment, target]
        if 0 < known <= left:
            left -= known
            continue
        symbol = symbols[target]
        is_open = steps[edge] < 0
        total = 0.0
        for step in range(max(steps[edge], 0), weights.shape[2] if is_open else steps[edge] + 1):
            weight = weights[moment, symbol, step]
            if weight > 0:
                total += weight * beta[goto[moment, int(symbol == rest), step], target]
                if probabilities[edge] * total > left:
                    return target, step
        left -= probabilities[edge] * total
        if is_open:
            onward[moment, target] = total
    return -1, -1


@kernel(inline="always")
def _follow(limit: CopyLimit, node: int, symbol: int) -> int:
    """`Trie.step` for one node."""
    while True:
        for child in range(limit.first_child[node], limit.first_child[node + 1]):
            if limit.keys[child] == node * SYMBOLS + symbol:
                return child
        if node == 0:
            return 0
        node = limit.links[node]
