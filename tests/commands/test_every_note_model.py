"""A checker that knows only the manual's words reads the MIDI files of every note model."""

from itertools import pairwise

import mido
import pytest

import melodyfw
from tests.constrained.oracle import copies

NOTE_MODELS = [
    "random",
    "markov1",
    "markov2",
    "ppm",
    "idyom",
    "viewpoints",
    "constrained",
    "phrased",
]
NOTE_MODELS += ["decision-tree", "modal-tree", "modal-forest"]
CHORDS = {"Cmaj7": {0, 4, 7, 11}, "A7": {9, 1, 4, 7}, "Dm7": {2, 5, 9, 0}, "G7": {7, 11, 2, 5}}
SCALE = {0, 2, 4, 5, 7, 9, 11}
FOLK = [tune.pitches for tune in melodyfw.read("folk")]


def notes_in(path):
    """The first track's pitches, with their onsets and ends in 24ths of a quarter note."""
    file = mido.MidiFile(path)
    notes, now = [], 0
    for message in file.tracks[0]:
        now += message.time
        if message.type == "note_on":
            notes.append([message.note, now * 24 / file.ticks_per_beat, None])
        elif message.type == "note_off":
            notes[-1][2] = now * 24 / file.ticks_per_beat
    return notes


def breaches(notes, bar=96):
    def chord_at(time):
        return list(CHORDS.values())[int(time // bar) % 4]

    def is_at_home(note):
        return note[0] % 12 in SCALE | chord_at(note[1])

    def section(number):
        start = 4 * bar * number
        return [(p, on - start, off - start) for p, on, off in notes if 0 <= on - start < 4 * bar]

    pitches = [pitch for pitch, _, _ in notes]
    beats = range(0, 16 * bar, bar // 2)
    checks = {
        "strong beats": all(
            p % 12 in chord_at(t) for p, on, off in notes for t in beats if on <= t < off
        ),
        "other notes": all(
            is_at_home(one) or (abs(one[0] - two[0]) == 1 and is_at_home(two))
            for one, two in pairwise(notes)
        ),
        "range": min(pitches) >= 60 and max(pitches) <= 79,
        "max-leap": all(abs(one - two) <= 7 for one, two in pairwise(pitches)),
        "max-copy": not copies(pitches, FOLK, 9),
        "pin": [67, 8 * bar] in [note[:2] for note in notes],
        "end": pitches[-1] % 12 in (2, 7) and notes[-1][2] == 16 * bar,
        "end-length": notes[-1][2] - notes[-1][1] >= 24,
        "form": section(0) == section(1) == section(3) != section(2),
    }
    return [name for name, holds in checks.items() if not holds]


@pytest.mark.parametrize("name", NOTE_MODELS)
def test_mixed_constraints_with_sevenths_and_a_form(name):
    constraints = [
        "range=C4..G5",
        "max-leap=7",
        "max-copy=8",
        "pin=bar 9: G4",
        "end=D,G",
        "end-length=1",
    ]
    run = melodyfw.run(
        generator=name,
        corpus="folk",
        key="C",
        meter="4/4",
        chords=" ".join(CHORDS),
        form="AABA",
        constraint=constraints,
        count=8,
        seed=1,
    )
    melodies = [notes_in(path) for path in run.folder.rglob("*.mid")]
    assert len({str(notes) for notes in melodies}) == 8
    assert [breaches(notes) for notes in melodies] == [[]] * 8


def test_the_checker_finds_fault_with_free_melodies():
    found = set()
    for key in ("C", "A"):
        run = melodyfw.run(
            generator="markov2", corpus="folk", key=key, meter="4/4", bars=16, count=20, seed=1
        )
        found |= {name for path in run.folder.rglob("*.mid") for name in breaches(notes_in(path))}
    assert len(found) == 9
