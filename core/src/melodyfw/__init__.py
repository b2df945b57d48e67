"""Melody generation that people can understand, judged honestly.

These names are what a user or a first plugin needs. The rest of the public API is in modules named
by topic: `melodyfw.music`, `request`, `models`, `plugins`, `files` and `runs`.
"""

from importlib import metadata as _metadata

from melodyfw.api import (
    convert,
    encode,
    explain,
    generate,
    inspect,
    installed,
    measure,
    predict,
    read,
    report,
    resume,
    run,
    score,
    train,
)
from melodyfw.display import table
from melodyfw.errors import UserError
from melodyfw.files.cells import csv_text
from melodyfw.files.output import replace_text
from melodyfw.files.text import format_notes, parse_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord, chord_name, parse_chord
from melodyfw.music.key import Key
from melodyfw.music.melody import Header, Melody, Note
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Floats
from melodyfw.music.time import QUARTER, Meter
from melodyfw.music.transposition import transpose
from melodyfw.plugins.hooks import hookimpl
from melodyfw.plugins.judging import Blame
from melodyfw.plugins.options import option
from melodyfw.plugins.protocols import Sampler, Training
from melodyfw.plugins.specs import (
    Command,
    ConstraintType,
    Corpus,
    Criterion,
    Decoder,
    Evaluator,
    Format,
    Generator,
    Report,
    Tokeniser,
)
from melodyfw.request import Constraint, Request
from melodyfw.runs.model import Model
from melodyfw.runs.model_storage import load_model
from melodyfw.runs.stored import Run, open_run
from melodyfw.runs.sweep import Sweep, open_sweep
from melodyfw.scaffold import new_plugin

__version__ = _metadata.version("melodyfw-core")

__all__ = [
    "QUARTER",
    "Blame",
    "Chord",
    "Command",
    "Constraint",
    "ConstraintType",
    "Corpus",
    "Criterion",
    "Decoder",
    "Evaluator",
    "Floats",
    "Format",
    "Generator",
    "Header",
    "Key",
    "Melodies",
    "Melody",
    "Meter",
    "Model",
    "Note",
    "Report",
    "Request",
    "Run",
    "Sampler",
    "Sweep",
    "Tokeniser",
    "Training",
    "UserError",
    "chord_name",
    "convert",
    "csv_text",
    "encode",
    "explain",
    "format_notes",
    "generate",
    "hookimpl",
    "inspect",
    "installed",
    "load_model",
    "measure",
    "new_plugin",
    "open_run",
    "open_sweep",
    "option",
    "parse_chord",
    "parse_notes",
    "pitch_name",
    "predict",
    "read",
    "replace_text",
    "report",
    "resume",
    "run",
    "score",
    "table",
    "train",
    "transpose",
]
