"""PPM's distribution over the next symbol, in each of IDyOM's variants (Pearce, 2005)."""

from typing import NamedTuple, Self

from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw_markov.idyom.tree import shortened
from melodyfw_markov.ppm.automaton import NONE, lean_kernel
from melodyfw_markov.ppm.probabilities import UNBOUNDED

_ESCAPES = "abcdx"
_A, _B, _C, _D, _X = range(len(_ESCAPES))
_ADDED_TO_COUNTS = (0.0, -1.0, 0.0, -0.5, 0.0)

SLOT = [("first", "i8"), ("sharers", "i8"), ("count", "f8"), ("excluded", "?")]
"""Working space for one candidate. Candidates with the same symbol use the slot of the `first`."""


class Smoothing(NamedTuple):
    """One memory's options, as the kernels take them."""

    escape: int
    order_bound: int
    mixtures: bool
    exclusion: bool
    update_exclusion: bool

    @classmethod
    def of(
        cls,
        escape: str,
        order_bound: int | None,
        mixtures: bool,
        exclusion: bool,
        update_exclusion: bool,
    ) -> Self:
        """From the options' own values."""
        bound = UNBOUNDED if order_bound is None else order_bound
        return cls(_ESCAPES.index(escape), bound, mixtures, exclusion, update_exclusion)


@lean_kernel
def _starting_context(nodes: Array, text: Array, context: Ints, bound: int) -> tuple[int, int]:
    """The longest context within the bound, or with none the shortest deterministic one (PPM*)."""
    node = context[0]
    depth = context[1]
    if bound != UNBOUNDED:
        while depth > bound:
            node = shortened(nodes, text, node, depth)
            depth -= 1
        return node, depth
    if depth == nodes[node]["depth"]:
        return node, depth
    shorter = shortened(nodes, text, node, depth)
    while depth - 1 < nodes[shorter]["depth"]:
        node = shorter
        depth -= 1
        shorter = shortened(nodes, text, node, depth)
    return node, depth


@lean_kernel
def _slot_of(candidates: Ints, symbol: int) -> int:
    for slot in range(len(candidates)):
        if candidates[slot] == symbol:
            return slot
    return NONE


@lean_kernel
def _group(candidates: Ints, slots: Array) -> int:
    """Clears the slots, and gives the number of distinct symbols."""
    distinct = 0
    for slot in range(len(candidates)):
        first = _slot_of(candidates, candidates[slot])
        slots[slot]["first"] = first
        slots[slot]["sharers"] = 0
        slots[slot]["count"] = 0
        slots[first]["sharers"] += 1
        if first == slot:
            distinct += 1
    return distinct


@lean_kernel
def _count_within(
    nodes: Array, text: Array, length: int, node: int, depth: int, excludes_updates: bool
) -> int:
    """The count of the one successor of a context that lies inside an edge."""
    if length == NONE:
        return int(nodes[node]["novel_count"] if excludes_updates else nodes[node]["count"])
    start = text[length - depth]
    return int(start["novel_count"] if excludes_updates else start["count"])


@lean_kernel
def _escape_count(escape: int, successors: int, singletons: int) -> float:
    if escape == _A:
        return 1.0
    if escape == _D:
        return successors / 2
    if escape == _X:
        return singletons + 1.0
    return float(successors)


@lean_kernel
def _mix_in(slots: Array, smoothing: Smoothing, remaining: float, out: Floats) -> float:
    """Gives out some of the remaining probability by one context's counts, and returns the rest."""
    added = _ADDED_TO_COUNTS[smoothing.escape]
    successors = 0
    singletons = 0
    total = 0.0
    for slot in slots:
        if slot["count"] > 0:
            successors += 1
            if slot["count"] == 1:
                singletons += 1
            if not (smoothing.exclusion and slot["excluded"]):
                total += slot["count"] + added
    if total == 0:
        return remaining
    escape_count = _escape_count(smoothing.escape, successors, singletons)
    one_count = remaining / (total + escape_count)
    for number, slot in enumerate(slots):
        if slot["count"] > 0 and (smoothing.mixtures or not slot["excluded"]):
            out[number] += one_count * (slot["count"] + added)
    return one_count * escape_count


@lean_kernel
def distribution(
    nodes: Array,
    text: Array,
    length: int,
    context: Ints,
    smoothing: Smoothing,
    candidates: Ints,
    slots: Array,
    out: Floats,
) -> None:
    """Fills `out` with each candidate's probability after the context.

    The candidates' symbols are the alphabet. Those with the same symbol share its probability.
    `length` is that of the text if the context is its ending, and otherwise `NONE`.
    """
    alphabet_size = _group(candidates, slots)
    for number in range(len(out)):
        out[number] = 0
    node, depth = _starting_context(nodes, text, context, smoothing.order_bound)
    # A shorter starting context stands for the longer ones too, so it has its full counts.
    excludes_updates = smoothing.update_exclusion and depth == context[1]
    remaining = 1.0
    while depth >= 0:
        for slot in slots:
            slot["excluded"] = slot["count"] > 0
            slot["count"] = 0
        if depth < nodes[node]["depth"]:
            number = _slot_of(candidates, text[nodes[node]["origin"] + depth]["symbol"])
            if number != NONE:
                slots[number]["count"] = _count_within(
                    nodes, text, length, node, depth, excludes_updates
                )
        else:
            child = nodes[node]["first_child"]
            while child != NONE:
                record = nodes[child]
                number = _slot_of(candidates, record["symbol"])
                if number != NONE:
                    count = record["novel_count"] if excludes_updates else record["count"]
                    slots[number]["count"] = count
                child = record["sibling"]
        remaining = _mix_in(slots, smoothing, remaining, out)
        excludes_updates = smoothing.update_exclusion
        if depth > 0:
            node = shortened(nodes, text, node, depth)
        depth -= 1
    _finish(slots, smoothing, alphabet_size, remaining, out)


@lean_kernel
def _finish(slots: Array, smoothing: Smoothing, size: int, remaining: float, out: Floats) -> None:
    """Adds order -1, normalises, and divides each symbol's probability among its candidates."""
    divisor = size
    if smoothing.exclusion:
        divisor += 1
        for slot in slots:
            if slot["count"] > 0:
                divisor -= 1
    total = 0.0
    for number, slot in enumerate(slots):
        if slot["first"] == number:
            if smoothing.mixtures or out[number] == 0:
                out[number] += remaining / divisor
            total += out[number]
    for number, slot in enumerate(slots):
        if slot["first"] == number:
            out[number] /= total * slot["sharers"]
        else:
            out[number] = out[slot["first"]]
