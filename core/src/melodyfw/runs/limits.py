"""Keeps what is written within its format's limits, so that all of it can be read again.

Each reader knows its own limits. So a file that might pass one is simply read back.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from melodyfw.errors import UserError, at
from melodyfw.files.corpus import MAX_BYTES, MAX_NOTES, MAX_QUARTERS
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Header
from melodyfw.music.ragged import Array, Ints
from melodyfw.music.time import FASTEST, QUARTER, SLOWEST
from melodyfw.plugins.protocols import File, Skipped
from melodyfw.plugins.specs import Format
from melodyfw.request import Request

_USUAL_TEMPO = 120
_MOST_USUAL_ITEMS = 2000
"""Notes, bars, chords and letters of the title. No reader's limit is near this."""
_LONGEST_USUAL_NOTE = 12 * QUARTER
"""On average. A note table takes much longer ones for a mistake in the unit."""
_LONG_NOTE = 4 * QUARTER
"""Generated notes are taken to be no longer than this on average."""
_NOTES_IN_A_FULL_BAR = 8
_MANY_NOTES = 10_000


def check_request(spec: Format, request: Request) -> None:
    """Refuses a request whose bars and tempo show that the format cannot hold its melodies."""
    if not request.ticks:
        return
    with at(f"{request.bars:,} bars of {request.meter} at a tempo of {request.tempo:g}"):
        _check_duration(spec, request.ticks, request.tempo)


def check_durations(spec: Format, melodies: Melodies) -> None:
    """Refuses the first melody that lasts too long for the format."""
    tempos = melodies.each(lambda header: header.tempo or _USUAL_TEMPO)
    ends = _ends(melodies)
    too_long = _seconds(ends, tempos) > (spec.longest_seconds or np.inf)
    if spec.read:
        too_long |= ends > MAX_QUARTERS * QUARTER
    for row in np.flatnonzero(too_long).tolist():
        with at(place_of(melodies, row)):
            _check_duration(spec, int(ends[row]), float(tempos[row]))


def _check_duration(spec: Format, ticks: int, tempo: float) -> None:
    seconds = _seconds(ticks, tempo)
    if spec.longest_seconds and seconds > spec.longest_seconds:
        raise UserError(
            f"It would last {np.ceil(seconds / 60):,.0f} minutes; the limit for "
            f"{spec.name.upper()} is {spec.longest_seconds / 60:g}. Make it shorter or faster, or "
            "choose another format."
        )
    if spec.read and ticks > MAX_QUARTERS * QUARTER:
        raise _unreadable(spec, f"It is longer than the limit of {MAX_QUARTERS:,} quarter notes.")


def may_pass_limits(request: Request, formats: Sequence[Format]) -> bool:
    """Whether the melodies could be too long for a format, though the request does not show it."""
    notes = request.length or _NOTES_IN_A_FULL_BAR * (request.bars or 0)
    seconds = _seconds(request.ticks or notes * _LONG_NOTE, request.tempo)
    return any(
        (spec.read and notes >= _MANY_NOTES) or seconds > (spec.longest_seconds or np.inf)
        for spec in formats
    )


def unusual(melodies: Melodies) -> Array:
    """For each melody, whether it is so large, slow or fast that a reader might refuse it."""
    ends = _ends(melodies)
    items = melodies.lengths + ends // melodies.bar_lengths() + melodies.each(_items_in_header)
    odd_tempo = melodies.each(
        lambda header: not SLOWEST <= (header.tempo or _USUAL_TEMPO) <= FASTEST
    )
    long_notes = ends > _LONGEST_USUAL_NOTE * melodies.lengths
    return np.asarray((items > _MOST_USUAL_ITEMS) | odd_tempo | long_notes)


def _items_in_header(header: Header) -> int:
    changes = len(header.meter_changes) + len(header.key_changes)
    return len(header.name) + len(header.chords) + changes


def most_at_risk(melodies: Melodies, sizes: Sequence[int]) -> list[int]:
    """The rows of the unusual melodies that would be the first to pass any limit.

    `sizes` are those of their files. Reading only these back costs little beside writing all.
    """
    rows = np.flatnonzero(unusual(melodies))
    if not len(rows):
        return []
    ends = _ends(melodies)
    measures = (np.array(sizes), melodies.lengths, ends, ends / np.maximum(melodies.lengths, 1))
    return sorted({int(rows[measure[rows].argmax()]) for measure in measures})


def check_readable(spec: Format, options: Any, data: bytes) -> None:
    """Refuses the content of a file if the format's own reader would refuse it."""
    if not spec.read:
        return
    try:
        if len(data) > MAX_BYTES:
            raise UserError(f"The file is larger than the limit, {MAX_BYTES:,} bytes.")
        for item in spec.load(spec.read)(File(data, spec.suffixes[0]), options):
            if isinstance(item, Skipped):
                raise UserError(item.reason)
            batch = Melodies.of(item)
            if (batch.lengths > MAX_NOTES).any() or (_ends(batch) > MAX_QUARTERS * QUARTER).any():
                limits = f"{MAX_NOTES:,} notes or {MAX_QUARTERS:,} quarter notes"
                raise UserError(f"It is longer than the limit of {limits}.")
    except UserError as error:
        raise _unreadable(spec, str(error)) from None


def _unreadable(spec: Format, reason: str) -> UserError:
    return UserError(
        f"As {spec.name} it could not be read again. {reason} Choose another format or shorter "
        "melodies. With --save 0, a run keeps melodies of any length in its folder."
    )


def place_of(melodies: Melodies, row: int) -> str:
    """What to call a melody in a message."""
    header = melodies.headers[melodies.header_index[row]]
    return header.source or header.name or f"melody {row + 1}"


def _ends(melodies: Melodies) -> Ints:
    onsets = melodies.by_melody(melodies.onsets).last(0)
    return np.asarray(onsets + melodies.by_melody(melodies.durations).last(0))


def _seconds(ticks: Any, tempo: Any) -> Any:
    return ticks / QUARTER * 60 / tempo
