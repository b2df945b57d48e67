"""Fits the phrase finder's weights, and measures how well its phrases agree with people's.

Takes the folder of the Meertens tune families, and that of POP909's phrase labels. Every third
family and song is kept for the test, which runs only with `--test`. Choose cues by the
cross-validation, which uses the other two thirds.
"""

import sys
from pathlib import Path

import numba
import numpy as np
from scipy.optimize import minimize

from benchmarks.phrase_data import TEST_EVERY, agreement, folk_songs, pop_songs
from melodyfw import QUARTER, Melodies
from melodyfw.music.phrase_cues import WEIGHTS, edges_of, span_cues, start_cues
from melodyfw.music.phrases import MOST_NOTES, phrase_starts

FOLDS = 3
POP_IMPORTANCE = 0.5  # a pop song has about three times the marks of a folk song
LONG_REST = 8 * QUARTER
MARGIN = 8  # notes


def marked_starts(song):
    """Whether each note begins a phrase, as the person's marks are read for fitting.

    A mark goes to the note within its tolerance that follows the longest wait. A phrase also
    begins after a long rest, and one that is too long for the finder is cut at its longest wait.
    """
    _, onsets, durations = np.array(song.melody.notes).T
    waits = np.diff(onsets, prepend=onsets[0])
    starts = np.append(True, waits[1:] - durations[:-1] >= LONG_REST)
    for time in song.starts:
        near = np.flatnonzero(abs(onsets - time) <= song.tolerance)
        if len(near):
            starts[near[waits[near].argmax()]] = True
    while True:
        edges = np.append(np.flatnonzero(starts), len(starts))
        longest = np.diff(edges).argmax()
        first, stop = edges[longest : longest + 2]
        if stop - first <= MOST_NOTES:
            return starts
        starts[first + MARGIN + waits[first + MARGIN : stop - MARGIN].argmax()] = True


@numba.njit
def forward_backward(odds, offsets):
    """Each melody's log total odds over all divisions, and the probability of each phrase.

    `odds[first, extra]` is for the phrase of the note `first` and `extra` more notes.
    """
    log_totals = np.zeros(len(offsets) - 1)
    probabilities = np.zeros(odds.shape)
    for row in range(len(log_totals)):
        base = offsets[row]
        count = offsets[row + 1] - base
        forward = np.zeros(count + 1)
        forward[0] = 1
        for first in range(count):
            for extra in range(min(MOST_NOTES, count - first)):
                forward[first + extra + 1] += forward[first] * odds[base + first, extra]
        backward = np.zeros(count + 1)
        backward[count] = 1
        for first in range(count - 1, -1, -1):
            for extra in range(min(MOST_NOTES, count - first)):
                onward = odds[base + first, extra] * backward[first + extra + 1]
                backward[first] += onward
                probabilities[base + first, extra] = forward[first] * onward / forward[count]
        log_totals[row] = np.log(forward[count])
    return log_totals, probabilities


def fit(songs):
    """The weights that make the marked phrases likeliest, with a standard normal prior."""
    melodies = Melodies.of(song.melody for song in songs)
    count = len(melodies.onsets)
    before, after = edges_of(melodies)
    notes = np.arange(count)[:, None]
    sizes = np.arange(1, MOST_NOTES + 1)
    lasts = np.minimum(notes + sizes - 1, count - 1)
    of_starts = start_cues(melodies, before, after)
    of_spans = span_cues(sizes, before.take(notes), after.take(lasts))
    start_matrix = np.array(list(of_starts.values()), float)
    span_matrix = np.array(np.broadcast_arrays(*of_spans.values()), float)
    span_matrix = span_matrix.reshape(len(of_spans), -1)

    importance = np.array([POP_IMPORTANCE if song.tolerance else 1 for song in songs])
    note_importance = np.repeat(importance, melodies.lengths)[:, None]

    def cue_totals(shares):
        shares = shares * note_importance
        return np.append(start_matrix @ shares.sum(axis=1), span_matrix @ shares.ravel())

    firsts = np.flatnonzero(np.concatenate([marked_starts(song) for song in songs]))
    marked = np.zeros(lasts.shape)
    marked[firsts, np.diff(firsts, append=count) - 1] = 1
    observed = cue_totals(marked)

    def loss(weights):
        start_weights, span_weights = np.split(weights, [len(of_starts)])
        scores = (span_weights @ span_matrix).reshape(lasts.shape)
        scores += (start_weights @ start_matrix)[:, None]
        log_totals, probabilities = forward_backward(np.exp(scores), melodies.offsets)
        value = importance @ log_totals - weights @ observed + weights @ weights / 2
        return value, cue_totals(probabilities) - observed + weights

    names = [*of_starts, *of_spans]
    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-8)
    if not best.success:
        raise RuntimeError(best.message)
    return dict(zip(names, best.x.tolist(), strict=True))


def found_times(songs, weights):
    """The onsets at which the finder begins each song's phrases, after the first."""
    melodies = Melodies.of(song.melody for song in songs)
    openings = melodies.keep_notes(phrase_starts(melodies, weights=weights))
    return [[note.onset for note in melody.notes[1:]] for melody in openings]


def report(label, songs, found):
    """Prints the agreement for each style."""
    for kind, is_pop in (("folk", False), ("pop", True)):
        rows = [row for row, song in enumerate(songs) if bool(song.tolerance) == is_pop]
        if rows:
            scores = agreement([songs[row] for row in rows], [found[row] for row in rows])
            figures = "precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*scores)
            print(f"{label}, {len(rows)} {kind} songs: {figures}", flush=True)


def cross_validate(songs):
    """Reports on each fold's songs, with weights fitted to the other folds."""
    held_out = []
    found = []
    for fold in range(FOLDS):
        inside = [song for song in songs if song.group // TEST_EVERY % FOLDS == fold]
        outside = [song for song in songs if song.group // TEST_EVERY % FOLDS != fold]
        held_out += inside
        found += found_times(inside, fit(outside))
    report("Cross-validation", held_out, found)


def main(families, labels):
    """Prints the fitted weights, and then the cross-validation or the test."""
    songs = folk_songs(families) + pop_songs(labels)
    fitting = [song for song in songs if not song.is_test]
    for name, weight in fit(fitting).items():
        print(f"{name}: fitted {weight:.2f}, in use {WEIGHTS[name]:.2f}")
    if "--test" not in sys.argv:
        cross_validate(fitting)
        return
    test = [song for song in songs if song.is_test]
    report("Test of the weights in use", test, found_times(test, WEIGHTS))
    first_person = [song for song in test if song.tolerance]
    second_person = [song.starts for song in pop_songs(labels, person=2) if song.is_test]
    report("A second person", first_person, second_person)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
