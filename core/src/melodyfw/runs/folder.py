"""Writes a run's folder. Only the manifest's last word, "finished", makes it a result."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.output import replace_text
from melodyfw.files.sources import exists
from melodyfw.runs.stored import chunk_path
from melodyfw.runs.work import Result


def check_free(out: Path) -> None:
    if exists(out) and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists, and a run never overwrites. Choose another --out.")


def claim_folder(out: Path | None, experiment: str) -> Path:
    """Creates the folder with its experiment file, which no second run can then create."""
    stamp = time.strftime("%Y-%m-%d-%H%M%S")
    for attempt in count(1):
        folder = out or Path("runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        if out:
            check_free(out)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / "experiment.toml").open("x", encoding="utf-8", errors="replace") as file:
                file.write(experiment)
            break
        except FileExistsError:
            continue
    return folder


def write_manifest(folder: Path, manifest: dict[str, Any], status: str) -> None:
    manifest["status"] = status
    replace_text(folder / "manifest.json", json.dumps(manifest, indent=2) + "\n")


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def write_results(
    folder: Path, sets: dict[str, dict[str, Any]], columns: list[str], results: Iterable[Result]
) -> None:
    """Stores chunks as they come, and adds their tallies to the manifest's `sets`."""
    scores = {label: {name: np.empty(s["count"]) for name in columns} for label, s in sets.items()}
    curves: dict[str, dict[str, Any]] = {label: {} for label in sets}
    table = folder / "scores.csv.partial"
    with table.open("wb") as rows:
        rows.write(",".join(["generator", "melody", *columns]).encode() + b"\n")
        for result in results:
            label, number, start = result.place
            rows.write(result.rows)
            write_file(chunk_path(folder, label, number), result.stored)
            for name, data in result.files.items():
                write_file(folder / name, data)
            for name, column in result.scores.items():
                scores[label][name][start : start + len(column)] = column
            sets[label].setdefault("tallies", Counter()).update(result.tallies)
            for name, curve in result.curves.items():
                share = sets[label]["chunks"][number] / sets[label]["count"]
                curves[label][name] = curves[label].get(name, 0) + share * curve
    if any(curves.values()):
        lists = {
            k: {name: c.round(6).tolist() for name, c in some.items()} for k, some in curves.items()
        }
        replace_text(folder / "curves.json", json.dumps(lists) + "\n")
    archive.save(folder / "scores.npz", "scores", scores)
    table.replace(folder / "scores.csv")
