"""The note-model contract: a model says what is likely next, and nothing more.

A melody is a row of events, each a note or a rest with a duration. The next event is chosen in two
steps: first whether it is a note and how long it lasts, and then a note's pitch. A rest never
follows a rest. Time counts from the bar line before any pickup, which therefore follows a rest.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from attrs import frozen

from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord
from melodyfw.music.melody import Header, Melody
from melodyfw.music.ragged import Floats, Ints
from melodyfw.request import Request

PITCHES = 128
"""The MIDI numbers."""
NOTE = 0
SILENCE = 1
"""The two kinds of event, as they index `NoteState.duration_probabilities`."""


@frozen
class Context:
    """What a model knows of some melodies before their first note."""

    headers: Sequence[Header]
    """For each melody: its key, its metre and any chords."""
    request: Request | None = None
    """What the melodies were asked to be: their length, form and primer.

    With none, the model is listening to melodies from elsewhere. It must then give every pitch and
    duration some probability.
    """
    rng: np.random.Generator | None = None
    """Given only when composing, for a model that draws a plan of its own before the notes."""
    finished: Melody | None = None
    """Given only when explaining, so that such a model can read its plan back from the melody."""


class NoteState(Protocol):
    """Many melodies in progress. Each method works on some of them, whose `rows` are distinct.

    The caller knows how long each melody is to be, and stops it. It may hand `advance` any event at
    all, such as a primer's note or a note that was cut short, without having asked about it first.
    """

    @property
    def durations(self) -> Ints:
        """In ticks, and sorted: those that it may write, for notes and for rests."""

    @property
    def pitches(self) -> Ints:
        """Sorted: those that it may write when composing."""

    def duration_probabilities(self, rows: Ints) -> Floats:
        """Shape (rows, 2, durations): of a `NOTE`, and of a `SILENCE`, of each duration.

        What a row lacks of a sum of 1 is the probability of a note of any other duration.
        """

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """Shape (rows, `PITCHES`): the next note's pitch, given that it lasts so many ticks."""

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Adds an event to each of these melodies. A rest has the pitch `REST`."""

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies. Here a row may be named several times."""


@runtime_checkable
class NoteModel(Protocol):
    """A fitted model of the next event, which works on many melodies at once."""

    def start(self, context: Context) -> NoteState:
        """The state of one empty melody for each of the context's headers."""


@runtime_checkable
class NextNote(Protocol):
    """The simplest note model. Core adapts it to `NoteModel`."""

    def next_note(self, melody: Melody) -> Mapping[tuple[int | None, int], float]:
        """Weights for what may follow, by pitch (None for a rest) and duration in ticks.

        `melody` has the notes so far, with their key, metre and chords. If it ends in silence,
        `closing_rest` says for how long.
        """


@runtime_checkable
class FiniteState(Protocol):
    """A `NoteState` whose past fits in one number, whatever the time. It can be decoded exactly."""

    def numbers(self) -> Ints:
        """One for each melody. Melodies with equal numbers have equal futures."""

    def at(self, numbers: Ints) -> NoteState:
        """A new state, with one melody for each of these numbers."""


@runtime_checkable
class ListensAtOnce(Protocol):
    """A `NoteState` that can follow whole melodies faster than by one event after another."""

    def listen(self, melodies: Melodies) -> tuple[Floats, Floats]:
        """What it would expect before each note, given that a note comes.

        The shapes are (notes, `PITCHES`) and (notes, durations). The state has one empty melody
        for each of these, and is not used again.
        """


@runtime_checkable
class DrawsDurations(Protocol):
    """A `NoteState` that can draw a duration faster than it can give the probability of each."""

    def draw_durations(self, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The kind and the ticks of each next event, drawn as `duration_probabilities` has them.

        It is used only when composing. A melody that ends in a rest must get a `NOTE`.
        """


class Evidence(NamedTuple):
    """Why a model favoured a note, in words."""

    context: str
    """What it looked at, such as "After G4 A4"."""
    because: str
    """The training passage, rule or table behind the note."""


@runtime_checkable
class GivesEvidence(Protocol):
    """A `NoteState` that can say more about a note than its probability."""

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence:
        """For the note that one melody is about to be advanced by."""


@runtime_checkable
class GivesChords(Protocol):
    """A `NoteState` that has chords of its own for each melody, when none are asked for."""

    def chords(self, row: int) -> tuple[Chord, ...]:
        """The chords of one finished melody."""


@runtime_checkable
class OpensWithPickup(Protocol):
    """A model that may begin its melodies with a pickup of its own."""

    def wants_pickup(self) -> bool:
        """If so, a request with no primer gets a bar 0. A melody may leave that bar empty."""
