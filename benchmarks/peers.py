"""The same jobs as other libraries do them. Each function sets up, and returns the job to time."""

import io
from pathlib import Path

import markovify
import mido
import music21
import muspy
import symusic

from benchmarks.markov import token_lists, walk
from melodyfw import QUARTER
from tests.judges.test_measures import for_muspy, muspy_metrics
from tests.scorecards import oracle


def markov(tunes, order, notes):
    lists = token_lists(list(tunes), joint=False)
    return lambda: walk([markovify.Chain(one, order).compile() for one in lists], notes)


def scorecard(melodies):
    lists = list(zip(*token_lists(list(melodies), joint=False), strict=True))
    return lambda: [oracle.scorecard(pitches, durations, 7, 12) for pitches, durations in lists]


def metrics(melodies):
    pieces = [for_muspy(muspy, melody) for melody in melodies]
    return lambda: [muspy_metrics(muspy, *piece) for piece in pieces]


def reading(read, folder):
    return lambda: [read(path) for path in sorted(Path(folder).iterdir())]


def by_music21(path):
    return music21.converter.parse(path, forceSource=True, storePickle=False)


READERS = {
    "midi": {"mido": mido.MidiFile, "symusic": symusic.Score},
    **{name: {"music21": by_music21} for name in ("abc", "musicxml", "kern")},
}


def midi_by_mido(melody):
    track, now = mido.MidiTrack(), 0
    for pitch, onset, duration in melody.notes:
        track.append(mido.Message("note_on", note=pitch, time=onset - now))
        track.append(mido.Message("note_off", note=pitch, time=duration))
        now = onset + duration
    mido.MidiFile(tracks=[track], ticks_per_beat=QUARTER).save(file=io.BytesIO())


def musicxml_by_music21(melody):
    part = music21.stream.Part([music21.meter.TimeSignature(str(melody.meter or "4/4"))])
    for pitch, onset, duration in melody.notes:
        part.insert(onset / QUARTER, music21.note.Note(pitch, quarterLength=duration / QUARTER))
    music21.musicxml.m21ToXml.GeneralObjectExporter(part).parse()


WRITERS = {"midi": {"mido": midi_by_mido}, "musicxml": {"music21": musicxml_by_music21}}
