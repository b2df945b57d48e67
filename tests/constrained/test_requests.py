from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import symusic

import melodyfw
from melodyfw import QUARTER, Key, UserError, parse_notes
from tests.constrained import oracle

MIX = {
    "constraint": [
        "end=tonic",
        "end-length=2",
        "range=C4..E5",
        "scale=diatonic",
        "max-leap=7",
        "cross-bars=no",
        "max-copy=8",
        "pin=note 1: E4",
        "pin=bar 5: G4",
    ],
    "chords": "C Am F G7 C F G7 C",
    "key": "C",
    "meter": "4/4",
    "bars": 8,
}
RULES = {
    "end": 0,
    "end-length": 2,
    "range": (60, 76),
    "scale": {0, 2, 4, 5, 7, 9, 11},
    "max-leap": 7,
    "cross-bars": None,
    "pin-note": (1, 64),
    "pin-time": (16, 67),
    "chords": MIX["chords"].split(),
}


def copy_check(corpus):
    def runs(line):
        return (tuple(p - line[i] for p in line[i : i + 9]) for i in range(len(line) - 8))

    known = {run for tune in corpus for run in runs(tune.pitches)}
    return lambda pitches: not known.isdisjoint(runs(pitches))


def check_files(run, rules, count):
    """Reads the written MIDI with another library."""
    rules, files = (
        {**rules, "max-copy": copy_check(run.corpus())},
        list(run.folder.glob("midi/*/*.mid")),
    )
    assert len(files) == count
    for file in files:
        notes = symusic.Score(file).tracks[0].notes
        timed = [(n.pitch, Fraction(n.time, QUARTER), Fraction(n.duration, QUARTER)) for n in notes]
        assert oracle.breaches(timed, rules, bar=4, end=32) == [], file


@pytest.mark.parametrize("generator", ["constrained", "phrased"])
def test_a_mix_of_constraints(generator):
    check_files(melodyfw.run(generator=generator, count=300, save="all", seed=1, **MIX), RULES, 300)


@pytest.mark.parametrize(
    ("generator", "order", "count"),
    [("constrained", 2, 4000), ("constrained", 5, 4000), ("phrased", 2, 2000)],
)
def test_ten_thousand_melodies_from_nottingham(data, generator, order, count):
    asked = MIX | {"corpus": data / "nottingham/abc", "set": {generator: {"order": order}}}
    check_files(
        melodyfw.run(generator=generator, count=count, save="all", seed=1, jobs=1, **asked),
        RULES,
        count,
    )


