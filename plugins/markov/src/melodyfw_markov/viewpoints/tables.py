"""The count tables. Each counts a note's distance from an anchor, in some context."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from melodyfw import Ints, unknown
from melodyfw_markov.viewpoints import views as v
from melodyfw_markov.viewpoints.options import VIEWS

_CLASSES = (v.TONIC, v.HEARD_TONIC, v.C, v.SIGNATURE)  # distances from these are pitch classes


class Table(NamedTuple):
    view: str
    words: str
    anchor: int
    context: tuple[int | tuple[int, int], ...] = ()
    """Columns of this note's row; or a column and how many rows of it, going back."""


def _runs(
    view: str, what: str, anchor: int, column: int, sizes: tuple[int, ...], *more: int
) -> Iterator[Table]:
    for size in sizes:
        after = f"after the last {size}" if size else "on the whole"
        yield Table(view, f"{what} {after}", anchor, ((column, size), *more))


def _echoes() -> Iterator[tuple[str, int]]:
    for place, bars in enumerate(v.ECHO_BARS[:-1]):
        yield f"{bars} bar{'s' * (bars > 1)} ago", v.ECHOES + place * v.ECHO_WIDTH


def _listening_tables() -> Iterator[Table]:
    """These make up for not knowing the key, the form or the range."""
    yield Table("pitch", "this pitch class", v.C)
    yield from _runs("pitch", "this pitch", v.ZERO, v.LAST, (6, 9))
    yield Table("register", "this distance from the first note", v.FIRST)
    yield Table("register", "this interval, that far from the first note", v.LAST, (v.FROM_FIRST,))
    yield Table("register", "this distance from the recent centre", v.CENTRE)
    yield Table("register", "this interval, that far below the top so far", v.LAST, (v.HEADROOM,))
    yield Table("register", "this interval, that far above the bottom so far", v.LAST, (v.LEGROOM,))
    yield Table("rhythm", "this interval after that length and rest", v.LAST, (v.LAST_KIND, v.GAP))
    yield from _runs(
        "degree", "this step of the scale", v.SIGNATURE, v.IN_SIGNATURE, (0, 1, 2, 3, 5)
    )
    yield Table("degree", "this step at this length", v.SIGNATURE, (v.IN_SIGNATURE, (v.KIND, 2)))
    yield Table(
        "degree",
        "this interval from that step, at that height",
        v.LAST,
        (v.IN_SIGNATURE, v.FROM_FIRST),
    )
    yield Table("register", "this pitch around that centre", v.ZERO, (v.CENTRE,))
    yield Table("register", "this pitch after that first note", v.ZERO, (v.FIRST, v.LAST))
    yield Table("rhythm", "this interval so far into a phrase", v.LAST, (v.IN_PHRASE, v.CONTOUR))
    yield Table(
        "rhythm", "this step so far into a phrase", v.SIGNATURE, (v.IN_PHRASE, v.IN_SIGNATURE)
    )
    yield Table(
        "rhythm",
        "this interval after such a contour and rhythm",
        v.LAST,
        ((v.CONTOUR, 2), (v.KIND, 2)),
    )
    yield Table("register", "this distance from the bar's first note", v.BAR_FIRST, (v.BEAT,))
    yield Table("register", "this distance from the phrase's first note", v.PHRASE_FIRST)
    yield Table("register", "this distance from the top so far", v.HIGHEST, (v.KIND,))
    yield Table("register", "this distance from the bottom so far", v.LOWEST, (v.KIND,))
    yield Table("pitch", "this pitch after those beats", v.ZERO, ((v.BEAT_AGO, 3),))
    yield Table("pitch", "this pitch at this place in the bar", v.ZERO, (v.BEAT, v.LAST))
    yield Table("pitch", "this pitch after the note before last", v.ZERO, (v.BEFORE_LAST, v.KIND))
    yield Table("interval", "this distance from the last beat", v.BEAT_AGO, (v.KIND, v.LAST_KIND))
    yield Table(
        "degree",
        "this interval from that step, on this beat",
        v.LAST,
        (v.IN_SIGNATURE, v.BEAT, v.CONTOUR),
    )
    yield Table("degree", "this step in a tune that opened so", v.SIGNATURE, (v.SIGNATURE, v.FIRST))
    yield Table(
        "degree",
        "this interval after those steps, in that mode",
        v.LAST,
        ((v.IN_SIGNATURE, 2), v.HEARD_DEGREE, v.KIND),
    )
    yield Table("echo", "following the likest earlier passage", v.MATCH, (v.MATCH_RUN,))


