"""Writing files so that nothing is lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from melodyfw.errors import UserError
from melodyfw.files.sources import exists


def check_new(path: Path) -> None:
    if exists(path):
        raise UserError(f"{path} exists, and is never overwritten. Choose another name.")


def write_new(path: Path, data: bytes) -> None:
    """Leaves the whole file or none."""
    check_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    stream = path.open("xb")
    try:
        with stream:
            stream.write(data)
    except BaseException:
        path.unlink()
        raise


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
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def replace_text(path: Path, text: str) -> None:
    replace_bytes(path, text.encode(errors="replace"))
