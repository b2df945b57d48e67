"""Users' text in CSV cells."""

import csv
import io
import re
from collections.abc import Iterable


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
