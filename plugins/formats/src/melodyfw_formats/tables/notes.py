"""The pitch and times of every row of a note table, worked out for many melodies at once."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from melodyfw import QUARTER, UserError
from melodyfw.errors import at
from melodyfw.music.pitch import parse_pitch
from melodyfw.music.ragged import Array, Ints, Ragged
from melodyfw.music.time import parse_ticks
from melodyfw_formats.tables.columns import BLANK, INVALID, Table

_REST = -3
_WITH_EXPONENT = re.compile(r"\d{1,9}([.,]\d+)?[eE][+-]?\d\d?")
_PRECISE_DECIMAL = re.compile(r"(\d{1,9})[.,](\d{5,20})")
"""Finer than a tick, so it needs none of `parse_ticks`'s slow search for a rounded fraction."""
_MIDI_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0*)?")


class TimedRows(NamedTuple):
    """Each array has a value for every row. A row that is no note has a negative pitch."""

    pitches: Ints
    starts: Ints
    stops: Ints
    faults: dict[int, str]
    """For each melody that has a bad row, what is wrong with the first."""


def timed_rows(table: Table, melodies: Ragged) -> TimedRows:
    """Without onsets, each row follows the last. A row without a pitch is a rest or a mark.

    `melodies` says which rows belong to each melody.
    """
    pitches = table["pitch"].numbers(_pitch)
    onsets = table["onset"].numbers(_ticks)
    durations = table["duration"].numbers(_ticks)
    ends = table["end"].numbers(_ticks)
    is_note = pitches >= 0
    takes_time = is_note | (durations != BLANK) | (ends != BLANK)
    by_end = (durations == BLANK) & (ends != BLANK)
    has_onsets = melodies.spread(melodies.sum_of(onsets != BLANK) > 0)

    lengths = np.maximum(durations, 0)
    starts = np.where(has_onsets, onsets, _starts_in_turn(lengths, ends, by_end, melodies))
    stops = np.where(by_end, ends, starts + lengths)

    length_column = "duration" if "duration" in table.columns else "end"
    checks: list[tuple[Array, Callable[[int], object]]] = [
        (has_onsets & (onsets < 0), partial(_refuse_time, table, "onset")),
        (pitches == INVALID, lambda row: _pitch(table["pitch"].text(row))),
        (by_end & (ends < 0), partial(_refuse_time, table, "end")),
        (takes_time & ~by_end & (durations < 0), partial(_refuse_time, table, length_column)),
        (is_note & (stops <= starts), partial(_refuse, "The note has no length.")),
        (
            takes_time & (pitches == BLANK),
            partial(_refuse, "The pitch is missing. For a rest, write R."),
        ),
    ]
    return TimedRows(pitches, starts, stops, _first_faults(table, melodies, checks))


def _starts_in_turn(lengths: Ints, ends: Ints, by_end: Array, melodies: Ragged) -> Ints:
    """When each row starts if it follows the one above. The clock is reset by a stated end."""
    is_first = melodies.places() == 0
    elapsed = np.cumsum(lengths)
    corrections = np.where(by_end, ends, lengths) - elapsed
    last_reset = np.maximum.accumulate(np.where(is_first | by_end, np.arange(len(lengths)), 0))
    stops = elapsed + corrections[last_reset]
    return np.where(is_first, 0, np.roll(stops, 1))


def _first_faults(
    table: Table, melodies: Ragged, checks: list[tuple[Array, Callable[[int], object]]]
) -> dict[int, str]:
    """A check is a mask of the rows that fail it, and a function that raises a row's error."""
    bad_rows = np.flatnonzero(np.any([fails for fails, _ in checks], axis=0))
    numbers, firsts = np.unique(melodies.rows()[bad_rows], return_index=True)
    faults = {}
    for number, row in zip(numbers.tolist(), bad_rows[firsts].tolist(), strict=True):
        refuse = next(refuse for fails, refuse in checks if fails[row])
        try:
            refuse(row)
        except UserError as error:
            faults[number] = f"{table.place(row)}: {error}"
    return faults


def _refuse(reason: str, row: int) -> None:
    raise UserError(reason)


def _refuse_time(table: Table, column: str, row: int) -> None:
    text = table[column].text(row)
    if not text:
        raise UserError(f"The {column} is missing.")
    with at(column):
        _ticks(text)


def _ticks(text: str) -> int:
    if text.isdecimal() and len(text) <= 9:
        return int(text) * QUARTER
    precise = _PRECISE_DECIMAL.fullmatch(text)
    if precise:
        whole, decimals = precise.groups()
        scale: int = 10 ** len(decimals)
        return round(int(whole + decimals) * QUARTER / scale)
    if _WITH_EXPONENT.fullmatch(text):
        text = f"{float(text.replace(',', '.')):.12f}"
    return parse_ticks(text.removeprefix("+"))


def _pitch(text: str) -> int:
    if text.lower() in ("r", "rest"):
        return _REST
    number = _MIDI_NUMBER.fullmatch(text)
    if not number:
        return parse_pitch(text)
    if int(number[1]) > 127:
        raise UserError(f"The pitch {text} is outside MIDI's 0 to 127.")
    return int(number[1])
