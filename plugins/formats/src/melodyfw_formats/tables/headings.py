"""What the columns of a note table may be called."""

import re
from collections.abc import Sequence

from melodyfw import UserError
from melodyfw.errors import excerpt

# Each column's names. Where a table has two of them, the earlier one counts.
_NAMES = {
    "pitch": "pitch midi midipitch midinote midinumber notenumber note notename",
    "onset": "onset start starttime time",
    "duration": "duration dur length quarterlength",
    "end": "end endtime",
    "melody": "melody melodyid tune tuneid song songid piece",
    "name": "title name",
    "key": "key",
    "mode": "mode",
    "meter": "meter metre timesignature",
    "tempo": "tempo bpm",
    "chord": "chord",
}
_OTHER_UNITS = re.compile(r"(s|secs?|seconds|ms|milliseconds|ticks?)")


def columns_of(headings: Sequence[str]) -> dict[str, int]:
    """Where each known column stands; nothing, unless these are the headings of a note table."""
    plain = [
        re.sub(r"(in)?(beats?|quarters?|quarternotes)$", "", re.sub(r"[^a-z]", "", h.lower()))
        for h in headings
    ]
    found = {
        column: plain.index(names[0])
        for column, all_names in _NAMES.items()
        if (names := [name for name in all_names.split() if name in plain])
    }
    if "pitch" not in found:
        return {}
    if "offset" in plain:  # music21's word for the onset, and others' for the end
        found.setdefault("end" if "onset" in found else "onset", plain.index("offset"))
    if "onset" not in found and {"", "bar", "measure"} & {
        w for w, h in zip(plain, headings, strict=True) if w or "beat" in h.lower()
    }:
        raise UserError(
            "It places notes by bar or beat. Add an onset column, in quarter notes from 0."
        )
    for heading, word in zip(headings, plain, strict=True):
        unit = re.fullmatch(r"(?:onset|start|time|duration|dur|length|end)(?:in)?(.+)", word)
        if unit and _OTHER_UNITS.fullmatch(unit[1]) and not {"onset", "duration"} <= found.keys():
            raise UserError(f"The column {excerpt(heading)} must be in quarter notes instead.")
    for place in found.values():
        if plain.count(plain[place]) > 1:
            raise UserError(f"Two columns are called {excerpt(headings[place])}. Rename one.")
    if not found.keys() & {"duration", "end"}:
        if "onset" in found or plain[found["pitch"]] != "note":
            raise UserError("It has a column of pitches, but none called duration or end.")
        return {}
    return found
