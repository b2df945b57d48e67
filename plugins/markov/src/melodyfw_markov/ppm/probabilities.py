"""PPM's distribution over the next symbol, from one automaton; and the combination of two.

The symbol one past the alphabet separates tunes and stands for any unseen token. It is never
counted as a successor.
"""

import numpy as np

from melodyfw.music.ragged import Array, Floats
from melodyfw_markov.ppm.automaton import NONE, ROOT, lean_kernel

UNBOUNDED = -1
"""The order of PPM*."""
_ENTROPY_BIAS = 2  # a memory's weight is its entropy to minus this power
_LEAST_ENTROPY = 1e-9


@lean_kernel
def _is_deterministic(states: Array, edges: Array, state: int, size: int) -> bool:
    successors = 0
    edge = states[state]["first_edge"]
    while edge != NONE and successors <= 1:
        if edges[edge]["symbol"] < size:
            successors += 1
        edge = edges[edge]["next"]
    return successors <= 1


@lean_kernel
def _starting_state(states: Array, edges: Array, state: int, order: int, size: int) -> int:
    """The longest context within the order. PPM* takes the shortest with only one successor."""
    while state != ROOT:
        shorter = states[state]["link"]
        if order == UNBOUNDED:
            if not _is_deterministic(states, edges, shorter, size):
                break
        elif states[shorter]["length"] < order:
            break
        state = shorter
    return state


@lean_kernel
def interpolate(states: Array, edges: Array, state: int, order: int, out: Floats) -> None:
    """Fills `out` with each symbol's probability: escape method C, interpolated, with exclusion."""
    size = len(out)
    for symbol in range(size):
        out[symbol] = 0
    escape = 1.0
    distinct = 0
    state = _starting_state(states, edges, state, order, size)
    while state != NONE:
        distinct = 0
        total = 0  # of the symbols that no longer context has predicted
        edge = states[state]["first_edge"]
        while edge != NONE:
            symbol = edges[edge]["symbol"]
            if symbol < size:
                distinct += 1
                if out[symbol] == 0:
                    total += states[edges[edge]["target"]]["count"]
            edge = edges[edge]["next"]
        if total:
            one_count = escape / (total + distinct)
            escape = one_count * distinct
            edge = states[state]["first_edge"]
            while edge != NONE:
                symbol = edges[edge]["symbol"]
                if symbol < size:
                    out[symbol] += one_count * states[edges[edge]["target"]]["count"]
                edge = edges[edge]["next"]
        state = states[state]["link"]
    floor = escape / (size + 1 - distinct)
    mass = size * floor
    for symbol in range(size):
        mass += out[symbol]
    scale = 1 / mass
    for symbol in range(size):
        out[symbol] = (out[symbol] + floor) * scale


@lean_kernel
def to_logarithms(probabilities: Floats) -> float:
    """Takes the logarithms in place, and gives a weight that is greater the lower the entropy."""
    entropy = _LEAST_ENTROPY
    last = 1.0
    logarithm = 0.0
    for symbol in range(len(probabilities)):
        if probabilities[symbol] != last:  # unseen symbols are many, and equally likely
            last = probabilities[symbol]
            logarithm = np.log(last)
        probabilities[symbol] = logarithm
        entropy -= last * logarithm
    return entropy**-_ENTROPY_BIAS


@lean_kernel
def combine(
    first: Floats, first_weight: float, second: Floats, second_weight: float, out: Floats
) -> None:
    """Fills `out` with the weighted geometric mean of two distributions, given as logarithms."""
    share = first_weight / (first_weight + second_weight)
    total = 0.0
    for symbol in range(len(out)):
        out[symbol] = np.exp(share * first[symbol] + (1 - share) * second[symbol])
        total += out[symbol]
    for symbol in range(len(out)):
        out[symbol] /= total
