"""The files in which a run keeps its manifest, and its melodies and scores in chunks."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from melodyfw.errors import UserError, at
from melodyfw.files import archive


def chunk_path(folder: Path, label: str, number: int, kind: str = "melodies") -> Path:
    """Where a set's chunk of melodies or of scores is kept. Chunks are numbered from 0."""
    return folder / kind / label / f"{number:06}.npz"


def read_manifest(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """What a run or sweep says of itself, including which chunks it has."""
    with at(folder):
        try:
            manifest = dict(json.loads(Path(folder, "manifest.json").read_bytes()))
            version, _, _ = manifest["format"], manifest["kind"], manifest["status"]
        except (OSError, ValueError, LookupError, TypeError):
            raise UserError("It is not a run's folder: it has no readable manifest.json.") from None
        archive.check_version(version)
    return manifest


def check_chunks(folder: Path, manifest: Mapping[str, Any]) -> None:
    """Refuses a run if a chunk that its manifest lists is missing or fails its checksum."""
    for label, about in manifest["sets"].items():
        for number in range(len(about["chunks"])):
            for kind in ("melodies", "scores"):
                path = chunk_path(folder, label, number, kind)
                if not archive.is_whole(kind, path):
                    fault = "damaged" if path.exists() else "missing"
                    raise UserError(
                        f"The run in {folder} is not whole: {path} is {fault}. Restore that file, "
                        f"or make the run again from {folder / 'experiment.toml'}."
                    )
