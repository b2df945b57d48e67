"""200 melodies by `hmm-gp` with its defaults, beside the same 8 bars of held-out tunes.

    python -m benchmarks.hmm_gp_quality CORPUS [FOLD]

Every fifth tune is held out. Fold 1 served in development; fold 0, the default, is the test.
"""

import sys
from itertools import pairwise

import numpy as np

import melodyfw
from melodyfw.runs.selection import select_tunes


def measures(tunes, bits, bar):
    """In plain Python, apart from the agents' code, on the 8 bars after any pickup."""
    rows = []
    for tune in tunes:
        start = (tune.notes[0].onset + bar // 2) // bar * bar
        notes = [note for note in tune.notes if start <= note.onset < start + 8 * bar]
        chords = [
            [name for name, onset in tune.chords if onset <= note.onset][-1:] for note in notes
        ]
        fitting = [
            note.pitch % 12 in melodyfw.parse_chord(name).tones
            for note, some in zip(notes, chords, strict=True)
            for name in some
        ]
        moves = list(pairwise(note.pitch for note in notes))
        steps, surprise = (
            [1 <= abs(a - b) <= 2 for a, b in moves],
            [bits[a % 12, b % 12] for a, b in moves],
        )
        rows.append([len(notes) / 8, np.mean(steps), np.mean(fitting or np.nan), np.mean(surprise)])
    return np.transpose(rows)


if __name__ == "__main__":
    corpus = melodyfw.read(sys.argv[1])
    held = np.arange(len(corpus)) % 5 == int((sys.argv[2:] or [0])[0])
    model = melodyfw.train("hmm-gp", corpus[~held], held_out=0)
    real, ours = (
        select_tunes(corpus[held], model.key, model.meter)[0],
        melodyfw.generate(model, count=200, seed=1),
    )
    counts = np.full((12, 12), 0.1)
    for tune in model.sampler.tunes:
        np.add.at(counts, tuple(np.array(list(pairwise(tune.pitches))).T % 12), 1)
    bits = -np.log2(counts / counts.sum(axis=1, keepdims=True))
    names = ("notes a bar", "share of steps", "share of chord tones", "pitch-class bigram bits")
    for name, a, b in zip(
        names, *(measures(tunes, bits, model.meter.bar) for tunes in (ours, real)), strict=True
    ):
        quartiles = np.nanquantile(b, [0.25, 0.5, 0.75]).round(2).tolist()
        print(
            f"{name}: median {np.median(a):.2f}, mean {a.mean():.2f}; held out {quartiles}, mean "
            f"{np.nanmean(b):.2f}"
        )
    sound = [
        len({name for name, _ in tune.chords}) >= 3 and tune.chords[-1].name == model.key.tonic_name
        for tune in ours
    ]
    print(f"three chords or more and a tonic close: {np.mean(sound):.1%}")
    print(f"distinct melodies: {len({tune.notes for tune in ours}) / len(ours):.1%}")
