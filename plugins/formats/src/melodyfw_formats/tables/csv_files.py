"""Note tables as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np

from melodyfw import Melodies, Melody, UserError
from melodyfw.errors import NotMusic
from melodyfw.files.cells import cell_text, csv_blocks, text_cell
from melodyfw.files.plain_data import in_quarters
from melodyfw.plugins import File, Skipped
from melodyfw_formats.tables.columns import Table, TableBuilder
from melodyfw_formats.tables.headings import columns_of
from melodyfw_formats.tables.melodies import labelled_melodies

_HEADINGS = ("melody", "name", "pitch", "onset", "duration", "chord", "key", "meter", "tempo")
_TIMES = ("onset", "duration", "end")
_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)|^0,")
_MAYBE_THOUSANDS = {mark: re.compile(rf"[1-9]\d{{0,2}}\{mark}\d{{3}}") for mark in ".,"}


def read(file: File, options: object = None) -> Melodies | Iterator[Melodies | Skipped]:
    """Reads a table with a row for each note."""
    table = _table(file.data)
    _check_decimal_marks(table)
    return labelled_melodies(table)


def _table(data: bytes) -> Table:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace", newline="")
    headings, blocks = csv_blocks(lines, columns_of)
    if not headings:
        raise NotMusic("It has no row of headings such as pitch,onset,duration, in UTF-8 text.")
    positions = columns_of(headings)
    builder = TableBuilder(positions, lambda cell: cell_text(cell.strip()))
    for block in blocks:
        cells = {name: map(itemgetter(at), block.rows) for name, at in positions.items()}
        builder.add(block.lines, cells)
    table = builder.table(lambda line: f"line {line}")
    is_blank = np.ones(len(table), bool)
    repeats_headings = np.ones(len(table), bool)
    for name, position in positions.items():
        is_blank &= table[name].equals("")
        repeats_headings &= table[name].equals(headings[position])
    ignored = is_blank | repeats_headings
    return table.take(~ignored) if ignored.any() else table


def _check_decimal_marks(table: Table) -> None:
    """Refuses a time such as 1,024 unless the other times show what its mark means."""
    columns = [table[name] for name in _TIMES if name in table.columns]
    has_commas = any(any(map(_DECIMAL_COMMA.search, column.texts)) for column in columns)
    if has_commas:
        doubtful = _MAYBE_THOUSANDS["."]
        problem = "has a point, but other times have a decimal comma."
    else:
        doubtful = _MAYBE_THOUSANDS[","]
        problem = "could be a decimal or thousands. Write a point or neither."
    for column in columns:
        is_doubtful = column.where(doubtful.fullmatch)
        if is_doubtful.any():
            row = int(is_doubtful.argmax())
            raise UserError(f"{table.place(row)}: {column.text(row)} {problem}")


def write(melody: Melody, options: object = None) -> bytes:
    return write_many([melody])


def write_many(melodies: Iterable[Melody], options: object = None) -> bytes:
    """A chord that begins with no note, and a change of metre or key, have a row with no pitch."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, _HEADINGS, lineterminator="\n")
    writer.writeheader()
    for number, melody in enumerate(melodies, 1):
        about = {"melody": number, "name": text_cell(melody.name)}
        writer.writerows(
            {**about, "onset": in_quarters(onset), **cells} for onset, cells in _rows(melody)
        )
    return buffer.getvalue().encode("utf-8-sig", errors="replace")


def _rows(melody: Melody) -> list[tuple[int, dict[str, object]]]:
    """Each row's onset and cells, in order of time. The first has the opening key and metre."""
    rows: list[tuple[int, dict[str, object]]] = []
    rows += [(onset, {"meter": meter}) for meter, onset in melody.meter_changes]
    rows += [(onset, {"key": key}) for key, onset in melody.key_changes if onset]
    chords = {onset: name for name, onset in melody.chords}
    for pitch, onset, duration in melody.notes:
        chord = chords.pop(onset, "")
        rows.append((onset, {"pitch": pitch, "duration": in_quarters(duration), "chord": chord}))
    rows += [(onset, {"chord": name}) for onset, name in chords.items()]
    rows.sort(key=itemgetter(0))
    if not rows or rows[0][1].keys() & {"meter", "key"}:
        rows.insert(0, (0, {}))
    rows[0][1].update(key=melody.key_at(0), meter=melody.meter, tempo=melody.tempo)
    return rows
