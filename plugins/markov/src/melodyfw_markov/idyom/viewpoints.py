"""IDyOM's viewpoints, under its names: what a model counts of each note."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from melodyfw import Melodies, UserError
from melodyfw.errors import excerpt, unknown
from melodyfw.music.bars import places_in_bar
from melodyfw.music.ragged import Array, Ints, Ragged

Target: TypeAlias = Literal["pitch", "duration", "gap"]

_TESSITURA = (66, 74)  # IDyOM's middle register, which it took from the chorales
_MULTIPLIER = 0x2545F4914F6CDD1D  # odd and large, so that pairs of small numbers do not collide
_SOURCE = re.compile(r"\(([^()]*)\)|([^\s,()]+)|([()])")


class Notes(NamedTuple):
    """All that a viewpoint may know of some notes. Times are in ticks."""

    number: Ints
    """How many notes came before it in its melody. What it lacks of those is arbitrary."""
    pitch: Ints
    duration: Ints
    gap: Ints
    """The silence before it."""
    last_pitch: Ints
    last_interval: Ints
    last_duration: Ints
    last_ioi: Ints
    first_pitch: Ints
    tonic: Ints
    place_in_bar: Ints
    bar_length: Ints

    @classmethod
    def of(cls, melodies: Melodies) -> "Notes":
        """Every note of a batch."""
        pitches = melodies.by_melody(melodies.pitches.astype(np.int64))
        onsets = melodies.onsets.astype(np.int64)
        durations = melodies.durations.astype(np.int64)
        last_pitch = np.roll(pitches.values, 1)
        ioi = onsets - np.roll(onsets, 1)
        tonic, place_in_bar, bar_length = setting_of(melodies, melodies.by_melody(onsets))
        return cls(
            number=pitches.places(),
            pitch=pitches.values,
            duration=durations,
            gap=np.where(pitches.places() > 0, ioi - np.roll(durations, 1), 0),
            last_pitch=last_pitch,
            last_interval=np.roll(pitches.values - last_pitch, 1),
            last_duration=np.roll(durations, 1),
            last_ioi=np.roll(ioi, 1),
            first_pitch=pitches.spread(pitches.first()),
            tonic=tonic,
            place_in_bar=place_in_bar,
            bar_length=bar_length,
        )

    def take(self, which: Array | slice) -> "Notes":
        """Some of the notes."""
        return Notes._make(column[which] for column in self)

    @property
    def interval(self) -> Ints:
        """Semitones from the note before."""
        return self.pitch - self.last_pitch

    @property
    def ioi(self) -> Ints:
        """The time since the onset of the note before."""
        return self.last_duration + self.gap


def setting_of(melodies: Melodies, times: Ragged) -> tuple[Ints, Ints, Ints]:
    """At a row of times in each melody: the tonic, the place in the bar, and the bar's length."""
    tonics = times.spread(melodies.each(lambda header: header.key.tonic if header.key else 0))
    for row in np.flatnonzero(melodies.each(lambda header: bool(header.key_changes))):
        span = slice(*times.offsets[row : row + 2])
        for key, onset in melodies.headers[melodies.header_index[row]].key_changes:
            tonics[span][times.values[span] >= onset] = key.tonic
    return tonics, *places_in_bar(melodies, times)


def _pair(first: Ints, second: Ints) -> Ints:
    return first.astype(np.int64) * _MULTIPLIER + second


