"""How well ppm and viewpoints predict notes, and listeners.

Takes the folder of IDyOM's two melody sets, and that of the listeners' data.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from attrs import evolve

import melodyfw

BELOW_FIRST_TONE = 53  # Cuddy and Lunney number their tones from 1, at F#3


def bits(corpus):
    """Prints cross-validated pitch bits a note, with both kinds of fold."""
    names = ["order2=ppm", "long=ppm", "short=ppm", "both=ppm", "viewpoints"]
    options = {
        "order2": {"order": 2, "memory": "long"},
        "long": {"memory": "long"},
        "short": {"memory": "short"},
    }
    for plain in (True, False):
        found = melodyfw.predict(names, corpus, plain_folds=plain, set=options)
        means = [f"{label} {one.pitch.mean():.3f}" for label, one in found.items()]
        print(corpus.name, "plain" if plain else "families", *means, flush=True)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def with_probe(fragment):
    """The fragment, and a note of any pitch that is as long as the last one heard."""
    probe = (60, fragment.end, fragment.notes[-1].duration)
    return evolve(fragment, notes=[*fragment.notes, probe])


def expectations(corpus, folder):
    """For each model and each fragment's file, the probability of each pitch after the fragment."""
    paths = sorted(folder.glob("*/*.mid"))
    stimuli = [with_probe(melodyfw.read(path)[0]) for path in paths]
    results = melodyfw.predict(["ppm", "viewpoints"], corpus, on=stimuli, distributions=True)
    for name, result in results.items():
        probes = result.melodies.offsets[1:] - 1
        yield name, dict(zip(paths, result.distributions[probes], strict=True))


def cuddy_and_lunney(after, folder):
    """Log probabilities, and the ratings of each tone after an interval."""
    for row in rows_of(folder / "cuddy_lunney.csv"):
        path = folder / f"cuddy_lunney/{row['Interval_Type']}_{row['Direction']}.mid"
        probability = after[path][BELOW_FIRST_TONE + int(row["Continuation_Tone"])]
        yield np.log(probability), float(row["Trained_M"]) + float(row["Untrained_M"])


def schellenberg(after, folder):
    """Log probabilities, and the ratings of each tone after a fragment of a folk song."""
    for row in rows_of(folder / "schellenberg.csv"):
        path = folder / f"schellenberg/fragment{row['Fragment']}.mid"
        yield np.log(after[path][int(row["MIDI_Number"])]), float(row["Value"])


def fogel(after, folder):
    """The probability of each pitch class, and the share of people who sang it."""
    answers = [row for row in rows_of(folder / "fogel_human_data.csv") if row["sd"].isdigit()]
    for row in rows_of(folder / "fogel_tonic_mapping.csv"):
        sung = [int(answer["sd"]) - 1 for answer in answers if answer["code"] == row["code"]]
        if not sung:
            continue
        degrees = (np.arange(128) - int(row["tonic"])) % 12
        expected = np.bincount(degrees, after[folder / f"fogel/{row['code']}.mid"])
        yield from zip(expected, np.bincount(sung, minlength=12) / len(sung), strict=True)


def listeners(corpus, folder):
    """Prints Pearson's r between each model and the listeners of each study."""
    for name, after in expectations(corpus, folder):
        for study in (cuddy_and_lunney, schellenberg, fogel):
            pairs = np.array(list(study(after, folder)))
            print(name, study.__name__, f"{np.corrcoef(pairs.T)[0, 1]:.2f}")


if __name__ == "__main__":
    melodies, ratings = map(Path, sys.argv[1:])
    sets = melodies / "1-nova-scotia", melodies / "2-chorales"
    listeners(sets, ratings)
    for corpus in sets:
        bits(corpus)
