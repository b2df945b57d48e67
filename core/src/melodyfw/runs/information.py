"""What `predict` gives: the information content of each note, and the tables that hold it."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from attrs import field, frozen

from melodyfw.files.cells import csv_text
from melodyfw.models import PITCHES
from melodyfw.music.bars import bars_of, has_pickup
from melodyfw.music.batch import Melodies
from melodyfw.music.clock import onset_seconds
from melodyfw.music.phrases import phrase_numbers
from melodyfw.music.ragged import Array, Floats
from melodyfw.music.time import QUARTER

if TYPE_CHECKING:
    from pandas import DataFrame

_DECIMALS = 6
_EXACT_COLUMNS = ("onset", "duration")


@frozen(eq=False)
class Information:
    """What one model made of some melodies. Its arrays of bits have a value for each note."""

    pitch: Floats
    """The information content of the pitch: -log2 of its probability."""
    duration: Floats
    """The information content of the duration."""
    entropy: Floats
    """Of the pitch's whole distribution."""
    duration_entropy: Floats
    """All unseen durations count as one. NaN from a generator that is no note model."""
    melodies: Melodies
    """As they were given."""
    learnt: Array
    """For each melody, whether the model's corpus holds it or a near-duplicate of it."""
    distributions: Floats | None = field(default=None, repr=False)
    """If asked for, shape (notes, 128): the probability of each MIDI number in the note's place."""

    def summary(self) -> dict[str, float]:
        """The mean of each, and the number of notes."""
        return {
            "pitch_bits": float(self.pitch.mean()),
            "duration_bits": float(self.duration.mean()),
            "pitch_entropy": float(self.entropy.mean()),
            "notes": len(self.pitch),
        }

    def columns(self) -> dict[str, Array]:
        """The table with a row for each note, by column. What is unknown is NaN."""
        melodies = self.melodies
        notes = melodies.by_melody(melodies.pitches)
        bars, beats = _bars_and_beats(melodies)
        return {
            "melody": notes.spread(melodies.each(lambda header: header.name).astype(object)),
            "note": notes.places() + 1,
            "pitch": melodies.pitches,
            "onset": melodies.onsets / QUARTER,
            "duration": melodies.durations / QUARTER,
            "pitch_bits": self.pitch,
            "duration_bits": self.duration,
            "pitch_entropy": self.entropy,
            "duration_entropy": self.duration_entropy,
            "source": notes.spread(melodies.each(lambda header: header.source).astype(object)),
            "bar": bars,
            "beat": beats,
            "onset_seconds": onset_seconds(melodies),
            "phrase": phrase_numbers(melodies) + 1,
            "learnt": notes.spread(self.learnt),
        }

    def to_pandas(self) -> "DataFrame":
        """The same table as `columns`."""
        from melodyfw.frames import data_frame

        return data_frame(self.columns())


def _bars_and_beats(melodies: Melodies) -> tuple[Floats, Floats]:
    """Each note's bar as a score numbers it, and its beat from 1. NaN where there is no metre."""
    numbers = np.full(len(melodies.onsets), np.nan)
    beats = np.full(len(melodies.onsets), np.nan)
    for row, melody in enumerate(melodies):
        if not melody.meter:
            continue
        notes = slice(melodies.offsets[row], melodies.offsets[row + 1])
        onsets = melodies.onsets[notes]
        bars = list(bars_of(melody, melody.end))
        starts = np.array([bar.start for bar in bars])
        beat_lengths = np.array([bar.meter.beat for bar in bars])
        places = np.searchsorted(starts, onsets, side="right") - 1
        numbers[notes] = places if has_pickup(melody) else places + 1
        beats[notes] = 1 + (onsets - starts[places]) / beat_lengths[places]
    return numbers, beats


def information_csv(results: Mapping[str, Information]) -> str:
    """A row for each model and each note."""
    rows: list[tuple[object, ...]] = []
    for label, information in results.items():
        columns = information.columns()
        if not rows:
            rows.append(("generator", *columns))
        cells = [_cells(name, column) for name, column in columns.items()]
        rows += [(label, *row) for row in zip(*cells, strict=True)]
    return csv_text(rows)


def _cells(name: str, column: Array) -> list[object]:
    if column.dtype == bool:
        return list(np.where(column, "true", "false").tolist())
    if column.dtype != float or name in _EXACT_COLUMNS:
        return list(column.tolist())
    known = ~np.isnan(column)
    cells = np.full(len(column), "", object)
    cells[known] = column[known].astype(int) if name == "bar" else column[known].round(_DECIMALS)
    return list(cells.tolist())


def distributions_csv(results: Mapping[str, Information]) -> str:
    """The same rows as `information_csv`, with a column for each MIDI number."""
    naming = ("melody", "source", "note", "pitch")

    def rows() -> Iterator[list[object]]:
        for label, information in results.items():
            assert information.distributions is not None
            columns = information.columns()
            names = zip(*(columns[name].tolist() for name in naming), strict=True)
            for name, probabilities in zip(names, information.distributions, strict=True):
                yield [label, *name, *(f"{one:.7g}" for one in probabilities.tolist())]

    headings = ["generator", *naming, *(f"p{pitch}" for pitch in range(PITCHES))]
    return csv_text(chain([headings], rows()))
