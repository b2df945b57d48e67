"""Stores a run's chunks in order, so that the run can go on from any of them."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.chunks import chunk_path
from melodyfw.files.output import replace_text, write_file
from melodyfw.runs.manifest import RunManifest
from melodyfw.runs.moments import Moments
from melodyfw.runs.work import ChunkResult


class Journal:
    """Writes each chunk's files and its lines of scores.csv, and adds it up in the manifest.

    It begins by counting, in `done`, the chunks that the folder already holds. A chunk's scores are
    written last, so if they are whole then so is the chunk.
    """

    def __init__(self, folder: Path, manifest: RunManifest) -> None:
        self.done = 0
        self._folder = folder
        self._sets = manifest.sets
        self._curves: dict[str, dict[str, Any]] = {label: {} for label in manifest.sets}
        self._draft = folder / "scores.csv.partial"
        if (folder / "scores.csv").exists():  # the run was stopped at the very end
            (folder / "scores.csv").replace(self._draft)
        self._table = self._draft.open("ab")

        columns = ["generator", "melody", *(measure.name for measure in manifest.measures)]
        heading = ",".join(columns).encode() + b"\n"
        recovered = self._recover(self._table.tell() - len(heading))
        if self.done:
            self._table.truncate(len(heading) + recovered)
        else:
            self._table.truncate(0)
            self._table.write(heading)

    def _recover(self, written: int) -> int:
        """Counts the chunks that are whole, and gives the bytes that they take in the table."""
        recovered = 0
        for label, record in self._sets.items():
            for number in range(len(record.chunks)):
                summary = self._stored_summary(label, number)
                if not summary or recovered + summary["bytes"] > written:
                    return recovered
                recovered += summary["bytes"]
                self._count(label, number, summary)
        return recovered

    def _stored_summary(self, label: str, number: int) -> dict[str, Any] | None:
        """None if the chunk is missing or damaged."""
        try:
            scores = archive.unpack("scores", chunk_path(self._folder, label, number, "scores"))
        except UserError:
            return None
        is_whole = archive.is_whole("melodies", chunk_path(self._folder, label, number))
        return dict(scores["summary"]) if is_whole else None

    def add(self, result: ChunkResult) -> None:
        """Stores the next chunk."""
        self._table.write(result.rows)
        self._table.flush()
        write_file(chunk_path(self._folder, result.label, result.number), result.melodies)
        for path, data in result.files.items():
            write_file(self._folder / path, data)
        write_file(chunk_path(self._folder, result.label, result.number, "scores"), result.scores)
        self._count(result.label, result.number, result.summary)

    def _count(self, label: str, number: int, summary: dict[str, Any]) -> None:
        record = self._sets[label]
        for name, count in summary["tallies"].items():
            record.tallies[name] = record.tallies.get(name, 0) + count
        for name, moments in summary["moments"].items():
            record.moments[name] = record.moments.get(name, Moments()).pooled(Moments(*moments))
        curves = self._curves[label]
        share = record.chunks[number] / record.count
        for name, curve in summary["curves"].items():
            curves[name] = curves.get(name, 0) + share * np.asarray(curve)
        self.done += 1

    def finish(self) -> None:
        """Writes the mean curves, and gives scores.csv its name."""
        if any(self._curves.values()):
            lists = {
                label: {name: curve.round(6).tolist() for name, curve in curves.items()}
                for label, curves in self._curves.items()
            }
            replace_text(self._folder / "curves.json", json.dumps(lists) + "\n")
        self.close()
        self._draft.replace(self._folder / "scores.csv")

    def close(self) -> None:
        """Closes the table, whether or not it is finished."""
        self._table.close()
