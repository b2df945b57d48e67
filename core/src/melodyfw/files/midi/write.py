"""A melody as a type 1 MIDI file, at melodyfw's own resolution so that no time is rounded."""

import io
from collections.abc import Iterable
from typing import Any

import mido

from melodyfw.errors import UserError
from melodyfw.files.midi.stamp import write_stamp
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody, Note
from melodyfw.music.time import QUARTER
from melodyfw.music.voicing import voiced_chords

Timed = list[tuple[int, Any]]


def midi_bytes(melody: Melody, options: object = None) -> bytes:
    tracks = [_track("Melody", _signatures(melody) + _notes(melody.notes, channel=0, velocity=90))]
    if chords := voiced_chords(melody):
        tracks.append(_track("Chords", _notes(chords, channel=1, velocity=56)))
    buffer = io.BytesIO()
    mido.MidiFile(ticks_per_beat=QUARTER, charset="utf-8", tracks=tracks).save(file=buffer)
    return buffer.getvalue()


def _signatures(melody: Melody) -> Timed:
    meta = mido.MetaMessage
    timed = [
        (onset, meta("text", text=text.encode(errors="replace").decode()))
        for onset, text in write_stamp(melody)
    ]
    if melody.tempo:
        timed.append((0, meta("set_tempo", tempo=mido.bpm2tempo(melody.tempo))))
    if key := melody.key:  # other modes are written as the major key with their signature
        plain = Key.from_signature(key.signature, "minor" if key.mode == "minor" else "major")
        name = plain.tonic_name + ("m" if plain.mode == "minor" else "")
        timed.append((0, meta("key_signature", key=name)))
    for meter, onset in [(melody.meter, 0), *melody.meter_changes]:
        if meter:
            fraction = {"numerator": meter.beats, "denominator": meter.unit}
            timed.append((onset, meta("time_signature", **fraction)))
    return timed


def _notes(notes: Iterable[Note], channel: int, velocity: int) -> Timed:
    fields = {"channel": channel, "velocity": velocity, "skip_checks": True}
    return [
        (int(time), mido.Message(kind, note=int(note.pitch), **fields))
        for note in notes
        for kind, time in (("note_on", note.onset), ("note_off", note.end))
    ]


def _track(name: str, timed: Timed) -> Any:
    track, now = mido.MidiTrack([mido.MetaMessage("track_name", name=name)]), 0
    for time, message in sorted(timed, key=lambda event: event[0]):
        if time - now >= 1 << 28:
            raise UserError("A note or rest is longer than MIDI can hold.")
        message.time, now = time - now, time
        track.append(message)
    return track