@pytest.mark.parametrize("generator", ["constrained", "phrased"])
class TestBothGenerators:
    @pytest.mark.parametrize("meter", ["2/4", "3/4", "6/8", "5/4", "7/8", "2/2", "9/8"])
    def test_any_metre(self, generator, meter):
        model = melodyfw.train(generator, meter=meter)
        for bars in (1, 3, 8, 13):
            melodies = melodyfw.generate(model, bars=bars, constraint="end=tonic", count=10, seed=0)
            assert {(tune.end, tune.pitches[-1] % 12) for tune in melodies} == {
                (bars * model.meter.bar, model.key.tonic)
            }

    def test_256_bars(self, generator):
        melodies = melodyfw.generate(
            melodyfw.train(generator), bars=256, chords="G C D7 G", count=5
        )
        assert {(tune.end, len(tune.chords)) for tune in melodies} == {(1024 * QUARTER, 256)}

    def test_a_length_in_notes_with_a_primer_and_chords(self, generator):
        asked = {"length": 30, "primer": "R:3 G4:1 | C5:1", "chords": "C F", "key": "C", "seed": 0}
        for tune in melodyfw.generate(
            melodyfw.train(generator), constraint=["end=tonic", "pin=20:E"], **asked
        ):
            assert (
                len(tune.notes),
                tune.pitches[:2],
                tune.pitches[19] % 12,
                tune.pitches[-1] % 12,
            ) == (30, [67, 72], 4, 0)
            assert tune.end - 4 * QUARTER <= tune.chords[-1].onset < tune.end

    def test_contour(self, generator):
        melodies = melodyfw.generate(
            melodyfw.train(generator), constraint="contour=E4 B4 G4", seed=0
        )
        line = np.interp(melodies.onsets / QUARTER, [0, 16, 32], [64, 71, 67])
        assert 3 < abs(melodies.pitches - line).max() <= 4

    def test_a_far_range_moves_the_corpus_by_octaves(self, generator):
        melodies = melodyfw.generate(melodyfw.train(generator), constraint="range=C2..D3", seed=0)
        assert 36 <= melodies.pitches.min() < 43 < melodies.pitches.max() <= 50

    def test_rewriting_keeps_the_other_bars_and_the_chords(self, generator):
        [mine] = [tune for tune in melodyfw.read("folk") if tune.name == "Auld Lang Syne"]
        run = melodyfw.run(generator=generator, primer=mine, constraint="rewrite=4..5,12", count=20)

        def outside(tune):
            """It has a pickup, which is bar 0."""
            return [note for note in tune.notes if note.onset // (4 * QUARTER) not in (4, 5, 12)]

        melodies = run.melodies(generator)
        assert all(
            outside(tune) == outside(mine) and tune.chords == mine.chords for tune in melodies
        )
        assert len({tune.notes for tune in melodies}) > 15
        assert melodyfw.run(run.folder / "experiment.toml").melodies(generator) == melodies

    def test_jobs_and_saving_change_nothing(self, generator):
        melodyfw.train(generator, out="m.npz")
        asked = {"count": 2100, "seed": 3, "save": 0, "constraint": {"max-copy": 6, "end": "fifth"}}
        direct, loaded = (
            melodyfw.run(generator=generator, jobs=1, **asked),
            melodyfw.run(model="m.npz", jobs=2, **asked),
        )
        assert direct.melodies(generator) == loaded.melodies(generator)


def test_triplets_and_rests_only_where_the_corpus_has_them():
    tune = parse_notes(
        "C4:1/3 D4:1/3 E4:1/3 D4:0.5 R:0.5 | C4:1 D4:0.5 E4:0.5 " * 4,
        key=Key(0),
        meter=melodyfw.Meter(2, 4),
    )
    melodies = melodyfw.generate(melodyfw.train("constrained", tune), count=500, seed=0)
    assert set(melodies.onsets % (2 * QUARTER) * 6 // QUARTER) == {0, 2, 3, 4, 6, 9}
    assert melodies.rests().any()
    plain = melodyfw.train("constrained", tune, set={"constrained": {"triplets": False}})
    assert not (melodyfw.generate(plain).onsets % (QUARTER // 4)).any()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (
            {"constraint": ["max-leap=9", "end=tonic", "range=A4..D5"]},
            "meets end=tonic together with range=A4..D5: .* bar 8.* include G4",
        ),
        ({"constraint": ["pin=bar 2: C#5", "scale=pentatonic"]}, "pin=bar 2: C#5.* bar 2, beat 1"),
        ({"constraint": ["pin=1:D4", "pin=2:G4", "max-leap=2"]}, "works with max-leap=5"),
        ({"constraint": ["pin=1:D4", "pin=2:E5"]}, "too sparse for order 2"),
        (
            {"constraint": ["range=G4..D5", "max-leap=2"], "primer": "G4:1 D4:1"},
            "together with .*the primer.* bar 1, beat 3",
        ),
        ({"constraint": "end=C8"}, "has no pitch for end=C8"),
        ({"constraint": "pin=bar 1 beat 1.1: G4"}, "between the pulses"),
        ({"constraint": "pin=bar 9: G4"}, "only 8 bars"),
        ({"constraint": "max_leep=3"}, "Did you mean 'max-leap'"),
        ({"constraint": "range=G5"}, "Write it like range=D4..G5"),
        ({"constraint": "scale=pentatonik"}, "Did you mean 'pentatonic'"),
        ({"constraint": "rewrite=2"}, "whole melody as --primer"),
        ({"constraint": "pin=bar 1: R"}, "has no rests"),
        ({"constraint": "end-length=9"}, "no note that long"),
        ({"chords": "C - F G"}, "Hold with %"),
        ({"primer": "G4 A4"}, "pitch:quarters"),
        ({"chords": "C Hm"}, "'Hm' is not a known chord"),
        (
            {"bars": 999, "set": {"constrained": {"megabytes": 2}}},
            "needs more than 2 MB",
        ),
        ({"generator": "hmm", "constraint": "end=tonic"}, "These can: constrained, decision-tree"),
    ],
)
def test_what_cannot_be_done_is_explained(asked, message):
    with pytest.raises(UserError, match=message):
        melodyfw.run(**{"generator": "constrained"} | asked)
    assert not Path("runs").exists()


@pytest.mark.parametrize("generator", ["constrained", "phrased"])
def test_density_makes_up_for_the_notes_that_constraints_cost(generator):
    def notes_a_bar(density):
        model = melodyfw.train(generator, set={generator: {"density": density, "order": 1}})
        asked = {"chords": "G Em C D7", "constraint": ["scale=pentatonic", "max-leap=7"]}
        return melodyfw.generate(model, count=500, seed=0, **asked).lengths.mean() / 8

    tunes = melodyfw.read("folk", only=["4/4", "major"])
    real = len(tunes.pitches) / (tunes.durations.sum() / (4 * QUARTER))
    assert notes_a_bar(1) < 0.85 * real
    assert notes_a_bar("auto") == pytest.approx(real, rel=0.12)


@pytest.mark.parametrize(
    ("chords", "key"),
    [
        ("C Am F G7", "C major"),
        ("Am F C G", "A minor"),
        ("Dm7 G7 C", "C major"),
        ("Em Am B7 Em", "E minor"),
        ("Eb Ab", "Eb major"),
        ("C7 F7 C7 G7 F7 C7", "C major"),
        ("C Ab Bb C", "C major"),
    ],
)
def test_chords_give_the_key(chords, key):
    for generator in ("constrained", "phrased"):
        assert (
            str(melodyfw.generate(melodyfw.train(generator), chords=chords, count=3)[0].key) == key
        )


def test_a_copy_limit_too_large_for_memory_is_refused(data):
    with pytest.raises(UserError, match=r"max-copy=6 rules out .* more than 2,000 MB"):
        melodyfw.run(
            generator="constrained", corpus=data / "pop909", bars=32, constraint="max-copy=6"
        )


@pytest.mark.parametrize("generator", ["constrained", "phrased"])
@pytest.mark.parametrize(
    "asked",
    [
        {"chords": "C G Am F F C G G Am Em F C Dm G C C"},
        {"chords": "C C C C F F C C G F C G"},
        {"chords": "C F G C", "primer": "C4:1 D4:1 E4:1 F4:1"},
        {"chords": "C G Am Em F C F G", "primer": "E4:2 D4:2"},
        {"key": "G", "primer": "R:3 D4:1 G4:2 B4:1"},
        {"key": "G", "primer": "D5:1 G5:1 F#5:2"},
        {"constraint": "contour=G2 D3 G2"},
    ],
)
def test_everyday_requests_work_with_the_defaults(generator, asked):
    assert (
        len(
            {
                tune.notes
                for tune in melodyfw.generate(melodyfw.train(generator), count=20, seed=0, **asked)
            }
        )
        > 15
    )


def test_held_chords():
    for chords in ("C | | F | G", "C % F G", "| C / | - | F | G |"):
        [tune] = melodyfw.generate(melodyfw.train("constrained"), chords=chords, bars=4, count=1)
        assert [(name, at // QUARTER) for name, at in tune.chords] == [
            ("C", 0),
            ("F", 8),
            ("G", 12),
        ]


def test_a_scale_sets_the_mode_and_its_missing_notes_are_named(caplog):
    melodies = melodyfw.generate(
        melodyfw.train("constrained", "folk"), key="C", constraint="scale=blues", seed=0
    )
    assert (str(melodies[0].key), set(melodies.pitches % 12)) == ("C minor", {0, 3, 5, 7, 10})
    assert "no Gb" in caplog.text
