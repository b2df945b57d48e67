"""What core itself plugs in, through the same hooks as any plugin."""

from pathlib import Path

from melodyfw.builtin import tokenisers
from melodyfw.errors import UserError
from melodyfw.files import archive, text
from melodyfw.files.midi import read as midi
from melodyfw.files.midi.write import midi_bytes
from melodyfw.music.batch import Melodies
from melodyfw.plugins.hooks import hookimpl
from melodyfw.plugins.protocols import File
from melodyfw.plugins.specs import Corpus, Format, Tokeniser

_ALL_LOSE = "the place in the bar, and whole bars of silence"


@hookimpl
def melodyfw_tokenisers() -> list[Tokeniser]:
    return [
        Tokeniser(
            "separate",
            "Pitch and rhythm as two independent sequences.",
            codec=tokenisers.Separate,
            loses=f"which pitch went with which duration, {_ALL_LOSE}",
        ),
        Tokeniser(
            "joint",
            "Pitch and rhythm together, one token a note.",
            codec=tokenisers.Joint,
            loses=_ALL_LOSE,
        ),
        Tokeniser(
            "intervals",
            "The interval to each note, and its rhythm apart.",
            options=tokenisers.IntervalOptions,
            codec=tokenisers.Intervals,
            loses=f"the scale degree, the link between pitch and duration, {_ALL_LOSE}",
        ),
        Tokeniser(
            "degrees",
            "The scale degree of each note, and its rhythm apart.",
            codec=tokenisers.Degrees,
            loses=f"the octave, the link between pitch and duration, {_ALL_LOSE}",
        ),
    ]


@hookimpl
def melodyfw_formats() -> list[Format]:
    return [
        Format(
            "midi",
            "Standard MIDI files.",
            suffixes=(".mid", ".midi", ".kar", ".rmi", ".smf"),
            only_read=(".rmi",),
            options=midi.MidiOptions,
            read=midi.read,
            write=midi_bytes,
            default=True,
        ),
        Format(
            "text",
            "Typed notes such as D5:1 G4:0.5, a melody a line.",
            suffixes=(".txt", ".notes"),
            read=text.read,
            write=text.write,
            write_many=text.write_many,
        ),
        Format(
            "npz",
            "Melodies as a run stores them.",
            suffixes=(".npz",),
            read=_read_stored,
        ),
    ]


@hookimpl
def melodyfw_corpora() -> list[Corpus]:
    return [
        _corpus("minuet", "Petzold's Minuet in G, as in the score."),
        _corpus("minuet-study", "The Minuet as the Markov-orders study entered it."),
        _corpus("folk", "Well-known public-domain tunes with chords (model-labelled)."),
    ]


def _read_stored(file: File, options: object) -> Melodies:
    melodies: Melodies = archive.unpack("melodies", file.data)
    return melodies[melodies.lengths > 0]


def _corpus(name: str, summary: str) -> Corpus:
    def paths(part: str) -> list[Path]:
        if part:
            raise UserError(f"The corpus {name} has no part {part!r}.")
        return [Path(__file__).parent / "corpora" / f"{name}.txt"]

    return Corpus(name, summary, paths=paths)
