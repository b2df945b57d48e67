"""What a request means: its form, its bar numbers, and core's check of every melody."""

from itertools import repeat

import numpy as np
import pytest
from attrs import frozen

import melodyfw
from melodyfw import (
    QUARTER,
    Constraint,
    ConstraintType,
    Generator,
    UserError,
    hookimpl,
    parse_notes,
)
from melodyfw.request import CONSTRAINTS
from melodyfw.request.form import parse_form
from melodyfw.testing import checks

BAR = 4 * QUARTER


@pytest.mark.parametrize(
    ("text", "bars", "sections", "copies"),
    [
        ("AABA", None, "A0 A4 B8 A12", [(4, 8, 4), (12, 16, 12)]),
        ("a a b a", 8, "a0 a2 b4 a6", [(2, 4, 2), (6, 8, 6)]),
        ("aab", 3, "A0 A1 B2", [(1, 2, 1)]),
        ("A-A’-B-A′", None, "A0 A'4 B8 A'12", [(4, 7, 4), (12, 15, 12), (15, 16, 8)]),
        ("Verse : 8, chorus, verse'", 20, "verse0 chorus8 verse'12", [(12, 18, 12)]),
    ],
)
def test_forms(text, bars, sections, copies):
    form = parse_form(text, bars, BAR)
    assert " ".join(f"{name}{start // BAR}" for name, start, _ in form.sections) == sections
    assert [tuple(time // BAR for time in copy) for copy in form.copies] == copies


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"form": "AAB", "bars": 8}, "cannot be shared equally"),
        ({"form": "A:2 B:2", "bars": 8}, "has 4 bars, not 8"),
        ({"form": "A:2 A:3"}, "two lengths"),
        ({"form": "A(x)"}, "is not a section"),
        ({"form": " "}, "1 to 256 sections"),
        ({"form": "AB", "length": 9}, "Leave out --length"),
        ({"form": "A:9999 A"}, "the limit is 10,000"),
        ({"constraint": "pin=bar 0: G4"}, "Bar 0 is a pickup"),
        ({"constraint": "pin=bar 1: A4", "primer": "G4:2"}, "falls within the primer"),
        ({"constraint": "rnage=C4..C5"}, "Did you mean 'range'"),
    ],
)
def test_mistakes(asked, message):
    with pytest.raises(UserError, match=message):
        melodyfw.run(generator="markov1", **asked)


@pytest.mark.parametrize("name", ["markov1", "constrained", "phrased"])
def test_a_pickup_is_bar_zero(name):
    model = melodyfw.train(name, "folk", key="C", meter="4/4")
    asked = {"bars": 4, "chords": "F G7", "constraint": "pin=bar 2: D4", "count": 5, "seed": 1}
    for melody in melodyfw.generate(model, primer="R:3 C#4:1", key="C", **asked):
        assert melody.chords[:2] == (("F", BAR), ("G7", 2 * BAR))
        assert (62, 2 * BAR) in [note[:2] for note in melody.notes]
        assert 4 * BAR < melody.end <= 5 * BAR

    mine = parse_notes("R:3 G4:1 | C5:4 | D5:4 | E5:4 | C5:4")
    variants = melodyfw.generate(model, primer=mine, key="C", constraint="rewrite=3", count=20)
    for variant in variants:
        assert (*variant.notes[:3], variant.notes[-1]) == (*mine.notes[:3], mine.notes[-1])
    assert len({variant.notes for variant in variants}) > 5


def test_constraints_bind_only_the_new_notes():
    model = melodyfw.train("markov1", "folk", key="C")
    primer = parse_notes("C6:1 C#4:1 E4:1 E4:1 F4:1 G4:1 G4:1 F4:1")  # with the Ode to Joy
    asked = ["range=C4..C5", "max-leap=4", "max-copy=4"]
    for melody in melodyfw.generate(
        model, primer=primer, key="C", bars=4, constraint=asked, count=9
    ):
        assert melody.notes[:8] == primer.notes
        assert abs(np.diff(melody.pitches[7:])).max() <= 4
        assert melody.pitches[8] != 64


def writing(text):
    """A plugin that declares everything, and writes this melody whatever it is asked."""

    @frozen
    class Fixed:
        @classmethod
        def fit(cls, training, options):
            return cls()

        def sample(self, request, rng):
            return list(repeat(parse_notes(text), request.count))

    class Plugin:
        @hookimpl
        def melodyfw_generators(self):
            everything = ("length", "bars", "primer", "chords", "form", *CONSTRAINTS)
            return [Generator("fixed", "One tune.", model=Fixed, supports=everything)]

    return Plugin()


