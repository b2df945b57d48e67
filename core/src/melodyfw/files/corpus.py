"""Reads many files into one batch. A bad file or tune is skipped and named, never fatal."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve, field, frozen

from melodyfw.errors import NotMusic, UserError, at, counted
from melodyfw.files import cache
from melodyfw.files.repairs import notice_of
from melodyfw.files.sources import Found, find_files
from melodyfw.music.batch import Melodies
from melodyfw.music.keyfinding import with_keys
from melodyfw.music.melody import Header, Melody
from melodyfw.music.time import QUARTER
from melodyfw.plugins.protocols import File, Skipped
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Format
from melodyfw.workers.pool import in_order

MAX_BYTES = 50_000_000
MAX_NOTES = 100_000
MAX_QUARTERS = 100_000
_WORTH_KEEPING = 0.01  # seconds of reading
_MOST_KEPT = 200_000  # melodies; storing more headers would double the memory that reading takes
_MELODIES_AT_ONCE = 1000


class Unavailable(UserError):
    """A reader lacks something outside the file, such as a program. This is never cached."""


@frozen
class Reading:
    """What was read, what could not be, and the files that are not music."""

    melodies: Melodies
    skipped: tuple[Skipped, ...] = ()
    ignored: tuple[Skipped, ...] = ()
    cacheable: bool = field(default=True, kw_only=True, eq=False, repr=False)
    """False if another attempt on the same files might read more."""
    told: set[str] = field(factory=set, kw_only=True, eq=False, repr=False)
    """Notices of repairs that the user has had. The readings of one command share them."""

    def required(self, sources: Sequence[str]) -> Melodies:
        """The melodies, with warnings of skips and doubtful repairs; an error if there are none."""
        if not len(self.melodies):
            reasons = _listed(self.skipped or self.ignored) or " It holds no files."
            raise UserError(f"No melody could be read from {', '.join(sources)}.{reasons}")
        if self.skipped:
            logging.getLogger("melodyfw").warning(
                "Skipped %s:%s", counted(len(self.skipped), "item"), _listed(self.skipped)
            )
        notice = notice_of(self.melodies)
        if notice and notice not in self.told:
            self.told.add(notice)
            logging.getLogger("melodyfw").warning("%s", notice)
        return self.melodies


def _listed(skipped: Sequence[Skipped], most: int = 10) -> str:
    more = f"\n  and {len(skipped) - most:,} more; melodyfw inspect lists them all."
    lines = "".join(f"\n  {source}: {reason}" for source, reason in skipped[:most])
    return lines + (more if len(skipped) > most else "")


class _Reader(NamedTuple):
    spec: Format
    options: Any
    identity: str | None
    """Stands for the code and its options in cache keys."""


def read_corpus(
    sources: Iterable[str],
    registry: Registry,
    options_of: Callable[[Format], Any],
    jobs: int | None = None,
) -> Reading:
    readers: dict[str, list[_Reader]] = {}
    for spec in sorted(registry.all(Format), key=lambda spec: not spec.companions):
        for suffix in spec.suffixes if spec.read else ():
            readers.setdefault(suffix, []).append(_reader(spec, options_of(spec)))
    files = {
        os.path.abspath(found.path): found  # noqa: PTH100 - a tenth of pathlib's time
        for source in sources
        for found in _without_variants(list(find_files(source, registry)), readers)
    }
    tasks, sizes, keys = [], [], []
    for found in files.values():
        try:
            reader, file = _open(found, readers)
            beside = (
                part for name, other in file.companions.items() for part in (name, other.data)
            )
            key = reader.identity and cache.digest(reader.identity, file.suffix, file.data, *beside)
            tasks.append(partial(_read_file, found, reader, file, key))
            sizes.append(len(file.data) + 1)
        except UserError as error:
            key = str(error)
            tasks.append(partial(_placed, found, _refusal(error)))
            sizes.append(0)
        keys.append(key and f"{found.shown} {found.named} {key}")

    def read_all() -> Reading:
        readings = list(in_order(tasks, jobs, f"Reading {counted(len(tasks), 'file')}", sizes))
        return Reading(
            with_keys(Melodies.join([reading.melodies for reading in readings])),
            tuple(item for reading in readings for item in reading.skipped),
            tuple(item for reading in readings for item in reading.ignored),
            cacheable=all(reading.cacheable for reading in readings),
        )

    return _cached(cache.digest(*map(str, keys)) if all(keys) else None, read_all)


def read_in_memory(file: File, name: str, spec: Format, options: Any) -> Melodies:
    """The melodies of a file that is on no disk, under the same rules as one called `name`."""
    reader = _Reader(spec, options, identity=None)
    reading = _read_file(Found(name, name, named=True), reader, file, key=None)
    return with_keys(reading.required([name]))


def _reader(spec: Format, options: Any) -> _Reader:
    code = spec.read
    module = code.partition(":")[0] if isinstance(code, str) else code.__module__
    digests = cache.code_digest("melodyfw"), cache.code_digest(module)
    return _Reader(spec, options, digests[1] and f"{digests} {spec.name} {options!r}")


def _without_variants(files: list[Found], readers: dict[str, list[_Reader]]) -> list[Found]:
    """Passes over the folders that hold other versions of one of these files."""
    passed_over: set[str] = set()
    for found in files:
        for reader in readers.get(_suffix(found.path), ()):
            if reader.spec.variants and _claims(reader.spec, found.path):
                folder = Path(found.path).parent
                passed_over.update(str(folder / name) for name in reader.spec.variants)
    if not passed_over:
        return files
    return [
        found
        for found in files
        if found.named or passed_over.isdisjoint(map(str, Path(found.path).parents))
    ]


def _suffix(path: str) -> str:
    name = os.path.basename(path)  # noqa: PTH119 - a tenth of pathlib's time
    return name[name.rfind(".") :].lower() if "." in name else ""


def _claims(spec: Format, path: str) -> bool:
    """Whether a format reads this file, given that it reads files with its suffix."""
    if not spec.companions:
        return True
    folder = os.path.dirname(path) or "."  # noqa: PTH120 - a tenth of pathlib's time
    return os.path.lexists(f"{folder}/{spec.companions[0]}") and _is_main_file(Path(path))


def _open(found: Found, readers: dict[str, list[_Reader]]) -> tuple[_Reader, File]:
    suffix = _suffix(found.path)
    for reader in readers.get(suffix, ()):
        if not _claims(reader.spec, found.path):
            continue
        companions = {}
        for name in reader.spec.companions:
            path = Path(found.path).with_name(name)
            if path.exists():
                with at(name):
                    companions[name] = File(_content(str(path)))
        return reader, File(_content(found.path), suffix, companions)
    known = " ".join(sorted(readers))
    raise NotMusic(f"No installed format reads {suffix or 'such'} files, only {known}.")


def _is_main_file(path: Path) -> bool:
    """A folder's companions belong to the file named after it, or to the only one of its type."""
    alike = [other for other in path.parent.iterdir() if other.suffix == path.suffix]
    return path.stem == path.absolute().parent.name or len(alike) == 1


