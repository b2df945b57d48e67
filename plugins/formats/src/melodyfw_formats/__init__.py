"""Readers and writers for notation, note tables and audio, and music21's collections."""

from melodyfw import Corpus, Format, hookimpl
from melodyfw.files.midi.read import MidiOptions
from melodyfw_formats.named_corpora import collection_paths
from melodyfw_formats.options import LONGEST_WAV, ScoreOptions, WavOptions


@hookimpl
def melodyfw_formats() -> list[Format]:
    return [
        Format(
            "abc",
            "ABC tune books.",
            suffixes=(".abc",),
            options=ScoreOptions,
            read="melodyfw_formats.abc.read:read",
            write="melodyfw_formats.abc.write:write",
            write_many="melodyfw_formats.abc.write:write_many",
        ),
        Format(
            "musicxml",
            "MusicXML, plain or compressed.",
            suffixes=(".musicxml", ".xml", ".mxl"),
            only_read=(".mxl",),
            options=ScoreOptions,
            read="melodyfw_formats.musicxml.read:read",
            write="melodyfw_formats.musicxml.write:write",
        ),
        Format(
            "musescore",
            "MuseScore's own files, through the MuseScore program.",
            suffixes=(".mscz", ".mscx"),
            options=ScoreOptions,
            read="melodyfw_formats.musescore:read",
        ),
        Format(
            "kern",
            "Humdrum kern.",
            suffixes=(".krn", ".kern"),
            options=ScoreOptions,
            read="melodyfw_formats.kern.read:read",
        ),
        Format(
            "csv",
            "A table with a row for each note.",
            suffixes=(".csv", ".tsv"),
            only_read=(".tsv",),
            read="melodyfw_formats.tables.csv_files:read",
            write="melodyfw_formats.tables.csv_files:write",
            write_many="melodyfw_formats.tables.csv_files:write_many",
        ),
        Format(
            "json",
            "Lists of notes, as melodyfw inspect --json gives them.",
            suffixes=(".json",),
            read="melodyfw_formats.tables.json_files:read",
            write="melodyfw_formats.tables.json_files:write",
            write_many="melodyfw_formats.tables.json_files:write_many",
        ),
        Format(
            "pop909",
            "A MIDI file beside POP909's beat, chord and key annotations.",
            suffixes=(".mid", ".midi"),
            companions=("beat_midi.txt", "chord_midi.txt", "key_audio.txt"),
            variants=("versions",),
            options=MidiOptions,
            read="melodyfw_formats.pop909:read",
        ),
        Format(
            "wav",
            "Audio, in a built-in tone or from a sound font.",
            suffixes=(".wav",),
            options=WavOptions,
            write="melodyfw_formats.wav:write",
            longest_seconds=LONGEST_WAV,
        ),
    ]


@hookimpl
def melodyfw_corpora() -> list[Corpus]:
    summary = "music21's collections, such as music21:essenFolksong. Each has its own licence."
    return [Corpus("music21", summary, paths=collection_paths)]
