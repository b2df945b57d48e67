"""The paper's task: from the window before it, does this cell of the piano roll sound?"""

from collections.abc import Iterator
from contextlib import closing
from typing import Literal, NamedTuple

import numpy as np
from attrs import evolve, frozen
from sklearn import metrics

from melodyfw import Floats, Key, Melodies, UserError, transpose
from melodyfw.music.ragged import Array, Ragged
from melodyfw.workers import Progress
from melodyfw_modal_tree.logic.learner import REFERENCE, Learning, grow_flat_tree, grow_tree
from melodyfw_modal_tree.pianoroll import PianoRoll
from melodyfw_modal_tree.windows import Cells, View, draw_cells

_TEST_SHARE = 0.2


class Scores(NamedTuple):
    f1: float
    macro_f1: float
    accuracy: float
    balanced_accuracy: float
    kappa: float
    bits: float


@frozen
class Task:
    split: Literal["song", "random"] = "song"
    """Random splits the cells of one song at a time, so that a test bar may have been learnt."""
    windows: int = 3624
    positives: float | None = 0.3
    beats: int = 16
    octaves: int = 1
    to_c: bool = True
    crop: bool = True
    learning: Learning = REFERENCE
    repeats: int = 5
    seed: int = 0


def classify(tunes: Melodies, task: Task) -> dict[str, Scores]:
    """The mean over the repeats, for each model and for "the same as the previous step"."""
    view, found = View.of(task.beats, task.octaves, PianoRoll().tick), dict[str, list[Scores]]()
    if task.to_c:  # minor keys go to A minor
        tunes = transpose(
            tunes, tunes.each(lambda header: (6 - 7 * (header.key or Key(0)).signature) % 12 - 6)
        )
    with closing(Progress("Classifying", task.repeats)) as progress:
        for train, test in _splits(PianoRoll().roll(tunes).pitches, task):
            for name, probabilities in _predictions(train, test, view, task.learning):
                found.setdefault(name, []).append(_scores(test.sounding(), probabilities))
            progress.advance()
    return {name: Scores(*np.mean(scores, axis=0).tolist()) for name, scores in found.items()}


def _splits(lines: Ragged, task: Task) -> Iterator[tuple[Cells, Cells]]:
    rng, scale = np.random.default_rng(task.seed), Key(0).scale if task.to_c else tuple(range(12))

    def cells(songs: Array, count: int) -> Cells:
        index = lines.index(songs)
        return draw_cells(
            Ragged(lines.values[index.values], index.offsets),
            scale,
            count,
            task.positives,
            task.crop,
            rng,
        )[0]

    if task.split == "song" and len(lines) < 2:
        raise UserError("Splitting by song takes two songs at least.")
    sounding = lines.sum_of(lines.values >= 0)
    long_enough = np.flatnonzero(
        sounding >= min(task.windows * (task.positives or 0), sounding.max())
    )
    for song in np.resize(rng.permutation(long_enough), task.repeats):
        if task.split == "song":
            held, kept = np.split(
                rng.permutation(len(lines)), [max(1, round(_TEST_SHARE * len(lines)))]
            )
            tested = round(task.windows * _TEST_SHARE)
            yield cells(kept, task.windows - tested), cells(held, tested)
        else:
            line, moments, pitches = cells(np.array([song]), task.windows)
            cut = max(1, round(len(moments) * _TEST_SHARE))
            yield (
                Cells(line, moments[cut:], pitches[cut:]),
                Cells(line, moments[:cut], pitches[:cut]),
            )


def _predictions(
    train: Cells, test: Cells, view: View, how: Learning
) -> Iterator[tuple[str, Floats]]:
    known, asked, labels = train.words(view), test.words(view), train.sounding().astype(int)
    learners = {
        "modal, global start": (grow_tree, evolve(how, anchored=False)),
        "modal, anchored": (grow_tree, how),
        "flat tree": (grow_flat_tree, how),
    }
    for name, (grow, learning) in learners.items():
        yield name, grow(known, view.steps, labels, 2, learning).predict(asked)[:, 1]
    before = train.sounding(back=1).astype(int)
    shares = (np.bincount(before, labels, 2) + np.array([0.25, 0.75])) / (
        np.bincount(before, minlength=2) + 1
    )
    yield "previous step", shares[test.sounding(back=1).astype(int)]


def _scores(truth: Array, probabilities: Floats) -> Scores:
    if truth.all() or not truth.any():
        raise UserError("The test cells are all alike. Give longer tunes, or more windows.")
    guess = probabilities > 0.5
    return Scores(
        metrics.f1_score(truth, guess, zero_division=0),
        metrics.f1_score(truth, guess, average="macro", zero_division=0),
        metrics.accuracy_score(truth, guess),
        metrics.balanced_accuracy_score(truth, guess),
        metrics.cohen_kappa_score(truth, guess),
        metrics.log_loss(truth, probabilities) / np.log(2),
    )
