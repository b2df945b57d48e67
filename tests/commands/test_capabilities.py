"""Each generator against each tokeniser and part of a request, as docs/generators.md promises."""

import re
from functools import cache

import numpy as np
import pytest

import melodyfw
from melodyfw import QUARTER, Generator, Key, Meter, Tokeniser, UserError, parse_notes
from melodyfw.plugins.registry import Registry
from melodyfw.request import CONSTRAINTS
from tests.conftest import ROOT
from tests.constrained.oracle import copies

ROWS = re.findall(
    r"(?m)^\| (`.+?) \| (\w+) \| (\w+) \| (\w+) \| (.+?) \| (.+?) \|",
    (ROOT / "docs/generators.md").read_text("utf-8"),
)
TABLE = {name: row for names, *row in ROWS for name in re.findall("`(.+?)`", names)}
PRIMER = parse_notes("G4:1 A4:1 B4:2")
WHOLE = "G4:2 B4:2 D5:2 B4:2 C5:2 A4:2 G4:4"
FOLK_PITCHES = [tune.pitches for tune in melodyfw.read("folk")]
RULES = {
    "range": ("range=D4..D5", lambda m: min(m.pitches) >= 62 and max(m.pitches) <= 74),
    "end": ("end=tonic", lambda m: m.pitches[-1] % 12 == 7),
    "max-copy": ("max-copy=4", lambda m: not copies(m.pitches, FOLK_PITCHES, 5)),
    "max-leap": ("max-leap=5", lambda m: abs(np.diff(m.pitches)).max() <= 5),
    "scale": ("scale=major-pentatonic", lambda m: {p % 12 for p in m.pitches} <= {7, 9, 11, 2, 4}),
    "end-length": ("end-length=2", lambda m: m.notes[-1].duration >= 2 * QUARTER),
    "pin": ("pin=bar 2 beat 1: B4", lambda m: (71, 4 * QUARTER) in [n[:2] for n in m.notes]),
    "contour": (
        "contour=E5 D4",
        lambda m: all(abs(p - 76 + 14 * at / (16 * QUARTER)) <= 4 for p, at, _ in m.notes),
    ),
    "cross-bars": (
        "cross-bars=no",
        lambda m: all(n.onset // 40320 == (n.end - 1) // 40320 for n in m.notes),
    ),
    "rewrite": ("rewrite=2", lambda m: m.pitches[:2] + m.pitches[-3:] == [67, 71, 72, 69, 67]),
}
generators = pytest.mark.parametrize("name", TABLE)


def allows(cell, name):
    return cell in ("yes", "any") or f"`{name}`" in cell


@cache
def model(name):
    return melodyfw.train(name, "folk")


def written(name, **request):
    return melodyfw.generate(model(name), count=4, seed=1, **request)


def refused(name, monkeypatch, **request):
    with (
        monkeypatch.context() as patch,
        pytest.raises(UserError, match=f"^{name} .*(cannot take|takes)") as error,
    ):
        patch.setattr("melodyfw.runs.train.fit_model", lambda *_: pytest.fail("It was trained."))
        melodyfw.run(generator=name, **request)
    return str(error.value)


def test_the_table_and_this_test_leave_nothing_out():
    assert sorted(TABLE) == [spec.name for spec in Registry().all(Generator)]
    assert sorted(RULES) == sorted(CONSTRAINTS)


@generators
@pytest.mark.parametrize(
    ("key", "meter"),
    [
        ("G major", "4/4"),
        ("F# minor", "3/4"),
        ("E dorian", "6/8"),
        ("Bb major", "5/4"),
        ("C major", "7/8"),
    ],
)
def test_length_bars_key_meter_and_tempo(name, key, meter, monkeypatch):
    if name.startswith("hmm") and meter[0] in "57":
        assert f"the metre {meter}. These can" in refused(name, monkeypatch, meter=meter)
        return
    trained, key, meter = (
        melodyfw.train(name, "folk", key=key, meter=meter),
        Key.parse(key),
        Meter.parse(meter),
    )
    for unit, size in (("length", 1), ("length", 37), ("bars", 1), ("bars", 5)):
        melodies = melodyfw.generate(trained, count=5, seed=1, tempo=77, **{unit: size})
        assert [(one.key, one.meter, one.tempo) for one in melodies] == [(key, meter, 77)] * 5
        if unit == "length":
            assert {*melodies.lengths} == {size}
        else:
            assert all(
                (size - 2) * meter.bar < one.end <= size * meter.bar and one.notes
                for one in melodies
            )
    assert np.isin(melodies.pitches % 12, key.scale).mean() > 0.7


@generators
@pytest.mark.parametrize("size", [{"length": 20}, {"bars": 4}], ids=str)
def test_primer_and_chords(name, size):
    assert TABLE[name][:2] == ["yes", "yes"]
    assert all(one.notes[:3] == PRIMER.notes for one in written(name, primer=PRIMER, **size))
    melodies = written(name, chords="G D", key="G", **size)
    assert all([chord.name for chord in one.chords[:2]] == ["G", "D"] for one in melodies)
    tones = {0: (7, 11, 2), 1: (2, 6, 9)}
    strong = [(pitch, at) for one in melodies for pitch, at, _ in one.notes if at % 20160 == 0]
    assert strong and all(pitch % 12 in tones[at // 40320 % 2] for pitch, at in strong)


@generators
def test_form(name, monkeypatch):
    if TABLE[name][2] == "no":
        assert "markov2" in refused(name, monkeypatch, form="ABA")
        return
    for melody in written(name, form="ABA", bars=6, meter="4/4"):
        first = [note for note in melody.notes if note.onset < 8 * QUARTER]
        last = [(p, at - 16 * QUARTER, held) for p, at, held in melody.notes if at >= 16 * QUARTER]
        assert first == last


@generators
def test_constraints(name, monkeypatch):
    for rule, (text, holds) in RULES.items():
        request = {"constraint": text, "bars": 4, "key": "G", "meter": "4/4"} | {
            "primer": WHOLE if rule == "rewrite" else None
        }
        if allows(TABLE[name][3], rule):
            assert all(map(holds, written(name, **request))), rule
        else:
            assert "These can" in refused(name, monkeypatch, **request)


@generators
def test_tokenisers(name, monkeypatch):
    for spec in Registry().all(Tokeniser):
        if allows(TABLE[name][4], spec.name):
            trained = melodyfw.train(name, "folk", tokeniser=spec.name)
            assert type(trained.sampler.codec) is spec.load(spec.codec)
            assert {*melodyfw.generate(trained, length=9, primer=PRIMER, count=3).lengths} == {9}
        else:
            assert "tokeniser" in refused(name, monkeypatch, tokeniser=spec.name)


def test_one_command_compares_them_all(cli):
    melodyfw.convert("folk", "tunes", format="midi")
    cli(
        "run",
        "--generator",
        "all",
        "--corpus",
        "tunes",
        "--count",
        8,
        "--report",
        "html",
        "--out",
        "r",
    )
    names = sorted(TABLE.keys() - {"markov"})
    assert melodyfw.open_run("r").own_labels == names
    page = (melodyfw.open_run("r").folder / "report.html").read_text("utf-8")
    assert all(f"<h3>{name}</h3>" in page for name in names)


def test_all_means_all_that_can(caplog):
    run = melodyfw.run(generator="all", constraint="max-leap=5", count=2, bars=2)
    assert run.own_labels == sorted(TABLE.keys() - {"markov", "hmm", "hmm-gp"})
    assert "Left out hmm: it cannot take the constraint max-leap." in caplog.text
    assert melodyfw.run(run.folder / "experiment.toml").melodies("phrased") == run.melodies(
        "phrased"
    )
