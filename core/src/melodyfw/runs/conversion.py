"""Writes melodies in another format."""

import logging
import math
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from melodyfw.errors import UserError, at, listed
from melodyfw.files.corpus import MAX_BYTES
from melodyfw.files.output import check_new, write_all_new
from melodyfw.music.batch import Melodies
from melodyfw.plugins.specs import Format
from melodyfw.runs.experiment import safe_label
from melodyfw.runs.limits import check_durations, check_readable, place_of, unusual
from melodyfw.runs.setup import Setup
from melodyfw.workers.pool import in_order

_PART_FILL = 0.9
"""The share of the limit that each part aims at, since melodies differ in size."""


def target_format(setup: Setup, target: Path) -> tuple[Format, Any]:
    """The format that is named, or else the one that the target's suffix stands for."""
    writers = [spec for spec in setup.registry.all(Format) if spec.write]
    by_suffix = [spec.name for spec in writers if target.suffix.lower() in spec.suffixes]
    for spec in writers:
        if target.suffix.lower() in spec.only_read:
            raise UserError(
                f"{target.suffix} files are only read. Write {spec.suffixes[0]} instead."
            )
    names = setup.experiment.format or by_suffix[:1]
    if not names:
        known = " ".join(spec.suffixes[0] for spec in writers)
        raise UserError(f"End {target} in one of {known}, or for a folder give --format.")
    if len(names) > 1 or (by_suffix and names[0] not in by_suffix):
        raise UserError(f"{target} cannot be written as {listed(names)}.")
    return setup.writer(names[0])


def write_melodies(
    melodies: Melodies, target: Path, spec: Format, options: Any, jobs: int | None
) -> list[Path]:
    """One file if it can hold them all, or else numbered files: all of them, or none."""
    check_durations(spec, melodies)
    is_file = target.suffix.lower() in spec.suffixes
    if is_file and len(melodies) > 1 and spec.write_many:
        return _write_together(melodies, target, spec, options)
    names = melodies.each(lambda header: safe_label(header.name))
    stems = [f"{number}-{name}" for number, name in zip(_numbers(len(names)), names, strict=True)]
    if not is_file:
        paths = [target / f"{stem}{spec.suffixes[0]}" for stem in stems]
    elif len(stems) > 1:
        paths = [target.with_stem(f"{target.stem}-{stem}") for stem in stems]
    else:
        paths = [target]
    tasks = [partial(_encode, melodies[row : row + 1], spec, options) for row in range(len(paths))]
    with closing(in_order(tasks, jobs, "Writing")) as contents:
        write_all_new(paths, contents)
    return paths


def _numbers(count: int) -> list[str]:
    """From 1 to `count`, padded so that they sort."""
    return [str(number).zfill(len(str(count))) for number in range(1, count + 1)]


def _write_together(melodies: Melodies, target: Path, spec: Format, options: Any) -> list[Path]:
    check_new(target)
    for row in np.flatnonzero(unusual(melodies)).tolist():
        _encode(melodies[row : row + 1], spec, options)
    contents = _readable_parts(melodies, spec, options)
    paths = [target]
    if len(contents) > 1:
        paths = [target.with_stem(f"{target.stem}-{number}") for number in _numbers(len(contents))]
    write_all_new(paths, contents)
    if len(paths) > 1:
        logging.getLogger("melodyfw").warning(
            "One file would be too large to read again, so the melodies are in %s to %s.",
            paths[0],
            paths[-1],
        )
    return paths


def _readable_parts(melodies: Melodies, spec: Format, options: Any) -> list[bytes]:
    """The content of one file, or of several if one would be over the limit for reading."""
    assert spec.write_many
    data = spec.load(spec.write_many)(melodies, options)
    if len(data) <= MAX_BYTES or len(melodies) == 1 or not spec.read:
        return [data]
    count = min(math.ceil(len(data) / (_PART_FILL * MAX_BYTES)), len(melodies))
    del data
    return [
        part
        for rows in np.array_split(np.arange(len(melodies)), count)
        for part in _readable_parts(melodies[rows], spec, options)
    ]


def _encode(melodies: Melodies, spec: Format, options: Any) -> bytes:
    assert spec.write
    with at(place_of(melodies, 0)):
        data = bytes(spec.load(spec.write)(melodies[0], options))
        if unusual(melodies)[0]:
            check_readable(spec, options, data)
    return data
