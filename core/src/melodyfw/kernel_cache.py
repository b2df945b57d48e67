"""Where the machine code of a kernel is kept. Importing this module imports numba.

numba's own cache fails if no folder can be written, unpickles from a folder that anyone may have
written, and overlooks an edit to a kernel or a constant in another file. This one differs from it
in those three ways.
"""

import inspect
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, config
from platformdirs import user_cache_path

from melodyfw.files.cache import digest

_ROOT_USER = 0
_DIGEST_LENGTH = 16  # Windows limits the length of a path


def compile_lazily(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Gives numba's dispatcher for a function, with a cache if there is a safe place for one."""
    dispatcher: Any = numba.njit(**options)(function)
    if _cache_folder(inspect.getfile(function)) is not None:
        # This is all that `Dispatcher.enable_caching` does, with numba's own class.
        dispatcher._cache = _KernelCache(function)  # type: ignore[no-untyped-call]
    return dispatcher


def can_write(folder: str | Path) -> bool:
    """Whether a file can be made in the folder. On Windows, only trying tells."""
    if not os.access(folder, os.W_OK):
        return False
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def _cache_folder(source_file: str) -> Path | None:
    """The first safe folder that can be written, or else one that may have been filled earlier."""
    source = Path(source_file).absolute()
    if not source.is_file():  # a notebook's cell, or a member of a zip file
        return None
    read_only = None
    for candidate in _candidate_folders(source.parent):
        try:
            candidate.mkdir(mode=0o755, parents=True, exist_ok=True)
            folder = candidate.resolve()
            if _others_can_write(folder):
                continue
        except OSError:
            continue
        if can_write(folder):
            return folder
        if read_only is None:
            read_only = folder
    return read_only


def _candidate_folders(source_folder: Path) -> Iterator[Path]:
    """The places that numba documents, in its order."""
    name = f"{source_folder.name}_{digest(str(source_folder))[:_DIGEST_LENGTH]}"
    chosen = getattr(config, "CACHE_DIR", "")
    if chosen:
        yield Path(chosen, name)
    yield source_folder / "__pycache__"
    with suppress(RuntimeError):  # a container's user may have no home
        user_cache = user_cache_path("numba", appauthor=False)
        if user_cache.is_absolute():
            yield user_cache / name


def _others_can_write(folder: Path) -> bool:
    """Whether anyone but this user and root can write in the folder, or put another in its place.

    Windows has access lists in place of modes, and those are not examined.
    """
    if sys.platform == "win32":
        return False
    for path in (folder, *folder.parents):
        status = path.stat()
        if status.st_uid not in (_ROOT_USER, os.geteuid()):
            return True
        if path != folder and status.st_mode & stat.S_ISVTX:
            continue  # as in /tmp, where only its owner can move an entry
        if status.st_mode & stat.S_IWOTH:
            return True
        if status.st_mode & stat.S_IWGRP and not _is_own_group(status.st_gid):
            return True
    return False


def _is_own_group(group_id: int) -> bool:
    """Many Linux systems give each user a group of their own, which can write their folders."""
    import grp
    import pwd

    try:
        user = pwd.getpwuid(os.geteuid())
        group = grp.getgrgid(group_id)
    except KeyError:
        return False
    if user.pw_uid == _ROOT_USER:
        return False  # containers put arbitrary users in root's group
    return group.gr_name == user.pw_name and set(group.gr_mem) <= {user.pw_name}


@cache
def _source_digest(module_name: str, source_file: str) -> str:
    """Covers the whole package, since a kernel holds the kernels and constants that it uses."""
    package = sys.modules.get(module_name.partition(".")[0])
    files = {Path(source_file)}
    for folder in getattr(package, "__path__", ()):
        files.update(path for path in Path(folder).rglob("*.py") if path.is_file())
    return digest(*(path.read_bytes() for path in sorted(files)))[:_DIGEST_LENGTH]


class _Locator:
    """Follows the interface of numba's cache locators."""

    def __init__(self, function: Callable[..., Any], source_file: str) -> None:
        self._py_file = source_file  # numba names it in warnings
        self._line = function.__code__.co_firstlineno
        self._digest = _source_digest(function.__module__, source_file)

    @classmethod
    def from_function(cls, function: Callable[..., Any], source_file: str) -> "_Locator":
        return cls(function, source_file)

    def get_cache_path(self) -> str:
        return str(_cache_folder(self._py_file))

    def ensure_cache_path(self) -> None:
        """The folder was made when it was chosen."""

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        """With the digest in a file's name, a save that is cut short cannot expose older code."""
        return f"{self._line}.{self._digest}"


class _CacheImplementation(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


class _KernelCache(caching.FunctionCache):
    _impl_class: Any = _CacheImplementation

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """A cache that cannot be written only costs time."""
        with suppress(OSError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
            self._remove_stale_files()

    def _remove_stale_files(self) -> None:
        kernel_name = self._impl.filename_base.rpartition("-")[0]
        current_digest = str(self._impl.locator.get_source_stamp())
        for path in Path(self.cache_path).glob(f"{kernel_name}-*.nb[ic]"):
            if current_digest not in path.name:
                path.unlink()
