"""Note tables as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from melodyfw import File, Melody, NotMusic, Skipped, UserError, csv_table, in_quarters, text_cell
from melodyfw_formats.tables.rows import Row, columns_of, melodies_of

_HEADINGS = ("melody", "name", "pitch", "onset", "duration", "chord", "key", "meter", "tempo")
_TIMES = ("onset", "duration", "end")


def read(file: File, options: object = None) -> Iterator[Melody | Skipped]:
    rows = list(_rows(file.text))
    times = [(row.place, row.cells.get(column, "")) for row in rows for column in _TIMES]
    marks = {
        mark
        for _, text in times
        for mark in ".,"
        if re.search(rf"\{mark}(?!\d{{3}}$)|^0\{mark}", text)
    }
    for place, text in times:
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and "," not in marks:
            raise UserError(
                f"{place}: {text} could be a decimal or thousands. Write a point or neither."
            )
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) and "," in marks:
            raise UserError(f"{place}: {text} has a point, but other times have a decimal comma.")
    return melodies_of(rows)


def _rows(text: str) -> Iterator[Row]:
    headings, lines = csv_table(text, columns_of)
    if not headings:
        raise NotMusic("It has no row of headings such as pitch,onset,duration, in UTF-8 text.")
    columns = columns_of(headings)
    for line, cells in lines.items():
        if any((named := {name: cells[at] for name, at in columns.items()}).values()):
            yield Row(f"line {line}", named)


def write(melody: Melody, options: object = None) -> bytes:
    return write_many([melody])


def write_many(melodies: Iterable[Melody], options: object = None) -> bytes:
    """A chord that begins with no note, and a change of metre, have a row without a pitch."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, _HEADINGS, lineterminator="\n")
    writer.writeheader()
    for number, melody in enumerate(melodies, 1):
        chords = {onset: name for name, onset in melody.chords}
        rows: list[tuple[int, dict[str, object]]] = [
            (at, {"meter": m}) for m, at in melody.meter_changes
        ]
        for pitch, onset, duration in melody.notes:
            cells = {
                "pitch": pitch,
                "duration": in_quarters(duration),
                "chord": chords.pop(onset, ""),
            }
            rows.append((onset, cells))
        rows += [(onset, {"chord": name}) for onset, name in chords.items()]
        rows.sort(key=lambda row: row[0])
        if rows[0][1].get("meter"):
            rows.insert(0, (0, {}))
        rows[0][1].update(key=melody.key, meter=melody.meter, tempo=melody.tempo)
        about = {"melody": number, "name": text_cell(melody.name)}
        writer.writerows({**about, "onset": in_quarters(onset), **cells} for onset, cells in rows)
    return buffer.getvalue().encode("utf-8-sig", errors="replace")
