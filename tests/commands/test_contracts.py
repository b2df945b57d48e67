"""Every plugin of ours keeps the contract, and each check catches the fault that it is for."""

import random
import threading
from itertools import repeat

import numpy as np
import pytest
from attrs import field, frozen

from melodyfw import (
    QUARTER,
    Blame,
    Criterion,
    Format,
    Generator,
    Melody,
    Report,
    Tokeniser,
    UserError,
    hookimpl,
)
from melodyfw.builtin.tokenisers import Separate
from melodyfw.models import Prediction
from melodyfw.plugins import Finding
from melodyfw.testing import checks
from tests.conftest import ROOT

OURS = ["melodyfw-core", *(f"melodyfw-{folder.name}" for folder in sorted(ROOT.glob("plugins/*")))]


@pytest.mark.parametrize("check", checks(*OURS), ids=str)
def test_ours(check):
    check()


@frozen
class Sound:
    pitch: int

    @classmethod
    def fit(cls, training, options):
        return cls(60 + training.key.tonic)

    def sample(self, request, rng):
        return [request.melody(self.notes(rng)) for _ in range(request.count)]

    def notes(self, rng):
        return repeat((self.pitch, QUARTER))


def but(**methods):
    return type("Faulty", (Sound,), methods)


def vandal(cls, training, options):
    training.tunes.durations.base[0] += 1
    return cls(60)


def peek(self, melodies):
    chances = np.eye(128)[melodies.pitches] + 1
    return Prediction(chances / 129, np.ones(len(chances)))


@frozen
class Locked(Sound):
    lock: object = field(factory=threading.Lock)


def generator(model, constraint="cross-bars", **more):
    return Generator(
        "it", "A test.", model=model, supports=("length", "bars", "primer", constraint), **more
    )


def criterion(measure, **more):
    return Criterion(
        "it", "A test.", measure=measure, unit="", better="higher", undefined="", **more
    )


def failure(spec, name):
    hook = "melodyfw_" + {"criterion": "criteria"}.get(spec.kind, f"{spec.kind}s")
    plugin = type("Plugin", (), {hook: hookimpl(lambda self: [spec])})()
    [check] = [check for check in checks(plugin) if check.name == name]
    try:
        check()
    except AssertionError as error:
        return str(error)


FAULTS = [
    ("declaration", Generator("it", "A test.", model=Sound, supports=("key",)), "no request has"),
    ("seeding", generator(but(notes=lambda s, rng: repeat((60, int(np.random.default_rng().integers(99, 9999)))))), "from the rng"),
    ("global-random-state", generator(but(notes=lambda s, rng: repeat((60 + random.randrange(9), QUARTER)))), "global generator"),
    ("count-and-length", generator(but(sample=lambda s, request, rng: [request.melody(s.notes(rng))])), "asked for 3 melodies"),
    ("key-and-meter", generator(but(notes=lambda s, rng: repeat((64, QUARTER)))), "wrote in C or G"),
    ("inputs-untouched", generator(but(fit=classmethod(vandal))), "changed the tunes"),
    ("save-and-load", generator(Locked), "attrs class"),
    ("workers", generator(Locked), "no open file, lock"),
    ("primer", generator(but(sample=lambda s, request, rng: [Melody([(60, 0, 1)])] * request.count)), "breaks the primer"),
    ("constraints", generator(Sound, "end"), "breaks end=second"),
    ("seeding", generator(but(sample=lambda s, request, _: [request.melody(repeat((60 + n, QUARTER))) for n in range(request.count)])), "not with the seed"),
    ("count-and-length", generator(but(notes=lambda s, rng: repeat((60, 1)))), "A quarter note is QUARTER"),
    ("probabilities", generator(but(predict=peek)), "earlier notes only"),
    ("explanations", generator(but(explain=lambda *_: [])), "one reason for each note"),
    ("token-round-trip", Tokeniser("it", "A test.", loses="", codec=type("C", (Separate,), {"pitches": lambda s, tokens, _: tokens["pitch"] + 1})), "undo encode"),
    ("one-by-one", criterion(lambda melodies, _: melodies.lengths / melodies.lengths.max()), "others in its batch"),
    ("short-melodies", criterion(lambda melodies, _: [1 / len(one.notes) for one in melodies]), "Give NaN"),
    ("finding", criterion(lambda *_: Finding(random.random()), per="set"), "comparison.seed"),
    ("blame", criterion(len, blame=lambda *_: Blame(np.arange(3), "")), "for each note"),
    ("file-round-trip", Format("it", "A test.", suffixes=(".it",), write=lambda *_: b"", read=lambda *_: []), "read back"),
    ("run-untouched", Report("it", "A test.", write=lambda run, _: (run.folder / "scores.csv").write_text("")), "own files"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "spec", "advice"), FAULTS, ids=[name for name, _, _ in FAULTS])
def test_a_fault_is_caught_with_advice(name, spec, advice):
    assert f"it fails the check {name}" in (message := failure(spec, name)) and advice in message
    if isinstance(spec, Generator) and name not in ("probabilities", "explanations"):
        assert failure(generator(Sound), name) is None


def test_every_check_has_a_fault_above():
    assert {check.name for check in checks(*OURS)} == {name for name, _, _ in FAULTS}


def test_a_package_that_is_not_installed_does_not_pass_with_no_checks():
    with pytest.raises(UserError, match="pip install -e"):
        checks("melodyfw-mine")


@frozen
class Tables(Sound):
    after: dict[tuple[int, int], list[int]] = field(factory=lambda: {(1, np.int64(2)): [3]})
    bare: dict = field(factory=lambda: {67: 1})
    seen: set[int] = field(factory=lambda: {4})

    def notes(self, rng):
        return repeat(
            (self.pitch, QUARTER * self.after[1, 2][0] // 3 * self.bare[67] * len(self.seen & {4}))
        )


@pytest.mark.parametrize(
    "name", ["seeding", "count-and-length", "key-and-meter", "save-and-load", "primer"]
)
def test_no_false_alarm_for_a_jig_writer_with_tables(name):
    assert failure(generator(Tables, meters=lambda meter: str(meter) == "6/8"), name) is None


def test_slips_in_a_declaration():
    with pytest.raises(UserError, match="needs @hookimpl"):
        checks(object())
    with pytest.raises(UserError, match="better must be one of"):
        Criterion("it", "", measure=len, unit="", better="low", undefined="")
