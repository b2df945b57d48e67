"""The counts of every context of some sequences, in a suffix tree that grows (Ukkonen, 1995).

A context is a node and a depth: it lies on the edge above that node, or at the node itself. Counts
belong to edges, as in Bunton's PPM* (1997) and in IDyOM. When an edge is split, its lower part
inherits its counts. That shows under update exclusion, so the suffix automaton of `ppm` cannot give
IDyOM's figures.
"""

import numpy as np

from melodyfw.music.ragged import Array, Ints
from melodyfw_markov.ppm.automaton import NONE, ROOT, lean_kernel

END = np.iinfo(np.int64).min
"""The symbol that closes a sequence. It is never predicted."""
_LEAF_DEPTH = np.iinfo(np.int32).max

NODE = np.dtype(
    [
        ("symbol", np.int64),  # the first on the edge above
        ("origin", np.int32),  # where the node's context starts in the text
        ("depth", np.int32),
        ("parent", np.int32),
        ("link", np.int32),  # the node of the same context without its first symbol
        ("first_child", np.int32),
        ("sibling", np.int32),
        ("count", np.int32),  # how often the edge was entered
        ("novel_count", np.int32),  # the same, under update exclusion
    ],
    align=True,
)
PLACE = np.dtype(
    [("symbol", np.int64), ("node", np.int32), ("count", np.int32), ("novel_count", np.int32)],
    align=True,
)
"""A symbol of the text, and the context that starts with it and runs to the text's end.

While that context lies inside the edge above `node`, the counts are those that the edge had before
the context entered it. They are the counts of the context's one successor.
"""
EXTENT = np.dtype([("symbols", np.int64), ("nodes", np.int64)])
"""How much of a tree's text, and how many of its nodes, are in use."""


def empty_nodes(capacity: int) -> Array:
    """A root, with room for a text of so many symbols."""
    nodes = np.zeros(2 * capacity + 1, NODE)
    nodes["first_child"][ROOT] = NONE
    return nodes


@lean_kernel
def _child(nodes: Array, node: int, symbol: int) -> int:
    child: int = nodes[node]["first_child"]
    while child != NONE and nodes[child]["symbol"] != symbol:
        child = nodes[child]["sibling"]
    return child


@lean_kernel
def _continued(nodes: Array, text: Array, node: int, depth: int, symbol: int) -> int:
    """The node of a context followed by the symbol, or `NONE` if that has not occurred."""
    if depth == nodes[node]["depth"]:
        return _child(nodes, node, symbol)
    return node if text[nodes[node]["origin"] + depth]["symbol"] == symbol else NONE


@lean_kernel
def shortened(nodes: Array, text: Array, node: int, depth: int) -> int:
    """The node of a context without its first symbol. Its depth is one less."""
    origin = nodes[node]["origin"] + 1
    found: int = nodes[nodes[node]["parent"]]["link"]
    while nodes[found]["depth"] < depth - 1:
        found = _child(nodes, found, text[origin + nodes[found]["depth"]]["symbol"])
    return found


@lean_kernel
def _add_leaf(nodes: Array, extent: Array, parent: int, symbol: int) -> None:
    leaf = nodes[extent["nodes"]]
    leaf["symbol"] = symbol
    leaf["origin"] = extent["symbols"] - nodes[parent]["depth"]
    leaf["depth"] = _LEAF_DEPTH
    leaf["parent"] = parent
    leaf["first_child"] = NONE
    leaf["sibling"] = nodes[parent]["first_child"]
    leaf["count"] = 1
    leaf["novel_count"] = 1
    nodes[parent]["first_child"] = extent["nodes"]
    extent["nodes"] += 1


@lean_kernel
def _split(nodes: Array, text: Array, extent: Array, node: int, depth: int) -> int:
    """Puts a new node on the edge above `node`, at this depth."""
    new = int(extent["nodes"])
    extent["nodes"] += 1
    nodes[new] = nodes[node]
    nodes[new]["depth"] = depth
    nodes[new]["first_child"] = node

    lower = nodes[node]
    parent = nodes[lower["parent"]]
    if parent["first_child"] == node:
        parent["first_child"] = new
    else:
        elder = parent["first_child"]
        while nodes[elder]["sibling"] != node:
            elder = nodes[elder]["sibling"]
        nodes[elder]["sibling"] = new

    start = text[extent["symbols"] - depth]
    lower["count"] = start["count"]
    lower["novel_count"] = start["novel_count"]
    lower["symbol"] = text[lower["origin"] + depth]["symbol"]
    lower["parent"] = new
    lower["sibling"] = NONE
    return new


@lean_kernel
def _enters(nodes: Array, node: int, depth: int) -> bool:
    return bool(depth == nodes[nodes[node]["parent"]]["depth"] + 1)


@lean_kernel
def _count(nodes: Array, text: Array, length: int, longest: int, longest_depth: int) -> None:
    """Counts each edge that the last symbol enters. Update exclusion counts only the longest's."""
    node = longest
    for depth in range(longest_depth, 0, -1):
        record = nodes[node]
        start = text[length - depth]
        enters = _enters(nodes, node, depth)
        if enters or start["node"] != node:
            start["node"] = node
            start["count"] = record["count"]
            start["novel_count"] = record["novel_count"]
        if enters:
            record["count"] += 1
        node = shortened(nodes, text, node, depth)
    if _enters(nodes, longest, longest_depth):
        nodes[longest]["novel_count"] += 1


@lean_kernel
def advance(
    nodes: Array, text: Array, extent: Array, context: Ints, symbol: int, learns: bool
) -> None:
    """Moves `context`, a node and a depth, to the longest known one that ends with the symbol.

    If it `learns`, the symbol is also added to the text, and counted.
    """
    node = context[0]
    depth = context[1]
    if learns:
        text[extent["symbols"]]["symbol"] = symbol
    following = _continued(nodes, text, node, depth, symbol)
    unlinked = NONE
    while following == NONE and depth >= 0:
        if learns:
            is_inside_edge = depth < nodes[node]["depth"]
            if is_inside_edge:
                node = _split(nodes, text, extent, node, depth)
            if unlinked != NONE:
                nodes[unlinked]["link"] = node
            unlinked = node if is_inside_edge else NONE
            _add_leaf(nodes, extent, node, symbol)
        if depth > 0:
            node = shortened(nodes, text, node, depth)
            following = _continued(nodes, text, node, depth - 1, symbol)
        depth -= 1
    if unlinked != NONE:
        nodes[unlinked]["link"] = node

    if following == NONE or symbol == END:
        context[0] = ROOT
        context[1] = 0
    else:
        context[0] = following
        context[1] = depth + 1
    if learns:
        extent["symbols"] += 1
        _count(nodes, text, int(extent["symbols"]), context[0], context[1])
