"""What a worker does with one chunk. It returns bytes, and needs no share of the run's disk."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.errors import at
from melodyfw.files import archive
from melodyfw.files.cells import quoted_cell
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Array, Floats
from melodyfw.plugins.protocols import Sample
from melodyfw.plugins.specs import Format
from melodyfw.runs.limits import check_durations, check_readable, most_at_risk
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
    count = min(len(melodies), output.save - place.start)
    if count <= 0 or not output.formats:
        return {}
    digits = max(3, len(str(output.save)))
    numbers = range(place.start + 1, place.start + count + 1)
    saved = melodies[:count]
    tunes = [
        melody if melody.name else evolve(melody, name=f"{place.label} {number}")
        for number, melody in zip(numbers, saved, strict=True)
    ]
    files = {}
    for spec, options in output.formats:
        assert spec.write
        names = [f"{spec.name}/{place.label}/{n:0{digits}}{spec.suffixes[0]}" for n in numbers]
        for name, melody in zip(names, tunes, strict=True):
            with at(name):
                files[name] = spec.load(spec.write)(melody, options)
        for row in most_at_risk(saved, [len(files[name]) for name in names]):
            with at(names[row]):
                check_readable(spec, options, files[names[row]])
    return files


def rehearsed(label: str, chunk: Chunk, output: Output) -> Chunk:
    """Makes a set's first chunk now, and raises what saving its largest melodies would raise."""
    sample = chunk.make()
    saved = sample.melodies[: output.save]
    for spec, options in output.formats:
        assert spec.write
        with at(label):
            check_durations(spec, saved)
            for row in most_at_risk(saved, saved.lengths.tolist()) if spec.read else ():
                check_readable(spec, options, spec.load(spec.write)(saved[row], options))
    return Chunk(chunk.count, partial(_already_made, sample))


def _already_made(sample: Sample) -> Sample:
    return sample
