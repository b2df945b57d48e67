"""A melody as JSON that people and other programs can read. Times are in quarter notes."""

from typing import Any

from melodyfw.music.melody import Melody
from melodyfw.music.time import QUARTER


def in_quarters(ticks: int) -> float:
    return ticks / QUARTER if ticks % QUARTER else ticks // QUARTER


def plain_data(melody: Melody) -> dict[str, Any]:
    changes = melody.meter_changes
    return {
        "name": melody.name,
        "pitches": melody.pitches,
        "onsets": [in_quarters(note.onset) for note in melody.notes],
        "durations": [in_quarters(note.duration) for note in melody.notes],
        "key": melody.key and str(melody.key),
        "key_estimated": melody.key_estimated,
        "key_changes": [
            {"key": str(key), "onset": in_quarters(onset)} for key, onset in melody.key_changes
        ],
        "meter": melody.meter and str(melody.meter),
        "meter_changes": [{"meter": str(meter), "onset": in_quarters(at)} for meter, at in changes],
        "tempo": melody.tempo,
        "chords": [{"name": name, "onset": in_quarters(at)} for name, at in melody.chords],
    }
