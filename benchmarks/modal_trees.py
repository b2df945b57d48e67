"""Modal trees against scikit-learn's flat tree, and how well they predict and continue songs.

    python -m benchmarks.modal_trees POP909 [REMAINDER]

Songs whose number leaves this remainder by 5 are held out: 1 in development, 0 (the default) as
the test.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
from attrs import evolve
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

import melodyfw
from benchmarks.timing import best_of, show
from melodyfw import Melodies
from melodyfw.models import predict_notes
from melodyfw.music.ragged import Ragged
from melodyfw.music.sounding import pitches_at
from melodyfw.runs.selection import select_tunes
from melodyfw_modal_tree.logic.learner import REFERENCE, cells_of, grow_tree
from melodyfw_modal_tree.pianoroll import PianoRoll
from melodyfw_modal_tree.windows import HOLD, ONSET, View, draw_cells, rhythm_labels, rhythm_words


def megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def speed(tunes, model):
    line = PianoRoll().roll(select_tunes(tunes, model.key, model.meter)[0]).pitches
    for count in (3624, 36_240):
        cells, _ = draw_cells(line, model.key.scale, count, 0.3, True, np.random.default_rng(0))
        words, labels = cells.words(View(64, 12)), cells.sounding().astype(int)
        flat = partial(
            DecisionTreeClassifier(criterion="entropy", min_samples_leaf=4).fit,
            cells_of(words, 64),
            labels,
        )
        modal = [
            partial(grow_tree, words, 64, labels, 2, evolve(REFERENCE, anchored=start))
            for start in (True, False)
        ]
        *ours, theirs = best_of(*modal, flat, rounds=2)
        for start, job, seconds in zip(("anchored", "global"), modal, ours, strict=True):
            show(
                f"fit {count:,}, {start}, {megabytes(job):.0f} MB",
                seconds,
                f"scikit-learn, {megabytes(flat):.0f} MB",
                theirs,
                2,
            )
    [seconds] = best_of(partial(melodyfw.generate, model, count=1000, bars=16), rounds=2)
    for start, fit in zip(("anchored", "global"), ours, strict=True):
        show("sample 1,000 melodies of 16 bars", seconds, f"larger fit, {start}", fit, 1)


def character(melodies, bar):
    """Of bars 5 to 20: silent for the last four, stuck for two, notes a bar, and share of rest."""
    melodies = melodies.until(20 * bar)
    times = np.arange(4 * bar, 20 * bar, bar // 16)
    grid = Ragged(np.tile(times, len(melodies)), np.arange(len(melodies) + 1) * len(times))
    silent = pitches_at(melodies, grid).reshape(len(melodies), -1) < 0
    notes, new = melodies.by_melody(melodies.onsets), melodies.onsets >= 4 * bar
    dead, stuck = (
        silent[:, -64:].all(axis=1).mean(),
        (notes.sum_of(new & (melodies.durations >= 2 * bar)) > 0).mean(),
    )
    return (
        f"dead {dead:.0%}, stuck {stuck:.0%}, notes a bar {notes.sum_of(new).mean() / 16:.2f}, "
        f"rest {silent.mean():.3f}"
    )


def step_probabilities(trees, roll, meter):
    """Of rest, hold and onset at each step. A rest cannot be held."""
    steps = np.arange(len(roll.onsets))
    probabilities = trees.rhythm.predict(rhythm_words(roll, steps, meter, trees.view.steps))
    follows_sound = (np.roll(roll.pitches.values, 1) >= 0) & (roll.pitches.places() > 0)
    probabilities[~follows_sound, HOLD] = 0
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def quality(model, held):
    """Prints how well the model predicts the held-out songs, and how it continues them."""
    tunes = select_tunes(held, model.key, model.meter)[0]
    trees = model.sampler
    bar = model.meter.bar
    roll = trees.codec.roll(tunes)
    labels = rhythm_labels(roll)
    by_step = step_probabilities(trees, roll, model.meter)
    rhythm = -np.log2(by_step[np.arange(len(labels)), labels]).mean()
    by_pitch = predict_notes(trees, tunes).pitch
    pitch = -np.log2(by_pitch[np.arange(len(tunes.pitches)), tunes.pitches]).mean()
    f1 = f1_score(labels == ONSET, by_step.argmax(axis=1) == ONSET)
    print(
        f"{model.recipe.label}: rhythm {rhythm:.3f} bits a step, onset F1 {f1:.3f}, pitch "
        f"{pitch:.3f} bits a note"
    )
    late = np.repeat(tunes.by_melody(tunes.onsets).first() // bar * bar, tunes.lengths)
    real = evolve(tunes, onsets=tunes.onsets - late)[np.resize(np.arange(len(tunes)), 100)]
    primers = [evolve(tune, meter=model.meter, meter_changes=()) for tune in real.until(4 * bar)]
    ours = [
        melodyfw.generate(model, primer=primer, bars=20, count=1, seed=n, key=model.key)
        for n, primer in enumerate(primers)
    ]
    print(
        f"  100 continuations: {character(Melodies.join(ours), bar)}\n  the real songs:    "
        f"{character(real, bar)}"
    )


if __name__ == "__main__":
    songs = melodyfw.read(sys.argv[1])
    held = songs.each(lambda header: int(header.name) % 5 == int((sys.argv[2:] or [0])[0]))
    models = [
        melodyfw.train(name, songs[~held], held_out=0)
        for name in ("modal-tree", "modal-forest", "decision-tree")
    ]
    for model in models:
        quality(model, songs[held])
    speed(songs, models[0])
