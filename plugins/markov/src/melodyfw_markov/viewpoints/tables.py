"""The tables. Each counts how far a pitch or a symbol lies from an anchor, in some context.

The anchor and the context are viewpoints. A table is silent where its anchor is `NONE`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from melodyfw.errors import counted, unknown
from melodyfw.music.ragged import Array
from melodyfw_markov.viewpoints.options import VIEWS as GROUPS
from melodyfw_markov.viewpoints.views import ECHO_LAGS, SOURCE, VIEWS

View = str | tuple[str, int]
"""A field of `VIEWS`, with a place if it has several values. Without one it is the first."""

_ALWAYS = ""  # the group of the tables that the option `views` does not choose
_PITCH_CLASS_ANCHORS = ("c", "tonic", "heard_tonic", "signature", "tonic_under_chord")
_LONGEST_CONTEXT = 9

LAYOUT = np.dtype(
    [
        ("anchor", np.int64),  # a column of the viewpoints
        ("by_pitch_class", np.int64),
        ("context_size", np.int64),
        ("context", np.int64, _LONGEST_CONTEXT),  # columns
    ]
)


class Table(NamedTuple):
    """One way to look at the next event."""

    group: str
    words: str
    anchor: View
    context: Sequence[View] = ()


class Tables(NamedTuple):
    """The tables for pitches, or for symbols."""

    heard: list[Table]
    """Those that need only the melody so far and its header."""
    planned: list[Table]
    """Those that need what only a composer knows: the plan, the end and the true key."""

    @property
    def all(self) -> list[Table]:
        """The heard ones come first."""
        return self.heard + self.planned


def pitch_tables(groups: str) -> Tables:
    """The tables for a note's pitch, of the groups that are named with commas."""
    heard = [
        *_pitch_and_interval(),
        *_scale_degrees("heard_tonic", "heard_mode", "heard_degrees", "degree of the heard key"),
        *_scale_steps(),
        *_register(),
        *_rhythm(),
        *_echoes(),
        *_chords(),
    ]
    planned = [*_scale_degrees("tonic", "mode", "degrees", "scale degree"), *_planned_pitches()]
    return _chosen(heard, planned, groups)


def symbol_tables(groups: str) -> Tables:
    """The tables for whether an event is a note or a rest, and for its duration."""
    heard = [
        *_n_grams(_ALWAYS, "this length", "zero", "symbols", (0, 1, 2, 4, 8)),
        *_n_grams("rhythm", "this length on this beat,", "zero", "symbols", (0, 1, 3), "beat"),
        Table("rhythm", "this length here in the phrase", "zero", ["beat", "bar_of_eight"]),
        Table("degree", "this length after that degree", "zero", ["beat", "heard_degrees"]),
    ]
    for echo, bars in enumerate(ECHO_LAGS):
        words = f"following the length {counted(bars, 'bar')} ago"
        heard.append(Table("echo", words, ("echo_symbol", echo), [("symbols_echoed", echo)]))
    planned = [
        *_n_grams(
            _ALWAYS, "this length to fill the bar", "zero", "symbols", (0, 2), "beat", "notes_left"
        ),
        Table(_ALWAYS, "lasting until the next planned note", "note_to_target", ["notes_left"]),
        Table(
            _ALWAYS,
            "following the rhythm of the bar that it recalls",
            ("echo_symbol", SOURCE),
            ["same_rhythm", "likeness"],
        ),
        Table(_ALWAYS, "this length, so near the end", "zero", ["beat", "notes_to_end"]),
    ]
    return _chosen(heard, planned, groups)


def layout_of(tables: Sequence[Table]) -> Array:
    """A `LAYOUT` record for each table, for the kernels."""
    layout = np.zeros(len(tables), LAYOUT)
    for record, table in zip(layout, tables, strict=True):
        record["anchor"] = column_of(table.anchor)
        record["by_pitch_class"] = table.anchor in _PITCH_CLASS_ANCHORS
        record["context_size"] = len(table.context)
        record["context"][: len(table.context)] = [column_of(view) for view in table.context]
    return layout


