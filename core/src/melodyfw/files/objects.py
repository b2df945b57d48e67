"""The objects of mido and music21, which come and go as the MIDI or MusicXML that they hold."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import mido

from melodyfw.errors import UserError
from melodyfw.files.midi.write import midi_bytes
from melodyfw.music.melody import Melody
from melodyfw.plugins.options import structure
from melodyfw.plugins.protocols import File
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Format

if TYPE_CHECKING:
    from music21.stream import Score, Stream


class Exported(NamedTuple):
    """An object as the file that its own library writes."""

    format: str
    file: File
    name: str
    """What stands for its path in messages, and as its melodies' source."""


def exported(given: "mido.MidiFile | Stream[Any]") -> list[Exported]:
    """One file or, for music21's Opus, one for each score. The object is left as it is."""
    try:
        if isinstance(given, mido.MidiFile):
            return [_midi_file(given)]
        return _musicxml_files(given)
    except Exception as error:  # both libraries have many ways to refuse an ill-formed object
        kind = type(given).__name__
        problem = f"The {kind} cannot be read, since its own library cannot write it: {error}"
        raise UserError(problem) from error


def _midi_file(midi: mido.MidiFile) -> Exported:
    buffer = io.BytesIO()
    midi.save(file=buffer)
    name = str(midi.filename or "MidiFile")
    return Exported("midi", File(buffer.getvalue(), Path(name).suffix.lower()), name)


def _musicxml_files(stream: "Stream[Any]") -> list[Exported]:
    from music21.musicxml.m21ToXml import GeneralObjectExporter
    from music21.stream import Opus

    scores = list(stream.scores) if isinstance(stream, Opus) else [stream]
    files = [File(GeneralObjectExporter(score).parse(), ".musicxml") for score in scores]
    return [Exported("musicxml", file, "Stream") for file in files]


def written(melody: Melody, format: str, registry: Registry) -> bytes:
    """A melody as the content of a file, with the format's default options."""
    spec = registry.get(Format, format)
    assert spec.write
    return bytes(spec.load(spec.write)(melody, structure(spec.options, {}, format)))


def to_mido(melody: Melody) -> mido.MidiFile:
    """The MIDI file that `convert` would write."""
    return mido.MidiFile(file=io.BytesIO(midi_bytes(melody)))


def to_music21(melody: Melody) -> "Score":
    """The score that `convert` would write as MusicXML."""
    registry = Registry()
    check_musicxml(registry)
    from music21 import converter

    text = written(melody, "musicxml", registry).decode()
    return cast("Score", converter.parseData(text, format="musicxml"))


def check_musicxml(registry: Registry) -> None:
    """Refuses to work with music21 without the plugin that brings both it and MusicXML."""
    if not any(spec.name == "musicxml" for spec in registry.all(Format)):
        raise UserError(
            "Working with music21 needs the plugin melodyfw-formats. "
            "To install it, in a clone: pip install ./plugins/formats"
        )
