"""Sets of intervals as bits, and Allen's relations on them, for numba.

A row of T steps is one word, whose bit T - 1 is the latest step. A set of worlds is T words: word
x has bit y - 1 for the interval [x, y). A *reach* is such a set with three more words, which say
which starts are worth trying.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from melodyfw.compiling import kernel
from melodyfw.music.ragged import Array, Ints

MOST_STEPS = 64
RELATIONS = ("A", "L", "B", "E", "D", "O", "Ā", "L̄", "B̄", "Ē", "D̄", "Ō", "=", "G")
IDENTITY, GLOBAL = 12, 13
"""A code past `GLOBAL` is a lag: GLOBAL + k jumps to the single step k before the present."""
LAGS = (1, 2, 4, 8, 16, 32, 64)
USED, INSIDE_NEXT, INSIDE_LAST, REACH = 64, 65, 66, 67

SHARES = sorted({Fraction(on, size) for size in range(1, MOST_STEPS + 1) for on in range(size + 1)})
"""A share is handled as its rank among these, from 0 for none to `WHOLE`."""
WHOLE = len(SHARES) - 1
_PLACES = {share: rank for rank, share in enumerate(SHARES)}
_RANKS: Any = np.array(
    [[_PLACES[Fraction(min(on, size), size or 1)] for on in range(65)] for size in range(65)],
    np.int16,
)
ZERO, ONE = np.uint64(0), np.uint64(1)
# Without reference counts, passing arrays between these functions costs nothing.
bit_kernel = kernel(_nrt=False, error_model="numpy")
_zeros_below: Any = trailing_zeros
_zeros_above: Any = leading_zeros


@bit_kernel
def lowest(word: Any) -> Any:
    return np.int64(_zeros_below(word))


@bit_kernel
def bit(place: Any) -> Any:
    return ONE << np.uint64(place)


@bit_kernel
def all_steps(steps: int) -> Any:
    return ~ZERO >> np.uint64(64 - steps)


@bit_kernel
def _from(place: int) -> Any:
    return ~ZERO << np.uint64(place)


@bit_kernel
def _above_lowest(word: Any) -> Any:
    return word ^ (ZERO - word)


@bit_kernel
def _below_highest(word: Any) -> Any:
    return bit(63 - np.int64(_zeros_above(word))) - ONE if word else ZERO


@bit_kernel
def _count(word: Any) -> int:
    count = 0
    while word:  # the compiler makes this one instruction
        word &= word - ONE
        count += 1
    return count


@bit_kernel
def reach(worlds: Array, relation: int, steps: int, out: Array) -> None:
    """Every interval that stands in the relation to one of the worlds."""
    seen = ZERO
    if relation < 2:  # after, later: by the worlds' ends
        for x in range(steps):
            seen |= worlds[x]
        starts = (seen if relation == 0 else _above_lowest(seen)) << ONE
        for u in range(steps):
            out[u] = ZERO - (starts >> np.uint64(u) & ONE)
    elif relation == 2:
        for u in range(steps):
            out[u] = _below_highest(worlds[u])
    elif relation < 6:  # ends, during, overlaps: by the worlds that start earlier
        for u in range(steps):
            if relation == 3:
                out[u] = seen
            else:
                out[u] = _below_highest(seen) if relation == 4 else _above_lowest(seen & _from(u))
            seen |= worlds[u]
    elif relation < 8:  # the inverses of after and later: by the worlds' starts
        for x in range(steps):
            seen |= np.uint64(worlds[x] != ZERO) << np.uint64(x)
        out[:steps] = seen >> ONE if relation == 6 else _below_highest(seen >> ONE)
    elif relation == 8:
        for u in range(steps):
            out[u] = _above_lowest(worlds[u])
    elif relation < IDENTITY:  # the other inverses: by the worlds that start later
        for u in range(steps - 1, -1, -1):
            out[u] = _above_lowest(seen) if relation == 10 else seen
            seen |= _below_highest(worlds[u]) & _from(u) if relation == 11 else worlds[u]
    else:
        for u in range(steps):
            out[u] = worlds[u] if relation == IDENTITY else ZERO - np.uint64(relation == GLOBAL)
        if relation > GLOBAL:
            out[steps + GLOBAL - relation] = bit(steps + GLOBAL - relation)
    used = outside_next = outside_last = ZERO
    for u in range(steps):
        word = out[u] & _from(u) & all_steps(steps)
        out[u], used = word, used | np.uint64(word != ZERO) << np.uint64(u)
    for u in range(steps - 1):
        outside_next |= np.uint64(out[u] & _from(u + 1) & ~out[u + 1] != ZERO) << np.uint64(u)
        outside_last |= np.uint64(out[u + 1] & ~out[u] != ZERO) << np.uint64(u)
    out[USED], out[INSIDE_NEXT], out[INSIDE_LAST] = used, ~outside_next, ~outside_last << ONE


@bit_kernel
def best_share(reached: Array, word: Any, enough: int = WHOLE) -> int:
    """The rank of the largest share of set bits in a reached interval; -1 if none is reached.

    It stops at any rank that is `enough`. An interval need not be tried if the reach also holds it
    less a clear step at one end, or with one more set step.
    """
    if not reached[USED]:
        return -1
    starts = reached[USED] & ~(~word & reached[INSIDE_NEXT]) & ~(word << ONE & reached[INSIDE_LAST])
    best = 0
    while starts and word:
        x = lowest(starts)
        starts &= starts - ONE
        ends, tail = reached[x], word & _from(x)
        ends &= ~(~word & ends << ONE) & ~((word & ends) >> ONE)
        while ends:
            last = lowest(ends)
            ends &= ends - ONE
            best = max(best, _RANKS[last + 1 - x, _count(tail & all_steps(last + 1))])
            if best >= enough:
                return best
    return best


@bit_kernel
def passing(reached: Array, word: Any, threshold: int, steps: int, out: Array) -> None:
    """The reached intervals whose share of set bits has at least this rank."""
    if threshold == WHOLE:
        for x in range(steps):
            clear = ~word & _from(x)
            out[x] = reached[x] & ((clear & (ZERO - clear)) - ONE)
    elif 0 < threshold <= _RANKS[steps, 1]:
        for x in range(steps):
            tail = word & _from(x)
            out[x] = reached[x] & (tail | (ZERO - tail))
    else:
        for x in range(steps):
            ends, tail, passed = reached[x], word & _from(x), ZERO
            while ends:
                last = lowest(ends)
                ends &= ends - ONE
                rank = _RANKS[last + 1 - x, _count(tail & all_steps(last + 1))]
                passed |= np.uint64(rank >= threshold) << np.uint64(last)
            out[x] = passed


def some_point(steps: int) -> int:
    """The rank of "at some point"."""
    return int(_RANKS[steps, 1])


def relation_codes(steps: int, lags: bool) -> Ints:
    return np.array([*range(GLOBAL + 1), *(GLOBAL + lag for lag in LAGS if lags and lag <= steps)])