def column_of(view: View) -> int:
    """Where a viewpoint lies in a `VIEWS` record that is seen as numbers."""
    name, place = (view, 0) if isinstance(view, str) else view
    assert VIEWS.fields
    return VIEWS.fields[name][1] // np.int64().itemsize + place


def _chosen(heard: list[Table], planned: list[Table], groups: str) -> Tables:
    chosen = set(groups.replace(",", " ").split())
    for name in sorted(chosen.difference(GROUPS)):
        raise unknown("view", name, GROUPS)
    chosen.add(_ALWAYS)
    return Tables(
        [table for table in heard if table.group in chosen],
        [table for table in planned if table.group in chosen],
    )


def _last(count: int, name: str) -> list[View]:
    return [(name, back) for back in range(count)]


def _n_grams(
    group: str, words: str, anchor: View, history: str, orders: Sequence[int], *more: View
) -> Iterator[Table]:
    for order in orders:
        after = f"after the last {order}" if order else "on the whole"
        yield Table(group, f"{words} {after}", anchor, [*_last(order, history), *more])


def _pitch_and_interval() -> Iterator[Table]:
    yield from _n_grams("pitch", "this pitch", "zero", "pitches", (0, 1, 2, 3, 4, 6, 9))
    yield Table("pitch", "this pitch class", "c")
    yield Table("pitch", "this pitch after those beats", "zero", _last(3, "pitches_on_beats"))
    yield Table("pitch", "this pitch at this place in the bar", "zero", ["beat", "pitches"])
    yield Table("pitch", "this pitch after the last but one", "zero", [("pitches", 1), "symbol"])
    yield from _n_grams("interval", "this interval", "pitches", "intervals", (0, 1, 2, 3, 5))
    yield Table("interval", "this interval after such a contour", "pitches", _last(3, "contours"))
    yield Table("interval", "this distance from the note before last", ("pitches", 1))
    context = ["symbol", "note_symbols"]
    yield Table("interval", "this distance from the last beat", "pitches_on_beats", context)


def _scale_degrees(tonic: str, mode: str, degrees: str, degree: str) -> Iterator[Table]:
    """These come twice: for the key that the notes suggest, and for the true one."""
    yield from _n_grams("degree", f"this {degree}", tonic, degrees, (0, 1, 2, 3), mode)
    yield Table("degree", f"this interval from that {degree}", "pitches", [degrees, "intervals"])
    yield Table("degree", f"this {degree} at this place in the bar", tonic, [mode, "beat"])
    yield Table("rhythm", f"this {degree} at this length", tonic, [mode, "symbol", degrees])
    context = [mode, "beat", "bar_of_eight"]
    yield Table("rhythm", f"this {degree} here in the phrase", tonic, context)


def _scale_steps() -> Iterator[Table]:
    yield from _n_grams("degree", "this step of the scale", "signature", "steps", (0, 1, 2, 3, 5))
    for words, anchor, context in (
        ("this step at this length", "signature", ["steps", "symbol", "note_symbols"]),
        ("this step in a tune that opened so", "signature", ["signature", "first_pitch"]),
        ("this interval from that step, at that height", "pitches", ["steps", "above_first"]),
        ("this interval from that step, on this beat", "pitches", ["steps", "beat", "contours"]),
    ):
        yield Table("degree", words, anchor, context)
    mode = [*_last(2, "steps"), "heard_degrees", "symbol"]
    yield Table("degree", "this interval after those steps, in that mode", "pitches", mode)


