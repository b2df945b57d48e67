"""What a MIDI file plays: parts with notes, and the signatures that go with them."""

from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

import numpy as np
from attrs import Factory, define, frozen

from melodyfw.errors import UserError, counted
from melodyfw.files.midi.events import META, events, open_container
from melodyfw.files.midi.synth import Synth
from melodyfw.music.key import Key
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import FASTEST, SLOWEST, Meter

_TEXT, _NAME, _MARKER, _TEMPO, _METER, _KEY = 0x01, 0x03, 0x06, 0x51, 0x58, 0x59
_SILENCE = (120, 123)  # the controllers that stop every note of a channel


@frozen(eq=False)
class Part:
    """One instrument's notes, by onset. Times are in quarter notes; tracks count from 1."""

    track: int
    channel: int
    name: str
    pitches: Ints
    onsets: Floats
    ends: Floats
    repairs: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return f"track {self.track}, channel {self.channel}"

    def __str__(self) -> str:
        return self.place + (self.name and f" ({self.name})")


@define
class Performance:
    """Everything but the drums. Each list is of (time in quarter notes, value), in order."""

    parts: list[Part] = Factory(list)
    tempos: list[tuple[float, float]] = Factory(list)
    meters: list[tuple[float, Meter]] = Factory(list)
    signatures: list[tuple[float, Key]] = Factory(list)
    texts: list[tuple[float, str]] = Factory(list)
    repairs: list[str] = Factory(list)
    has_drums: bool = False

    def seconds(self, quarters: Floats) -> Floats:
        starts, tempos = np.array([(0, 120), *self.tempos], float).T
        elapsed = np.concatenate([[0], np.cumsum(np.diff(starts) * 60 / tempos[:-1])])
        span = np.searchsorted(starts, quarters, side="right") - 1
        return np.asarray(elapsed[span] + (quarters - starts[span]) * 60 / tempos[span])


def performances(data: bytes) -> list[Performance]:
    """One for the file, or in a type 2 file one for each track."""
    kind, division, tracks = open_container(data)
    numbered = list(enumerate(tracks, 1))
    groups = [[track] for track in numbered] if kind == 2 else [numbered]
    return [_play(group, division) for group in groups]


def _play(tracks: Iterable[tuple[int, bytes]], division: int) -> Performance:
    performance, synth = Performance(), Synth()
    for number, track in tracks:
        _play_track(performance, synth, number, track, division)
    for timed in (performance.tempos, performance.meters, performance.signatures):
        timed.sort(key=lambda event: event[0])
    return performance


def _play_track(into: Performance, synth: Synth, number: int, track: bytes, division: int) -> None:
    notes: dict[int, list[list[int]]] = defaultdict(list)  # by channel: pitch, onset, end
    sounding: dict[tuple[int, int], deque[list[int]]] = defaultdict(deque)
    name, tick = "", 0
    for tick, status, first, second, payload in events(track):
        channel = status & 0x0F
        if status < 0xA0:
            if status < 0x90 or second == 0:
                if waiting := sounding[channel, first]:
                    waiting.popleft()[2] = tick
            elif channel in synth.drums:
                into.has_drums = True
            else:
                note = [first + synth.tuning[channel] + synth.master_tuning, tick, -1]
                notes[channel].append(note)
                sounding[channel, first].append(note)
        elif status == META and first == _NAME:
            name = name or payload.decode(errors="replace").strip("\0 ")
        elif status == META:
            _note_meta(into, tick / division, first, payload)
        elif status >> 4 == 0xB and first in _SILENCE:
            for held in [held for held in sounding if held[0] == channel]:
                for note in sounding.pop(held):
                    note[2] = tick
        else:
            synth.receive(status, first, second, payload)
    for channel, line in _lines(notes, synth).items():
        if part := _part(number, channel, name, line, tick, division):
            into.parts.append(part)


def _lines(notes: dict[int, list[list[int]]], synth: Synth) -> dict[int, list[list[int]]]:
    """A track's channels, as one if a single instrument takes them in turn (as guitars and MPE)."""
    if len(notes) > 1 and len({synth.programs[channel] for channel in notes}) == 1:
        merged = sorted((note for line in notes.values() for note in line), key=lambda n: n[1])
        if all(one[2] - two[1] <= (two[2] - two[1]) / 4 for one, two in pairwise(merged)):
            return {min(notes): merged}
    return notes


def _part(
    track: int, channel: int, name: str, notes: list[list[int]], last_tick: int, division: int
) -> Part | None:
    pitches, onsets, ends = np.array(notes).T
    endless = ends < 0
    later = np.append(onsets, max(last_tick, onsets[-1] + division))
    ends = np.where(endless, later[np.searchsorted(onsets, onsets, side="right")], ends)
    keep = (ends > onsets) & (pitches >= 0) & (pitches <= 127)
    if not keep.any():
        return None
    repairs = {
        f"ended {counted(int(endless.sum()), 'note')} that had no end": endless.any(),
        f"left out {counted(int((~keep).sum()), 'note')} of no length or pitch": not keep.all(),
    }
    made = tuple(text for text, needed in repairs.items() if needed)
    times = onsets[keep] / division, ends[keep] / division
    return Part(track, channel + 1, name, pitches[keep], *times, made)


def _note_meta(into: Performance, time: float, kind: int, payload: bytes) -> None:
    if kind in (_TEXT, _MARKER):
        into.texts.append((time, payload.decode(errors="replace")))
    elif kind == _TEMPO:
        tempo = 60e6 / max(int.from_bytes(payload[:3]), 1)
        if SLOWEST <= tempo <= FASTEST:
            into.tempos.append((time, tempo))
        else:
            into.repairs.append("ignored an impossible tempo")
    elif kind == _METER:
        with suppress(UserError, IndexError):
            return into.meters.append((time, Meter(payload[0], 2 ** payload[1])))
        into.repairs.append("ignored an impossible time signature")
    elif kind == _KEY:
        sharps = int.from_bytes(payload[:1], signed=True)
        if len(payload) >= 2 and abs(sharps) <= 7 and payload[1] < 2:
            mode = "minor" if payload[1] else "major"
            into.signatures.append((time, Key.from_signature(sharps, mode)))
        else:
            into.repairs.append("ignored an impossible key signature")
    return None
