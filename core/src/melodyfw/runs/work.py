"""What a worker does with one chunk. It returns bytes, and needs no share of the run's disk."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.errors import at
from melodyfw.files import archive
from melodyfw.files.cells import quoted_cell
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Array, Floats
from melodyfw.plugins.specs import Format
from melodyfw.runs.moments import Moments
from melodyfw.runs.sampling import Chunk
from melodyfw.runs.scoring import Scorer


class Place(NamedTuple):
    """Chunk `number` of a set holds its melodies from `start` on."""

    label: str
    number: int
    start: int


class Output(NamedTuple):
    """Formats with their options, and how many melodies of each set to save in them."""

    formats: tuple[tuple[Format, Any], ...]
    save: int


class Result(NamedTuple):
    place: Place
    melodies: bytes
    scores: bytes
    """With the summary, for a run that is resumed."""
    summary: dict[str, Any]
    rows: bytes
    files: dict[str, bytes]


def process(place: Place, chunk: Chunk, scorer: Scorer, output: Output) -> Result:
    sample = chunk.make()
    melodies = sample.melodies
    scores = scorer(melodies)
    tallies = {"notes": len(melodies.pitches)} | {
        name: int(n) for name, n in sample.tallies.items()
    }
    if estimated := int(melodies.each(lambda header: header.key_estimated).sum()):
        tallies["keys estimated"] = estimated
    rows, moments = (
        _rows(place, melodies, scores),
        {name: Moments.of(one) for name, one in scores.items()},
    )
    summary = {
        "tallies": tallies,
        "moments": moments,
        "curves": dict(sample.curves),
        "bytes": len(rows),
    }
    stored = (
        archive.pack("melodies", melodies),
        archive.pack("scores", {"scores": scores, "summary": summary}),
    )
    return Result(place, *stored, summary, rows, _files(place, melodies, output))


def _rows(place: Place, melodies: Melodies, scores: dict[str, Floats]) -> bytes:
    """Lines of scores.csv. A melody goes by its name, or else by its number in the set."""
    names = melodies.each(lambda header: header.name and quoted_cell(header.name)).tolist()
    names = [name or str(number) for number, name in enumerate(names, place.start + 1)]
    return score_lines(place.label, names, scores.values())


def score_lines(lead: str, names: list[str], scores: Iterable[Floats]) -> bytes:
    columns = [[lead] * len(names), names, *(_numbers(column).tolist() for column in scores)]
    text = "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"
    return text.encode(errors="replace")


def _numbers(column: Floats) -> Array:
    """Scores repeat a great deal, so each distinct one is formatted once."""
    distinct, index = np.unique(column, return_inverse=True)
    texts = [f"{value:.12g}" if value == value else "" for value in distinct.tolist()]
    return np.array(texts, object)[index]


def _files(place: Place, melodies: Melodies, output: Output) -> dict[str, bytes]:
    files, digits = {}, max(3, len(str(output.save)))
    for row in range(min(len(melodies), output.save - place.start) if output.formats else 0):
        melody, number = melodies[row], place.start + row + 1
        melody = melody if melody.name else evolve(melody, name=f"{place.label} {number}")
        for spec, options in output.formats:
            assert spec.write
            name = f"{spec.name}/{place.label}/{number:0{digits}}{spec.suffixes[0]}"
            with at(name):
                files[name] = spec.load(spec.write)(melody, options)
    return files
