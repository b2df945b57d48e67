"""What the rows of a note table say besides notes: names, tempos, keys, metres and chords."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np

from melodyfw import Chord, Key, Meter, UserError, chord_name
from melodyfw.music.melody import KeyChange, MeterChange
from melodyfw.music.ragged import Array, Ints, Ragged
from melodyfw.music.time import parse_tempo
from melodyfw_formats.tables.columns import Table
from melodyfw_formats.tables.notes import TimedRows

T = TypeVar("T")

_LONGEST_TONIC = 2  # characters, as in F#
_parse_key = lru_cache(maxsize=256)(Key.parse)
_parse_tempo = lru_cache(maxsize=256)(parse_tempo)


@lru_cache(maxsize=1 << 14)
def _chord(text: str, onset: int) -> Chord:
    """Cached, so that melodies share the same few chords at the same few times."""
    return Chord(chord_name(text), onset)


class Marks:
    """Finds the few rows that matter for all the melodies at once, and reads them for each."""

    def __init__(self, table: Table, melodies: Ragged, timed: TimedRows) -> None:
        self._table = table
        self._timed = timed
        self._melody_of_row = melodies.rows()
        self._count = len(melodies)
        in_time_order = np.lexsort((timed.starts, self._melody_of_row))
        rows = np.arange(len(table))
        self._names = self._by_melody(self._changes(rows, "name"))
        self._tempos = self._by_melody(self._changes(in_time_order, "tempo"))
        self._keys = self._by_melody(self._changes(in_time_order, "key", "mode"))
        self._meters = self._by_melody(
            self._changes(in_time_order, "meter", also=timed.pitches < 0)
        )
        self._chords = self._by_melody(self._filled(in_time_order, "chord"))

    def _filled(self, rows: Ints, *names: str) -> Ints:
        is_blank = np.all([self._table[name].equals("") for name in names], axis=0)
        return np.asarray(rows[~is_blank[rows]])

    def _changes(self, rows: Ints, *names: str, also: Array | None = None) -> Ints:
        """The filled rows that differ from the one before in their melody, or are in `also`."""
        rows = self._filled(rows, *names)
        differs = np.diff(self._melody_of_row[rows], prepend=-1) != 0
        for name in names:
            differs |= np.diff(self._table[name].codes[rows], prepend=-1) != 0
        # Of marks that begin together only one counts, so the next row may be a change after all.
        differs[2:] |= np.diff(self._timed.starts[rows])[:-1] == 0
        if also is not None:
            differs |= also[rows]
        return np.asarray(rows[differs])

    def _by_melody(self, rows: Ints) -> Callable[[int], list[int]]:
        offsets = np.searchsorted(self._melody_of_row[rows], np.arange(self._count + 1)).tolist()
        listed = rows.tolist()
        return lambda melody: listed[offsets[melody] : offsets[melody + 1]]

    def _parsed(self, row: int, parse: Callable[..., T], *values: object) -> T:
        try:
            return parse(*values)
        except UserError as error:
            raise UserError(f"{self._table.place(row)}: {error}") from None

    def _cells(self, rows: list[int], name: str) -> Iterator[tuple[int, int, str]]:
        """Each row's number, onset and text."""
        for row in rows:
            yield row, int(self._timed.starts[row]), self._text(name, row)

    def _text(self, name: str, row: int) -> str:
        return self._table[name].text(row) if name in self._table.columns else ""

    def name(self, melody: int) -> str:
        """The first that is given."""
        rows = self._names(melody)
        return self._text("name", rows[0]) if rows else ""

    def tempos(self, melody: int) -> list[tuple[int, float]]:
        """The opening tempo and each change, after their onsets."""
        return [
            (onset, self._parsed(row, _parse_tempo, text))
            for row, onset, text in self._cells(self._tempos(melody), "tempo")
        ]

    def keys(self, melody: int) -> list[KeyChange]:
        """The opening key and each change. A blank tonic or mode is the same as the one before."""
        changes: list[KeyChange] = []
        key_text = ""
        mode = ""
        for row, onset, text in self._cells(self._keys(melody), "key"):
            if text and text != key_text:
                key_text = text
                mode = ""
            mode = self._text("mode", row) or mode
            if not key_text:
                continue
            whole = key_text
            if mode and len(key_text) <= _LONGEST_TONIC:
                whole = f"{key_text.removesuffix('m')} {mode}"
            key = self._parsed(row, _parse_key, whole)
            if not changes or key != changes[-1].key:
                changes.append(KeyChange(key, onset))
        return changes

    def meters(self, melody: int) -> list[MeterChange]:
        """The opening metre and each change. On a row with no note, the same one restarts a bar."""
        changes: list[MeterChange] = []
        for row, onset, text in self._cells(self._meters(melody), "meter"):
            meter = self._parsed(row, Meter.parse, text)
            if changes and onset == changes[-1].onset:
                continue
            if not changes or meter != changes[-1].meter or self._timed.pitches[row] < 0:
                changes.append(MeterChange(meter, onset))
        return changes

    def chords(self, melody: int) -> tuple[Chord, ...]:
        """In order of time. Of two that begin together, the later row's stays."""
        by_onset = {
            onset: self._parsed(row, _chord, text, onset)
            for row, onset, text in self._cells(self._chords(melody), "chord")
        }
        return tuple(by_onset.values())
