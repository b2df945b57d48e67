"""One melody: the easy type, for people and for plugin authors."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias, cast

from attrs import field, fields_dict, frozen

from melodyfw.errors import UserError
from melodyfw.music.chords import Chord
from melodyfw.music.key import Key
from melodyfw.music.time import Meter

if TYPE_CHECKING:
    from mido import MidiFile
    from music21.stream import Score
    from pandas import DataFrame

Target: TypeAlias = Literal["pandas", "mido", "music21", "html"]
"""What a melody can be converted to."""


class Note(NamedTuple):
    """A MIDI number, and times in ticks (`QUARTER` to the quarter note)."""

    pitch: int
    onset: int
    duration: int

    @property
    def end(self) -> int:
        return self.onset + self.duration


class MeterChange(NamedTuple):
    """A bar begins at `onset`, in this metre."""

    meter: Meter
    onset: int


class KeyChange(NamedTuple):
    """This key is in force from `onset` until the next change."""

    key: Key
    onset: int


class ClockPoint(NamedTuple):
    """`onset` sounds so many seconds after the start of the melody's file."""

    onset: int
    seconds: float


def _key(key: Key | str | None) -> Key | None:
    return Key.parse(key) if isinstance(key, str) else key


def _meter(meter: Meter | str | None) -> Meter | None:
    return Meter.parse(meter) if isinstance(meter, str) else meter


_shared_chord = lru_cache(1 << 14)(Chord)  # a corpus has the same few at the same few times


@frozen(kw_only=True)
class Header:
    """All that is known of a melody besides its notes. None means unknown."""

    key: Key | None = field(default=None, converter=_key)
    """The main key: the one that is in force for longest."""
    key_estimated: bool = False
    key_changes: tuple[KeyChange, ...] = ()
    """In order of time. A melody that opens away from its main key has one at time zero."""
    meter: Meter | None = field(default=None, converter=_meter)
    meter_changes: tuple[MeterChange, ...] = ()
    tempo: float | None = None
    """Quarter notes a minute. If the tempo changes, this is the main one."""
    clock: tuple[ClockPoint, ...] = field(default=(), eq=False, repr=False)
    """The file's own timing, in order of time. If it is empty, `tempo` holds from time zero.

    Melodies that differ only in how they were timed are equal.
    """
    chords: tuple[Chord, ...] = ()
    closing_rest: int = 0
    """Ticks of a rest typed after the last note. A primer's continuation waits for it."""
    name: str = ""
    source: str = ""
    repairs: tuple[str, ...] = ()
    """What the reader had to change or leave out, in words."""

    def key_at(self, time: int) -> Key | None:
        """The key in force at a time, in ticks."""
        key = self.key
        for change in self.key_changes:
            if change.onset <= time:
                key = change.key
        return key

    def to_json(self) -> dict[str, Any]:
        return {
            "key": self.key and str(self.key),
            "key_estimated": self.key_estimated,
            "key_changes": [[str(key), onset] for key, onset in self.key_changes],
            "meter": self.meter and str(self.meter),
            "meter_changes": [[str(meter), onset] for meter, onset in self.meter_changes],
            "tempo": self.tempo,
            "clock": self.clock,
            "chords": [chord.name for chord in self.chords],
            "chord_onsets": [chord.onset for chord in self.chords],
            "closing_rest": self.closing_rest,
            "name": self.name,
            "source": self.source,
            "repairs": self.repairs,
        }

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Header":
        return Header(
            key=data["key"] and Key.parse(data["key"]),
            key_estimated=data["key_estimated"],
            key_changes=tuple(
                KeyChange(Key.parse(key), onset) for key, onset in data.get("key_changes", ())
            ),
            meter=data["meter"] and Meter.parse(data["meter"]),
            meter_changes=tuple(MeterChange(Meter.parse(m), at) for m, at in data["meter_changes"]),
            tempo=data["tempo"],
            clock=tuple(map(ClockPoint._make, data.get("clock", ()))),
            chords=tuple(map(_shared_chord, data["chords"], data["chord_onsets"])),
            closing_rest=data["closing_rest"],
            name=data["name"],
            source=data["source"],
            repairs=tuple(data["repairs"]),
        )


class _Line(tuple[Note, ...]):
    """Notes that have been checked, so that changing a header does not check them again."""


def _single_line(notes: Iterable[tuple[int, int, int]]) -> tuple[Note, ...]:
    if isinstance(notes, _Line):
        return notes
    line, end = _Line(map(Note._make, notes)), 0
    for number, (pitch, onset, duration) in enumerate(line, 1):
        if not 0 <= pitch <= 127:
            raise UserError(f"Note {number} has pitch {pitch}, outside MIDI's 0 to 127.")
        if duration <= 0:
            raise UserError(f"Note {number} has no length.")
        if onset % 1 or duration % 1:
            raise UserError(f"Note {number} is not timed in whole ticks. Multiply by QUARTER.")
        if onset < end:
            raise UserError(f"Note {number} begins before time zero or the previous note's end.")
        end = onset + duration
    return line


@frozen
class Melody(Header):
    """Notes that follow one another. Rests are gaps.

    Time zero is a bar line, so a pickup begins late in the first bar.
    """

    notes: tuple[Note, ...] = field(converter=_single_line)

    _convert: ClassVar[Callable[["Melody", Target], Any]]
    """Converting takes files and plugins, of which this layer knows nothing. `api` supplies it."""

    @classmethod
    def under(cls, header: Header, notes: Iterable[tuple[int, int, int]]) -> "Melody":
        return cls(notes, **_header_fields(header))

    @property
    def header(self) -> Header:
        return Header(**_header_fields(self))

    @property
    def pitches(self) -> list[int]:
        return [note.pitch for note in self.notes]

    @property
    def end(self) -> int:
        return self.notes[-1].end if self.notes else 0

    def to_pandas(self) -> "DataFrame":
        """A row for each note, as in `Melodies.to_pandas`."""
        return Melody._convert(self, "pandas")

    def to_mido(self) -> "MidiFile":
        """As a `mido.MidiFile`, with a second track for any chords."""
        return Melody._convert(self, "mido")

    def to_music21(self) -> "Score":
        """As a music21 score, with its bars, key signatures and chord symbols."""
        return cast("Score", Melody._convert(self, "music21"))

    def _repr_html_(self) -> str:
        return str(Melody._convert(self, "html"))


def _header_fields(header: Header) -> dict[str, Any]:
    return {name: getattr(header, name) for name in fields_dict(Header)}
