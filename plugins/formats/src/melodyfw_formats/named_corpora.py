"""The collections that come with music21, found without importing it."""

import logging
from importlib.util import find_spec
from pathlib import Path

from melodyfw import UserError
from melodyfw.errors import unknown

_SUFFIXES = (".abc", ".krn", ".musicxml", ".mxl", ".xml")


def collection_paths(name: str) -> list[Path]:
    """`name` is a collection, or the start of file names in one, as in essenFolksong/kinder."""
    spec = find_spec("music21")
    root = Path(spec.origin if spec and spec.origin else "music21").parent / "corpus"
    collection, _, start = name.partition("/")
    folders = [path.name for path in root.iterdir() if path.is_dir() and path.name[0] != "_"]
    if not collection:
        raise UserError(
            f"Name a collection, as in music21:bach. Choose from: {', '.join(sorted(folders))}."
        )
    if collection not in folders:
        raise unknown("collection of music21", collection, folders)
    pieces = {
        path.relative_to(root / collection).as_posix(): path
        for path in sorted((root / collection).rglob("*"))
        if path.suffix in _SUFFIXES
    }
    if not (paths := [path for piece, path in pieces.items() if piece.startswith(start)]):
        raise unknown(f"piece in {collection}:", start, list(pieces)[:2000])
    own = root / collection / "license.txt"
    logging.getLogger("melodyfw").warning(
        "music21's collections have licences of their own, some of them non-commercial. See %s",
        own if own.exists() else root / "license.txt",
    )
    return paths
