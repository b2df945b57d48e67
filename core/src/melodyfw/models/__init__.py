"""Note models, and all that is written once on top of them: sampling, prediction and explanation.

`contract` says what a note model is. `one_at_a_time` adapts the simplest kind to it, and `adjusted`
adds temperature and register to any. `drafts` holds melodies while they are written. `sampling`
writes them with no constraints, and `listening` follows melodies that are already written.
"""

from melodyfw.models.adjusted import AdjustedModel, AdjustedState, octaves_to_register
from melodyfw.models.contract import (
    NOTE,
    PITCHES,
    SILENCE,
    Context,
    DrawsDurations,
    Evidence,
    FiniteState,
    GivesChords,
    GivesEvidence,
    ListensAtOnce,
    NextNote,
    NoteModel,
    NoteState,
    OpensWithPickup,
)
from melodyfw.models.drafts import Drafts, draw, given_events
from melodyfw.models.listening import GIVEN, Prediction, Reason, explain_notes, predict_notes
from melodyfw.models.sampling import FreeSampler

__all__ = [
    "GIVEN",
    "NOTE",
    "PITCHES",
    "SILENCE",
    "AdjustedModel",
    "AdjustedState",
    "Context",
    "Drafts",
    "DrawsDurations",
    "Evidence",
    "FiniteState",
    "FreeSampler",
    "GivesChords",
    "GivesEvidence",
    "ListensAtOnce",
    "NextNote",
    "NoteModel",
    "NoteState",
    "OpensWithPickup",
    "Prediction",
    "Reason",
    "draw",
    "explain_notes",
    "given_events",
    "octaves_to_register",
    "predict_notes",
]
