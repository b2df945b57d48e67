"""What a worker does with one chunk. It returns bytes, and needs no share of the run's disk."""

import math
from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import evolve

from melodyfw.errors import at
from melodyfw.files import archive
from melodyfw.files.cells import quoted_cell
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Floats
from melodyfw.plugins.protocols import Sample
from melodyfw.plugins.specs import Format
from melodyfw.runs.criteria import Scorer
from melodyfw.runs.limits import check_durations, check_readable, may_pass_limits, most_at_risk
from melodyfw.runs.moments import Moments
from melodyfw.runs.resolve import Plan
from melodyfw.runs.sets import REAL_LABEL, Chunk, MelodySet
from melodyfw.workers.pool import Jobs, in_order

Formats: TypeAlias = Sequence[tuple[Format, Any]]
"""Each with its options."""

_FEWEST_DIGITS = 3


class ChunkResult(NamedTuple):
    """All that the folder keeps of one chunk."""

    label: str
    number: int
    melodies: bytes
    scores: bytes
    """It holds the summary too, for a run that is resumed."""
    summary: dict[str, Any]
    """The chunk's tallies, moments and curves, and the number of bytes in `rows`."""
    rows: bytes
    """Its lines of scores.csv."""
    files: dict[str, bytes]
    """The melodies that are saved, by their paths within the folder."""


def chunk_results(
    plan: Plan,
    sets: Sequence[MelodySet],
    scorers: Mapping[str, Scorer],
    files_per_set: int,
    jobs: Jobs,
    skip: int,
) -> Generator[ChunkResult, None, None]:
    """The result of each chunk of each set, in order, after the first `skip` chunks."""
    tasks = []
    sizes = []
    chunks = [chunk for one in sets for chunk in one.chunks]
    for chunk in chunks[skip:]:
        scorer = scorers[chunk.label].per("melody")
        save = 0 if chunk.label == REAL_LABEL else files_per_set
        tasks.append(partial(process, chunk, scorer, plan.formats, save))
        sizes.append(chunk.count)
    doing = "Generating and scoring" if plan.request else "Scoring"
    return in_order(tasks, jobs, doing, sizes)


def process(chunk: Chunk, scorer: Scorer, formats: Formats, save: int) -> ChunkResult:
    """Makes and scores a chunk, and encodes those of its melodies among the set's first `save`."""
    sample = chunk.make()
    scores = scorer(sample.melodies)
    rows = _rows(chunk, sample.melodies, scores)
    summary = {
        "tallies": _tallies(sample),
        "moments": {name: Moments.of(column) for name, column in scores.items()},
        "curves": dict(sample.curves),
        "bytes": len(rows),
    }
    return ChunkResult(
        label=chunk.label,
        number=chunk.number,
        melodies=archive.pack("melodies", sample.melodies),
        scores=archive.pack("scores", {"scores": scores, "summary": summary}),
        summary=summary,
        rows=rows,
        files=_files(chunk, sample.melodies, formats, save),
    )


def _tallies(sample: Sample) -> dict[str, int]:
    tallies = {"notes": len(sample.melodies.pitches)}
    for name, count in sample.tallies.items():
        tallies[name] = int(count)
    estimated = int(sample.melodies.each(lambda header: header.key_estimated).sum())
    if estimated:
        tallies["keys estimated"] = estimated
    return tallies


def _rows(chunk: Chunk, melodies: Melodies, scores: dict[str, Floats]) -> bytes:
    """A melody goes by its name, or else by its number in the set."""
    names = melodies.each(lambda header: header.name and quoted_cell(header.name)).tolist()
    names = [name or str(number) for number, name in enumerate(names, chunk.start + 1)]
    return score_lines(chunk.label, names, scores.values())


def score_lines(first_cells: str, names: list[str], scores: Iterable[Floats]) -> bytes:
    """A line of CSV for each melody: `first_cells`, its name, and its score in each column."""
    columns = [[first_cells] * len(names), names, *map(_as_text, scores)]
    lines = map(",".join, zip(*columns, strict=True))
    return ("\n".join(lines) + "\n").encode(errors="replace")


def _as_text(scores: Floats) -> list[str]:
    """Scores repeat a great deal, so each distinct one is formatted once."""
    distinct, index = np.unique(scores, return_inverse=True)
    texts = ["" if math.isnan(value) else f"{value:.12g}" for value in distinct.tolist()]
    cells: list[str] = np.array(texts, object)[index].tolist()
    return cells


def _files(chunk: Chunk, melodies: Melodies, formats: Formats, save: int) -> dict[str, bytes]:
    count = min(len(melodies), save - chunk.start)
    if count <= 0 or not formats:
        return {}
    digits = max(_FEWEST_DIGITS, len(str(save)))
    numbers = range(chunk.start + 1, chunk.start + count + 1)
    saved = melodies[:count]
    named = [
        melody if melody.name else evolve(melody, name=f"{chunk.label} {number}")
        for number, melody in zip(numbers, saved, strict=True)
    ]
    files = {}
    for spec, options in formats:
        assert spec.write
        paths = [f"{spec.name}/{chunk.label}/{n:0{digits}}{spec.suffixes[0]}" for n in numbers]
        for path, melody in zip(paths, named, strict=True):
            with at(path):
                files[path] = spec.load(spec.write)(melody, options)
        for row in most_at_risk(saved, [len(files[path]) for path in paths]):
            with at(paths[row]):
                check_readable(spec, options, files[paths[row]])
    return files


def with_saving_checked(plan: Plan, sets: list[MelodySet], save: int) -> list[MelodySet]:
    """If melodies may be too long to save, makes each set's first chunk now and tries it.

    So the run is refused before it has a folder. The chunks are kept, and not made again.
    """
    specs = [spec for spec, _ in plan.formats]
    if not save or not plan.request or not may_pass_limits(plan.request, specs):
        return sets
    checked = []
    for one in sets:
        first, *others = one.chunks
        sample = first.make()
        with at(one.label):
            _try_saving(sample.melodies[:save], plan.formats)
        first = evolve(first, make=partial(_already_made, sample))
        checked.append(evolve(one, chunks=[first, *others]))
    return checked


def _try_saving(melodies: Melodies, formats: Formats) -> None:
    for spec, options in formats:
        assert spec.write
        check_durations(spec, melodies)
        if spec.read:
            for row in most_at_risk(melodies, melodies.lengths.tolist()):
                check_readable(spec, options, spec.load(spec.write)(melodies[row], options))


def _already_made(sample: Sample) -> Sample:
    return sample
