"""Melodies from a note table, whichever file it came in. A bad row costs only its melody."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw import QUARTER, Melodies, Melody, Note, UserError
from melodyfw.files.corpus import MAX_NOTES, MAX_QUARTERS
from melodyfw.music.clock import clock_of_tempos
from melodyfw.music.keyfinding import with_keys
from melodyfw.music.melody import Header
from melodyfw.music.modulation import with_key_changes
from melodyfw.music.ragged import Ints, Ragged, offsets_of
from melodyfw.music.topline import top_line
from melodyfw.plugins import Skipped
from melodyfw_formats.tables.columns import Column, Table
from melodyfw_formats.tables.marks import Marks
from melodyfw_formats.tables.notes import TimedRows, timed_rows

_NOTE_NAME = re.compile(r"(?i)[A-G][#b♯♭-]{0,2}\d?|r|rest|")
_ROWS_IN_A_BATCH = 1 << 17
_MOST_ROWS = 10 * MAX_NOTES
"""Of one melody. It leaves room for rests, marks and the notes below the top line."""
_LONGEST_MEDIAN_NOTE = 24 * QUARTER
_TOO_LONG = f"It is longer than the limit of {MAX_NOTES:,} notes or {MAX_QUARTERS:,} quarter notes."


class Identity(NamedTuple):
    """What the file says of a melody, outside its rows."""

    label: str
    """Its name, if its rows give none."""
    source: str
    key_estimated: bool = False
    fault: str = ""


def labelled_melodies(table: Table) -> Melodies | Iterator[Melodies | Skipped]:
    """Tells melodies apart by their melody or name cells. A blank is the same as the one above."""
    if "name" in table.columns and _names_its_notes(table):
        del table.columns["name"]
    numbers, labels = _number_melodies(table["melody" if "melody" in table.columns else "name"])
    if (np.diff(numbers) < 0).any():
        table = table.take(np.argsort(numbers, kind="stable"))
    sizes = np.bincount(numbers)
    first_rows = offsets_of(sizes)
    del numbers

    def identity(number: int) -> Identity:
        return Identity(labels[number], table.place(first_rows[number]))

    return melodies_of(table, sizes, identity)


def _names_its_notes(table: Table) -> bool:
    """Whether the name column holds names such as C4, and does not just title the melodies."""
    names = table["name"]
    if not names.where(_NOTE_NAME.fullmatch).all():
        return False
    name_changes = np.diff(names.mapped(hash, np.int64)) != 0
    if "melody" in table.columns:
        numbers, _ = _number_melodies(table["melody"])
        name_changes &= np.diff(numbers) == 0
    return bool(name_changes.any())


def _number_melodies(column: Column) -> tuple[Ints, list[str]]:
    """Each row's melody, numbered in order of first appearance, and each melody's label."""
    is_filled = ~column.equals("")
    is_filled[:1] = True
    filled_rows = np.flatnonzero(is_filled)
    codes = column.codes[filled_rows]
    opens_run = np.diff(codes, prepend=-1) != 0
    number_of: dict[str, int] = {}
    numbers = [
        number_of.setdefault(column.texts[code], len(number_of))
        for code in codes[opens_run].tolist()
    ]
    run_lengths = np.diff(filled_rows[opens_run], append=len(is_filled))
    return np.repeat(np.array(numbers, np.int32), run_lengths), list(number_of)


def melodies_of(
    table: Table, sizes: Ints, identity: Callable[[int], Identity]
) -> Melodies | Iterator[Melodies | Skipped]:
    """Reads a table whose rows are in order of melody. `sizes` says how many each melody has."""
    offsets = offsets_of(sizes)
    batches = []
    skipped = []
    for first, stop in pairwise(_batch_edges(sizes)):
        identities = [identity(number) for number in range(first, stop)]
        if sizes[first] > _MOST_ROWS:
            skipped.append(_skipped(identities[0], _TOO_LONG))
            continue
        rows = table.take(slice(offsets[first], offsets[stop]))
        batch, refused = _read_batch(rows, sizes[first:stop], identities)
        batches.append(with_keys(batch))  # now, while there are few headers to copy
        skipped += refused
    if skipped or not batches:
        items: list[Melodies | Skipped] = [*batches, *skipped]
        return iter(items)
    return Melodies.join(batches)


def _batch_edges(sizes: Ints) -> list[int]:
    """The first melody of each batch, and the end of the last. A huge melody is alone in one."""
    batch_of_melody = offsets_of(sizes)[:-1] // _ROWS_IN_A_BATCH
    opens_batch = (np.diff(batch_of_melody, prepend=-1) != 0) | (sizes > _MOST_ROWS)
    return [*np.flatnonzero(opens_batch).tolist(), len(sizes)]


def _skipped(identity: Identity, reason: str) -> Skipped:
    return Skipped(identity.label or identity.source, reason)


def _read_batch(
    table: Table, sizes: Ints, identities: list[Identity]
) -> tuple[Melodies, list[Skipped]]:
    rows = Ragged(table.places, offsets_of(sizes))
    timed = timed_rows(table, rows)
    marks = Marks(table, rows, timed)
    notes = _Notes(timed, rows)
    headers = []
    kept = []
    skipped = []
    for number, identity in enumerate(identities):
        try:
            fault = identity.fault or timed.faults.get(number)
            if fault:
                raise UserError(fault)
            headers.append(_header(number, identity, marks, notes))
            kept.append(number)
        except UserError as error:
            skipped.append(_skipped(identity, str(error)))
    return notes.batch(kept, headers), skipped


class _Notes:
    """The notes of a batch's melodies, which `reduce_to_line` mends in place."""

    def __init__(self, timed: TimedRows, rows: Ragged) -> None:
        is_note = timed.pitches >= 0
        self._pitches = timed.pitches[is_note]
        self._onsets = timed.starts[is_note]
        stops = timed.stops[is_note]
        self._durations = stops - self._onsets
        self._is_kept = np.ones(len(stops), bool)
        self._melodies = Ragged(self._pitches, offsets_of(is_note)[rows.offsets])
        overlaps = (self._onsets < np.roll(stops, 1)) & (self._melodies.places() > 0)
        self._counts = self._melodies.lengths.tolist()
        self._overlapping = self._melodies.sum_of(overlaps).tolist()
        self._long = self._melodies.sum_of(self._durations >= _LONGEST_MEDIAN_NOTE).tolist()
        self._late = self._melodies.sum_of(stops > MAX_QUARTERS * QUARTER).tolist()

    def _span(self, melody: int) -> slice:
        first = self._melodies.offsets[melody]
        return slice(first, first + self._counts[melody])

    def of(self, melody: int) -> list[Note]:
        span = self._span(melody)
        columns = (self._pitches, self._onsets, self._durations)
        return list(map(Note, *(column[span].tolist() for column in columns)))

    def reduce_to_line(self, melody: int) -> tuple[str, ...]:
        """Checks a melody's notes, keeps their top line, and says what that changed."""
        if not self._counts[melody]:
            raise UserError("It holds no notes.")
        has_long_notes = self._long[melody]
        if (
            has_long_notes
            and np.median(self._durations[self._span(melody)]) >= _LONGEST_MEDIAN_NOTE
        ):
            raise UserError(
                "Its times look like ticks or milliseconds. Give them in quarter notes."
            )
        repairs: tuple[str, ...] = ()
        if self._overlapping[melody]:
            line, repairs = top_line(self.of(melody))
            self._replace(melody, line)
        if self._counts[melody] > MAX_NOTES or self._late[melody]:
            raise UserError(_TOO_LONG)
        return repairs

    def _replace(self, melody: int, line: list[Note]) -> None:
        self._is_kept[self._span(melody)][len(line) :] = False
        self._counts[melody] = len(line)
        span = self._span(melody)
        self._pitches[span], self._onsets[span], self._durations[span] = zip(*line, strict=True)

    def batch(self, melodies: list[int], headers: list[Header]) -> Melodies:
        """These melodies, under these headers."""
        is_wanted = np.zeros(len(self._melodies), bool)
        is_wanted[melodies] = True
        keep = self._is_kept & self._melodies.spread(is_wanted)
        return Melodies(
            self._pitches[keep],
            self._onsets[keep],
            self._durations[keep],
            offsets_of([self._counts[melody] for melody in melodies]),
            tuple(headers),
            np.arange(len(headers)),
        )


def _header(number: int, identity: Identity, marks: Marks, notes: _Notes) -> Header:
    keys = marks.keys(number)
    meters = marks.meters(number)
    tempos = marks.tempos(number)
    header = Header(
        name=marks.name(number) or identity.label,
        source=identity.source,
        key=keys[0].key if keys else None,
        key_estimated=identity.key_estimated,
        tempo=tempos[0][1] if tempos else None,
        meter=meters[0].meter if meters else None,
        meter_changes=tuple(meters[1:]),
        chords=marks.chords(number),
        repairs=notes.reduce_to_line(number),
    )
    if len(tempos) > 1:
        header = evolve(header, clock=clock_of_tempos(tempos, notes.of(number)[-1].end))
    if len(keys) > 1:
        return with_key_changes(Melody.under(header, notes.of(number)), keys).header
    return header
