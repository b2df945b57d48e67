"""The counts of every context of a text, in a suffix automaton (Blumer and colleagues, 1985).

A state stands for all the contexts that end at the same places, and its link leads to shorter
ones. A state's edges are a linked list, so that the size does not depend on the alphabet. A text of
n symbols has at most 2n states and 3n edges.
"""

from typing import NamedTuple

import numpy as np

from melodyfw.compiling import kernel
from melodyfw.music.ragged import Array, Ints

ROOT = 0
"""The state of the empty context."""
NONE = -1
"""No state, or no edge."""

lean_kernel = kernel(_nrt=False, error_model="numpy")
"""For kernels that allocate no array. Without reference counts, these run twice as fast."""

_STATE = np.dtype([(name, np.int32) for name in ("link", "length", "count", "first_edge")])
_EDGE = np.dtype([(name, np.int32) for name in ("symbol", "target", "next")])
_EXTENT = np.dtype([(name, np.int32) for name in ("last", "states", "edges")])


class Automata(NamedTuple):
    """Some automata, with a row of each array for each. Clear a row before its first use."""

    states: Array
    """The link, the length of the longest context, how often it occurs, and the first edge."""
    edges: Array
    """The symbol, the state that it leads to, and the next edge from the same state."""
    extents: Array
    """The state of the whole text, and the numbers of states and edges in use."""


def allocate(count: int, length: int) -> Automata:
    """Room for so many texts of up to so many symbols."""
    return Automata(
        np.zeros((count, 2 * length + 1), _STATE),
        np.zeros((count, 3 * length + 1), _EDGE),
        np.zeros(count, _EXTENT),
    )


@lean_kernel
def _find_edge(states: Array, edges: Array, state: int, symbol: int) -> int:
    edge: int = states[state]["first_edge"]
    while edge != NONE and edges[edge]["symbol"] != symbol:
        edge = edges[edge]["next"]
    return edge


@lean_kernel
def _add_state(states: Array, extent: Array, link: int, length: int, count: int) -> int:
    state = int(extent["states"])
    extent["states"] += 1
    states[state]["link"] = link
    states[state]["length"] = length
    states[state]["count"] = count
    states[state]["first_edge"] = NONE
    return state


@lean_kernel
def _add_edge(
    states: Array, edges: Array, extent: Array, state: int, symbol: int, target: int
) -> None:
    edge = extent["edges"]
    extent["edges"] += 1
    edges[edge]["symbol"] = symbol
    edges[edge]["target"] = target
    edges[edge]["next"] = states[state]["first_edge"]
    states[state]["first_edge"] = edge


@lean_kernel
def _split(states: Array, edges: Array, extent: Array, state: int, symbol: int, old: int) -> int:
    """Gives the shorter contexts of `old`, which `state` reaches by the symbol, a new state."""
    length = states[state]["length"] + 1
    clone = _add_state(states, extent, states[old]["link"], length, states[old]["count"])
    states[old]["link"] = clone
    edge = states[old]["first_edge"]
    while edge != NONE:
        _add_edge(states, edges, extent, clone, edges[edge]["symbol"], edges[edge]["target"])
        edge = edges[edge]["next"]
    while state != NONE:
        edge = _find_edge(states, edges, state, symbol)
        if edges[edge]["target"] != old:
            break
        edges[edge]["target"] = clone
        state = states[state]["link"]
    return clone


@lean_kernel
def extend(states: Array, edges: Array, extent: Array, symbol: int) -> None:
    """Adds a symbol to one automaton's text."""
    state = int(extent["last"])
    new = _add_state(states, extent, ROOT, states[state]["length"] + 1, 0)
    extent["last"] = new
    while state != NONE and _find_edge(states, edges, state, symbol) == NONE:
        _add_edge(states, edges, extent, state, symbol, new)
        state = states[state]["link"]
    if state != NONE:
        link = edges[_find_edge(states, edges, state, symbol)]["target"]
        if states[link]["length"] > states[state]["length"] + 1:
            link = _split(states, edges, extent, state, symbol, link)
        states[new]["link"] = link
    state = new
    while state != ROOT:  # every ending of the text has now occurred once more
        states[state]["count"] += 1
        state = states[state]["link"]


@lean_kernel
def learn(automata: Automata, row: int, text: Ints) -> None:
    """Clears one automaton, and gives it this text."""
    states = automata.states[row]
    edges = automata.edges[row]
    extent = automata.extents[row]
    extent["states"] = 0
    extent["edges"] = 0
    extent["last"] = _add_state(states, extent, NONE, 0, 0)
    for symbol in text:
        extend(states, edges, extent, symbol)


@lean_kernel
def follow(states: Array, edges: Array, state: int, symbol: int) -> int:
    """The state of the longest context in the text that ends `state`'s followed by the symbol."""
    while state != NONE:
        edge = _find_edge(states, edges, state, symbol)
        if edge != NONE:
            return int(edges[edge]["target"])
        state = states[state]["link"]
    return ROOT
