"""Fits core's key_profiles.json: multinomial logistic regression over the 24 keys.

    python tools/fit_key_profiles.py DATA        (holding nottingham/abc and pop909)

The weights of the notes come from Nottingham's odd-numbered tunes, and from music21's Essen and
O'Neill collections. Excerpts join the whole tunes, so that the profiles do not lean on a proper
ending. The weights of the chords are fitted by themselves, on the odd-numbered tunes of Nottingham
and POP909, and then scaled down, since notes and chords tell partly the same story. The even
numbers are left for measurement.
"""

import json
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

import melodyfw
from melodyfw.music.keyfinding import CHORD_CUES, KEYS, NOTE_CUES, chord_cues, note_cues

NOTE_PENALTY = 2e-5
CHORD_PENALTY = 5e-4
MINOR_SHARE = 0.35  # of the weight; folk collections have far fewer minor tunes than most music
AS_WRITTEN = {"abc": {"keys": "written"}}


def labelled(tunes, mode_is_stated=True):
    """The tunes in one sure key, and its place in `KEYS`.

    Essen's keys give only the tonic, so there the commoner third gives the mode.
    """
    tonics = tunes.each(lambda header: header.key.tonic)
    notes = tunes.by_melody(tunes.pitches)
    degrees = tunes.by_melody((tunes.pitches - notes.spread(tonics)) % 12).counts(12)
    minor = degrees[:, 3] > degrees[:, 4]
    usable = tunes.each(lambda header: not header.key_estimated and not header.key_changes)
    if mode_is_stated:
        usable &= tunes.each(lambda header: header.key.mode) == np.where(minor, "minor", "major")
    return tunes[usable], (tonics + 12 * minor)[usable]


def balanced(labels):
    """Weights that add up to 1."""
    minor = labels >= 12
    return np.where(minor, MINOR_SHARE / minor.sum(), (1 - MINOR_SHARE) / (~minor).sum())


def note_examples(tunes, labels, rng):
    """The cues, labels and weights of the tunes, and of a short and a long excerpt of each."""
    notes = tunes.by_melody(tunes.pitches)
    batches = [tunes]
    for share in (0.15, 0.7):
        lengths = np.maximum(notes.lengths * share, 10)
        places = notes.places() - notes.spread(rng.random(len(tunes)) * (notes.lengths - lengths))
        batches.append(tunes.keep_notes((places >= 0) & (places < notes.spread(lengths))))
    weights = np.kron([0.6, 0.15, 0.25], balanced(labels))
    return np.concatenate([note_cues(batch) for batch in batches]), np.tile(labels, 3), weights


def scores(cues, profiles):
    """Shape (examples, 24), from cues (examples, cues, 12) and profiles (2, cues, 12)."""
    by_key = [np.roll(profile, tonic, 1) for profile in profiles for tonic in range(12)]
    return np.tensordot(cues, by_key, ([1, 2], [1, 2]))


def fit(cues, labels, weights, penalty):
    """The profiles that maximise the weighted likelihood of the labels, with an L2 penalty."""
    shape = (2, *cues.shape[1:])
    truth = np.eye(len(KEYS))[labels]

    def loss(flat):
        log_p = log_softmax(scores(cues, flat.reshape(shape)), axis=1)
        slopes = np.tensordot((np.exp(log_p) - truth) * weights[:, None], cues, (0, 0))
        turned_back = [
            np.roll(slope, -key.tonic, 1) for key, slope in zip(KEYS, slopes, strict=True)
        ]
        gradient = np.reshape(turned_back, (2, 12, -1)).sum(axis=1).ravel()
        likelihood = weights @ (log_p * truth).sum(axis=1)
        return penalty * flat @ flat - likelihood, gradient + 2 * penalty * flat

    return minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B").x.reshape(shape)


def fit_notes(nottingham):
    sets = [
        labelled(nottingham),
        labelled(melodyfw.read("music21:essenFolksong", set=AS_WRITTEN), mode_is_stated=False),
        labelled(melodyfw.read("music21:oneills1850", set=AS_WRITTEN)),
    ]
    rng = np.random.default_rng(0)
    examples = [note_examples(tunes, labels, rng) for tunes, labels in sets]
    cues, labels, weights = map(np.concatenate, zip(*examples, strict=True))
    return fit(cues, labels, weights / len(sets), NOTE_PENALTY)


def fit_chords(collections, note_profiles):
    sets = [labelled(tunes) for tunes in collections]
    tunes = melodyfw.Melodies.join([tunes for tunes, _ in sets])
    labels = np.concatenate([labels for _, labels in sets])
    weights = np.concatenate([balanced(labels) for _, labels in sets]) / len(sets)
    cues = tunes.each(lambda header: chord_cues(header.chords))
    profiles = fit(cues, labels, weights, CHORD_PENALTY)
    from_notes = scores(note_cues(tunes), note_profiles)
    from_chords = scores(cues, profiles)

    def loss(share):
        log_p = log_softmax(from_notes + share * from_chords, axis=1)
        return -weights @ log_p[np.arange(len(labels)), labels]

    return profiles * minimize_scalar(loss, bounds=(0, 1)).x


def save(profiles):
    modes = []
    for mode, rows in zip(("major", "minor"), profiles.round(2).tolist(), strict=True):
        named = zip(NOTE_CUES + CHORD_CUES, rows, strict=True)
        lines = ",\n".join(f'    "{cue}": {json.dumps(row)}' for cue, row in named)
        modes.append(f'  "{mode}": {{\n{lines}\n  }}')
    path = files("melodyfw.music").joinpath("key_profiles.json")
    path.write_text("{\n" + ",\n".join(modes) + "\n}\n")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    nottingham = melodyfw.read(data / "nottingham/abc", set=AS_WRITTEN)
    odd = nottingham[nottingham.each(lambda header: int(header.source.split(":")[-1]) % 2 == 1)]
    pop = melodyfw.read(data / "pop909")[::2]
    note_profiles = fit_notes(odd)
    save(np.concatenate([note_profiles, fit_chords([odd, pop], note_profiles)], axis=1))
