"""Users' text in CSV cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

from melodyfw.errors import UserError

_TITLE_ROWS = 20


def text_cell(text: str) -> str:
    """Text that a spreadsheet shows as it is, where it would otherwise run it as a formula."""
    return f"'{text}" if re.match(r"'*\s*[=+\-@]|[\t\r]", text) else text


def quoted_cell(text: str) -> str:
    """`text_cell`, ready to be joined with commas."""
    text = text_cell(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def cell_text(cell: str) -> str:
    """Undoes `text_cell`."""
    return cell[1:] if cell[:1] == "'" and text_cell(cell[1:]) == cell else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [text_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue()


def csv_table(
    text: str, are_headings: Callable[[list[str]], object]
) -> tuple[list[str], dict[int, list[str]]]:
    """Headings, and the rows below them by line, as spreadsheets save them. Empty if none is found.

    The headings may stand below a title, and show which separator the file uses.
    """
    lines = io.StringIO(text, newline="").readlines()
    try:
        for start, separator in product(range(min(len(lines), _TITLE_ROWS)), ",;\t|"):
            dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
            headings = [
                cell.strip() for cell in next(csv.reader(lines[start : start + 500], **dialect), [])
            ]
            if len(headings) > 1 and are_headings(headings):
                break
        else:
            return [], {}
        rows, reader = {}, csv.reader(lines[start:], strict=True, **dialect)
        for cells in reader:
            line, cells = start + reader.line_num, [cell.strip() for cell in cells]
            if any(cells[len(headings) :]):
                raise UserError(f"line {line} has more cells than there are headings.")
            cells = cells[: len(headings)] + [""] * (len(headings) - len(cells))
            if any(cells) and cells != headings:
                rows[line] = list(map(cell_text, cells))
    except csv.Error as error:
        raise UserError(f"It is not valid CSV: {error}.") from None
    return headings, rows
