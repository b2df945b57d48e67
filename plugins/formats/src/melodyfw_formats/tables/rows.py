"""Melodies from rows of text cells, whichever file they came in. Times are in quarter notes."""

import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from melodyfw import (
    QUARTER,
    Chord,
    Key,
    Melody,
    Meter,
    MeterChange,
    Note,
    Skipped,
    UserError,
    at,
    chord_name,
    excerpt,
    parse_pitch,
    parse_tempo,
    parse_ticks,
    top_line,
)

# Each column's names. Where a table has two of them, the earlier one counts.
_NAMES = {
    "pitch": "pitch midi midipitch midinote midinumber notenumber note notename",
    "onset": "onset start starttime time",
    "duration": "duration dur length quarterlength",
    "end": "end endtime",
    "melody": "melody melodyid tune tuneid song songid piece",
    "name": "title name",
    "key": "key",
    "mode": "mode",
    "meter": "meter metre timesignature",
    "tempo": "tempo bpm",
    "chord": "chord",
}
_OTHER_UNITS = re.compile(r"(s|secs?|seconds|ms|milliseconds|ticks?)")


class Row(NamedTuple):
    place: str
    cells: dict[str, str]


def columns_of(headings: Sequence[str]) -> dict[str, int]:
    """Where each known column stands; nothing, unless these are the headings of a note table."""
    plain = [
        re.sub(r"(in)?(beats?|quarters?|quarternotes)$", "", re.sub(r"[^a-z]", "", h.lower()))
        for h in headings
    ]
    found = {
        column: plain.index(names[0])
        for column, all_names in _NAMES.items()
        if (names := [name for name in all_names.split() if name in plain])
    }
    if "pitch" not in found:
        return {}
    if "offset" in plain:  # music21's word for the onset, and others' for the end
        found.setdefault("end" if "onset" in found else "onset", plain.index("offset"))
    if "onset" not in found and {"", "bar", "measure"} & {
        w for w, h in zip(plain, headings, strict=True) if w or "beat" in h.lower()
    }:
        raise UserError(
            "It places notes by bar or beat. Add an onset column, in quarter notes from 0."
        )
    for heading, word in zip(headings, plain, strict=True):
        unit = re.fullmatch(r"(?:onset|start|time|duration|dur|length|end)(?:in)?(.+)", word)
        if unit and _OTHER_UNITS.fullmatch(unit[1]) and not {"onset", "duration"} <= found.keys():
            raise UserError(f"The column {excerpt(heading)} must be in quarter notes instead.")
    for place in found.values():
        if plain.count(plain[place]) > 1:
            raise UserError(f"Two columns are called {excerpt(headings[place])}. Rename one.")
    if not found.keys() & {"duration", "end"}:
        if "onset" in found or plain[found["pitch"]] != "note":
            raise UserError("It has a column of pitches, but none called duration or end.")
        return {}
    return found


def melodies_of(rows: Iterable[Row]) -> Iterator[Melody | Skipped]:
    """A blank melody cell means the same as the one above. A bad row costs only its melody."""
    rows, groups = list(rows), dict[str, list[Row]]()
    if all(
        re.fullmatch(r"(?i)[A-G][#b♯♭-]{0,2}\d?|r|rest|", row.cells.get("name", "")) for row in rows
    ):
        named = {row.cells.get("name") for row in rows}
        for row in rows if len(named) > 1 else ():  # these name the notes, not the melodies
            row.cells.pop("name", None)
    label = ""
    for row in rows:
        label = row.cells.get("melody", row.cells.get("name")) or label
        groups.setdefault(label, []).append(row)
    for label, group in groups.items():
        try:
            melody = melody_of(group)
            yield evolve(melody, name=melody.name or label, source=group[0].place)
        except UserError as error:
            yield Skipped(label, str(error))


def melody_of(rows: Sequence[Row]) -> Melody:
    """Without onsets, each row follows the last. A row without a pitch is a rest or a mark."""
    notes, chords, meters, now = [], {}, [], 0
    header: dict[str, str] = {}
    timed = any(row.cells.get("onset") for row in rows)
    for place, cells in rows:
        with at(place):
            start = _ticks(cells, "onset") if timed else now
            pitch = _pitch(cells.get("pitch", ""))
            if pitch is not None or cells.get("duration") or cells.get("end"):
                by_end = not cells.get("duration") and "end" in cells
                now = _ticks(cells, "end") if by_end else start + _ticks(cells, "duration")
                if pitch is not None and now <= start:
                    raise UserError("The note has no length.")
                if not cells.get("pitch"):
                    raise UserError("The pitch is missing. For a rest, write R.")
                notes += [Note(pitch, start, now - start)] if pitch is not None else []
            if cells.get("chord"):
                chords[start] = chord_name(cells["chord"])
            if cells.get("meter"):
                meters.append((start, pitch is None, Meter.parse(cells["meter"])))
            if cells.get("key") and cells.get("mode") and len(cells["key"]) <= 2:
                cells["key"] = f"{cells['key'].removesuffix('m')} {cells['mode']}"
            for name, check in (("key", Key.parse), ("tempo", parse_tempo), ("name", str)):
                if cells.get(name) and name not in header:
                    check(header.setdefault(name, cells[name]))
    if not notes:
        raise UserError("It holds no notes.")
    if statistics.median(note.duration for note in notes) >= 24 * QUARTER:
        raise UserError("Its times look like ticks or milliseconds. Give them in quarter notes.")
    changes: list[MeterChange] = []
    for start, is_mark, meter in sorted(meters, key=lambda entry: entry[0]):
        if not changes or (start > changes[-1].onset and (is_mark or meter != changes[-1].meter)):
            changes.append(MeterChange(meter, start))
    line, repairs = top_line(notes)
    return Melody(
        line,
        name=header.get("name", ""),
        key=Key.parse(header["key"]) if "key" in header else None,
        tempo=parse_tempo(header["tempo"]) if "tempo" in header else None,
        meter=changes[0].meter if changes else None,
        meter_changes=tuple(changes[1:]),
        chords=tuple(Chord(name, onset) for onset, name in sorted(chords.items())),
        repairs=repairs,
    )


def _ticks(cells: dict[str, str], column: str) -> int:
    if not (text := cells.get(column, "")):
        raise UserError(f"The {column} is missing.")
    if re.fullmatch(r"\d{1,9}([.,]\d+)?[eE][+-]?\d\d?", text):
        text = f"{float(text.replace(',', '.')):.12f}"
    with at(column):
        return parse_ticks(text.removeprefix("+"))


def _pitch(text: str) -> int | None:
    if text.lower() in ("", "r", "rest"):
        return None
    if not (number := re.fullmatch(r"(\d{1,9})(?:[.,]0*)?", text)):
        return parse_pitch(text)
    if int(number[1]) > 127:
        raise UserError(f"The pitch {text} is outside MIDI's 0 to 127.")
    return int(number[1])
