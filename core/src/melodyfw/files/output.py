"""Writing files so that nothing is lost."""

from pathlib import Path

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


def replace_text(path: Path, text: str) -> None:
    """Leaves the old file or the new one, never half of either."""
    draft = path.with_name(f"{path.name}.partial")
    draft.write_text(text, "utf-8", errors="replace", newline="")
    draft.replace(path)
