"""What a MIDI file plays: parts with notes, and the signatures and lyrics that go with them."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import chain, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from attrs import Factory, define, frozen

from melodyfw.errors import UserError, counted
from melodyfw.files.midi.events import META, events, open_container
from melodyfw.files.midi.names import other_words
from melodyfw.files.midi.synth import Synth
from melodyfw.files.repairs import doubtful
from melodyfw.music.key import Key
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import FASTEST, SLOWEST, Meter

TOGETHER = 0.04
"""Notes that begin within this many quarter notes are one chord."""

DEFAULT_TEMPO = 120.0
"""What the standard assumes until a file gives a tempo."""

_TEXT = 0x01
_NAME = 0x03
_LYRIC = 0x05
_MARKER = 0x06
_TEMPO = 0x51
_METER = 0x58
_KEY = 0x59

_SUSTAIN = 64
_PEDAL_DOWN = 64  # and any greater value
_RESET_CONTROLLERS = 121
_SILENCE = (120, 123)  # the controllers that stop every note of a channel

_KARAOKE_HEADER = re.compile(r"@[KLT]")
_LYRICS_TRACK = re.compile(r"(?i)words|lyrics?")
_MOST_OTHER_WORDS = 2  # in a part's name; one with more is a title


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
    label: str = ""
    """Its track's name, unless that is the title of the piece."""

    @property
    def place(self) -> str:
        """Such as "track 2, channel 1"."""
        return f"track {self.track}, channel {self.channel}"

    def __str__(self) -> str:
        return f"{self.place} ({self.name})" if self.name else self.place


class Syllable(NamedTuple):
    """Where in the file, and when, a piece of the lyrics is sung."""

    track: int
    time: float


@define
class Performance:
    """Everything but the drums. Timed lists are of (time in quarter notes, value), in order."""

    parts: list[Part] = Factory(list)
    tempos: list[tuple[float, float]] = Factory(list)
    meters: list[tuple[float, Meter]] = Factory(list)
    signatures: dict[int, dict[float, Key]] = Factory(dict)
    """Key signatures, by track and time."""
    pedals: dict[int, list[tuple[float, bool]]] = Factory(dict)
    """By channel, whether the sustain pedal is down."""
    texts: list[tuple[float, str]] = Factory(list)
    syllables: list[Syllable] = Factory(list)
    repairs: list[str] = Factory(list)
    has_drums: bool = False

    def seconds(self, quarters: Floats) -> Floats:
        """The times on the clock of these times in quarter notes."""
        starts, tempos = np.array([(0, DEFAULT_TEMPO), *self.tempos], float).T
        elapsed = np.concatenate([[0], np.cumsum(np.diff(starts) * 60 / tempos[:-1])])
        span = np.searchsorted(starts, quarters, side="right") - 1
        return np.asarray(elapsed[span] + (quarters - starts[span]) * 60 / tempos[span])

    def signatures_of(self, part: Part) -> list[tuple[float, Key]]:
        """Where tracks disagree, the part's own track decides, and then the earliest."""
        keys: dict[float, Key] = {}
        for of_track in self.signatures.values():
            keys = of_track | keys
        return sorted((keys | self.signatures.get(part.track, {})).items())


@define
class _Track:
    """One track's events, sorted by kind."""

    number: int
    names: list[str] = Factory(list)
    lines: dict[int, list[list[int]]] = Factory(dict)
    """By channel, each note's pitch, first tick and last tick, which is -1 if it never ends."""
    last_tick: int = 0
    meters: dict[float, Meter] = Factory(dict)
    texts: list[tuple[float, str]] = Factory(list)
    lyrics: list[tuple[float, str]] = Factory(list)


def performances(data: bytes, karaoke: bool = False) -> list[Performance]:
    """One for the file, or in a type 2 file one for each track.

    A `karaoke` file has its lyrics in text events. Most also say so themselves.
    """
    kind, division, tracks = open_container(data)
    numbered = list(enumerate(tracks, 1))
    groups = [[track] for track in numbered] if kind == 2 else [numbered]
    return [_play(group, division, karaoke) for group in groups]


def _play(numbered: Sequence[tuple[int, bytes]], division: int, karaoke: bool) -> Performance:
    performance = Performance()
    synth = Synth()
    tracks = [_play_track(performance, synth, number, data, division) for number, data in numbered]
    meters: dict[float, Meter] = {}
    for track in tracks:
        meters = track.meters | meters  # the standard puts them in the first track, so it decides
        label = _label(track, tracks[0])
        for channel in track.lines:
            part = _part(track, channel, label, division)
            if part:
                performance.parts.append(part)
    performance.meters = sorted(meters.items())
    performance.syllables = _syllables(tracks, karaoke)
    performance.tempos.sort(key=itemgetter(0))
    for pedal in performance.pedals.values():
        pedal.sort(key=itemgetter(0))
    return performance


