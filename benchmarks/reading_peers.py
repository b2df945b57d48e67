"""Our reading of music21's collections, beside what abc2midi and MuseScore play.

    python -m benchmarks.reading_peers

A melody agrees if it has the peer's pitches in the peer's order, with repeats and jumps played out.
Its rhythm agrees if the times from each note to the next do too. Those that differ are named.
"""

import logging
import os
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import symusic

import melodyfw
from melodyfw_formats.named_corpora import collection_paths

BOOKS = ("airdsAirs", "essenFolksong", "miscFolk", "oneills1850", "ryansMammoth")
EVERY_TUNE = 10
SCORES = (
    "leadSheet",
    "handel",
    "johnson_j_r",
    "liliuokalani",
    "haydn",
    "mozart",
    "schumann_clara",
    "bach/bwv2",
)
MOST_SCORES_OF_EACH = 25
CHORD_SPREAD = 0.07  # quarter notes; abc2midi staggers the notes of a chord
TIMING_TOLERANCE = 0.05


def top_notes(midi):
    """The pitch and onset of the highest note at each onset of the first track."""
    top = []
    for note in sorted(symusic.Score(midi).to("quarter").tracks[0].notes, key=lambda n: n.time):
        if top and note.time - top[-1][1] < CHORD_SPREAD:
            top[-1][0] = max(top[-1][0], note.pitch)
        else:
            top.append([note.pitch, note.time])
    return top


def verdict(melody, theirs):
    if melody.pitches != [pitch for pitch, _ in theirs]:
        return "pitches differ"
    gaps = np.diff([note.onset / melodyfw.QUARTER for note in melody.notes])
    is_close = np.allclose(gaps, np.diff([onset for _, onset in theirs]), atol=TIMING_TOLERANCE)
    return "agree" if is_close else "rhythm differs"


def without_ornaments(abc):
    """abc2midi plays ornaments, chord symbols, fermatas and swing, which we leave out."""
    lines = []
    for line in abc.splitlines():
        if line.startswith("K:"):
            line += "\n%%MIDI ratio 3 1\n%%MIDI gchordoff"
        elif not re.match(r"[A-Za-z]:|%", line):
            line = re.sub(r'("[^"]*")|\{[^}]*\}|[~THM]|!trill!', r"\1", line)
        if not line.startswith("R:"):
            lines.append(line)
    return "\n".join(lines) + "\n"


def abc_verdicts(folder):
    for book in BOOKS:
        tunes = [
            (f"{path.name} {text.splitlines()[0]}", text)
            for path in collection_paths(book)
            for text in re.split(r"(?m)^(?=X:)", path.read_text(errors="replace"))[1:]
        ]
        for name, text in tunes[::EVERY_TUNE]:
            (folder / "ours.abc").write_text(text)
            (folder / "theirs.abc").write_text(without_ornaments(text))
            command = ["abc2midi", "theirs.abc", "-o", "theirs.mid"]
            subprocess.run(command, cwd=folder, capture_output=True)
            melody = melodyfw.read(folder / "ours.abc", set={"abc": {"part": 1}})[0]
            yield name, verdict(melody, top_notes(folder / "theirs.mid"))


def plain_score(path):
    """A compressed score without the ornaments and grace notes that MuseScore would play."""
    with zipfile.ZipFile(path) as archive:
        [name] = [name for name in archive.namelist() if name.endswith("xml") and "/" not in name]
        root = ElementTree.fromstring(archive.read(name))
    for parent in root.iter():
        for child in list(parent):
            if child.tag in ("ornaments", "arpeggiate") or child.find("grace") is not None:
                parent.remove(child)
    return ElementTree.tostring(root)


def musicxml_verdicts(folder):
    for collection in SCORES:
        paths = [path for path in collection_paths(collection) if path.suffix == ".mxl"]
        for path in paths[:MOST_SCORES_OF_EACH]:
            (folder / "theirs.xml").write_bytes(plain_score(path))
            command = ["mscore3", "-o", folder / "theirs.mid", folder / "theirs.xml"]
            screenless = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
            subprocess.run(command, env=screenless, capture_output=True, check=True)
            melody = melodyfw.read(path, set={"musicxml": {"part": 1}})[0]
            yield (
                f"{path.parent.name}/{path.name}",
                verdict(melody, top_notes(folder / "theirs.mid")),
            )


def show(peer, verdicts):
    differing = [(name, found) for name, found in verdicts if found != "agree"]
    print(f"{peer}: {len(verdicts) - len(differing):,} of {len(verdicts):,} agree")
    for name, found in differing:
        print(f"  {name}: {found}")


if __name__ == "__main__":
    logging.getLogger("melodyfw").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        show("abc2midi", list(abc_verdicts(Path(scratch))))
        show("MuseScore", list(musicxml_verdicts(Path(scratch))))
