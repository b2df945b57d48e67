"""Chords, a range and a primer, judged on the written MIDI by a checker that shares no code."""

import random
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import mido
import numpy as np
import pytest

import melodyfw
from melodyfw import QUARTER, UserError
from melodyfw.models import GIVEN
from melodyfw_hmm_gp.trees.evolution import Leaves
from melodyfw_hmm_gp.trees.grammar import HOLD, PITCHES, REST
from melodyfw_hmm_gp.trees.repair import Repair

# Pitch classes, spelled out here so that the checker does not rest on core's reading of a chord.
TONES = {
    "C": {0, 4, 7},
    "Am": {9, 0, 4},
    "F": {5, 9, 0},
    "G": {7, 11, 2},
    "Dm7": {2, 5, 9, 0},
    "Cmaj7": {0, 4, 7, 11},
    "E7b9": {4, 8, 11, 2, 5},
    "D/F#": {2, 6, 9},
    "Bm7b5": {11, 2, 5, 9},
    "Abaug": {8, 0, 4},
    "Gsus4": {7, 0, 2},
    "Db": {1, 5, 8},
    "N.C.": set(),
}
SCALES = {
    "C major": {0, 2, 4, 5, 7, 9, 11},
    "E minor": {4, 6, 7, 9, 11, 0, 2},
    "D dorian": {2, 4, 5, 7, 9, 11, 0},
    "F mixolydian": {5, 7, 9, 10, 0, 2, 3},
}
# Quarter notes in a bar, and between strong beats.
METERS = {
    "2/4": (2, 2),
    "3/4": (3, 3),
    "4/4": (4, 2),
    "2/2": (4, 2),
    "6/8": (3, Fraction(3, 2)),
    "9/8": (Fraction(9, 2), Fraction(9, 2)),
    "12/8": (6, 3),
}
NAMES = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"]
QUICK = {"hmm": {"chord_generations": 5}, "hmm-gp": {"generations": 4, "chord_generations": 5}}
both = pytest.mark.parametrize("generator", ["hmm", "hmm-gp"])


class Heard(NamedTuple):
    pitch: int
    start: Fraction
    end: Fraction


def name_of(pitch):
    return f"{NAMES[pitch % 12]}{pitch // 12 - 1}"


def melody_in(path):
    """The notes of the first track that has any, timed in quarter notes."""
    file = mido.MidiFile(path)
    track = next(one for one in file.tracks if any(event.type == "note_on" for event in one))
    notes = []
    began = {}
    now = Fraction(0)
    for event in track:
        now += Fraction(event.time, file.ticks_per_beat)
        if event.type == "note_on" and event.velocity:
            began[event.note] = now
        elif event.type in ("note_on", "note_off"):
            notes.append(Heard(event.note, began.pop(event.note), now))
    return notes


