"""A melody as a type 1 MIDI file, at melodyfw's own resolution so that no time is rounded."""

import struct
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import Any

import mido

from melodyfw.errors import UserError
from melodyfw.files.corpus import MAX_NOTES, MAX_QUARTERS
from melodyfw.files.midi.events import MAX_BYTES
from melodyfw.files.midi.meters import short_bars
from melodyfw.files.midi.stamp import write_stamp
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody, Note
from melodyfw.music.time import FASTEST, QUARTER, SLOWEST
from melodyfw.music.voicing import voiced_chords

Timed = list[tuple[int, bytes]]

_LONGEST_WAIT = (1 << 28) - 1  # ticks, in four bytes of seven bits


def midi_bytes(melody: Melody, options: object = None) -> bytes:
    """A track for the melody and one for any chords. What could not be read back is refused."""
    if len(melody.notes) > MAX_NOTES or melody.end > MAX_QUARTERS * QUARTER:
        limits = f"{MAX_NOTES:,} notes or {MAX_QUARTERS:,} quarter notes"
        raise UserError(f"The melody is longer than the limit of {limits}.")
    header = _texts(melody) + _tempo(melody) + _keys(melody) + _meters(melody)
    tracks = [_track("Melody", header + _notes(melody.notes, channel=0, velocity=90))]
    chords = voiced_chords(melody)
    if chords:
        tracks.append(_track("Chords", _notes(chords, channel=1, velocity=56)))
    data = struct.pack(">4sIHHH", b"MThd", 6, 1, len(tracks), QUARTER) + b"".join(tracks)
    if len(data) > MAX_BYTES:
        raise UserError(
            f"As MIDI the melody would take {len(data):,} bytes, and the limit is {MAX_BYTES:,}. "
            "Shorten it, or write another format."
        )
    return data


@lru_cache(maxsize=1024)
def _meta(kind: str, **fields: Any) -> bytes:
    return bytes(mido.MetaMessage(kind, **fields).bytes())


def _texts(melody: Melody) -> Timed:
    return [  # mido writes text as Latin-1, so this gives UTF-8
        (onset, _meta("text", text=text.encode(errors="replace").decode("latin-1")))
        for onset, text in write_stamp(melody)
    ]


def _tempo(melody: Melody) -> Timed:
    if not melody.tempo:
        return []
    if not SLOWEST <= melody.tempo <= FASTEST:
        raise UserError(f"{melody.tempo:g} is not a tempo from {SLOWEST} to {FASTEST:,} a minute.")
    return [(0, _meta("set_tempo", tempo=mido.bpm2tempo(melody.tempo)))]


def _keys(melody: Melody) -> Timed:
    keys = {0: melody.key} | {onset: key for key, onset in melody.key_changes}
    return [
        (onset, _meta("key_signature", key=_key_name(key))) for onset, key in keys.items() if key
    ]


def _key_name(key: Key) -> str:
    """MIDI knows two modes, so the others are written as the major key with their signature."""
    if key.mode == "minor":
        return Key.from_signature(key.signature, "minor").tonic_name + "m"
    return Key.from_signature(key.signature).tonic_name


def _meters(melody: Melody) -> Timed:
    meters = {0: melody.meter}
    if melody.meter_changes:
        meters |= {onset: meter for meter, onset in (*melody.meter_changes, *short_bars(melody))}
    return [
        (onset, _meta("time_signature", numerator=meter.beats, denominator=meter.unit))
        for onset, meter in meters.items()
        if meter
    ]


def _notes(notes: Iterable[Note], channel: int, velocity: int) -> Timed:
    """As bytes, since a mido message for each would take most of the time."""
    return [
        (time, bytes((status | channel, int(pitch), velocity)))
        for pitch, onset, duration in notes
        for status, time in ((0x90, onset), (0x80, onset + duration))
    ]


@lru_cache(maxsize=1024)
def _wait(ticks: int) -> bytes:
    """A variable-length quantity: seven bits a byte, with the top bit set in all but the last."""
    if ticks > _LONGEST_WAIT:
        raise UserError("A note or rest is longer than MIDI can hold.")
    ticks = int(ticks)
    leading = [0x80 | (ticks >> shift) & 0x7F for shift in (21, 14, 7) if ticks >> shift]
    return bytes([*leading, ticks & 0x7F])


def _track(name: str, timed: Timed) -> bytes:
    data = bytearray(b"\0" + _meta("track_name", name=name))
    now = 0
    for time, event in sorted(timed, key=itemgetter(0)):
        data += _wait(time - now) + event
        now = time
    data += b"\0" + _meta("end_of_track")
    return struct.pack(">4sI", b"MTrk", len(data)) + data
