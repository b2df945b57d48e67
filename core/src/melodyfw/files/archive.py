"""Stored data: JSON with arrays, bytes and melodies inside it, in one npz file. Never pickle."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from melodyfw.errors import NotMusic, UserError
from melodyfw.files.locations import without_folders
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Header
from melodyfw.music.ragged import Array, offsets_of, ranks

FORMAT_VERSION = 1
_LARGE = 40_000_000
"""Bytes. Melodies beyond this are compressed, to stay within the limit for reading a file."""


def check_version(version: object) -> None:
    if version != FORMAT_VERSION:
        raise UserError(
            f"It is stored in format {version}, and this melodyfw reads {FORMAT_VERSION}. "
            "Upgrade melodyfw."
        )


def pack(kind: str, content: Any) -> bytes:
    buffer = io.BytesIO()
    save(buffer, kind, content)
    return buffer.getvalue()


def save(file: Path | BinaryIO, kind: str, content: Any, whole_paths: bool = False) -> None:
    """Stored things get shared, so melodies' sources lose their folders unless `whole_paths`."""
    arrays: dict[str, Any] = {}

    def store(array: Array) -> str:
        arrays[name := f"a{len(arrays)}"] = array
        return name

    def encode(value: Any) -> Any:
        if isinstance(value, Melodies):
            return {"$melodies": _columns(value)}
        if type(value) is Header:
            source = value.source if whole_paths else without_folders(value.source)
            return value.to_json() | {"source": source}
        if isinstance(value, bytes):
            return {"$bytes": store(np.frombuffer(value, np.uint8))}
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"a {type(value).__name__} is neither a plain value nor numbers")
        if value.dtype.kind == "i" and value.size > 1000:
            codes, size = ranks(value.ravel())
            if size <= 256:  # as with most of music: a byte for each, and a table
                table = np.empty(size, value.dtype)
                table[codes] = value.ravel()
                return {"$table": table, "codes": codes.astype(np.uint8).reshape(value.shape)}
        return {"$array": store(value)}

    text = json.dumps(content, default=encode)
    label = json.dumps({"kind": kind, "format": FORMAT_VERSION})
    size = len(text) + sum(array.nbytes for array in arrays.values())
    write = np.savez_compressed if kind == "melodies" and size > _LARGE else np.savez
    write(file, label=_bytes(label), content=_bytes(text), **arrays)


def unpack(kind: str, data: bytes | Path) -> Any:
    def decode(value: dict[str, Any]) -> Any:
        if "$array" in value:
            return arrays[value["$array"]]
        if "$bytes" in value:
            return arrays[value["$bytes"]].tobytes()
        if "$pairs" in value:  # a dict whose keys are not text
            return {_hashable(key): item for key, item in value["$pairs"]}
        if "$table" in value:
            return value["$table"][value["codes"]]
        return _melodies(**value["$melodies"]) if "$melodies" in value else value

    try:
        stream = io.BytesIO(data) if isinstance(data, bytes) else data.open("rb")
        with stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
            label = json.loads(arrays["label"].tobytes()) if "label" in arrays else {}
            if label.get("kind") != kind:
                raise NotMusic(f"It holds no melodyfw {kind}.")
            check_version(label["format"])
            return json.loads(arrays["content"].tobytes(), object_hook=decode)
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"{error.strerror or error}.") from None
    except Exception as error:
        raise UserError(f"It is damaged, or holds no melodyfw {kind} ({error}).") from None


def is_whole(kind: str, path: Path) -> bool:
    """Whether a file holds this kind of thing and passes its checksums. It decodes no content."""
    try:
        with zipfile.ZipFile(path) as parts, parts.open("label.npy") as part:
            label = json.loads(np.lib.format.read_array(part).tobytes())
            return label["kind"] == kind and parts.testzip() is None
    except Exception:  # zipfile and numpy have many ways to say that a file is damaged
        return False


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _bytes(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def _columns(melodies: Melodies) -> dict[str, Any]:
    return {
        "pitches": melodies.pitches,
        "durations": melodies.durations,
        "rests": melodies.rests(),
        "starts": melodies.by_melody(melodies.onsets).first(0),
        "lengths": melodies.lengths,
        "headers": melodies.headers,
        "header_index": melodies.header_index,
    }


def _melodies(
    pitches: Array,
    durations: Array,
    rests: Array,
    starts: Array,
    lengths: Array,
    headers: list[dict[str, Any]],
    header_index: Array,
) -> Melodies:
    offsets, elapsed = offsets_of(lengths), offsets_of(durations + rests)
    onsets = elapsed[:-1] + np.repeat(starts - elapsed[offsets[:-1]], lengths)
    parsed = tuple(map(Header.from_json, headers))
    return Melodies(pitches, onsets, durations, offsets, parsed, header_index)
