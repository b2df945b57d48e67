"""Stores a run's chunks in order, so that the run can go on from any of them."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.chunks import chunk_path
from melodyfw.files.output import replace_text, write_file
from melodyfw.runs.moments import Moments
from melodyfw.runs.work import Result


class Journal:
    """A chunk's scores are written last, so if they are whole then it is. What the chunks add up
    to goes into the manifest's `sets`."""

    def __init__(self, folder: Path, sets: dict[str, dict[str, Any]], columns: list[str]) -> None:
        self.folder, self.sets, self.done = folder, sets, 0
        self.curves: dict[str, dict[str, Any]] = {label: {} for label in sets}
        self.table = folder / "scores.csv.partial"
        if (folder / "scores.csv").exists():  # it was stopped at the very end
            (folder / "scores.csv").replace(self.table)
        heading = ",".join(["generator", "melody", *columns]).encode() + b"\n"
        self.rows = self.table.open("ab")
        kept = self._recover(len(heading), self.rows.tell())
        self.rows.truncate(kept if self.done else 0)
        self.rows.write(b"" if self.done else heading)

    def _recover(self, kept: int, written: int) -> int:
        """Counts the chunks that are there, and gives the bytes that they take in the table."""
        for label, about in self.sets.items():
            for number in range(len(about["chunks"])):
                try:
                    summary = archive.unpack(
                        "scores", chunk_path(self.folder, label, number, "scores")
                    )["summary"]
                except UserError:
                    return kept
                if not archive.is_whole("melodies", chunk_path(self.folder, label, number)):
                    return kept
                if kept + summary["bytes"] > written:
                    return kept
                kept += summary["bytes"]
                self._count(label, number, summary)
        return kept

    def add(self, result: Result) -> None:
        label, number, _ = result.place
        self.rows.write(result.rows)
        self.rows.flush()
        write_file(chunk_path(self.folder, label, number), result.melodies)
        for name, data in result.files.items():
            write_file(self.folder / name, data)
        write_file(chunk_path(self.folder, label, number, "scores"), result.scores)
        self._count(label, number, result.summary)

    def _count(self, label: str, number: int, summary: dict[str, Any]) -> None:
        about, curves = self.sets[label], self.curves[label]
        about.setdefault("tallies", Counter()).update(summary["tallies"])
        moments = about.setdefault("moments", {})
        for name, more in summary["moments"].items():
            moments[name] = moments.get(name, Moments()).pooled(Moments(*more))
        for name, curve in summary["curves"].items():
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
        self.close()
        self.table.replace(self.folder / "scores.csv")

    def close(self) -> None:
        self.rows.close()
