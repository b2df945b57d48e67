"""Writes melodies in another format."""

from functools import partial
from pathlib import Path
from typing import Any

from melodyfw.errors import UserError, at, listed
from melodyfw.files.output import check_new, write_new
from melodyfw.music.batch import Melodies
from melodyfw.plugins.specs import Format
from melodyfw.runs.experiment import safe_label
from melodyfw.runs.setup import Setup
from melodyfw.workers.pool import in_order


def target_format(setup: Setup, target: Path) -> tuple[Format, Any]:
    """The format that is named, or else the one that the target's suffix stands for."""
    writers = [spec for spec in setup.registry.all(Format) if spec.write]
    by_suffix = [spec.name for spec in writers if target.suffix.lower() in spec.suffixes]
    for spec in writers:
        if target.suffix.lower() in spec.only_read:
            raise UserError(
                f"{target.suffix} files are only read. Write {spec.suffixes[0]} instead."
            )
    if not (names := setup.experiment.format or by_suffix[:1]):
        known = " ".join(spec.suffixes[0] for spec in writers)
        raise UserError(f"End {target} in one of {known}, or for a folder give --format.")
    if len(names) > 1 or (by_suffix and names[0] not in by_suffix):
        raise UserError(f"{target} cannot be written as {listed(names)}.")
    return setup.writer(names[0])


def write_melodies(
    melodies: Melodies, target: Path, spec: Format, options: Any, jobs: int | None
) -> list[Path]:
    """One file if the format can hold them all; otherwise numbered files. Overwrites nothing."""
    is_file = target.suffix.lower() in spec.suffixes
    if is_file and len(melodies) > 1 and spec.write_many:
        write_new(target, spec.load(spec.write_many)(melodies, options))
        return [target]
    names = melodies.each(lambda header: safe_label(header.name))
    stems = [f"{number:0{len(str(len(names)))}}-{name}" for number, name in enumerate(names, 1)]
    if not is_file:
        paths = [target / f"{stem}{spec.suffixes[0]}" for stem in stems]
    else:
        paths = [target.with_stem(f"{target.stem}-{stem}") for stem in stems]
        paths = paths if len(paths) > 1 else [target]
    for path in paths:
        check_new(path)
    tasks = [partial(_encode, melodies[row : row + 1], spec, options) for row in range(len(paths))]
    for path, data in zip(paths, in_order(tasks, jobs, "Writing"), strict=True):
        write_new(path, data)
    return paths


def _encode(melodies: Melodies, spec: Format, options: Any) -> bytes:
    assert spec.write
    with at(melodies.headers[0].source):
        return bytes(spec.load(spec.write)(melodies[0], options))
