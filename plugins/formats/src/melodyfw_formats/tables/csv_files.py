"""Note tables as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from melodyfw import File, Melody, NotMusic, Skipped, UserError, cell_text, in_quarters, text_cell
from melodyfw_formats.tables.rows import Row, columns_of, melodies_of

_HEADINGS = ("melody", "name", "pitch", "onset", "duration", "chord", "key", "meter", "tempo")
_TITLE_ROWS = 20
_TIMES = ("onset", "duration", "end")


def read(file: File, options: object = None) -> Iterator[Melody | Skipped]:
    try:
        rows = list(_rows(file.text))
    except csv.Error as error:
        raise UserError(f"It is not valid CSV: {error}.") from None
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
    """The headings may stand below a title, and show which separator the file uses."""
    lines = io.StringIO(text, newline="").readlines()
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in ",;\t|":
            headings = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if len(headings) > 1 and (columns := columns_of(headings)):
                reader = csv.reader(
                    lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True
                )
                for cells in reader:
                    place, cells = f"line {start + 1 + reader.line_num}", [c.strip() for c in cells]
                    if any(cells[len(headings) :]):
                        raise UserError(f"{place} has more cells than there are headings.")
                    named = {
                        name: cell_text("".join(cells[at : at + 1])) for name, at in columns.items()
                    }
                    if any(named.values()) and cells != [heading.strip() for heading in headings]:
                        yield Row(place, named)
                return
    raise NotMusic("It has no row of headings such as pitch,onset,duration, in UTF-8 text.")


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