def _register() -> Iterator[Table]:
    for words, anchor, context in (
        ("this interval at that height", "pitches", ["above_centre", "contours"]),
        ("this distance from the first note", "first_pitch", []),
        ("this interval, that far from the first note", "pitches", ["above_first"]),
        ("this distance from the recent centre", "centre", []),
        ("this interval, that far below the top so far", "pitches", ["below_highest"]),
        ("this interval, that far above the bottom so far", "pitches", ["above_lowest"]),
        ("this pitch around that centre", "zero", ["centre"]),
        ("this pitch after that first note", "zero", ["first_pitch", "pitches"]),
        ("this distance from the bar's first note", "first_in_bar", ["beat"]),
        ("this distance from the phrase's first note", "first_in_phrase", []),
        ("this distance from the top so far", "highest", ["symbol"]),
        ("this distance from the bottom so far", "lowest", ["symbol"]),
    ):
        yield Table("register", words, anchor, context)


def _rhythm() -> Iterator[Table]:
    for size in (1, 2, 3):
        rhythm = ["symbol", *_last(size - 1, "note_symbols")]
        words = f"in this rhythm of {counted(size, 'note')}"
        yield Table("rhythm", f"this pitch {words}", "zero", rhythm + _last(size, "pitches"))
        intervals = _last(size - 1, "intervals")
        yield Table("rhythm", f"this interval {words}", "pitches", rhythm + intervals)
    for words, anchor, context in (
        ("this pitch at this length", "zero", ["symbol"]),
        ("this interval at this place in the bar", "pitches", ["beat", "symbol", "contours"]),
        ("this interval after that length and rest", "pitches", ["note_symbols", "after_rest"]),
        ("this interval so far into a phrase", "pitches", ["ticks_in_phrase", "contours"]),
        ("this step so far into a phrase", "signature", ["ticks_in_phrase", "steps"]),
    ):
        yield Table("rhythm", words, anchor, context)
    shape = [*_last(2, "contours"), "symbol", "note_symbols"]
    yield Table("rhythm", "this interval after such a contour and rhythm", "pitches", shape)


def _echoes() -> Iterator[Table]:
    for echo, bars in enumerate(ECHO_LAGS):
        ago = f"{counted(bars, 'bar')} ago"
        context = [("pitches_echoed", echo), ("echo_is_in_step", echo)]
        yield Table("echo", f"following the note {ago}", ("echo_pitch", echo), context)
        context = [("intervals_echoed", echo)]
        yield Table("echo", f"following the interval {ago}", ("echo_by_interval", echo), context)
    words = "following the most similar earlier passage"
    yield Table("echo", words, "match_pitch", ["match_strength"])


def _chords() -> Iterator[Table]:
    yield Table("chord", "this degree over this chord", "tonic_under_chord", ["mode", "chord"])
    context = ["chord", "beat", "symbol"]
    yield Table("chord", "this degree on this beat of this chord", "tonic_under_chord", context)
    words = "this interval over this chord,"
    yield from _n_grams("chord", words, "pitch_under_chord", "degrees", (1, 2), "mode", "chord")


def _planned_pitches() -> Iterator[Table]:
    yield Table(
        _ALWAYS,
        "following the note of the bar that it recalls",
        ("echo_pitch", SOURCE),
        ["likeness", ("pitches_echoed", SOURCE), "notes_after"],
    )
    yield Table(
        _ALWAYS,
        "following the shape of the bar that it recalls",
        ("echo_by_interval", SOURCE),
        ["likeness", "notes_in_bar"],
    )
    for words, anchor, context in (
        ("this distance from the top of the planned range", "ceiling", ["span"]),
        ("this distance from the bottom of the planned range", "floor", []),
        ("this interval, that far below the planned top", "pitches", ["below_ceiling"]),
        ("this distance from the bar's planned level", "level", []),
        ("this interval, that far from that level", "pitches", ["below_level", "notes_after"]),
        ("this distance from the note that opens the next bar", "next_opening", ["notes_after"]),
        ("this degree, so near the end", "tonic", ["notes_before_end"]),
        ("this interval, so near the end", "pitches", ["notes_before_end", "degrees"]),
    ):
        yield Table(_ALWAYS, words, anchor, context)
