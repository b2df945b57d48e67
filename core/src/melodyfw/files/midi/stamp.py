"""What MIDI has no field for (modes, title, chord names), kept in text events of our own files.

A checksum of the notes goes with it, so that the stamp lapses once another program edits them.
"""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from melodyfw.files.midi.meters import short_bars
from melodyfw.files.midi.performance import Part
from melodyfw.music.chords import Chord, chord_name
from melodyfw.music.key import Key
from melodyfw.music.melody import KeyChange, Melody, MeterChange, Note
from melodyfw.music.time import QUARTER, Meter

_MARK = "melodyfw "


def _checksum(notes: Iterable[Note]) -> str:
    return f"{zlib.crc32(np.array(list(notes), '<i8').tobytes()):08x}"


def write_stamp(melody: Melody) -> list[tuple[int, str]]:
    """The texts that describe a melody, each with its time in ticks."""
    opening = {"notes": _checksum(melody.notes), "title": melody.name, "key": melody.key}
    fields = [(0, f"{field}: {value}") for field, value in opening.items() if value]
    fields += [(onset, f"key change: {key}") for key, onset in melody.key_changes]
    fields += [(onset, f"chord: {name}") for name, onset in melody.chords]
    if melody.meter_changes:
        stated = {0: melody.meter} | {onset: meter for meter, onset in melody.meter_changes}
        for meter, onset in short_bars(melody):
            replaced = f" for {stated[onset]}" if stated.get(onset) else ""
            fields.append((onset, f"short bar: {meter}{replaced}"))
    return [(onset, _MARK + text) for onset, text in fields]


def read_stamp(
    texts: Iterable[tuple[float, str]], part: Part, meters: Sequence[tuple[float, Meter]]
) -> Melody | None:
    """The melody that melodyfw wrote, but for its tempo. None if these notes are not as written."""
    fields: dict[str, dict[int, str]] = {}
    for time, text in texts:
        if text.startswith(_MARK):
            field, _, value = text.removeprefix(_MARK).partition(": ")
            fields.setdefault(field, {})[round(time * QUARTER)] = value
    if "notes" not in fields:
        return None
    notes = _as_written(part)
    if _checksum(notes) not in fields["notes"].values():
        return None

    def timed(field: str) -> Iterable[tuple[int, str]]:
        return fields.get(field, {}).items()

    signatures = {round(time * QUARTER): meter for time, meter in meters}
    for onset, value in timed("short bar"):
        short, _, replaced = value.partition(" for ")
        if str(signatures.get(onset)) != short:
            continue  # someone has edited it
        if replaced:
            signatures[onset] = Meter.parse(replaced)
        else:
            del signatures[onset]
    return Melody(
        notes,
        name=fields.get("title", {}).get(0, ""),
        key=fields.get("key", {}).get(0),
        key_changes=tuple(KeyChange(Key.parse(key), onset) for onset, key in timed("key change")),
        meter=signatures.get(0),
        meter_changes=tuple(
            MeterChange(meter, onset) for onset, meter in signatures.items() if onset
        ),
        chords=tuple(Chord(chord_name(name), onset) for onset, name in timed("chord")),
    )


def _as_written(part: Part) -> list[Note]:
    onsets = np.rint(part.onsets * QUARTER).astype(int)
    ends = np.rint(part.ends * QUARTER).astype(int)
    return list(map(Note, part.pitches.tolist(), onsets.tolist(), (ends - onsets).tolist()))
