"""Checks of tokenisers, criteria, formats and reports."""

import re
import tempfile
from pathlib import Path

import attrs
import numpy as np

from melodyfw import api
from melodyfw.files.text import parse_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.music.time import COMMON_TIME
from melodyfw.plugins.judging import Excerpts, Finding, Reference, SetComparison
from melodyfw.plugins.protocols import File
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import RESERVED, Criterion, Tokeniser
from melodyfw.request.words import CONSTRAINTS
from melodyfw.runs.criteria import ConfiguredCriterion
from melodyfw.runs.selection import select_tunes
from melodyfw.testing.trial import Trial, folk, require

_PARTS = ("length", "bars", "primer", "chords", "form", *CONSTRAINTS)
_CODE = (
    "model",
    "prepare",
    "codec",
    "measure",
    "calibrate",
    "blame",
    "read",
    "write",
    "write_many",
    "write_sweep",
    "function",
    "run",
    "open",
    "connect",
)
_TUNE = "G4:1 A4:0.5 B4:0.5 D5:2 C5:1 R:1 B4:1.5 A4:0.5 G4:4"


def declaration(trial: Trial) -> None:
    spec, registry = trial.spec, Registry(trial.plugins)
    require(
        re.fullmatch(r"[a-z][a-z0-9-]*", spec.name) and spec.name not in RESERVED,
        "Its name is typed in flags and names folders. Use lower-case letters, digits and "
        f"hyphens, and none of {RESERVED}.",
    )
    require(spec.summary.strip(), "Give it a summary of one line, for melodyfw plugins to show.")
    require(
        attrs.has(spec.options)
        and all(one.metadata.get("help") for one in attrs.fields(spec.options)),
        "Its options must be an attrs class whose fields are made with melodyfw.option.",
    )
    require(
        getattr(spec, "meters", None) is None or callable(spec.meters),
        "Its meters must be a function, such as lambda meter: meter.beats == 3.",
    )
    for code in filter(None, (getattr(spec, name, None) for name in _CODE)):
        spec.load(code)
    for part in getattr(spec, "supports", ()):
        require(
            part in _PARTS,
            f"It supports {part!r}, which no request has. Choose from {', '.join(_PARTS)}.",
        )
    for name in getattr(spec, "weights", ()):
        registry.get(Criterion, name)
    if name := getattr(spec, "tokeniser", None):
        registry.get(Tokeniser, name)


def token_round_trip(trial: Trial) -> None:
    """Any octave will do, since a tokeniser may leave that out."""
    tunes = select_tunes(folk(), Key(7), COMMON_TIME)[0]
    codec = trial.spec.load(trial.spec.codec).fit(tunes, Key(7), trial.spec.options())
    tune = Melodies.of(parse_notes(_TUNE, key="G", meter="4/4"))
    tokens = codec.encode(tune)
    columns = [name for stream in codec.streams for name in stream]
    require(
        sorted(columns) == sorted(tokens)
        and all(
            np.shape(one) == tune.pitches.shape and one.dtype.kind in "iu"
            for one in tokens.values()
        ),
        "encode must give a column of whole numbers, one a note, for each name in streams.",
    )
    require(
        np.array_equal(tokens.get("duration", ()), tune.durations)
        and np.array_equal(tokens.get("rest", ()), tune.rests()),
        'Its columns must include "duration" and "rest", in ticks.',
    )
    pitches = codec.pitches({name: column[None] for name, column in tokens.items()}, None)
    require(
        np.array_equal(pitches % 12, tune.pitches[None] % 12),
        "pitches does not undo encode. It takes and gives matrices, with a row for each melody.",
    )
    twice = codec.encode(Melodies.join([tune, tune]))
    require(
        all(np.array_equal(twice[name], np.tile(column, 2)) for name, column in tokens.items()),
        "A melody's tokens depend on the melody before it. Begin afresh at each of "
        "melodies.offsets.",
    )


def _configured(trial: Trial) -> ConfiguredCriterion:
    return ConfiguredCriterion(trial.spec, trial.spec.options()).calibrated(
        lambda: Reference(folk(), folk()[::2])
    )


def one_by_one(trial: Trial) -> None:
    criterion = _configured(trial)
    before = folk().digest()
    together = criterion(folk())
    apart = [criterion(folk()[row : row + 1])[0] for row in range(len(folk()))]
    require(folk().digest() == before, "It changed the melodies. Work on a copy.")
    require(np.isfinite(together).any(), "It is undefined for every one of the folk tunes.")
    require(
        np.allclose(together, apart, equal_nan=True),
        "A melody's score depends on chance, or on the others in its batch. A flat diff crosses "
        "from one melody into the next: use melodies.intervals() or by_melody.",
    )


def short_melodies(trial: Trial) -> None:
    short = [Melody([], key="G", meter="4/4"), parse_notes("G4:1", key="G", meter="4/4")]
    advice = "Give NaN where there is nothing to measure."
    try:
        scores = _configured(trial)(Melodies.of([*short, folk()[0], *short]))
    except (ArithmeticError, LookupError, ValueError) as error:
        raise AssertionError(
            f"It failed on a melody of no notes or one ({error!r}). {advice}"
        ) from error
    require(not np.isinf(scores).any(), f"It gave an infinite score. {advice}")
    require(
        np.allclose(scores[:2], scores[3:], equal_nan=True),
        "A short melody took its score from its neighbour. numpy's reduceat does that: use "
        "by_melody.",
    )


def finding(trial: Trial) -> None:
    ours, real = (Excerpts(folk()[side::2], np.arange(len(folk()) // 2)) for side in (0, 1))
    measure, settings = trial.spec.load(trial.spec.measure), _configured(trial).settings
    first, again, alone = (
        measure(SetComparison(ours, theirs, 1), settings) for theirs in (real, real, None)
    )
    require(
        isinstance(first, Finding) and isinstance(alone, Finding),
        "It must give a Finding, with the value NaN if it needs real tunes and has none.",
    )
    require(
        repr(first) == repr(again), "It gave two answers. Seed any randomness with comparison.seed."
    )


def blame(trial: Trial) -> None:
    tune = folk()[:1]
    notes, why = trial.spec.load(trial.spec.blame)(tune, _configured(trial).settings)
    require(
        np.shape(notes) == tune.pitches.shape
        and np.asarray(notes).dtype == bool
        and isinstance(why, str),
        "blame must give Blame(notes, why), with true or false for each note.",
    )


def file_round_trip(trial: Trial) -> None:
    spec, tune = trial.spec, parse_notes(_TUNE, key="G", meter="4/4")
    data = spec.load(spec.write)(tune, spec.options())
    read = list(spec.load(spec.read)(File(data, spec.suffixes[0]), spec.options()))
    require(
        [getattr(one, "notes", None) for one in read] == [tune.notes],
        f"What it wrote does not read back as the same notes: {_TUNE}",
    )


def run_untouched(trial: Trial) -> None:
    spec = trial.spec
    with tempfile.TemporaryDirectory() as folder:
        run = api.score(
            {"some": folk()[::2], "others": folk()[1::2]}, out=folder, plugins=trial.plugins
        )
        before = {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
        for _ in range(2):  # a report may be asked for again
            spec.load(spec.write)(run, spec.options())
        require(
            all(path.exists() and path.read_bytes() == data for path, data in before.items()),
            "It changed the run's own files. Write to files of its own, with replace_text.",
        )
