"""Melody generation that people can understand, judged honestly.

These names are the whole public API, for users and for plugins.
"""

from melodyfw.api import generate, inspect, measure, read, report, run, score, train
from melodyfw.display import facts, plain, table
from melodyfw.errors import NotMusic, UserError, counted
from melodyfw.files.cells import text_cell
from melodyfw.files.corpus import Reading
from melodyfw.files.output import replace_text
from melodyfw.files.text import format_notes, parse_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import estimate_keys
from melodyfw.music.melody import Header, Melody, MeterChange, Note
from melodyfw.music.ragged import Array, Floats, Ints, Ragged, offsets_of, ranks
from melodyfw.music.time import QUARTER, Meter
from melodyfw.plugins.hooks import hookimpl
from melodyfw.plugins.options import option
from melodyfw.plugins.protocols import (
    Codec,
    File,
    Request,
    Sample,
    Sampler,
    Skipped,
    Tokens,
    Training,
)
from melodyfw.plugins.specs import (
    Corpus,
    Criterion,
    Evaluator,
    Format,
    Generator,
    Report,
    Tokeniser,
)
from melodyfw.runs.model import Model, load_model
from melodyfw.runs.stored import Measure, Run, open_run

__all__ = [
    "QUARTER",
    "Array",
    "Chord",
    "Codec",
    "Corpus",
    "Criterion",
    "Evaluator",
    "File",
    "Floats",
    "Format",
    "Generator",
    "Header",
    "Ints",
    "Key",
    "Measure",
    "Melodies",
    "Melody",
    "Meter",
    "MeterChange",
    "Model",
    "NotMusic",
    "Note",
    "Ragged",
    "Reading",
    "Report",
    "Request",
    "Run",
    "Sample",
    "Sampler",
    "Skipped",
    "Tokeniser",
    "Tokens",
    "Training",
    "UserError",
    "counted",
    "estimate_keys",
    "facts",
    "format_notes",
    "generate",
    "hookimpl",
    "inspect",
    "load_model",
    "measure",
    "offsets_of",
    "open_run",
    "option",
    "parse_notes",
    "plain",
    "ranks",
    "read",
    "replace_text",
    "report",
    "run",
    "score",
    "table",
    "text_cell",
    "train",
]
