"""What MIDI has no field for (mode, title, chord names), kept in text events of our own files."""

from collections.abc import Iterable
from typing import Any

from melodyfw.music.chords import Chord, chord_name
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.music.time import QUARTER

_MARK = "melodyfw"


def write_stamp(melody: Melody) -> list[tuple[int, str]]:
    texts = [(0, f"{_MARK} title: {melody.name}")]
    if melody.key:
        texts.append((0, f"{_MARK} key: {melody.key}"))
    return texts + [(onset, f"{_MARK} chord: {name}") for name, onset in melody.chords]


def read_stamp(texts: Iterable[tuple[float, str]]) -> dict[str, Any] | None:
    """Header fields, or None for somebody else's file."""
    header: dict[str, Any] = {}
    chords = []
    for time, text in texts:
        field, _, value = text.partition(": ")
        if field == f"{_MARK} title":
            header["name"] = value
        elif field == f"{_MARK} key":
            header["key"] = Key.parse(value)
        elif field == f"{_MARK} chord":
            chords.append(Chord(chord_name(value), round(time * QUARTER)))
    return {**header, "chords": tuple(chords)} if header else None
