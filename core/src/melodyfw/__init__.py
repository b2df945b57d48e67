"""Melody generation that people can understand, judged honestly.

These names are the whole public API, for users and for plugins.
"""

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
from melodyfw.compiling import call_compiled
from melodyfw.display import Section, TextTable, facts, plain, table
from melodyfw.errors import NotMusic, UserError, at, counted, excerpt, listed, unknown
from melodyfw.files.cells import csv_table, csv_text, text_cell
from melodyfw.files.corpus import Reading
from melodyfw.files.midi.parts import name_evidence
from melodyfw.files.midi.read import MidiOptions, retimed_melodies
from melodyfw.files.midi.write import midi_bytes
from melodyfw.files.output import replace_text
from melodyfw.files.plain_data import in_quarters, plain_data
from melodyfw.files.settings import read_toml
from melodyfw.files.text import format_notes, parse_notes
from melodyfw.models import GIVEN, Prediction, Reason
from melodyfw.music.bars import Bar, bars_of, cut_at, places_in_bar, whereabouts, with_bars
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import NO_CHORD, Chord, Progression, chord_name, name_chord, parse_chord
from melodyfw.music.excerpts import first_downbeats
from melodyfw.music.families import families
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import estimate_keys
from melodyfw.music.melody import Header, KeyChange, Melody, MeterChange, Note
from melodyfw.music.passages import Passages
from melodyfw.music.pitch import fifths_of, parse_pitch, pitch_class, pitch_name, spell, spelling_of
from melodyfw.music.ragged import Array, Floats, Ints, Ragged, offsets_of, ranks
from melodyfw.music.sounding import chords_at, every, pitches_at, tone_masks
from melodyfw.music.time import QUARTER, Meter, parse_tempo, parse_ticks, prevailing, quarters_text
from melodyfw.music.topline import top_line
from melodyfw.music.transposition import transpose
from melodyfw.music.trie import SYMBOLS, Trie
from melodyfw.music.voicing import voiced_chords
from melodyfw.plugins.hooks import hookimpl
from melodyfw.plugins.judging import Blame, Finding, Reference
from melodyfw.plugins.options import option, structure
from melodyfw.plugins.protocols import (
    Codec,
    File,
    Sample,
    Sampler,
    Skipped,
    Tokens,
    Training,
)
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
from melodyfw.request import (
    ChordTones,
    Constraint,
    Contour,
    End,
    EndLength,
    MaxCopy,
    MaxLeap,
    Pin,
    Range,
    Request,
    Rewrite,
    Scale,
)
from melodyfw.request.events import REST, Events
from melodyfw.request.words import CONSTRAINTS
from melodyfw.runs.explanation import Explanation
from melodyfw.runs.manifest import Measure
from melodyfw.runs.model import Model
from melodyfw.runs.model_storage import load_model
from melodyfw.runs.moments import Moments
from melodyfw.runs.stored import Run, open_run
from melodyfw.runs.sweep import Sweep, open_sweep
from melodyfw.scaffold import new_plugin
from melodyfw.workers.progress import Progress

__all__ = [
    "CONSTRAINTS",
    "GIVEN",
    "NO_CHORD",
    "QUARTER",
    "REST",
    "SYMBOLS",
    "Array",
    "Bar",
    "Blame",
    "Chord",
    "ChordTones",
    "Codec",
    "Command",
    "Constraint",
    "ConstraintType",
    "Contour",
    "Corpus",
    "Criterion",
    "Decoder",
    "End",
    "EndLength",
    "Evaluator",
    "Events",
    "Explanation",
    "File",
    "Finding",
    "Floats",
    "Format",
    "Generator",
    "Header",
    "Ints",
    "Key",
    "KeyChange",
    "MaxCopy",
    "MaxLeap",
    "Measure",
    "Melodies",
    "Melody",
    "Meter",
    "MeterChange",
    "MidiOptions",
    "Model",
    "Moments",
    "NotMusic",
    "Note",
    "Passages",
    "Pin",
    "Prediction",
    "Progress",
    "Progression",
    "Ragged",
    "Range",
    "Reading",
    "Reason",
    "Reference",
    "Report",
    "Request",
    "Rewrite",
    "Run",
    "Sample",
    "Sampler",
    "Scale",
    "Section",
    "Skipped",
    "Sweep",
    "TextTable",
    "Tokeniser",
    "Tokens",
    "Training",
    "Trie",
    "UserError",
    "at",
    "bars_of",
    "call_compiled",
    "chord_name",
    "chords_at",
    "convert",
    "counted",
    "csv_table",
    "csv_text",
    "cut_at",
    "encode",
    "estimate_keys",
    "every",
    "excerpt",
    "explain",
    "facts",
    "families",
    "fifths_of",
    "first_downbeats",
    "format_notes",
    "generate",
    "hookimpl",
    "in_quarters",
    "inspect",
    "installed",
    "listed",
    "load_model",
    "measure",
    "midi_bytes",
    "name_chord",
    "name_evidence",
    "new_plugin",
    "offsets_of",
    "open_run",
    "open_sweep",
    "option",
    "parse_chord",
    "parse_notes",
    "parse_pitch",
    "parse_tempo",
    "parse_ticks",
    "pitch_class",
    "pitch_name",
    "pitches_at",
    "places_in_bar",
    "plain",
    "plain_data",
    "predict",
    "prevailing",
    "quarters_text",
    "ranks",
    "read",
    "read_toml",
    "replace_text",
    "report",
    "resume",
    "retimed_melodies",
    "run",
    "score",
    "spell",
    "spelling_of",
    "structure",
    "table",
    "text_cell",
    "tone_masks",
    "top_line",
    "train",
    "transpose",
    "unknown",
    "voiced_chords",
    "whereabouts",
    "with_bars",
]
