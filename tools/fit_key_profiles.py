"""Fits core's key_profiles.json: multinomial logistic regression over the 24 keys.

    python tools/fit_key_profiles.py NOTTINGHAM_ABC_FOLDER

It learns from Nottingham's odd-numbered tunes, leaving the even ones for measurement, and from
music21's Essen and O'Neill collections. Excerpts join the whole tunes, so that the profiles do not
lean on a proper ending.
"""

import json
import sys
from importlib.resources import files

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

import melodyfw
from melodyfw.music.keyfinding import CUES, KEYS, cues

PENALTY = 2e-5
MINOR_SHARE = 0.35  # of the weight; folk collections have far fewer minor tunes than most music


def labels_of(tunes, mode_is_stated=True):
    """Essen's keys give only the tonic, so there the commoner third gives the mode."""
    tonics = tunes.each(lambda header: header.key.tonic)
    notes = tunes.by_melody(tunes.pitches)
    degrees = tunes.by_melody((tunes.pitches - notes.spread(tonics)) % 12).counts(12)
    minor = degrees[:, 3] > degrees[:, 4]
    usable = tunes.each(lambda header: not header.key_estimated and not header.repairs)
    if mode_is_stated:
        usable &= tunes.each(lambda header: header.key.mode) == np.where(minor, "minor", "major")
    return tunes[usable], (tonics + 12 * minor)[usable]


def examples(tunes, labels, rng):
    """Cues, labels and weights that add up to 1."""
    notes = tunes.by_melody(tunes.pitches)
    batches = [tunes]
    for share in (0.15, 0.7):
        lengths = np.maximum(notes.lengths * share, 10)
        places = notes.places() - notes.spread(rng.random(len(tunes)) * (notes.lengths - lengths))
        batches.append(tunes.keep_notes((places >= 0) & (places < notes.spread(lengths))))
    minor = labels >= 12
    weights = np.where(minor, MINOR_SHARE / minor.sum(), (1 - MINOR_SHARE) / (~minor).sum())
    shares = np.kron([0.6, 0.15, 0.25], weights)
    return np.concatenate(list(map(cues, batches))), np.tile(labels, 3), shares


def fit(x, labels, weights):
    turned = np.stack([np.roll(x, -tonic, 2).reshape(len(x), -1) for tonic in range(12)], axis=1)
    truth = np.eye(len(KEYS))[labels]

    def loss(flat):
        scores = (turned @ flat.reshape(2, -1).T).transpose(0, 2, 1).reshape(len(x), -1)
        log_p = log_softmax(scores, axis=1)
        slope = ((np.exp(log_p) - truth) * weights[:, None]).reshape(len(x), 2, 12)
        gradient = np.tensordot(slope, turned, ([0, 2], [0, 1])).ravel() + 2 * PENALTY * flat
        return PENALTY * flat @ flat - weights @ (log_p * truth).sum(axis=1), gradient

    start = np.zeros(2 * turned.shape[2])
    return minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(2, len(CUES), 12)


if __name__ == "__main__":
    nottingham = melodyfw.read(sys.argv[1])
    odd = nottingham.each(lambda header: int(header.source.rpartition(":")[2]) % 2 == 1)
    sets = [
        labels_of(nottingham[odd]),
        labels_of(melodyfw.read("music21:essenFolksong"), mode_is_stated=False),
        labels_of(melodyfw.read("music21:oneills1850")),
    ]
    rng = np.random.default_rng(0)
    x, labels, weights = map(
        np.concatenate, zip(*(examples(*one, rng) for one in sets), strict=True)
    )
    profiles = fit(x, labels, weights / len(sets)).round(2).tolist()
    lines = [
        f'  "{mode}": {{\n'
        + ",\n".join(f'    "{cue}": {json.dumps(row)}' for cue, row in zip(CUES, rows, strict=True))
        + "\n  }"
        for mode, rows in zip(("major", "minor"), profiles, strict=True)
    ]
    files("melodyfw.music").joinpath("key_profiles.json").write_text(
        "{\n" + ",\n".join(lines) + "\n}\n"
    )
