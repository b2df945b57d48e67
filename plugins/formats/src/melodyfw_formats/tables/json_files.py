"""Notes in JSON: as parallel lists, or as an object for each note."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from melodyfw import Melodies, Melody, UserError
from melodyfw.errors import NotMusic, excerpt
from melodyfw.files.plain_data import plain_data
from melodyfw.plugins import File, Skipped
from melodyfw_formats.tables.columns import TableBuilder
from melodyfw_formats.tables.headings import columns_of
from melodyfw_formats.tables.melodies import Identity, labelled_melodies, melodies_of

_LISTS = {"pitches": "pitch", "onsets": "onset", "durations": "duration"}
_COLUMNS = ("pitch", "onset", "duration", "end", "name", "key", "mode", "meter", "tempo", "chord")
_HEADER_FIELDS = {
    "name": ("name", "title"),
    "key": ("key",),
    "mode": ("mode",),
    "meter": ("meter", "metre", "time_signature"),
    "tempo": ("tempo",),
}
_MARKS = {
    "chords": ("name", "chord"),
    "meter_changes": ("meter", "meter"),
    "key_changes": ("key", "key"),
}
"""For each list of marks, the field that holds a mark's value and the column that it goes in."""
_OTHER_PLACES = ("its header", *_MARKS)
"""Notes are numbered from 1, and these places from 0 downwards."""

_columns_of = lru_cache(maxsize=64)(columns_of)


class _Rows(NamedTuple):
    places: Sequence[int]
    cells: dict[str, Iterable[str]]


def read(file: File, options: object = None) -> Melodies | Iterator[Melodies | Skipped]:
    """Reads a list of notes, or objects that each hold a melody."""
    try:
        content = json.loads(file.text, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        kind = UserError if '"pitch' in file.text.lower().replace("'", '"') else NotMusic
        raise kind(f"It is not valid JSON in UTF-8 text: {error}.") from None
    if isinstance(content, dict):
        content = content.get("melodies", [content])
    if _are_objects(content) and any(map(_is_melody, content)):
        return _melody_objects(content)
    notes = _note_objects(content)
    builder = TableBuilder(notes.cells)
    builder.add(*notes)
    content.clear()
    return labelled_melodies(builder.table(_place))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {_field_name(name): value for name, value in pairs}
    if len(fields) < len(pairs):
        raise ValueError("an object has the same key twice")
    return fields


@lru_cache(maxsize=1024)
def _field_name(name: str) -> str:
    """Cached, so that a million notes share one copy of each name."""
    return name.strip().lower()


def _are_objects(content: Any) -> bool:
    return isinstance(content, list) and all(isinstance(item, dict) for item in content)


def _is_melody(item: dict[str, Any]) -> bool:
    return "pitches" in item or isinstance(item.get("notes"), list)


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _place(number: int) -> str:
    return f"note {number}" if number > 0 else _OTHER_PLACES[-number]


def _melody_objects(items: list[dict[str, Any]]) -> Melodies | Iterator[Melodies | Skipped]:
    """Puts all the melodies in one table. Each object is emptied once it is in, to save memory."""
    builder = TableBuilder(_COLUMNS)
    identities = []
    sizes = []
    for number, item in enumerate(items, 1):
        parts = []
        fault = ""
        try:
            parts = _rows_of_melody(item)
        except NotMusic:
            raise
        except UserError as error:
            fault = str(error)
        for rows in parts:
            builder.add(*rows)
        sizes.append(sum(len(rows.places) for rows in parts))
        source = f"melody {number}"
        identities.append(Identity("", source, item.get("key_estimated") is True, fault))
        item.clear()
    return melodies_of(builder.table(_place), np.array(sizes), identities.__getitem__)


def _rows_of_melody(melody: dict[str, Any]) -> list[_Rows]:
    if "pitches" in melody:
        notes = _parallel_lists(melody)
    elif melody.get("notes"):
        notes = _note_objects(melody["notes"])
    else:
        notes = _Rows([], {})
    notes.cells["onset"] = list(notes.cells.get("onset", ()))
    timed = any(notes.cells["onset"])
    if not timed:
        del notes.cells["onset"]
    header: dict[str, Iterable[str]] = {"onset": ["0" if timed else ""]}
    for column, fields in _HEADER_FIELDS.items():
        given = (_text(melody[field]) for field in fields if field in melody)
        header[column] = [next(filter(None, given), "")]
    marks = [_marks(melody, plural, timed) for plural in _MARKS if melody.get(plural)]
    return [_Rows([0], header), notes, *marks]


def _note_objects(notes: Any) -> _Rows:
    headings = tuple(dict.fromkeys(chain.from_iterable(notes))) if _are_objects(notes) else ()
    positions = _columns_of(headings)
    if not positions:
        raise NotMusic('It holds no notes such as {"pitch": 60, "onset": 0, "duration": 1}.')
    cells = {name: _field_of_each(notes, headings[at]) for name, at in positions.items()}
    return _Rows(range(1, len(notes) + 1), cells)


def _field_of_each(notes: list[dict[str, Any]], field: str) -> Iterable[str]:
    return (_text(note.get(field)) for note in notes)


def _parallel_lists(melody: dict[str, Any]) -> _Rows:
    """A null pitch is a rest."""
    lists = {name: _list(melody, plural) for plural, name in _LISTS.items() if melody.get(plural)}
    sizes = {len(values) for values in lists.values()}
    if len(sizes) > 1:
        raise UserError(f"Its lists of {', '.join(lists)} differ in length: {sorted(sizes)}.")
    if "pitch" not in lists:
        return _Rows([], {})
    _columns_of(tuple(lists))  # refuses pitches that have no durations
    cells: dict[str, Iterable[str]] = {name: map(_text, values) for name, values in lists.items()}
    cells["pitch"] = (text or "R" for text in cells["pitch"])
    return _Rows(range(1, sizes.pop() + 1), cells)


def _marks(melody: dict[str, Any], plural: str, timed: bool) -> _Rows:
    field, column = _MARKS[plural]
    marks = _list(melody, plural)
    for mark in marks:
        if not (timed and isinstance(mark, dict) and field in mark):
            raise UserError(
                f"{excerpt(mark)} in {plural} needs a {field} and, like the notes, an onset."
            )
    cells = {column: _field_of_each(marks, field), "onset": _field_of_each(marks, "onset")}
    return _Rows([-_OTHER_PLACES.index(plural)] * len(marks), cells)


def _list(melody: dict[str, Any], name: str) -> list[Any]:
    if not isinstance(values := melody.get(name) or [], list):
        raise UserError(f"Its {name} must be a list, not {excerpt(values)}.")
    return values


def write(melody: Melody, options: object = None) -> bytes:
    return write_many([melody])


def write_many(melodies: Iterable[Melody], options: object = None) -> bytes:
    lines = ",\n".join(json.dumps(plain_data(melody)) for melody in melodies)
    return f'{{"melodies": [\n{lines}\n]}}\n'.encode()
