"""Modal trees on plain sets of intervals, with exact fractions."""

import math
import re
from collections import Counter
from fractions import Fraction
from functools import cache

ALLEN = {
    "A": lambda x, y, u, v: u == y,
    "L": lambda x, y, u, v: u > y,
    "B": lambda x, y, u, v: u == x and v < y,
    "E": lambda x, y, u, v: u > x and v == y,
    "D": lambda x, y, u, v: x < u and v < y,
    "O": lambda x, y, u, v: x < u < y < v,
}
INVERSES = dict(zip(("Ā", "L̄", "B̄", "Ē", "D̄", "Ō"), ALLEN, strict=True))
NAMES = [*ALLEN, *INVERSES, "=", "G"]


@cache
def reach(worlds, relation, steps):
    everything = [(u, v) for u in range(steps) for v in range(u + 1, steps + 1)]
    if relation == "G":
        return everything
    if relation == "=":
        return list(worlds)
    if relation.startswith("-"):
        return [(steps + int(relation), steps + int(relation) + 1)]
    if relation in ALLEN:
        return [to for to in everything if any(ALLEN[relation](*world, *to) for world in worlds)]
    return [
        to for to in everything if any(ALLEN[INVERSES[relation]](*to, *world) for world in worlds)
    ]


@cache
def share(row, value, world):
    return Fraction(row[slice(*world)].count(value), world[1] - world[0])


def passing(row, worlds, relation, value, threshold):
    return frozenset(
        to for to in reach(worlds, relation, len(row)) if share(row, value, to) >= threshold
    )


def information(labels):
    return -sum(n * math.log(n / len(labels)) for n in Counter(labels).values())


def learn(instances, relations, leaf):
    """An instance is (rows, worlds, label). Gives (decision, yes, no), or the counts at a leaf."""
    labels, steps, options = [label for *_, label in instances], len(instances[0][0][0]), []
    for order, relation in enumerate(relations if len(set(labels)) > 1 else ()):
        for row in range(len(instances[0][0])):
            for value in (1, 0):
                best = [
                    max(
                        (share(rows[row], value, to) for to in reach(worlds, relation, steps)),
                        default=-1,
                    )
                    for rows, worlds, _ in instances
                ]
                for threshold in {*best, Fraction(1, steps)} - {-1}:
                    yes, no = (
                        [
                            label
                            for label, top in zip(labels, best, strict=True)
                            if (top >= threshold) == side
                        ]
                        for side in (True, False)
                    )
                    if min(len(yes), len(no)) >= leaf:
                        gain = information(labels) - information(yes) - information(no)
                        rank = (
                            threshold not in (1, Fraction(1, steps)),
                            order,
                            row,
                            -value,
                            -threshold,
                        )
                        options.append((gain, rank, (relation, row, value, threshold)))
    most = max((gain for gain, *_ in options), default=0)
    if most < 0.002 * len(labels):
        return dict(Counter(labels))
    relation, row, value, threshold = decision = min(
        option[1:] for option in options if option[0] > most - 1e-7
    )[1]
    found = [
        passing(rows[row], worlds, relation, value, threshold) for rows, worlds, _ in instances
    ]
    yes = [
        (rows, new, label) for (rows, _, label), new in zip(instances, found, strict=True) if new
    ]
    no = [instance for instance, new in zip(instances, found, strict=True) if not new]
    return decision, learn(yes, relations, leaf), learn(no, relations, leaf)


def satisfies(formula, rows, start):
    """Evaluates a printed rule. `rows` maps a row's symbol to its steps."""
    for negated, chain in re.findall(r"(?:^| ∧ )(¬?)(⟨.*?\)+)", formula):
        worlds = start
        for relation, state, symbol, threshold in re.findall(
            r"⟨(.+?)⟩\((on|off)\[(.+?)\]≥([\d/]+)", chain
        ):
            if not (
                worlds := passing(
                    rows[symbol], worlds, relation, int(state == "on"), Fraction(threshold)
                )
            ):
                break
        if bool(worlds) == bool(negated):
            return False
    return True
