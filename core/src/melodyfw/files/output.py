"""Writing files so that nothing is lost."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from melodyfw.errors import UserError
from melodyfw.files.sources import exists
from melodyfw.scratch import provisional, remove_abandoned, scratch_folder


def check_new(*paths: Path) -> None:
    """Refuses paths that are taken, after clearing what a killed writer left in their folders."""
    for folder in {path.parent for path in paths}:
        remove_abandoned(folder)
    for path in paths:
        if exists(path):
            raise _taken(path)


def _taken(path: Path) -> UserError:
    return UserError(f"{path} exists, and is never overwritten. Choose another name.")


def write_new(path: Path, data: bytes) -> None:
    """Leaves the whole file or none, and never overwrites."""
    write_all_new([path], [data])


def write_all_new(paths: Sequence[Path], contents: Iterable[bytes]) -> None:
    """Writes new files in one folder: all of them or none. It never overwrites.

    They are drafted in a hidden folder. One file, or a new folder, then appears in a single step.
    No system can add several files to an existing folder in one step, so if the process is killed
    in that moment, the next to write there withdraws those that had appeared.
    """
    check_new(*paths)
    folder = Path(os.path.realpath(paths[0].parent))
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if nearest != folder:
        remove_abandoned(nearest)
    try:
        with scratch_folder(nearest) as scratch:
            for path, data in zip(paths, contents, strict=True):
                (scratch / path.name).write_bytes(data)
            if nearest == folder or not _publish_folder(scratch, folder):
                _publish_files(scratch, folder, [path.name for path in paths])
    except OSError as error:
        if error.filename and Path(error.filename).is_relative_to(nearest):
            error.filename = str(paths[0])  # the user knows nothing of its draft
        raise


def _publish_folder(scratch: Path, folder: Path) -> bool:
    """False if another process has made the folder in the meantime."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists():
        return False
    try:
        scratch.rename(folder)
    except OSError:
        if folder.is_dir():
            return False
        raise
    return True


def _publish_files(scratch: Path, folder: Path, names: Sequence[str]) -> None:
    drafts = {folder / name: scratch / name for name in names}
    if len(drafts) == 1:
        _publish_file(scratch / names[0], folder / names[0])
        return
    with provisional(scratch, drafts):
        for path, draft in drafts.items():
            _publish_file(draft, path)


def _publish_file(draft: Path, path: Path) -> None:
    """Linking, unlike renaming, fails if the name is taken. FAT and some shares have no links."""
    with suppress(OSError):
        path.hardlink_to(draft)
        return
    if exists(path):
        raise _taken(path)
    draft.rename(path)


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Leaves the old file or the new one, never half of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.partial")
    try:
        with draft.open("wb") as file:
            yield file
        try:
            draft.replace(path)
        except PermissionError:  # as on Windows, while a spreadsheet shows the file
            raise UserError(f"{path} cannot be replaced. If it is open, close it first.") from None
    finally:
        draft.unlink(missing_ok=True)


def replace_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def replace_text(path: Path, text: str) -> None:
    replace_bytes(path, text.encode(errors="replace"))