def _play_track(into: Performance, synth: Synth, number: int, data: bytes, division: int) -> _Track:
    track = _Track(number)
    notes: dict[int, list[list[int]]] = defaultdict(list)
    sounding: dict[tuple[int, int], deque[list[int]]] = defaultdict(deque)
    tick = 0
    for tick, status, first, second, payload in events(data):
        channel = status & 0x0F
        if status < 0xA0:
            if status < 0x90 or second == 0:
                waiting = sounding[channel, first]
                if waiting:
                    waiting.popleft()[2] = tick
            elif channel in synth.drums:
                into.has_drums = True
            else:
                note = [first + synth.tuning[channel] + synth.master_tuning, tick, -1]
                notes[channel].append(note)
                sounding[channel, first].append(note)
        elif status == META:
            _note_meta(into, track, tick / division, first, payload)
        elif status >> 4 == 0xB and first in (_SUSTAIN, _RESET_CONTROLLERS):
            down = first == _SUSTAIN and second >= _PEDAL_DOWN
            into.pedals.setdefault(channel + 1, []).append((tick / division, down))
        elif status >> 4 == 0xB and first in _SILENCE:
            for held in [held for held in sounding if held[0] == channel]:
                for note in sounding.pop(held):
                    note[2] = tick
        else:
            synth.receive(status, first, second, payload)
    track.lines = _lines(notes, synth)
    track.last_tick = tick
    return track


def _label(track: _Track, first: _Track) -> str:
    """The name of a track's part, leaving out the title of the piece.

    By the standard, the first track's name is the title, and some programs repeat it in others.
    But many put a part and its name there, so it counts if it can be nothing but a part's name.
    """
    title = first.names[0] if first.names else ""
    for name in track.names:
        if name == title and (not first.lines or other_words(name)):
            continue
        if other_words(name) <= _MOST_OTHER_WORDS:
            return name
    return ""


def _syllables(tracks: Sequence[_Track], karaoke: bool) -> list[Syllable]:
    """Leaves out headers, comments, line breaks and whole lines of words, which mark no note."""
    karaoke = karaoke or any(
        _KARAOKE_HEADER.match(text) for track in tracks for _, text in track.texts
    )
    syllables = []
    for track in tracks:
        lyrics = track.lyrics
        if not lyrics and (karaoke or any(map(_LYRICS_TRACK.fullmatch, track.names))):
            lyrics = track.texts
        for time, text in lyrics:
            words = text.strip("\0/\\ \r\n").split()
            if len(words) == 1 and not text.startswith(("@", "%")):
                syllables.append(Syllable(track.number, time))
    return syllables


def _lines(notes: dict[int, list[list[int]]], synth: Synth) -> dict[int, list[list[int]]]:
    """A track's channels, as one if a single instrument takes them in turn (as guitars and MPE)."""
    if len(notes) > 1 and len({synth.programs[channel] for channel in notes}) == 1:
        merged = sorted((note for line in notes.values() for note in line), key=itemgetter(1))
        if all(one[2] - two[1] <= (two[2] - two[1]) / 4 for one, two in pairwise(merged)):
            return {min(notes): merged}
    return notes


def _part(track: _Track, channel: int, label: str, division: int) -> Part | None:
    numbers = np.fromiter(chain.from_iterable(track.lines[channel]), np.int64)
    pitches, onsets, ends = numbers.reshape(-1, 3).T
    repairs = []
    endless = ends < 0
    if endless.any():
        later = np.append(onsets, max(track.last_tick, onsets[-1] + division))
        ends = np.where(endless, later[np.searchsorted(onsets, onsets, side="right")], ends)
        repairs.append(f"ended {counted(int(endless.sum()), 'note')} that had no end")
    keep = (ends > onsets) & (pitches >= 0) & (pitches <= 127)
    if not keep.any():
        return None
    if not keep.all():
        repairs.append(f"left out {counted(int((~keep).sum()), 'note')} of no length or pitch")
    return Part(
        track=track.number,
        channel=channel + 1,
        name=label or (track.names[0] if track.names else ""),
        pitches=pitches[keep],
        onsets=onsets[keep] / division,
        ends=ends[keep] / division,
        repairs=tuple(repairs),
        label=label,
    )


def _note_meta(into: Performance, track: _Track, time: float, kind: int, payload: bytes) -> None:
    if kind == _NAME:
        name = payload.decode(errors="replace").strip("\0 ")
        if name:
            track.names.append(name)
    elif kind == _LYRIC:
        track.lyrics.append((time, payload.decode(errors="replace")))
    elif kind in (_TEXT, _MARKER):
        text = payload.decode(errors="replace")
        into.texts.append((time, text))
        if kind == _TEXT:
            track.texts.append((time, text))
    elif kind == _TEMPO:
        tempo = 60e6 / max(int.from_bytes(payload[:3]), 1)
        if SLOWEST <= tempo <= FASTEST:
            into.tempos.append((time, tempo))
        else:
            into.repairs.append("ignored an impossible tempo")
    elif kind == _METER:
        try:
            track.meters[time] = Meter(payload[0], 2 ** payload[1])
        except (UserError, IndexError):
            into.repairs.append(doubtful("ignored an impossible time signature"))
    elif kind == _KEY:
        sharps = int.from_bytes(payload[:1], signed=True)
        if len(payload) >= 2 and abs(sharps) <= 7 and payload[1] < 2:
            key = Key.from_signature(sharps, "minor" if payload[1] else "major")
            into.signatures.setdefault(track.number, {})[time] = key
        else:
            into.repairs.append("ignored an impossible key signature")
