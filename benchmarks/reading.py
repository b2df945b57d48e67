"""Loading and key finding, beside their peers.

python -m benchmarks.reading NOTTINGHAM        (holding abc/ and midi/)
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import mido
import music21
import symusic

import melodyfw
from benchmarks.timing import best_of, show
from melodyfw.music.keyfinding import estimate_keys

LOAD = """
import sys, time, melodyfw
began = time.perf_counter()
melodyfw.read(sys.argv[1])
print(time.perf_counter() - began)
"""


def first_and_second_load(folder):
    """Each in a new process, with the start of its workers but not the import of melodyfw."""
    rounds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            how = {"env": os.environ | {"MELODYFW_CACHE": cache}, "stderr": subprocess.DEVNULL}
            command = [sys.executable, "-c", LOAD, folder]
            rounds.append([float(subprocess.check_output(command, **how)) for _ in range(2)])
    return map(min, zip(*rounds, strict=True))


def midi(folder):
    files = list(folder.glob("*.mid"))
    first, second = first_and_second_load(folder)
    loops = [
        lambda read=read: [None for file in files if not read(file)]
        for read in (mido.MidiFile, symusic.Score)
    ]
    by_mido, by_symusic = best_of(*loops, rounds=3)
    show(f"first load, {len(files):,} MIDI files", first, "bare mido loop", by_mido, 1)
    show(f"first load, {len(files):,} MIDI files", first, "bare symusic loop", by_symusic, 0)
    show("second load, MIDI", second, "the first", first, 20)


def abc(folder):
    first, second = first_and_second_load(folder)
    tunes, scores = melodyfw.read(folder), []
    texts = [
        text for book in sorted(folder.glob("*.abc")) for text in book.read_text().split("X:")[1:]
    ]

    def parse():
        scores[:] = [music21.converter.parseData(f"X:{text}", format="abc") for text in texts[::10]]

    [theirs] = best_of(parse, rounds=2)
    scale = len(texts) / len(scores)
    show(
        f"first load, {len(tunes):,} ABC tunes",
        first,
        "music21, a tenth scaled",
        theirs * scale,
        10,
    )
    show("second load, ABC", second, "the first", first, 20)
    ours, theirs = best_of(
        lambda: estimate_keys(tunes), lambda: [s.analyze("key") for s in scores], rounds=2
    )
    show(f"keys of {len(tunes):,} tunes", ours, "music21, a tenth scaled", theirs * scale, 100)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    midi(Path(sys.argv[1], "midi"))
    abc(Path(sys.argv[1], "abc"))
