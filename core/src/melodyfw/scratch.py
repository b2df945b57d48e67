"""Hidden folders for temporary files, which a later process removes if their owner is killed.

The owner holds a lock in its folder. The system frees the lock when the process ends, however it
ends, so a folder whose lock is free has been abandoned.
"""

import json
import os
import secrets
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_PREFIX = ".melodyfw-scratch-"
_LOCK = "lock"
_PROVISIONAL = "provisional.json"


def take_lock(path: Path) -> sqlite3.Connection | None:
    """Locks a file until the result is closed. None means that someone else holds the lock.

    SQLite's is the standard library's one portable lock that ends with its process. On a file
    system that has no locks, the result holds none and is not `in_transaction`.
    """
    lock = sqlite3.connect(path, timeout=0, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            lock.close()
            return None
    return lock


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder, inside `parent` or else private in the system's temporary folder."""
    top, lock = _claim(parent)
    try:
        (top / "files").mkdir()
        yield top / "files"
    finally:
        _remove(top, lock)


@contextmanager
def provisional(scratch: Path, drafts: Mapping[Path, Path]) -> Iterator[None]:
    """Unless the block ends well, the files that it publishes go when `scratch` goes.

    `drafts` gives the draft of each path to be published. A file that has been changed since, or
    that someone else put there, is left alone.
    """
    record = scratch.with_name(_PROVISIONAL)
    identities = {
        os.path.relpath(path, record.parent): _identity(draft) for path, draft in drafts.items()
    }
    record.write_text(json.dumps(identities), "utf-8")
    yield
    record.unlink()


def remove_abandoned(parent: Path | None = None) -> None:
    """Removes the scratch folders of dead processes from `parent`, or the system's folder."""
    with suppress(OSError):
        for top in list(_or_temporary(parent).glob(f"{_PREFIX}*")):
            with suppress(OSError, sqlite3.Error):
                _remove_if_abandoned(top)


def _or_temporary(parent: Path | None) -> Path:
    return parent or Path(tempfile.gettempdir())


def _claim(parent: Path | None) -> tuple[Path, sqlite3.Connection]:
    """Until it is locked, a new folder looks abandoned. If it is removed, another is made."""
    while True:
        top = _or_temporary(parent).absolute() / f"{_PREFIX}{secrets.token_hex(8)}"
        top.mkdir(mode=0o777 if parent else 0o700)
        try:
            (top / _LOCK).touch()
            lock = take_lock(top / _LOCK)
        except (OSError, sqlite3.Error):
            if not top.exists():
                continue
            shutil.rmtree(top, ignore_errors=True)
            raise
        if lock and (top / _LOCK).exists():
            return top, lock
        if lock:
            lock.close()


def _remove_if_abandoned(top: Path) -> None:
    if top.is_symlink() or (os.name == "posix" and top.stat().st_uid != os.getuid()):
        return
    names = [path.name for path in top.iterdir()]
    if not names:
        top.rmdir()
    elif _LOCK not in names:  # its removal was cut short
        shutil.rmtree(top)
    else:
        lock = take_lock(top / _LOCK)
        if lock and lock.in_transaction:
            _remove(top, lock)
        elif lock:
            lock.close()


def _remove(top: Path, lock: sqlite3.Connection) -> None:
    with closing(lock):
        _withdraw_provisional(top)
        shutil.rmtree(top, ignore_errors=True)
    if os.name == "nt":  # which cannot remove the lock while it is open
        shutil.rmtree(top, ignore_errors=True)


def _withdraw_provisional(top: Path) -> None:
    try:
        identities = json.loads((top / _PROVISIONAL).read_bytes())
    except (OSError, ValueError):  # nothing is published until the record is whole
        return
    for name, identity in identities.items():
        with suppress(OSError):
            if _identity(top / name) == identity:
                (top / name).unlink()


def _identity(path: Path) -> list[int]:
    status = path.lstat()
    return [status.st_ino, status.st_size, status.st_mtime_ns]