def _pitch_tables(composing: bool) -> Iterator[Table]:
    tonic, mode, degree = (
        (v.TONIC, v.MODE, v.DEGREE) if composing else (v.HEARD_TONIC, v.HEARD_MODE, v.HEARD_DEGREE)
    )
    yield from _runs("pitch", "this pitch", v.ZERO, v.LAST, (0, 1, 2, 3, 4))
    yield from _runs("interval", "this interval", v.LAST, v.STEP, (0, 1, 2, 3, 5))
    yield Table("interval", "this interval after such a contour", v.LAST, ((v.CONTOUR, 3),))
    yield Table("interval", "this distance from the note before last", v.BEFORE_LAST)
    yield from _runs("degree", "this scale degree", tonic, degree, (0, 1, 2, 3), mode)
    yield Table("degree", "this interval from that degree", v.LAST, (degree, v.STEP))
    yield Table("degree", "this degree at this place in the bar", tonic, (mode, v.BEAT))
    yield Table("register", "this interval at that height", v.LAST, (v.HEIGHT, v.CONTOUR))
    for size in (1, 2, 3):
        lengths = f"in this rhythm of {size} note{'s' * (size > 1)}"
        yield Table("rhythm", f"this pitch {lengths}", v.ZERO, ((v.KIND, size), (v.LAST, size)))
        yield Table(
            "rhythm", f"this interval {lengths}", v.LAST, ((v.KIND, size), (v.STEP, size - 1))
        )
    yield Table("rhythm", "this pitch at this length", v.ZERO, (v.KIND,))
    yield Table("rhythm", "this degree at this length", tonic, (mode, v.KIND, degree))
    yield Table(
        "rhythm", "this interval at this place in the bar", v.LAST, (v.BEAT, v.KIND, v.CONTOUR)
    )
    yield Table("rhythm", "this degree here in the phrase", tonic, (mode, v.BEAT, v.BAR_NUMBER))
    for ago, at in _echoes():
        yield Table("echo", f"following the note {ago}", at + v.E_PITCH, (at + v.E_RUN,))
        yield Table("echo", f"following the interval {ago}", at + v.E_STEP, (at + v.E_STEP_RUN,))
    yield Table("chord", "this degree over this chord", v.TONIC, (v.MODE, v.CHORD))
    yield Table(
        "chord", "this degree on this beat of this chord", v.TONIC, (v.CHORD, v.BEAT, v.KIND)
    )
    for size in (1, 2):
        yield Table(
            "chord",
            f"this interval over this chord, after the last {size}",
            v.LAST,
            (v.MODE, v.CHORD, (v.DEGREE, size)),
        )
    if composing:
        yield Table(
            "",
            "following the note of the bar that the form recalls",
            v.SOURCE + v.E_PITCH,
            (v.LIKENESS, v.SOURCE + v.E_RUN, v.LEFT),
        )
        yield Table(
            "",
            "following the shape of the bar that the form recalls",
            v.SOURCE + v.E_STEP,
            (v.LIKENESS, v.IN_BAR),
        )
        yield Table("", "this distance from the top of the planned range", v.CEILING, (v.SPAN,))
        yield Table("", "this distance from the bottom of the planned range", v.FLOOR)
        yield Table("", "this interval, that far below the planned top", v.LAST, (v.TO_CEILING,))
        yield Table("", "this distance from the bar's planned level", v.LEVEL)
        yield Table(
            "", "this interval, that far from the bar's planned level", v.LAST, (v.TO_LEVEL, v.LEFT)
        )
        yield Table(
            "", "this distance from the note that will open the next bar", v.AHEAD, (v.LEFT,)
        )
        yield Table("", "this degree, so near the end", v.TONIC, (v.TO_END,))
        yield Table("", "this interval, so near the end", v.LAST, (v.TO_END, v.DEGREE))


def _length_tables(composing: bool) -> Iterator[Table]:
    """These may not look at KIND."""
    yield from _runs("", "this length", v.ZERO, v.LAST_KIND, (0, 1, 2, 4, 8))
    yield from _runs("rhythm", "this length on this beat,", v.ZERO, v.LAST_KIND, (0, 1, 3), v.BEAT)
    yield Table("rhythm", "this length here in the phrase", v.ZERO, (v.BEAT, v.BAR_NUMBER))
    yield Table("degree", "this length after that degree", v.ZERO, (v.BEAT, v.DEGREE))
    for ago, at in _echoes():
        yield Table("echo", f"following the length {ago}", at + v.E_KIND, (at + v.E_KIND_RUN,))
    if composing:
        yield from _runs(
            "",
            "this length, to fill the bar as planned,",
            v.ZERO,
            v.LAST_KIND,
            (0, 2),
            v.BEAT,
            v.LEFT,
        )
        yield Table(
            "",
            "following the rhythm that the form recalls",
            v.SOURCE + v.E_KIND,
            (v.SAME_RHYTHM, v.LIKENESS),
        )
        yield Table("", "this length, so near the end", v.ZERO, (v.BEAT, v.TO_END))


def tables_for(target: int, views: str, composing: bool) -> list[Table]:
    """A table with no view is always on."""
    chosen = {"", *views.replace(",", " ").split()}
    for name in sorted(chosen - {"", *VIEWS}):
        raise unknown("view", name, VIEWS)
    tables = _pitch_tables(composing) if target == v.PITCH else _length_tables(composing)
    more = _listening_tables() if target == v.PITCH and not composing else ()
    return [table for table in (*tables, *more) if table.view in chosen]


def as_array(tables: list[Table]) -> Ints:
    """A row for each: its anchor, whether it counts pitch classes, then columns and their runs."""
    rows = np.zeros((len(tables), 8), np.int64)
    for row, table in zip(rows, tables, strict=True):
        pairs = [n for one in table.context for n in (one if isinstance(one, tuple) else (one, 1))]
        row[: 2 + len(pairs)] = table.anchor, table.anchor in _CLASSES, *pairs
    return rows
