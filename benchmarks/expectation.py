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


def bits(corpus):
    names = ["order2=ppm", "long=ppm", "short=ppm", "both=ppm", "viewpoints"]
    options = {
        "order2": {"order": 2, "memory": "long"},
        "long": {"memory": "long"},
        "short": {"memory": "short"},
    }
    for plain in (True, False):
        found = melodyfw.predict(names, corpus, plain_folds=plain, set=options)
        print(
            corpus.name,
            "plain" if plain else "families",
            *(f"{label} {one.pitch.mean():.3f}" for label, one in found.items()),
            flush=True,
        )


def listeners(model, folder):
    """Pearson's r. The note to come is taken to be as long as the last one heard."""

    def rows(name):
        return list(csv.DictReader((folder / f"{name}.csv").read_text("utf-8-sig").splitlines()))

    @cache
    def expected(name):
        tune = melodyfw.read(folder / f"{name}.mid")[0]
        longer = evolve(
            tune, key=Key(0), notes=[*tune.notes, (60, tune.end, tune.notes[-1].duration)]
        )
        return predict_notes(model, Melodies.of(longer)).pitch[-1]

    intervals = [
        (
            np.log(
                expected(f"cuddy_lunney/{row['Interval_Type']}_{row['Direction']}")[
                    53 + int(row["Continuation_Tone"])
                ]
            ),
            float(row["Trained_M"]) + float(row["Untrained_M"]),
        )
        for row in rows("cuddy_lunney")
    ]
    songs = [
        (
            np.log(expected(f"schellenberg/fragment{row['Fragment']}")[int(row["MIDI_Number"])]),
            float(row["Value"]),
        )
        for row in rows("schellenberg")
    ]
    sung, answers = [], rows("fogel_human_data")
    for row in rows("fogel_tonic_mapping"):
        degrees = [
            int(one["sd"]) - 1
            for one in answers
            if one["code"] == row["code"] and one["sd"].isdigit()
        ]
        ours = np.bincount(
            (np.arange(128) - int(row["tonic"])) % 12, expected(f"fogel/{row['code']}")
        )
        sung += (
            zip(ours, np.bincount(degrees, minlength=12) / len(degrees), strict=True)
            if degrees
            else ()
        )
    return [f"{np.corrcoef(np.transpose(pairs))[0, 1]:.2f}" for pairs in (intervals, songs, sung)]


if __name__ == "__main__":
    melodies, ratings = map(Path, sys.argv[1:])
    sets = melodies / "1-nova-scotia", melodies / "2-chorales"
    tunes = without_hindsight(melodyfw.read(*sets))
    training = Training(tunes, Key(0), Meter(4, 4), Separate(), tunes)
    print("Cuddy and Lunney, Schellenberg, Fogel")
    print("ppm", *listeners(Ppm.fit(training, PpmOptions()), ratings))
    print("viewpoints", *listeners(Viewpoints.fit(training, ViewpointOptions()), ratings))
    for corpus in sets:
        bits(corpus)
