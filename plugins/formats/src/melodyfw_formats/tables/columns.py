"""A table of text held by column, so that a cell takes four bytes and is not parsed twice.

This is dictionary encoding: a column is a list of texts, and for each row an index into it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, islice, repeat
from typing import Any

import numpy as np
from attrs import evolve, frozen

from melodyfw import UserError
from melodyfw.music.ragged import Array, Ints

BLANK = -1
INVALID = -2
_ROWS_AT_ONCE = 1 << 16


@frozen(eq=False)
class Column:
    """Row `i` holds `texts[codes[i]]`. A text may be listed more than once."""

    codes: Ints
    texts: list[str]

    def text(self, row: int) -> str:
        """What one row holds."""
        return self.texts[int(self.codes[row])]

    def where(self, test: Callable[[str], object]) -> Array:
        """For each row, whether its text passes a test."""
        return self.mapped(lambda text: bool(test(text)), bool)

    def equals(self, text: str) -> Array:
        """For each row, whether it holds this text."""
        return self.mapped(text.__eq__, bool)

    def mapped(self, change: Callable[[str], Any], dtype: type) -> Array:
        """For each row, a value that depends on its text."""
        if not len(self.codes):
            return np.zeros(0, dtype)
        first = self.codes.min()
        in_use = self.texts[first : self.codes.max() + 1]
        if len(in_use) > 2 * len(self.codes):  # rows from all over a large table
            return np.fromiter(map(change, map(self.texts.__getitem__, self.codes.tolist())), dtype)
        values: Array = np.fromiter(map(change, in_use), dtype, len(in_use))
        return np.asarray(values[self.codes - first])

    def numbers(self, parse: Callable[[str], int]) -> Ints:
        """For each row, the number that its text means, or else `BLANK` or `INVALID`."""

        def number(text: str) -> int:
            try:
                return parse(text) if text else BLANK
            except UserError:
                return INVALID

        return self.mapped(number, np.int64)


@frozen(eq=False)
class Table:
    """Columns by name. One that the file lacks is blank."""

    columns: dict[str, Column]
    places: Ints
    """Where each row stands in its file, as a number that `describe` puts in words."""
    describe: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, name: str) -> Column:
        return self.columns.get(name) or Column(np.zeros(len(self), np.int8), [""])

    def place(self, row: int) -> str:
        """Such as "line 12"."""
        return self.describe(int(self.places[row]))

    def take(self, rows: slice | Array) -> "Table":
        """The table of these rows."""
        columns = {name: Column(one.codes[rows], one.texts) for name, one in self.columns.items()}
        return evolve(self, columns=columns, places=self.places[rows])


class TableBuilder:
    """Gathers rows, and encodes them a block at a time. `clean` gives the text of a cell."""

    def __init__(self, names: Iterable[str], clean: Callable[[str], str] = str) -> None:
        self._clean = clean
        self._waiting: dict[str, list[str]] = {name: [] for name in names}
        self._waiting_places: list[int] = []
        self._texts: dict[str, list[str]] = {name: [] for name in self._waiting}
        self._codes: dict[str, list[Ints]] = {name: [] for name in self._waiting}
        self._places: list[Ints] = []

    def add(self, places: Sequence[int], cells: Mapping[str, Iterable[str]]) -> None:
        """Adds a row for each place. A column that `cells` lacks is blank in those rows."""
        if len(places) > _ROWS_AT_ONCE:
            rest = {name: iter(column) for name, column in cells.items()}
            for start in range(0, len(places), _ROWS_AT_ONCE):
                some = {name: islice(column, _ROWS_AT_ONCE) for name, column in rest.items()}
                self.add(places[start : start + _ROWS_AT_ONCE], some)
            return
        self._waiting_places += places
        for name, waiting in self._waiting.items():
            waiting += cells[name] if name in cells else repeat("", len(places))
        if len(self._waiting_places) >= _ROWS_AT_ONCE:
            self._encode()

    def _encode(self) -> None:
        for name, waiting in self._waiting.items():
            texts = self._texts[name]
            codes = dict(zip(dict.fromkeys(waiting), count(len(texts))))
            texts += map(self._clean, codes)
            self._codes[name].append(np.fromiter(map(codes.__getitem__, waiting), np.int32))
            waiting.clear()
        self._places.append(np.array(self._waiting_places, np.int32))
        self._waiting_places.clear()

    def table(self, describe: Callable[[int], str]) -> Table:
        """The finished table. The builder cannot be used again."""
        self._encode()
        columns = {
            name: Column(np.concatenate(self._codes.pop(name)), texts)
            for name, texts in self._texts.items()
        }
        places = np.concatenate(self._places)
        self._places.clear()
        return Table(columns, places, describe)
