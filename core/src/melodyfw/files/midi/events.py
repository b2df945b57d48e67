"""From a MIDI file's bytes to timed events.

mido writes our files but does not read them: it loses the time before a meta event that it does
not know, fails on running status after a system message, and refuses a whole file for one odd
key signature.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from melodyfw.errors import UserError

MAX_BYTES = 5_000_000
META = 0xFF
SYSEX = 0xF0
_END_OF_TRACK = 0x2F
_CUT_SHORT = "The file ends inside a track: it was cut short or is damaged."

Event = tuple[int, int, int, int, bytes]
"""Tick, status, two data bytes (for a meta event, its type and 0) and any longer payload."""


class Container(NamedTuple):
    type: int
    ticks_per_quarter: int
    tracks: list[bytes]


def open_container(data: bytes) -> Container:
    """Finds the header, inside a RIFF or MacBinary wrapper too, and passes over unknown chunks."""
    if len(data) > MAX_BYTES:
        raise UserError(f"The file is larger than the limit for MIDI, {MAX_BYTES:,} bytes.")
    if (start := data.find(b"MThd", 0, 1024)) < 0 or len(data) < start + 14:
        raise UserError("It is not a MIDI file: it has no MThd header.")
    size, kind, promised, division = struct.unpack_from(">LHHH", data, start + 4)
    if division & 0x8000:
        raise UserError("It is timed in SMPTE frames, not beats. Export it with a tempo.")
    if division == 0:
        raise UserError("Its header gives no ticks per quarter note.")
    if kind > 2:
        raise UserError(f"Its header gives MIDI type {kind}; only 0, 1 and 2 exist.")
    tracks, place = [], start + 8 + size
    while place + 8 <= len(data):
        name, size = struct.unpack_from(">4sL", data, place)
        place += 8 + size
        if name == b"MTrk":
            if place > len(data):
                raise UserError(_CUT_SHORT)
            tracks.append(data[place - size : place])
    if len(tracks) < promised:
        raise UserError(f"The file ends after {len(tracks)} of its {promised} tracks.")
    return Container(kind, division, tracks)


def events(track: bytes) -> Iterator[Event]:
    """A track's events, in order. Most of the time of reading goes here, so it makes few calls."""
    place = tick = running = 0
    length = len(track)
    try:
        while place < length:
            delta = track[place]
            if delta < 0x80:
                place += 1
            elif track[place + 1] < 0x80:
                delta = (delta - 0x80) * 0x80 + track[place + 1]
                place += 2
            else:
                delta, place = _number(track, place)
            tick += delta
            status = track[place]
            if status < 0x80:
                status = running
            else:
                place += 1
            if 0x80 <= status < 0xF0:
                running = status
                first = track[place]
                if 0xC0 <= status < 0xE0:  # a program change or channel pressure
                    second = 0
                    place += 1
                else:
                    second = track[place + 1]
                    place += 2
                if first < 0x80:  # programs do write controller numbers past 127
                    yield tick, status, first, second, b""
            elif status in (META, SYSEX, 0xF7):
                kind = 0
                if status == META:
                    kind = track[place]
                    place += 1
                size, start = _number(track, place)
                place = start + size
                if place > length:
                    raise UserError(_CUT_SHORT)
                yield tick, status, kind, 0, track[start:place]
                if status == META and kind == _END_OF_TRACK:
                    return
            else:
                raise UserError(f"A track is damaged: its byte {place} begins no MIDI event.")
    except IndexError:
        raise UserError(_CUT_SHORT) from None


def _number(track: bytes, start: int) -> tuple[int, int]:
    """A variable-length quantity, and the place after it."""
    value = 0
    for place in range(start, start + 4):
        value = value << 7 | track[place] & 0x7F
        if track[place] < 0x80:
            return value, place + 1
    raise UserError(f"A track is damaged: the number at its byte {start} never ends.")
