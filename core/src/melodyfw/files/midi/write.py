"""A melody as a type 1 MIDI file, at melodyfw's own resolution so that no time is rounded."""

import struct
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import Any

import mido

from melodyfw.errors import UserError
from melodyfw.files.midi.stamp import write_stamp
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody, Note
from melodyfw.music.time import QUARTER
from melodyfw.music.voicing import voiced_chords

Timed = list[tuple[int, bytes]]


def midi_bytes(melody: Melody, options: object = None) -> bytes:
    tracks = [_track("Melody", _signatures(melody) + _notes(melody.notes, channel=0, velocity=90))]
    if chords := voiced_chords(melody):
        tracks.append(_track("Chords", _notes(chords, channel=1, velocity=56)))
    return struct.pack(">4sIHHH", b"MThd", 6, 1, len(tracks), QUARTER) + b"".join(tracks)


@lru_cache(maxsize=1024)
def _meta(kind: str, **fields: Any) -> bytes:
    return bytes(mido.MetaMessage(kind, **fields).bytes())


def _signatures(melody: Melody) -> Timed:
    timed = [  # mido writes text as Latin-1, so this gives UTF-8
        (onset, _meta("text", text=text.encode(errors="replace").decode("latin-1")))
        for onset, text in write_stamp(melody)
    ]
    if melody.tempo:
        timed.append((0, _meta("set_tempo", tempo=mido.bpm2tempo(melody.tempo))))
    if key := melody.key:  # other modes are written as the major key with their signature
        plain = Key.from_signature(key.signature, "minor" if key.mode == "minor" else "major")
        name = plain.tonic_name + ("m" if plain.mode == "minor" else "")
        timed.append((0, _meta("key_signature", key=name)))
    for meter, onset in [(melody.meter, 0), *melody.meter_changes]:
        if meter:
            fraction = {"numerator": meter.beats, "denominator": meter.unit}
            timed.append((onset, _meta("time_signature", **fraction)))
    return timed


def _notes(notes: Iterable[Note], channel: int, velocity: int) -> Timed:
    """As bytes, since a mido message for each would take most of the time."""
    return [
        (time, bytes((status | channel, int(pitch), velocity)))
        for pitch, onset, duration in notes
        for status, time in ((0x90, onset), (0x80, onset + duration))
    ]


@lru_cache(maxsize=1024)
def _wait(ticks: int) -> bytes:
    if ticks >= 1 << 28:
        raise UserError("A note or rest is longer than MIDI can hold.")
    return bytes(mido.midifiles.meta.encode_variable_int(int(ticks)))


def _track(name: str, timed: Timed) -> bytes:
    data, now = bytearray(b"\0" + _meta("track_name", name=name)), 0
    for time, event in sorted(timed, key=itemgetter(0)):
        data += _wait(time - now) + event
        now = time
    data += b"\0" + _meta("end_of_track")
    return struct.pack(">4sI", b"MTrk", len(data)) + data
