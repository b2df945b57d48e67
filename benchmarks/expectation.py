"""How well ppm and viewpoints predict notes, and listeners.

Takes the folder of IDyOM's two melody sets, and that of the listeners' data.
"""

import csv
import sys
from functools import cache
from pathlib import Path

import numpy as np
from attrs import evolve

import melodyfw
from melodyfw import Key, Melodies, Meter, Training
from melodyfw.builtin.tokenisers import Separate
from melodyfw.models import predict_notes
from melodyfw.runs.prediction import without_hindsight
from melodyfw_markov.options import PpmOptions
from melodyfw_markov.ppm.models import Ppm
from melodyfw_markov.viewpoints.model import Viewpoints
from melodyfw_markov.viewpoints.options import ViewpointOptions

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


@cache
def expectation(model, path):
    """The probability of each pitch after a fragment, for a note as long as the last one heard."""
    tune = melodyfw.read(path)[0]
    notes = [*tune.notes, (60, tune.end, tune.notes[-1].duration)]
    return predict_notes(model, Melodies.of(evolve(tune, key=Key(0), notes=notes))).pitch[-1]


def cuddy_and_lunney(model, folder):
    """Log probabilities, and the ratings of each tone after an interval."""
    for row in rows_of(folder / "cuddy_lunney.csv"):
        path = folder / f"cuddy_lunney/{row['Interval_Type']}_{row['Direction']}.mid"
        probability = expectation(model, path)[BELOW_FIRST_TONE + int(row["Continuation_Tone"])]
        yield np.log(probability), float(row["Trained_M"]) + float(row["Untrained_M"])


def schellenberg(model, folder):
    """Log probabilities, and the ratings of each tone after a fragment of a folk song."""
    for row in rows_of(folder / "schellenberg.csv"):
        path = folder / f"schellenberg/fragment{row['Fragment']}.mid"
        yield np.log(expectation(model, path)[int(row["MIDI_Number"])]), float(row["Value"])


def fogel(model, folder):
    """The probability of each pitch class, and the share of people who sang it."""
    answers = [row for row in rows_of(folder / "fogel_human_data.csv") if row["sd"].isdigit()]
    for row in rows_of(folder / "fogel_tonic_mapping.csv"):
        sung = [int(answer["sd"]) - 1 for answer in answers if answer["code"] == row["code"]]
        if not sung:
            continue
        degrees = (np.arange(128) - int(row["tonic"])) % 12
        expected = np.bincount(degrees, expectation(model, folder / f"fogel/{row['code']}.mid"))
        yield from zip(expected, np.bincount(sung, minlength=12) / len(sung), strict=True)


def listeners(tunes, folder):
    """Prints Pearson's r between each model and the listeners of each study."""
    training = Training(tunes, Key(0), Meter(4, 4), Separate(), tunes)
    models = {
        "ppm": Ppm.fit(training, PpmOptions()),
        "viewpoints": Viewpoints.fit(training, ViewpointOptions()),
    }
    for name, model in models.items():
        for study in (cuddy_and_lunney, schellenberg, fogel):
            pairs = np.array(list(study(model, folder)))
            print(name, study.__name__, f"{np.corrcoef(pairs.T)[0, 1]:.2f}")


if __name__ == "__main__":
    melodies, ratings = map(Path, sys.argv[1:])
    sets = melodies / "1-nova-scotia", melodies / "2-chorales"
    listeners(without_hindsight(melodyfw.read(*sets)), ratings)
    for corpus in sets:
        bits(corpus)
