"""Chances for the next symbol that leave room for what was never seen."""

import numpy as np

from melodyfw.music.ragged import Floats, Ints, Ragged, offsets_of, ranks


def witten_bell(
    history: Ragged, targets: Ints, known: int, order: int, size: int, given: Ints | None = None
) -> Floats:
    """Shape (places from `known` on, size): each target's chance, learnt from the places before.

    Each context of 0 to `order` symbols mixes its counts with the shorter one's chances, which
    get as many counts as it has distinct successors. Below them all is an even chance. A target
    below 0 is not counted. `given` is something more that is known at each place.
    """
    chances, places = np.full((len(targets) - known, size), 1 / size), history.places()
    contexts, count = ranks(np.zeros_like(targets) if given is None else given)
    for length in range(order + 1):
        if length:
            contexts, count = ranks(contexts, np.roll(history.values, length))
        counted = (places[:known] >= length) & (targets[:known] >= 0)
        pairs, counts = np.unique(
            (contexts[:known] * size + targets[:known])[counted], return_counts=True
        )
        seen = Ragged(counts, offsets_of(np.bincount(pairs // size, minlength=count)))
        rows = np.flatnonzero((places[known:] >= length) & (seen.lengths[contexts[known:]] > 0))
        if not len(rows):
            break
        entries = seen.index(contexts[known:][rows])
        totals = entries.sum_of(counts[entries.values]) + entries.lengths
        chances[rows] *= (entries.lengths / totals)[:, None]
        chances[entries.spread(rows), pairs[entries.values] % size] += counts[
            entries.values
        ] / entries.spread(totals)
    return chances


def own_chances(
    history: Ragged, values: Ints, known: int, order: int, given: Ints | None = None
) -> Floats:
    """The chance of each value itself, such as a duration. All unseen values count as one more."""
    seen = np.unique(values[:known])
    targets = np.where(np.isin(values, seen), np.searchsorted(seen, values), len(seen))
    chances = witten_bell(history, targets, known, order, len(seen) + 1, given)
    return chances[np.arange(len(chances)), targets[known:]]
