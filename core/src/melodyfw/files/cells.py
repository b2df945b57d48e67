"""Users' text in CSV cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, islice, product
from typing import Any, NamedTuple

from melodyfw.errors import UserError

_TITLE_ROWS = 20
_LINES_OF_HEADINGS = 500
_CELLS_IN_A_BLOCK = 1 << 15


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


class Block(NamedTuple):
    """Consecutive rows of a table, each with a cell for every heading, and the lines they end on.

    The cells are as they stand in the file. `cell_text` gives what each one means.
    """

    lines: Sequence[int]
    rows: list[list[str]]


def csv_table(
    text: str, are_headings: Callable[[list[str]], object]
) -> tuple[list[str], dict[int, list[str]]]:
    """Headings, and the rows below them by line, as spreadsheets save them. Empty if none is found.

    The headings may stand below a title, and show which separator the file uses.
    """
    headings, blocks = csv_blocks(io.StringIO(text, newline=""), are_headings)
    rows = {}
    for block in blocks:
        for line, row in zip(block.lines, block.rows, strict=True):
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != headings:
                rows[line] = list(map(cell_text, cells))
    return headings, rows


def csv_blocks(
    lines: Iterator[str], are_headings: Callable[[list[str]], object]
) -> tuple[list[str], Iterator[Block]]:
    """As `csv_table`, but with the rows a block at a time, for a table of any size."""
    top = list(islice(lines, _TITLE_ROWS + _LINES_OF_HEADINGS))
    for start, separator in product(range(min(len(top), _TITLE_ROWS)), ",;\t|"):
        dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
        with _as_user_error():
            headings = [cell.strip() for cell in next(csv.reader(top[start:], **dialect), [])]
        if len(headings) > 1 and are_headings(headings):
            reader = csv.reader(chain(top[start:], lines), strict=True, **dialect)
            return headings, _blocks(reader, start, len(headings))
    return [], iter(())


@contextmanager
def _as_user_error() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise UserError(f"It is not valid CSV: {error}.") from None


def _blocks(reader: Any, title_lines: int, width: int) -> Iterator[Block]:
    with _as_user_error():
        next(reader)  # the headings
        while True:
            before = title_lines + reader.line_num
            rows = list(islice(reader, 1 + _CELLS_IN_A_BLOCK // width))
            if not rows:
                return
            lines: Sequence[int] = range(before + 1, title_lines + reader.line_num + 1)
            if len(lines) != len(rows):  # some cell has several lines
                lines = [before + count for count in accumulate(map(_count_lines, rows))]
            if set(map(len, rows)) != {width}:
                rows = [_fitted(row, width, line) for line, row in zip(lines, rows, strict=True)]
            yield Block(lines, rows)


def _count_lines(row: list[str]) -> int:
    return 1 + len(re.findall(r"\r\n?|\n", ",".join(row)))


def _fitted(row: list[str], width: int, line: int) -> list[str]:
    if len(row) <= width:
        return row + [""] * (width - len(row))
    if any(map(str.strip, row[width:])):
        raise UserError(f"line {line} has more cells than there are headings.")
    return row[:width]
