"""The paper's two fitness functions. Four whole notes over one chord max them both."""

import numpy as np

from melodyfw import Floats, Key
from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.ragged import Ints, Ragged
from melodyfw_hmm_gp.harmony import basic_chords
from melodyfw_hmm_gp.trees.evolution import Fitness, Leaves
from melodyfw_hmm_gp.trees.grammar import PITCHES


def chord_fitness(key: Key, bar: int) -> Fitness:
    """The share of basic chords, plus 1 for two one-bar leaves or more (else their share)."""
    basic = basic_chords(key)

    def score(leaves: Leaves, runs: Ints) -> Floats:
        rows = Ragged(leaves.symbols, leaves.offsets)
        bars = rows.sum_of(leaves.durations == bar)
        return rows.mean_of(basic[leaves.symbols]) + np.where(bars >= 2, 1, bars / rows.lengths)

    return Fitness(score, best=2)


def melody_fitness(tones: Ints, cell: int, low: int, bar: int) -> Fitness:
    """The share of leaves that are chord tones, less the share longer than a bar.

    `tones[run, time // cell]` has a bit for each pitch class, and symbol 0 is the pitch `low`.
    """

    def score(leaves: Leaves, runs: Ints) -> Floats:
        return np.asarray(call_compiled(_melody, *leaves, runs, tones, cell, low, bar))

    return Fitness(score, best=1, least=-1)


@kernel(error_model="numpy")
def _melody(
    symbols: Ints,
    onsets: Ints,
    durations: Ints,
    offsets: Ints,
    runs: Ints,
    tones: Ints,
    cell: int,
    low: int,
    bar: int,
) -> Floats:
    scores = np.empty(len(runs))
    for one, run in enumerate(runs):
        total = 0
        for leaf in range(offsets[one], offsets[one + 1]):
            chord = tones[run, np.uint32(onsets[leaf]) // np.uint32(cell)]
            total += (symbols[leaf] < PITCHES) & (chord >> (low + symbols[leaf]) % 12) & 1
            total -= durations[leaf] > bar
        scores[one] = total / (offsets[one + 1] - offsets[one])
    return scores
