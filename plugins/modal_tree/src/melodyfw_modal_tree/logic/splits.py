"""The learner's loops.

For each instance, row, relation and value, a table holds the best share that can be reached. A
decision holds exactly when that reaches its threshold. Empty rows, which are most, have no entry:
there the answer depends only on whether the relation reaches anything.
"""

from typing import NamedTuple

import numpy as np

from melodyfw.compiling import kernel
from melodyfw.music.ragged import Array, Ints
from melodyfw_modal_tree.logic.intervals import (
    GLOBAL,
    ONE,
    REACH,
    USED,
    WHOLE,
    ZERO,
    all_steps,
    best_share,
    bit,
    bit_kernel,
    lowest,
    passing,
    reach,
)

_TIE = 1e-7
_WORDS = WHOLE // 64 + 1


class Table(NamedTuple):
    words: Array
    """Shape (instances, rows)."""
    steps: int
    relations: Ints
    worlds: Array
    reaches: Array
    """Shape (instances, relations): whether anything is reached."""
    entry: Ints
    """Shape (instances, rows): a place in `ranks`, or -1 for an empty row."""
    ranks: Ints
    """Shape (entries, relations, on or off)."""


@kernel
def fill(table: Table, instances: Ints, first: bool) -> None:
    """Global and lag relations do not depend on the worlds, so they are worked out only `first`."""
    reached = np.zeros((len(table.relations), REACH), np.uint64)
    for column, relation in enumerate(table.relations):
        for one in instances[:1]:
            reach(table.worlds[one], relation, table.steps, reached[column])
    columns = len(table.relations) if first else GLOBAL
    for one in instances:
        for column in range(0 if first else GLOBAL):
            reach(table.worlds[one], column, table.steps, reached[column])
        for column in range(columns):
            table.reaches[one, column] = reached[column, USED] != ZERO
        for row, entry in enumerate(table.entry[one]):
            word = table.words[one, row]
            for column in range(columns if entry >= 0 else 0):
                table.ranks[entry, column, 0] = best_share(reached[column], word)
                table.ranks[entry, column, 1] = best_share(
                    reached[column], ~word & all_steps(table.steps)
                )


@kernel
def decide(table: Table, instances: Ints, column: int, row: int, off: int, threshold: int) -> Array:
    """Who answers yes. Their worlds become those that passed."""
    answers, reached = np.zeros(len(instances), np.bool_), np.zeros(REACH, np.uint64)
    for place, one in enumerate(instances):
        entry = table.entry[one, row]
        if entry >= 0:
            answers[place] = table.ranks[entry, column, off] >= threshold
        else:
            answers[place] = table.reaches[one, column] & (off * WHOLE >= threshold)
        if answers[place]:
            word = table.words[one, row] ^ (all_steps(table.steps) if off else ZERO)
            reach(table.worlds[one], table.relations[column], table.steps, reached)
            passing(reached, word, threshold, table.steps, table.worlds[one])
    return answers


class Scratch(NamedTuple):
    """All zeros between calls. A bit of `seen` marks each rank that has counts."""

    counts: Ints
    """Shape (relations, on or off, ranks, classes)."""
    seen: Array
    n_log_n: Array

    @classmethod
    def of(cls, relations: int, classes: int, instances: int) -> "Scratch":
        sizes = np.arange(instances + 1)
        counts = np.zeros((relations, 2, WHOLE + 1, classes), np.int32)
        return cls(
            counts,
            np.zeros((relations, 2, _WORDS), np.uint64),
            sizes * np.log(np.maximum(sizes, 1)),
        )


@bit_kernel
def _count_in(scratch: Scratch, column: int, off: int, rank: int, label: int, many: int) -> None:
    scratch.counts[column, off, rank, label] += many
    scratch.seen[column, off, rank >> 6] |= bit(rank & 63)


@kernel(error_model="numpy")
def best_split(
    table: Table,
    instances: Ints,
    labels: Ints,
    rows: Ints,
    leaf: int,
    some_point: int,
    scratch: Scratch,
) -> tuple[float, int, int, int, int]:
    """n times the gain in nats, then the relation's column, the row, off or not, and the threshold.

    Of equal gains, "throughout" and "at some point" come first; then the order is by relation,
    row, on before off, and the larger threshold.
    """
    counts, seen, n_log_n = scratch
    columns, classes, size = len(table.relations), len(counts[0, 0, 0]), len(instances)
    totals, reaching = np.zeros(classes, np.int64), np.zeros((columns, classes), np.int64)
    for one in instances:
        totals[labels[one]] += 1
        for column in range(columns):
            reaching[column, labels[one]] += table.reaches[one, column]
    whole = n_log_n[size] - n_log_n[totals].sum()
    best, order, found = 0.0, 1 << 62, (-1, -1, -1, -1)
    empty, no, blank_tried = np.empty_like(reaching), np.empty_like(totals), False
    for row in rows:
        empty[:], blank = reaching, True
        for one in instances:
            entry = table.entry[one, row]
            if entry >= 0:
                label, blank = labels[one], False
                for column in range(columns):
                    if table.ranks[entry, column, 0] >= 0:
                        empty[column, label] -= 1
                        _count_in(scratch, column, 0, table.ranks[entry, column, 0], label, 1)
                        _count_in(scratch, column, 1, table.ranks[entry, column, 1], label, 1)
        if blank and blank_tried:  # it would lose the tie to an earlier one
            continue
        blank_tried |= blank
        for column in range(columns):
            for off in range(2):
                for label in range(classes):
                    if empty[column, label]:
                        _count_in(scratch, column, off, off * WHOLE, label, empty[column, label])
                    no[label] = totals[label] - reaching[column, label]
                top = 0
                for block in range(
                    _WORDS
                ):  # thresholds upward: each moves one rank's counts to "no"
                    word, seen[column, off, block] = seen[column, off, block], ZERO
                    while word:
                        rank = 64 * block + lowest(word)
                        word &= word - ONE
                        noes, gain = 0, whole
                        for label in range(classes):
                            noes += no[label]
                            gain += n_log_n[no[label]] + n_log_n[totals[label] - no[label]]
                            no[label] += counts[column, off, rank, label]
                            counts[column, off, rank, label] = 0
                        gain -= n_log_n[noes] + n_log_n[size - noes]
                        # The lowest share above none splits as "at some point" does.
                        threshold = some_point if top == 0 and 0 < rank < WHOLE else rank
                        top = rank
                        if leaf <= noes <= size - leaf and gain > best - _TIE:
                            is_mean = threshold != WHOLE and threshold != some_point
                            key = (
                                ((is_mean << 8 | column) << 12 | row) << 1 | off
                            ) << 12 | WHOLE - threshold
                            if gain > best + _TIE or key < order:
                                best, order, found = gain, key, (column, row, off, threshold)
    return best, found[0], found[1], found[2], found[3]
