"""Keeps what was read, under a digest of the files' content and of the code that read them."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.scratch import remove_abandoned, scratch_folder


def digest(*parts: bytes | str) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogatepass")
        hashed.update(len(data).to_bytes(8) + data)
    return hashed.hexdigest()


@cache
def code_digest(module: str) -> str | None:
    """Changes whenever the module's package is edited or reinstalled. None if it has no files."""
    package = module.partition(".")[0]
    spec = None if package == "__main__" else find_spec(package)
    if not spec or not spec.origin:
        return None
    paths = [spec.origin]
    for root in spec.submodule_search_locations or ():
        paths += [f"{folder}/{name}" for folder, _, names in os.walk(root) for name in names]
    stats = map(os.stat, sorted(path for path in paths if path.endswith((".py", ".json"))))
    return digest(*(f"{stat.st_mtime_ns} {stat.st_size}" for stat in stats))


def fetch(key: str) -> Any:
    with suppress(UserError, OSError):
        return archive.unpack("reading", _folder() / key)
    return None


def keep(key: str, content: Any) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError):
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _tidy_once(_folder())
        with scratch_folder(_folder()) as scratch:
            with (scratch / key).open("wb") as draft:
                archive.save(draft, "reading", content, whole_paths=True)
            (scratch / key).replace(_folder() / key)


def remove_abandoned_drafts() -> None:
    """Removes what killed processes were adding to the cache."""
    with suppress(OSError):
        remove_abandoned(_folder())


@cache
def _tidy_once(folder: Path) -> None:
    """Once in a process is enough, and listing a large cache takes time."""
    remove_abandoned(folder)


def _folder() -> Path:
    if chosen := os.environ.get("MELODYFW_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    with suppress(RuntimeError):
        folder = user_cache_path("melodyfw")
        if folder.is_absolute():
            return folder
    raise FileNotFoundError("The user has no home folder.")
