"""Notes in JSON: as parallel lists, or as an object for each note."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from attrs import evolve

from melodyfw import File, Melody, NotMusic, Skipped, UserError, excerpt, plain_data
from melodyfw_formats.tables.rows import Row, columns_of, melodies_of, melody_of

_LISTS = {"pitches": "pitch", "onsets": "onset", "durations": "duration"}


def read(file: File, options: object = None) -> Iterator[Melody | Skipped]:
    try:
        content = json.loads(file.text, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        kind = UserError if '"pitch' in file.text.lower().replace("'", '"') else NotMusic
        raise kind(f"It is not valid JSON in UTF-8 text: {error}.") from None
    content = content.get("melodies", [content]) if isinstance(content, dict) else content
    objects = isinstance(content, list) and all(isinstance(item, dict) for item in content)
    if objects and any(
        "pitches" in item or isinstance(item.get("notes"), list) for item in content
    ):
        for number, item in enumerate(content, 1):
            try:
                melody = melody_of(list(_rows(item)))
                estimated = item.get("key_estimated") is True
                yield evolve(melody, key_estimated=estimated, source=f"melody {number}")
            except NotMusic:
                raise
            except UserError as error:
                yield Skipped(f"melody {number}", str(error))
    else:
        yield from melodies_of(_notes(content))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {name.strip().lower(): value for name, value in pairs}
    if len(fields) < len(pairs):
        raise ValueError("an object has the same key twice")
    return fields


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _notes(notes: Any) -> list[Row]:
    objects = isinstance(notes, list) and all(isinstance(note, dict) for note in notes)
    headings = list(dict.fromkeys(name for note in notes for name in note)) if objects else []
    if not (columns := columns_of(headings)):
        raise NotMusic('It holds no notes such as {"pitch": 60, "onset": 0, "duration": 1}.')
    return [
        Row(f"note {number}", {name: _text(note.get(headings[at])) for name, at in columns.items()})
        for number, note in enumerate(notes, 1)
    ]


def _rows(melody: dict[str, Any]) -> Iterator[Row]:
    if "pitches" in melody:
        lists = {
            name: _list(melody, plural) for plural, name in _LISTS.items() if melody.get(plural)
        }
        if len(sizes := {len(values) for values in lists.values()}) > 1:
            raise UserError(f"Its lists of {', '.join(lists)} differ in length: {sorted(sizes)}.")
        rests = [dict(zip(lists, note, strict=True)) for note in zip(*lists.values(), strict=True)]
        notes = (
            _notes([{**note, "pitch": _text(note.get("pitch")) or "R"} for note in rests])
            if rests
            else []
        )
    else:
        notes = _notes(melody["notes"]) if melody.get("notes") else []
    about = {name: _text(melody.get(name)) for name in ("key", "meter", "tempo", "name")}
    about["meter"] = about["meter"] or _text(melody.get("metre") or melody.get("time_signature"))
    about["mode"] = _text(melody.get("mode"))
    about["name"] = about["name"] or _text(melody.get("title"))
    timed = any(note.cells.get("onset") for note in notes)
    yield Row("its header", {**about, "onset": "0" if timed else ""})
    yield from notes
    for plural, field, column in (("chords", "name", "chord"), ("meter_changes", "meter", "meter")):
        for mark in _list(melody, plural):
            if not (timed and isinstance(mark, dict) and field in mark):
                raise UserError(
                    f"{excerpt(mark)} in {plural} needs a {field} and, like the notes, an onset."
                )
            yield Row(plural, {column: _text(mark[field]), "onset": _text(mark.get("onset"))})


def _list(melody: dict[str, Any], name: str) -> list[Any]:
    if not isinstance(values := melody.get(name) or [], list):
        raise UserError(f"Its {name} must be a list, not {excerpt(values)}.")
    return values


def write(melody: Melody, options: object = None) -> bytes:
    return write_many([melody])


def write_many(melodies: Iterable[Melody], options: object = None) -> bytes:
    lines = ",\n".join(json.dumps(plain_data(melody)) for melody in melodies)
    return f'{{"melodies": [\n{lines}\n]}}\n'.encode()
