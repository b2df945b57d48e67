"""The loops over trees that numba compiles. `Grammar` describes their encoding.

`trees` has shape (runs, population, cells), and `sizes` says how many cells each one uses. Every
run has its own random state, so a result does not depend on which runs share a call.
"""

import numpy as np

from melodyfw import Floats
from melodyfw.compiling import kernel
from melodyfw.music.ragged import Array, Ints
from melodyfw_hmm_gp.trees.grammar import Grammar

# Without reference counts, passing arrays between these functions costs nothing.
_inner = kernel(_nrt=False, error_model="numpy")
_STACK = 64


@_inner
def _random(state: Array) -> float:
    """SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@_inner
def _end(tree: Ints, start: int) -> int:
    """Where the subtree that begins at `start` ends."""
    open_nodes = 1
    while open_nodes:
        open_nodes -= 1 + min(tree[start], 0)
        start += 1
    return start


@_inner
def _copy(source: Ints, start: int, stop: int, target: Ints, at: int) -> int:
    for cell in range(stop - start):
        target[at + cell] = source[start + cell]
    return at + stop - start


@_inner
def _scan(tree: Ints, size: int, grammar: Grammar, stack: Ints, kinds: Ints) -> bool:
    """Whether the individual is valid; if so, `kinds` has each cell's kind."""
    top, before = 0, -1
    for cell in range(size):
        top = max(top, 1) - 1  # with the stack empty, a new root begins
        kinds[cell], stack[top], value = stack[top], 0, tree[cell]
        if value >= 0:
            if before >= 0 and grammar.forbidden[before, value]:
                return False
            before = value
        else:
            child = grammar.children[kinds[cell], -2 - value]
            if child < 0:
                return False
            for _ in range(-value):
                stack[top] = child
                top += 1
    return True


@_inner
def _grow(
    tree: Ints, at: int, kind: int, before: int, grammar: Grammar, stack: Ints, state: Array
) -> int:
    """Writes a random subtree at `at`, and gives its end."""
    stack[0], top = kind, 1
    while top:
        top -= 1
        kind, chance = stack[top], _random(state)
        halves, thirds = grammar.splits[kind, 0], grammar.splits[kind, 1]
        if chance < halves + thirds:
            parts = 2 if chance < halves else 3
            tree[at] = -parts
            for _ in range(parts):
                stack[top] = grammar.children[kind, parts - 2]
                top += 1
        else:
            chance, leaf = _random(state), 0
            while grammar.leaves[before, leaf] <= chance:
                leaf += 1
            tree[at], before = leaf, leaf if grammar.follows[leaf] else before
        at += 1
    return at


@_inner
def _nearest_leaf(tree: Ints, size: int, cell: int, grammar: Grammar) -> int:
    """The last leaf before a cell that others follow, or else the first from it on."""
    for step in range(size):
        value = tree[cell - 1 - step if step < cell else step]
        if value >= 0 and grammar.follows[value]:
            return int(value)
    return len(grammar.follows) // 2


@kernel
def populate(
    seeds: Ints, regrow: float, grammar: Grammar, states: Array, trees: Ints, sizes: Ints
) -> None:
    """Each leaf of a run's seed regrows with a chance. Below 1, individual 0 is the seed itself."""
    stack, kinds = np.zeros((2, _STACK), np.int64), np.empty((2, 20 * len(trees[0, 0])), np.int64)
    grown = np.empty(len(kinds[0]), np.int16)
    for run, seed in enumerate(seeds):
        state = states[run : run + 1]
        _scan(seed, len(seed), grammar, stack[0], kinds[0])
        for one in range(len(trees[0])):
            valid, size = False, 0
            while not valid:
                size = 0
                for cell, value in enumerate(seed):
                    if (
                        value >= 0
                        and (one or regrow == 1)
                        and size <= len(trees[0, 0])
                        and _random(state) < regrow
                    ):
                        near = _nearest_leaf(seed, len(seed), cell + 1, grammar)
                        size = _grow(grown, size, kinds[0, cell], near, grammar, stack[1], state)
                    else:
                        grown[size], size = value, size + 1
                stack[0] = 0
                valid = size <= len(trees[0, 0]) and _scan(grown, size, grammar, stack[0], kinds[1])
            sizes[run, one] = _copy(grown, 0, size, trees[run, one], 0)