def _ratio(numerator: Ints, denominator: Ints) -> Ints:
    divisor = np.maximum(np.gcd(numerator, denominator), 1)
    return _pair(numerator // divisor, denominator // divisor)


class Viewpoint(NamedTuple):
    """A feature of a note."""

    predicts: Target | None
    """With none, it can only be linked to another."""
    earlier_notes: int
    """It is undefined until there have been so many."""
    value: Callable[[Notes], Array]


VIEWPOINTS = {
    "cpitch": Viewpoint("pitch", 0, lambda notes: notes.pitch),
    "cpitch-class": Viewpoint("pitch", 0, lambda notes: notes.pitch % 12),
    "tessitura": Viewpoint(
        "pitch", 0, lambda notes: np.sign(notes.pitch - notes.pitch.clip(*_TESSITURA))
    ),
    "cpint": Viewpoint("pitch", 1, lambda notes: notes.interval),
    "cpint-size": Viewpoint("pitch", 1, lambda notes: abs(notes.interval)),
    "cpcint": Viewpoint("pitch", 1, lambda notes: np.fmod(notes.interval, 12)),
    "cpcint-size": Viewpoint("pitch", 1, lambda notes: abs(notes.interval) % 12),
    "contour": Viewpoint("pitch", 1, lambda notes: np.sign(notes.interval)),
    "newcontour": Viewpoint(
        "pitch", 2, lambda notes: np.sign(notes.interval) == np.sign(notes.last_interval)
    ),
    "cpintfref": Viewpoint("pitch", 0, lambda notes: (notes.pitch - notes.tonic) % 12),
    "cpintfip": Viewpoint("pitch", 1, lambda notes: notes.pitch - notes.first_pitch),
    "dur": Viewpoint("duration", 0, lambda notes: notes.duration),
    "dur-ratio": Viewpoint(
        "duration", 1, lambda notes: _ratio(notes.duration, notes.last_duration)
    ),
    "deltast": Viewpoint(None, 0, lambda notes: notes.gap),
    "ioi": Viewpoint(None, 1, lambda notes: notes.ioi),
    "ioi-ratio": Viewpoint(None, 2, lambda notes: _ratio(notes.ioi, notes.last_ioi)),
    "ioi-contour": Viewpoint(None, 2, lambda notes: np.sign(notes.ioi - notes.last_ioi)),
    "posinbar": Viewpoint(None, 0, lambda notes: notes.place_in_bar),
    "fib": Viewpoint(None, 0, lambda notes: notes.place_in_bar == 0),
    "barlength": Viewpoint(None, 0, lambda notes: notes.bar_length),
}


class Source(NamedTuple):
    """One viewpoint, or several that are linked: their values together are one symbol."""

    names: tuple[str, ...]

    def __str__(self) -> str:
        text = " ".join(self.names)
        return f"({text})" if len(self.names) > 1 else text

    @property
    def predicts(self) -> Target | None:
        """A link of pitch and duration predicts the pitch, given the duration."""
        targets = {VIEWPOINTS[name].predicts for name in self.names}
        if "pitch" in targets:
            return "pitch"
        return "duration" if "duration" in targets else None

    def is_defined(self, notes: Notes) -> Array:
        """For each note, whether enough have come before it."""
        return notes.number >= max(VIEWPOINTS[name].earlier_notes for name in self.names)

    def symbols(self, notes: Notes) -> Ints:
        """One number for each note."""
        symbols: Ints = np.zeros(1, np.int64)
        for name in self.names:
            symbols = _pair(symbols, VIEWPOINTS[name].value(notes))
        return symbols

    def candidates(self, notes: Notes, target: Target, alphabet: Ints) -> Ints:
        """Shape (notes, alphabet): each note's symbol, were its target to have each value."""
        columns = {name: column[:, None] for name, column in notes._asdict().items()}
        columns[target] = np.tile(alphabet, (len(notes.number), 1))
        return self.symbols(Notes(**columns))


def parse_sources(text: str) -> list[Source]:
    """Reads a list such as "cpitch (cpint cpintfref)", in which brackets link viewpoints."""
    sources: list[Source] = []
    for linked, single, _ in _SOURCE.findall(text):
        names = (linked or single).replace(",", " ").split()
        if not names:
            raise UserError(
                f"The viewpoints {excerpt(text)} have a stray or empty bracket. "
                'Write them like "cpitch (cpint cpintfref)", with no brackets around the whole.'
            )
        for name in names:
            if name not in VIEWPOINTS:
                raise unknown("viewpoint", name, VIEWPOINTS)
        source = Source(tuple(names))
        if not source.predicts:
            raise UserError(
                f"The viewpoint {source} predicts neither pitch nor duration. "
                f"Link it to one that does, as in (cpint {' '.join(names)})."
            )
        if any(set(names) == set(other.names) for other in sources):
            raise UserError(f"The viewpoint {source} is named twice.")
        sources.append(source)
    if not sources:
        raise UserError("Name at least one viewpoint, such as cpitch.")
    return sources