@pytest.mark.parametrize(
    ("asked", "right", "wrong", "place"),
    [
        (
            {"constraint": "range=C4..G4"},
            "C4:4 G4:4",
            "C4:4 A4:4",
            r"note 2 \(A4\), at bar 2, beat 1",
        ),
        ({"constraint": "end=tonic"}, "D4:4 C4:4", "D4:4 C4:2", "the silence at bar 2, beat 3"),
        ({"constraint": "max-leap=2"}, "C4:3 R:1 D4:4", "C4:3 R:1 E4:4", "note 2"),
        ({"constraint": "pin=bar 1: C4"}, "C4:8", "R:1 C4:7", "the silence at bar 1"),
        (
            {"constraint": "max-copy=5"},
            "E4:1 E4:1 F4:1 G4:1 G4:4",
            "E4:1 E4:1 F4:1 G4:1 G4:1 F4:3",
            "note 6",
        ),
        ({"chords": "C G7"}, "C4:1 D4:1 E4:2 F4:4", "C4:1 D4:2 E4:1 F4:4", "note 2"),
        ({"chords": "C A7"}, "G4:1 F#4:1 G4:2 A4:1 C#4:1 A4:2", "G4:1 F#4:1 E4:2 A4:4", "note 3"),
        ({"form": "AA"}, "C4:2 D4:2 C4:2 D4:2", "C4:2 D4:2 C4:2 E4:2", "note 4"),
        ({"form": "AA'"}, "C4:2 D4:2 C4:2 E4:2", "C4:2 D4:2 C4:2 D4:2", "note 4"),
        ({"primer": "C4:1"}, "C4:1 D4:7", "C4:2 D4:6", "note 1"),
        (
            {"primer": "C4:4 G4:4", "constraint": ["rewrite=1", "max-leap=2"]},
            "F4:4 G4:4",
            "C4:4 G4:4",
            "note 2",
        ),
    ],
)
def test_core_checks_whoever_wrote_the_melody(asked, right, wrong, place):
    def run(text):
        settings = {"corpus": "folk", "key": "C", "meter": "4/4", "bars": 2, "count": 2}
        melodyfw.run(generator="fixed", plugins=[writing(text)], **settings, **asked)

    run(right)
    with pytest.raises(UserError, match=f"^fixed is faulty: .* breaks .* with {place}"):
        run(wrong)


def test_a_plugin_that_declares_max_copy_and_ignores_it_fails_the_checks():
    @frozen
    class Replay:
        notes: list[tuple[int, int]]

        @classmethod
        def fit(cls, training, options):
            return cls([(note.pitch, note.duration) for note in training.tunes[0].notes])

        def sample(self, request, rng):
            return [request.melody(self.notes) for _ in range(request.count)]

    class Plugin:
        @hookimpl
        def melodyfw_generators(self):
            return [Generator("replay", "A copy.", model=Replay, supports=("bars", "max-copy"))]

    [check] = [check for check in checks(Plugin()) if check.name == "constraints"]
    with pytest.raises(AssertionError, match="breaks max-copy=4 with note 5"):
        check()


@frozen
class NoRepeats(Constraint):
    name = "no-repeats"

    def allows(self, events):
        return events.rests | (events.pitch != events.previous)


@frozen
class HighBar(Constraint):
    name = "high-bar"
    looks_back = False
    bar: int

    def allows(self, events):
        return (events.onset // BAR + 1 != self.bar) | events.rests | (events.pitch >= 72)


class Rules:
    @hookimpl
    def melodyfw_constraints(self):
        return [
            ConstraintType(
                "no-repeats", "Always move.", read=lambda *_: NoRepeats(), example="yes"
            ),
            ConstraintType(
                "high-bar", "Stay high.", read=lambda n, _: HighBar(int(n)), example="2"
            ),
        ]


@pytest.mark.parametrize("form", [None, "ABA"])
@pytest.mark.parametrize("name", ["markov1", "ppm", "constrained", "phrased"])
def test_a_third_partys_constraints(name, form):
    model = melodyfw.train(name, "folk", key="G", meter="4/4")
    asked = {"constraint": ["no-repeats=yes", "high-bar=5"], "form": form, "bars": 6, "count": 5}
    for melody in melodyfw.generate(model, plugins=[Rules()], seed=1, **asked):
        assert np.diff(melody.pitches).all()
        assert all(pitch >= 72 for pitch, onset, _ in melody.notes if onset // BAR == 4)
    with pytest.raises(UserError, match="Write it like high-bar=2"):
        melodyfw.generate(model, plugins=[Rules()], constraint="high-bar=two")