@_inner
def _parent(fitness: Floats, wheel: Floats, roulette: float, state: Array) -> int:
    if _random(state) < roulette and wheel[-1] > 0:
        chance, low, high = _random(state) * wheel[-1], 0, len(wheel) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if wheel[middle] <= chance else (low, middle)
        return low
    best = int(_random(state) * len(fitness))
    for _ in range(2):
        rival = int(_random(state) * len(fitness))
        best = rival if fitness[rival] > fitness[best] else best
    return best


@_inner
def _cross(first: Ints, size: int, second: Ints, other_size: int, child: Ints, state: Array) -> int:
    """Replaces a subtree of the first with one of the second that differs, given five tries."""
    start = int(_random(state) * size)
    stop = _end(first, start)
    for _ in range(5):
        source = int(_random(state) * other_size)
        until = _end(second, source)
        same = until - source == stop - start
        for cell in range(stop - start if same else 0):
            same = same and first[start + cell] == second[source + cell]
        if not same:
            at = _copy(second, source, until, child, _copy(first, 0, start, child, 0))
            return _copy(first, stop, size, child, at)
    return _copy(first, 0, size, child, 0)


@kernel
def breed(
    trees: Ints,
    sizes: Ints,
    fitness: Floats,
    rates: tuple[int, float, float, float, float],
    grammar: Grammar,
    states: Array,
    new_trees: Ints,
    new_sizes: Ints,
) -> None:
    """One generation. An invalid child reverts to its first parent.

    `rates` are the elite's size, roulette's share of the rest, what roulette adds to a fitness,
    and the chances of crossover and of mutation.
    """
    elite, roulette, offset, crossover, mutation = rates
    population, cells = len(trees[0]), len(trees[0, 0])
    stack, kinds = np.zeros(_STACK, np.int64), np.empty(20 * cells, np.int64)
    crossed, mutant = np.empty(2 * cells, np.int16), np.empty(20 * cells, np.int16)
    wheel, left = np.empty(population), np.empty(population)
    for run in range(len(trees)):
        state, total = states[run : run + 1], 0.0
        for one in range(population):
            total += fitness[run, one] + offset
            wheel[one], left[one] = total, fitness[run, one]
        for one in range(population):
            if one < elite:
                first = int(left.argmax())
                left[first], valid = -np.inf, False
            else:
                first = _parent(fitness[run], wheel, roulette, state)
                if _random(state) < crossover:
                    second = _parent(fitness[run], wheel, roulette, state)
                    size = _cross(
                        trees[run, first],
                        sizes[run, first],
                        trees[run, second],
                        sizes[run, second],
                        crossed,
                        state,
                    )
                else:
                    size = _copy(trees[run, first], 0, sizes[run, first], crossed, 0)
                stack[0] = 0
                child, valid = crossed, _scan(crossed, size, grammar, stack, kinds)
                if valid and _random(state) < mutation:
                    cell = int(_random(state) * size)
                    near, at = (
                        _nearest_leaf(crossed, size, cell, grammar),
                        _copy(crossed, 0, cell, mutant, 0),
                    )
                    at = _grow(mutant, at, kinds[cell], near, grammar, stack, state)
                    child, size, stack[0] = (
                        mutant,
                        _copy(crossed, _end(crossed, cell), size, mutant, at),
                        0,
                    )
                    valid = _scan(mutant, size, grammar, stack, kinds)
            if valid and size <= cells:
                new_sizes[run, one] = _copy(child, 0, size, new_trees[run, one], 0)
            else:
                new_sizes[run, one] = _copy(
                    trees[run, first], 0, sizes[run, first], new_trees[run, one], 0
                )


@kernel
def leaves(trees: Ints, sizes: Ints, grammar: Grammar) -> tuple[Ints, Ints, Ints, Ints]:
    """Of a row of individuals: each leaf's symbol, onset and duration, and the offsets."""
    found, offsets = np.empty((3, sizes.sum()), np.int32), np.zeros(len(sizes) + 1, np.int64)
    stack, count = np.zeros(_STACK, np.int64), 0
    for one, size in enumerate(sizes):
        now = top = 0
        for cell in range(size):
            top = max(top, 1) - 1
            ticks, stack[top], value = stack[top] or grammar.ticks[0], 0, trees[one, cell]
            if value >= 0:
                found[0, count], found[1, count], found[2, count] = value, now, ticks
                count, now = count + 1, now + ticks
            else:
                for _ in range(-value):
                    stack[top], top = ticks // 2 if value == -2 else ticks // 3, top + 1
        offsets[one + 1] = count
    return found[0, :count], found[1, :count], found[2, :count], offsets