def chord_faults(notes, chart, meter, scale):
    """The notes that break the rule. Time zero is bar 1, and `chart` has each bar's chords."""
    bar, strong = METERS[meter]
    bars = int(notes[-1].end // bar) + 1
    changes = {}
    for number in range(bars):
        names = chart[number % len(chart)]
        for place, name in enumerate(names):
            changes[bar * (number + Fraction(place, len(names)))] = TONES[name]
    moments = {*changes, *(strong * beat for beat in range(int(bars * bar / strong)))}

    def chord_at(time):
        return changes[max(start for start in changes if start <= time)]

    def belongs(note):
        return note.start < 0 or note.pitch % 12 in scale | chord_at(note.start)

    faults = []
    for note, following in pairwise([*notes, None]):
        chords = [chord_at(time) for time in moments if note.start <= time < note.end]
        clashes = any(tones and note.pitch % 12 not in tones for tones in chords)
        resolves = (
            following
            and following.start == note.end
            and abs(following.pitch - note.pitch) == 1
            and belongs(following)
        )
        if clashes or not (belongs(note) or resolves):
            faults.append(note)
    return faults


def test_the_checker_finds_each_kind_of_fault():
    notes = [
        Heard(62, 0, 1),  # not a chord tone on a strong beat
        Heard(66, 1, 2),  # resolves
        Heard(67, 2, 3),
        Heard(64, 3, 5),  # held into a chord that lacks it
        Heard(63, 5, 6),  # does not resolve
        Heard(67, 6, 8),
    ]
    faults = chord_faults(notes, [["C"], ["G"]], "4/4", SCALES["C major"])
    assert faults == [notes[0], notes[3], notes[4]]


def random_primer(draw, bar):
    """The primer as text, its notes, and where it ends. It may open and close with a rest."""
    now = draw.choice([0, 0, bar - 1, bar - Fraction(1, 2)])
    words = [f"R:{now}"] if now else []
    notes = []
    pitch = draw.randrange(45, 85)
    for _ in range(draw.choice([1, 2, 5, 9])):
        pitch += draw.randrange(-3, 4)
        duration = draw.choice([Fraction(1, 3), Fraction(1, 2), 1, 1, 2])
        words.append(f"{name_of(pitch)}:{duration}")
        notes.append(Heard(pitch, now, now + duration))
        now += duration
    if draw.random() < 0.25:
        words.append("R:1")
        now += 1
    return " ".join(words), notes, now


@both
@pytest.mark.parametrize("seed", range(28))
def test_random_requests(generator, seed):
    draw = random.Random(seed)
    meter = list(METERS)[seed % len(METERS)]
    key = draw.choice(list(SCALES))
    bar, _ = METERS[meter]
    asked = {"key": key, "meter": meter}
    chart = None
    if draw.random() < 0.8:
        sizes = draw.choices([1, 1, 2, 3, 4], k=draw.randint(2, 5))
        chart = [draw.sample(list(TONES), size) for size in sizes]
        asked["chords"] = " | ".join(" ".join(names) for names in chart)
    low, high = 0, 127
    if draw.random() < 0.6:
        low = draw.randrange(36, 80)
        high = low + draw.choice([5, 9, 14, 30])
        asked["constraint"] = f"range={name_of(low)}..{name_of(high)}"
    given = []
    start = 0
    if draw.random() < 0.7:
        asked["primer"], given, start = random_primer(draw, bar)
    origin = bar if given and given[0].start else 0
    if draw.random() < 0.3:
        asked["length"] = len(given) + draw.choice([1, 12, 70])
    else:
        asked["bars"] = max(int((start - origin) // bar), 0) + draw.choice([1, 2, 4, 9])
    options = QUICK[generator] | {
        "fitness": draw.choice(["agents", "agents", "paper"]),
        "decode": draw.choice(["sample", "sample", "viterbi"]),
    }

    run = melodyfw.run(
        generator=generator, corpus="folk", count=3, seed=seed, set={generator: options}, **asked
    )

    files = sorted((run.folder / "midi" / generator).glob("*.mid"))
    assert len(files) == 3
    for file in files:
        notes = melody_in(file)
        new = notes[len(given) :]
        assert notes[: len(given)] == given
        assert new[0].start >= start
        assert all(low <= note.pitch <= high for note in new)
        if "length" in asked:
            assert len(notes) == asked["length"]
        else:
            assert notes[-1].end <= origin + asked["bars"] * bar
        if chart:
            scored = [Heard(pitch, on - origin, off - origin) for pitch, on, off in new]
            assert chord_faults(scored, chart, meter, SCALES[key]) == []
    reasons = melodyfw.explain(run, 1).reasons
    assert reasons[: len(given)] == [GIVEN] * len(given)
    assert GIVEN not in reasons[len(given) :]


def generate(generator, options=None, **asked):
    model = melodyfw.train(generator, "folk", key="C", meter="4/4", set={generator: options or {}})
    return melodyfw.generate(model, **{"count": 8, "seed": 0, "key": "C"} | asked)


@both
@pytest.mark.parametrize(
    ("chords", "cause"),
    [
        ("C G", "range=C4..C#4 holds no note of the chord G, .* at bar 2, beat 1"),
        ("C | C Bb", "no note of the chord Bb, .* at bar 2, beat 3"),
    ],
)
def test_a_range_with_no_chord_tone_is_refused(generator, chords, cause):
    with pytest.raises(UserError, match=cause):
        generate(generator, chords=chords, constraint="range=C4..C#4")


@both
def test_a_chord_under_the_primer_need_not_be_in_range(generator):
    asked = {"chords": "G C", "bars": 2, "primer": "B4:4", "constraint": "range=C4..C4"}
    assert {*generate(generator, QUICK[generator], **asked).pitches} == {71, 60}


def test_a_narrow_range_does_not_favour_rests():
    free = generate("hmm", count=64, bars=8)
    narrow = generate("hmm", count=64, bars=8, constraint="range=D4..F4")
    assert narrow.lengths.mean() > 0.9 * free.lengths.mean()


@both
@pytest.mark.parametrize("octave", [2, 6])
def test_a_primer_is_continued_in_its_register(generator, octave):
    primer = f"C{octave}:1 E{octave}:1 G{octave}:1"
    options = {"generations": 60} if generator == "hmm-gp" else {}
    melodies = generate(generator, options, primer=primer, bars=4)
    new = np.concatenate([melody.pitches[3:] for melody in melodies])
    joins = [abs(melody.pitches[3] - melody.pitches[2]) for melody in melodies]
    assert abs(new.mean() - np.mean(melodies[0].pitches[:3])) < 6
    assert np.mean(joins) < 4


def test_evolved_chords_go_on_from_those_that_the_primer_implies():
    primer = "R:3 G4:1 | A4:2 F4:1 C5:1 | B4:1 D5:1 G4:2"
    for melody in generate("hmm", primer=primer, bars=8, count=32):
        assert melody.chords[:2] == (("F", 4 * QUARTER), ("G", 8 * QUARTER))
        assert melody.chords[2].name[0] not in "FD"  # no subdominant after the dominant
        assert melody.chords[-1].name == "C"


def test_a_melody_with_no_chord_at_its_end_closes_on_the_tonic():
    melodies = generate("hmm-gp", chords="C F G N.C.", bars=4)
    assert {melody.pitches[-1] % 12 for melody in melodies} == {0}


def test_phrases_are_named_by_their_printed_bars():
    run = melodyfw.run(
        generator="hmm-gp",
        primer="R:3 G4:1 | C5:4 | E5:1",
        chords="C",
        bars=8,
        count=1,
        seed=0,
        set={"hmm-gp": QUICK["hmm-gp"]},
    )
    reasons = melodyfw.explain(run, 1).reasons
    assert reasons[3].context == "Over C, in the phrase of bars 2 to 4"
    assert reasons[-1].context == "Over C, in the phrase of bars 5 to 8"


def test_a_tree_is_read_as_the_nearest_allowed_music():
    allowed = np.zeros((3, PITCHES), bool)
    allowed[0, [0, 4, 7]] = True
    allowed[1, [2, 5, 9]] = True
    allowed[2, [0, 5, 9]] = True
    repair = Repair.of(np.array([2, 10, 20, 40]), allowed)
    leaves = Leaves(
        symbols=np.array([9, 3, 7, HOLD, REST, 2, HOLD], np.int32),
        onsets=np.array([0, 1, 4, 12, 14, 16, 20], np.int32),
        durations=np.array([1, 3, 8, 2, 2, 4, 20], np.int32),
        offsets=np.array([0, 7]),
    )
    symbols, onsets, durations, _ = repair.apply(leaves)
    assert list(zip(symbols, onsets, durations, strict=True)) == [
        (4, 2, 2),  # cut to the primer's end, and moved to the nearest pitch
        (7, 4, 6),  # divided, since no pitch lasts from 4 to 12
        (5, 10, 2),
        (HOLD, 12, 2),
        (REST, 14, 2),
        (2, 16, 4),
        (0, 20, 20),  # the hold would clash
    ]