def _content(path: str) -> bytes:
    try:
        if not os.path.isfile(path):  # noqa: PTH113 - opening a pipe would wait for ever
            raise UserError("It is not a regular file, or its link is broken.")
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            if not (size := os.fstat(stream.fileno()).st_size):
                raise UserError("The file is empty.")
            if size > MAX_BYTES:
                raise UserError(f"The file is larger than the limit, {MAX_BYTES:,} bytes.")
            return stream.read()
    except OSError as error:
        raise UserError(f"{error.strerror}.") from None


def _cached(key: str | None, read: Callable[[], Reading]) -> Reading:
    if key and (stored := cache.fetch(key)):
        melodies, *lists = stored
        return Reading(melodies, *(tuple(Skipped(*item) for item in items) for items in lists))
    began = time.monotonic()
    reading = read()
    is_worth_keeping = time.monotonic() - began > _WORTH_KEEPING
    if key and reading.cacheable and is_worth_keeping and len(reading.melodies) <= _MOST_KEPT:
        cache.keep(key, [reading.melodies, reading.skipped, reading.ignored])
    return reading


def _read_file(found: Found, reader: _Reader, file: File, key: str | None) -> Reading:
    assert reader.spec.read
    read = reader.spec.load(reader.spec.read)

    def parse() -> Reading:
        try:
            return _gathered(read(file, reader.options))
        except UserError as error:
            return _refusal(error)

    try:
        return _placed(found, _cached(key, parse))
    except Exception as error:
        reason = f"The {reader.spec.name} reader failed on it ({type(error).__name__}: {error})."
        return _placed(found, _refusal(UserError(reason)))


def _gathered(given: Melodies | Iterable[Melody | Melodies | Skipped]) -> Reading:
    """Packs single melodies into batches as they come, since those take far less memory."""
    items = map(_within_limits, [given] if isinstance(given, Melodies) else given)
    batches: list[Melodies] = []
    skipped: list[Skipped] = []
    while some := list(islice(items, _MELODIES_AT_ONCE)):
        batches += [item for item in some if isinstance(item, Melodies)]
        batches.append(Melodies.of(item for item in some if isinstance(item, Melody)))
        skipped += [item for item in some if isinstance(item, Skipped)]
    melodies = Melodies.join([batch for batch in batches if len(batch)])
    if not len(melodies) and not skipped:
        raise UserError("It holds no notes.")
    return Reading(melodies, tuple(skipped))


def _within_limits(item: Melody | Melodies | Skipped) -> Melody | Melodies | Skipped:
    if isinstance(item, Melody):
        if not item.notes:
            return Skipped(item.source, "It holds no notes.")
        if len(item.notes) > MAX_NOTES or item.end > MAX_QUARTERS * QUARTER:
            limits = f"{MAX_NOTES:,} notes or {MAX_QUARTERS:,} quarter notes"
            return Skipped(item.source, f"It is longer than the limit of {limits}.")
    return item


def _refusal(error: UserError) -> Reading:
    refused = (Skipped("", str(error)),)
    if isinstance(error, NotMusic):
        return Reading(Melodies.of([]), ignored=refused)
    return Reading(Melodies.of([]), refused, cacheable=not isinstance(error, Unavailable))


def _placed(found: Found, reading: Reading) -> Reading:
    """Readers know only a file's content. This adds where it lies."""
    stem, several = Path(found.path).stem, len(reading.melodies) + len(reading.skipped) > 1

    def source(inside: str) -> str:
        return f"{found.shown}, {inside}" if inside and several else found.shown

    def header(old: Header) -> Header:
        name = old.name or (f"{stem} {old.source}".strip() if several else stem)
        return evolve(old, name=name, source=source(old.source))

    skipped, ignored = (
        tuple(Skipped(", ".join(filter(None, (found.shown, inside))), why) for inside, why in items)
        for items in (reading.skipped, reading.ignored)
    )
    melodies = reading.melodies.with_headers(header)
    if found.named:
        return Reading(melodies, skipped + ignored, cacheable=reading.cacheable)
    return Reading(melodies, skipped, ignored, cacheable=reading.cacheable)
