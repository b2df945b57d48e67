"""The corpus as the trees see it: its phrases, and how it splits bars and picks notes."""

from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw import Melodies, Meter
from melodyfw.music.excerpts import first_downbeats
from melodyfw.music.ragged import Floats, Ints, Ragged
from melodyfw.music.sounding import every, pitches_at
from melodyfw_hmm_gp.fitness.features import CELL
from melodyfw_hmm_gp.register import Register
from melodyfw_hmm_gp.trees.grammar import PITCHES, Shape

_MOST_PHRASES = 4000
_PSEUDOCOUNT = 0.01


class Excerpts(NamedTuple):
    notes: Melodies
    """Each from time zero."""
    tunes: Melodies
    """The tune that each is from."""
    starts: Ints

    def times(self, step: int, ticks: int) -> Ragged:
        """Every step of each excerpt, in its tune's time."""
        grid = self.starts[:, None] + np.arange(0, ticks, step)
        return Ragged(grid.ravel(), np.arange(len(grid) + 1) * len(grid.T))


def excerpts(tunes: Melodies, meter: Meter, bars: int) -> Excerpts:
    """Whole runs of so many bars, one after another from the end of any pickup."""
    ticks, origins = bars * meter.bar, first_downbeats(tunes)
    ends = tunes.by_melody(tunes.onsets + tunes.durations).last()
    counts = np.maximum((ends - origins + meter.bar - 1) // ticks, 1)
    rows = np.repeat(np.arange(len(tunes)), counts)
    starts = origins[rows] + ticks * (
        np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    )
    chosen = slice(None, None, -(-len(rows) // _MOST_PHRASES))
    sources, starts = tunes[rows[chosen]], starts[chosen]
    moved = evolve(sources, onsets=sources.onsets - np.repeat(starts, sources.lengths))
    return Excerpts(moved.keep_notes(moved.onsets >= 0).until(ticks), sources, starts)


def fitted_shape(shape: Shape, tunes: Melodies) -> Shape:
    """A node splits as often as such a span of the corpus has a note beginning inside it."""
    splits, rows = np.zeros_like(shape.splits), tunes.by_melody(tunes.onsets).rows()
    for kind, ticks in enumerate(shape.ticks):
        spans, inside = np.divmod(tunes.onsets, ticks)
        numbers = np.cumsum(np.diff(rows << 40 | spans, prepend=-1) > 0)
        split, half = (np.unique(numbers[at]) for at in (inside > 0, 2 * inside == ticks))
        thirds = np.setdiff1d(numbers[(inside > 0) & (3 * inside % ticks == 0)], half)
        if (allowed := shape.children[kind] >= 0).all():
            splits[kind] = len(split) - len(thirds), len(thirds)
        else:
            splits[kind] = allowed * len(split)
        splits[kind] /= numbers[-1] + 1
    # Triplets lie off the spans above, and stay as they are.
    plain = np.isin(np.arange(len(splits)), _plain_kinds(shape))
    return shape._replace(splits=splits * plain[:, None])


def _plain_kinds(shape: Shape) -> list[int]:
    kinds = [0]
    while (row := shape.children[kinds[-1]]).max() >= 0:
        kinds.append(int(row[0] if row[0] >= 0 else row[1]))
    return kinds


def leaf_probabilities(tunes: Melodies, meter: Meter, register: Register) -> Floats:
    """Shape (symbols, symbols): the probability of each leaf after each earlier one.

    A pitch in range is as likely as it is common, and as its distance from the last one is.
    """
    symbols = tunes.pitches + register.corpus_shift - register.low
    usage = np.bincount(symbols[symbols >= 0], minlength=PITCHES)[:PITCHES] + _PSEUDOCOUNT
    distances = abs(np.arange(PITCHES)[:, None] - np.arange(PITCHES))
    if_independent = np.bincount(distances.ravel(), np.outer(usage, usage).ravel())
    intervals = abs(tunes.intervals().values)
    observed = np.bincount(intervals, minlength=PITCHES)[:PITCHES] + _PSEUDOCOUNT
    preference = observed / (if_independent + 1e-3 * if_independent.sum())
    pitches = usage * preference[distances] * register.in_range

    beats = every(meter.beat, tunes)
    silent = float(np.mean(pitches_at(tunes, beats) < 0))
    struck = int(np.count_nonzero(tunes.onsets % meter.beat == 0)) / len(beats.values)
    rest = min(silent, 0.3) / 2
    hold = min(max(1 - silent - struck, 0.02), 0.3) / 2
    notes = (1 - rest - hold) * pitches / pitches.sum(axis=1, keepdims=True)
    after_pitch = np.hstack([notes, np.broadcast_to([rest, hold], (PITCHES, 2))])
    after_middle = after_pitch[PITCHES // 2]  # stands in after a rest and after a hold
    return np.vstack([after_pitch, after_middle, after_middle])


def rhythm_surprise(tunes: Melodies, meter: Meter) -> Floats:
    """Bits of each duration at each place in the bar, in cells. Column 0 is for finer notes."""
    places = max(meter.bar // CELL, 1)
    counts = np.full((places, 2 * places + 1), 0.002)
    lengths = np.where(
        (tunes.onsets % CELL > 0) | (tunes.durations % CELL > 0), 0, tunes.durations // CELL
    )
    np.add.at(counts, (tunes.onsets // CELL % places, lengths.clip(max=2 * places)), 1)
    return np.asarray(-np.log2(counts / counts.sum()))
