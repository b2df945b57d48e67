"""Counts of every context, of any length, in a suffix automaton; and PPM's chances from them.

A state stands for all the contexts that end at the same places. Its link leads to shorter ones.
The last symbol of the alphabet separates tunes, and stands for any that is unknown.
"""

from typing import NamedTuple

import numpy as np

from melodyfw import Floats, Ints
from melodyfw.compiling import kernel

LINK, LENGTH, COUNT = range(3)
_BIAS = 2


class Automaton(NamedTuple):
    moves: Ints
    states: Ints
    ends: Ints
    """The state of the whole text, and the number of states."""


@kernel
def _empty(length: int, size: int) -> Automaton:
    states = np.zeros((2 * length + 2, 3), np.int32)
    states[0, LINK] = -1
    return Automaton(np.zeros((len(states), size + 1), np.int32), states, np.array([0, 1]))


@kernel
def _append(text: Automaton, symbol: int) -> None:
    moves, states, ends = text
    state, new = ends[0], ends[1]
    states[new, LENGTH], ends[0], ends[1] = states[state, LENGTH] + 1, new, new + 1
    while state >= 0 and not moves[state, symbol]:
        moves[state, symbol], state = new, states[state, LINK]
    if state >= 0:
        old = states[new, LINK] = moves[state, symbol]
        if states[old, LENGTH] > states[state, LENGTH] + 1:
            twin, ends[1] = ends[1], ends[1] + 1
            moves[twin], states[twin] = moves[old], states[old]
            states[twin, LENGTH] = states[state, LENGTH] + 1
            states[old, LINK] = states[new, LINK] = twin
            while state >= 0 and moves[state, symbol] == old:
                moves[state, symbol], state = twin, states[state, LINK]
    while new > 0:
        states[new, COUNT], new = states[new, COUNT] + 1, states[new, LINK]


@kernel
def learn(symbols: Ints, size: int) -> Automaton:
    text = _empty(len(symbols), size)
    for symbol in symbols:
        _append(text, symbol)
    return text


@kernel
def _chances(text: Automaton, state: int, order: int) -> Floats:
    """Escape method C, interpolated, with exclusion. With no `order` it is PPM*."""
    moves, states, size = text.moves, text.states, text.moves.shape[1] - 1
    if order >= 0:
        while state and states[states[state, LINK], LENGTH] >= order:
            state = states[state, LINK]
    else:  # from the shortest context that has only one successor, if there is one
        while state and np.count_nonzero(moves[states[state, LINK], :size]) <= 1:
            state = states[state, LINK]
    chances, escape, distinct = np.zeros(size), 1.0, 0
    while state >= 0:
        total = distinct = 0
        for symbol in range(size):
            if moves[state, symbol]:
                distinct += 1
                total += 0 if chances[symbol] else states[moves[state, symbol], COUNT]
        if total:
            for symbol in range(size):
                chances[symbol] += escape * states[moves[state, symbol], COUNT] / (total + distinct)
            escape *= distinct / (total + distinct)
        state = states[state, LINK]
    chances += escape / (size + 1 - distinct)
    return np.asarray(chances / chances.sum())


@kernel
def _weighed(chances: Floats) -> Floats:
    """Their logarithms, and last a weight that is greater the surer they are."""
    found, entropy = np.empty(len(chances) + 1), 1e-9
    for symbol, chance in enumerate(chances):
        found[symbol] = np.log(chance)
        entropy -= chance * found[symbol]
    found[-1] = entropy**-_BIAS
    return found


@kernel
def follow(
    corpus: Automaton, rows: Ints, order: int, long: bool, short: bool, dice: Floats
) -> Floats:
    """Draws the last symbols of each row, one for each of its dice.

    With no dice, it gives the chances at every place. Those of both memories are their geometric
    mean, in which the surer counts for more.
    """
    size, length, drawn = corpus.moves.shape[1] - 1, rows.shape[1], dice.shape[1]
    found, chances = np.empty((0 if drawn else rows.size, size)), np.empty(size)
    known = {0: _weighed(_chances(corpus, 0, order))}  # melodies meet the same states
    for number, row in enumerate(rows):
        state, own = 0, _empty(length if short else 0, size)
        for place in range(length):
            if not drawn or place >= length - drawn:
                if long and state not in known:
                    known[state] = _weighed(_chances(corpus, state, order))
                second = _weighed(_chances(own, own.ends[0], order)) if short else known[state]
                first, total = known[state] if long else second, 0.0
                share = first[-1] / (first[-1] + second[-1])
                for symbol in range(size):
                    chances[symbol] = np.exp(share * first[symbol] + (1 - share) * second[symbol])
                    total += chances[symbol]
                if drawn:
                    row[place], left = 0, total * dice[number, place - length + drawn] - chances[0]
                    while left > 0 and row[place] < size - 1:
                        row[place] += 1
                        left -= chances[row[place]]
                else:
                    found[number * length + place] = chances / total
            symbol = row[place]
            while state and not corpus.moves[state, symbol]:
                state = corpus.states[state, LINK]
            state = corpus.moves[state, symbol] if symbol < size else 0
            if short:
                _append(own, symbol)
    return found
