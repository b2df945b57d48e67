"""What MIDI has no field for (mode, title, chord names), kept in text events of our own files.

A checksum of the notes goes with it, so that the stamp lapses once another program edits them.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from melodyfw.music.chords import Chord, chord_name
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody, Note
from melodyfw.music.time import QUARTER

_MARK = "melodyfw "


def _checksum(notes: Iterable[Note]) -> str:
    return f"{zlib.crc32(np.array(list(notes), '<i8').tobytes()):08x}"


def write_stamp(melody: Melody) -> list[tuple[int, str]]:
    fields = {"notes": _checksum(melody.notes), "title": melody.name, "key": melody.key}
    texts = [(0, f"{_MARK}{field}: {value}") for field, value in fields.items() if value]
    return texts + [(onset, f"{_MARK}chord: {name}") for name, onset in melody.chords]


def read_stamp(
    texts: Iterable[tuple[float, str]], notes: Callable[[], list[Note]]
) -> dict[str, Any] | None:
    """Header fields, or None if these notes are not as melodyfw wrote them."""
    ours = [
        (at, *text[len(_MARK) :].partition(": ")) for at, text in texts if text.startswith(_MARK)
    ]
    fields = {field: value for _, field, _, value in ours}
    if "notes" not in fields or fields["notes"] != _checksum(notes()):
        return None
    return {
        "name": fields.get("title", ""),
        "key": Key.parse(fields["key"]) if "key" in fields else None,
        "chords": tuple(
            Chord(chord_name(value), round(at * QUARTER))
            for at, field, _, value in ours
            if field == "chord"
        ),
    }
