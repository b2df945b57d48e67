"""From what a user names (files, folders, globs, built-in corpora) to the files to read."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from melodyfw.errors import UserError, unknown
from melodyfw.files.chunks import check_chunks, chunk_path, read_manifest
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Corpus

BUILTIN = "builtin:"
"""Before a corpus's name, keeps a file or folder of that name from being read in its place."""


class Found(NamedTuple):
    path: str
    shown: str
    named: bool
    """Asked for by name, as opposed to lying in a folder or matching a glob."""


def is_glob(source: str) -> bool:
    return bool(re.search(r"[*?\[]", source))


def is_run(folder: str | Path) -> bool:
    return all(Path(folder, name).is_file() for name in ("manifest.json", "experiment.toml"))


def exists(source: str | Path) -> bool:
    return os.path.lexists(source)


def pinned(source: str) -> str:
    """The source, written so that it means the same from any folder."""
    if exists(source := os.path.expanduser(source)):  # noqa: PTH111 - as in find_files
        return str(Path(source).absolute())
    if is_glob(source):
        return str(Path(glob.escape(str(Path.cwd())), source))
    return BUILTIN + source if re.fullmatch(r"[\w-]+", source) else source


def find_files(source: str, registry: Registry) -> Iterator[Found]:
    """The files that a path, a glob or a corpus's name stands for, in order."""
    source = os.path.expanduser(source)  # noqa: PTH111 - Path would turn "" into "."
    if exists(source):
        yield from _walk(source, named=True)
        return
    name, _, part = source.removeprefix(BUILTIN).partition(":")
    names = [spec.name for spec in registry.all(Corpus)]
    if name in names:
        for path in registry.get(Corpus, name).paths(part):
            yield Found(str(path), f"{name}:{path.name}" if part else name, named=True)
    elif is_glob(source):
        if not (matches := glob.glob(source, recursive=True)):  # noqa: PTH207 - may be absolute
            raise UserError(f"No file matches {source}.")
        for match in sorted(matches, key=_natural):
            yield from _walk(match, named=False)
    elif re.fullmatch(r"[\w-]+", name):
        raise UserError(f"There is no file or folder {name}. {unknown('corpus', name, names)}")
    else:
        raise UserError(f"There is no file or folder {source!r}.")


def _walk(top: str, named: bool) -> Iterator[Found]:
    """Passes over hidden files, and over runs, so that generated melodies are never learnt."""
    if not Path(top).is_dir():
        yield Found(top, top, named)
        return
    if is_run(top):  # not its corpus, nor its saved files over again
        yield from _run_chunks(Path(top))
        return
    seen = set()
    failures: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=failures.append, followlinks=True):
        if (real := os.path.realpath(folder)) in seen or (folder != top and is_run(folder)):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted((name for name in folders if name[0] != "."), key=_natural)
        for name in sorted((name for name in names if name[0] != "."), key=_natural):
            path = f"{folder.rstrip(os.sep)}{os.sep}{name}"
            yield Found(path, path, named=False)
    yield from (Found(error.filename, error.filename, named=True) for error in failures)


def _run_chunks(run: Path) -> Iterator[Found]:
    """The chunks that a run's manifest lists, less the held-out real tunes. All must be whole."""
    if not exists(run / "scores.csv"):
        raise UserError(f"The run in {run} did not finish.")
    if exists(run / "cells"):
        raise UserError(f"{run} is a sweep. Name one of its runs, in {run / 'cells'}.")
    manifest = read_manifest(run)
    check_chunks(run, manifest)
    for label, about in sorted(manifest["sets"].items()):
        if "real" in about:
            continue
        for number in range(len(about["chunks"])):
            path = str(chunk_path(run, label, number))
            yield Found(path, path, named=True)


def _natural(name: str) -> str:
    """Sorts tune2 before tune10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name) + f"\0{name}"
