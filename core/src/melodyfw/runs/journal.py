"""Stores a run's chunks in order, with a note of each, so that the run can go on from any."""

import json
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.output import replace_text, write_file
from melodyfw.runs.stored import chunk_path
from melodyfw.runs.work import Result


class Journal:
    """A chunk's note is written last, so a chunk with a whole note is whole. Tallies are added to
    the manifest's `sets`."""

    def __init__(self, folder: Path, sets: dict[str, dict[str, Any]], columns: list[str]) -> None:
        self.folder, self.sets, self.done = folder, sets, 0
        self.scores = {
            label: {name: np.empty(s["count"]) for name in columns} for label, s in sets.items()
        }
        self.curves: dict[str, dict[str, Any]] = {label: {} for label in sets}
        self.table = folder / "scores.csv.partial"
        if (folder / "scores.csv").exists():  # it was stopped at the very end
            (folder / "scores.csv").replace(self.table)
        self.rows, kept = self.table.open("ab"), 0
        while (note := self._stored_note()) and note["table"] <= self.rows.tell():
            self._count(note)
            kept = note["table"]
        self.rows.truncate(kept)
        self.rows.seek(kept)
        if not kept:
            self.rows.write(",".join(["generator", "melody", *columns]).encode() + b"\n")

    def _note_path(self) -> Path:
        return self.folder / "progress" / f"{self.done:06}.npz"

    def _stored_note(self) -> dict[str, Any] | None:
        try:
            return dict(archive.unpack("progress", self._note_path()))
        except UserError:
            return None

    def add(self, result: Result) -> None:
        self.rows.write(result.rows)
        self.rows.flush()
        write_file(chunk_path(self.folder, result.place.label, result.place.number), result.stored)
        for name, data in result.files.items():
            write_file(self.folder / name, data)
        note = {name: getattr(result, name) for name in ("place", "scores", "tallies", "curves")}
        write_file(self._note_path(), archive.pack("progress", note | {"table": self.rows.tell()}))
        self._count(note)

    def _count(self, note: dict[str, Any]) -> None:
        label, number, start = note["place"]
        about, curves = self.sets[label], self.curves[label]
        for name, column in note["scores"].items():
            self.scores[label][name][start : start + len(column)] = column
        about.setdefault("tallies", Counter()).update(
            {k: int(n) for k, n in note["tallies"].items()}
        )
        for name, curve in note["curves"].items():
            share = about["chunks"][number] / about["count"]
            curves[name] = curves.get(name, 0) + share * np.asarray(curve)
        self.done += 1

    def finish(self) -> None:
        if any(self.curves.values()):
            lists = {
                label: {name: curve.round(6).tolist() for name, curve in some.items()}
                for label, some in self.curves.items()
            }
            replace_text(self.folder / "curves.json", json.dumps(lists) + "\n")
        archive.save(self.folder / "scores.npz", "scores", self.scores)
        self.close()
        self.table.replace(self.folder / "scores.csv")

    def close(self) -> None:
        self.rows.close()

    def discard(self) -> None:
        """Once the run is marked as finished."""
        shutil.rmtree(self.folder / "progress", ignore_errors=True)
