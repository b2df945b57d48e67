"""The folder of a run or sweep. Only the manifest's last word, "finished", makes it a result."""

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from melodyfw.errors import UserError
from melodyfw.files import archive
from melodyfw.files.cache import digest
from melodyfw.files.chunks import read_manifest
from melodyfw.files.output import replace_text, write_file, write_new
from melodyfw.files.shell import command_line
from melodyfw.files.sources import exists, is_run
from melodyfw.runs.experiment import Experiment
from melodyfw.runs.model import Model
from melodyfw.runs.stored import to_resume
from melodyfw.scratch import remove_abandoned, take_lock

_LOCK = ".lock"


def free_folder(out: str | Path | None) -> Path | None:
    """None leaves the choice to `claim_folder`."""
    if not out:
        return None
    folder = Path(out).expanduser()
    remove_abandoned(folder)
    if exists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        stopped = is_run(folder) and read_manifest(folder)["status"] != "finished"
        raise UserError(
            f"{folder} exists, and a run never overwrites. Choose another --out."
            + f" It holds unfinished work. {to_resume(folder)}" * stopped
        )
    return folder


def claim_folder(out: Path | None, experiment: Experiment, inputs: Mapping[str, Any]) -> Path:
    """Creates the folder with its experiment file, which no second run can then create."""
    stamp, text = time.strftime("%Y-%m-%d-%H%M%S"), experiment.to_toml()
    # Packed first, so that a model that cannot be saved is refused before there is a folder.
    files = {
        name: given.to_bytes() if isinstance(given, Model) else archive.pack("melodies", given)
        for name, given in inputs.items()
        if name in text
    }
    for attempt in count(1):
        folder = free_folder(out) or Path("runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            write_new(folder / "experiment.toml", text.encode(errors="replace"))
            break
        except (FileExistsError, UserError):
            continue
    for name, data in files.items():
        write_file(folder / name, data)
    return folder


def manifest_head(kind: str, fingerprint: str) -> dict[str, Any]:
    return {
        "format": archive.FORMAT_VERSION,
        "kind": kind,
        "status": "running",
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "fingerprint": fingerprint,
    }


def _sealed(folder: Path, fingerprint: str) -> str:
    return digest(fingerprint, (folder / "experiment.toml").read_bytes())


def check_unchanged(folder: Path, fingerprint: str) -> None:
    if read_manifest(folder)["fingerprint"] != _sealed(folder, fingerprint):
        again = command_line(["melodyfw", "run", str(folder / "experiment.toml")])
        raise UserError(
            f"The tunes, experiment.toml or the installed versions have changed since {folder} "
            "began, so its parts "
            f"would not match. Restore them, or begin again: {again}"
        )


@contextmanager
def under_way(folder: Path, manifest: dict[str, Any], inner: bool = False) -> Iterator[None]:
    """Keeps any other process out of the folder, and the manifest's status true.

    An `inner` run is resumed as part of its sweep.
    """

    def mark(status: str) -> None:
        manifest["status"] = status
        replace_text(folder / "manifest.json", json.dumps(manifest, indent=2) + "\n")

    with _locked(folder):
        if is_run(folder) and read_manifest(folder)["status"] == "finished":
            raise UserError(f"Another process has just finished {folder}.")
        manifest["fingerprint"] = _sealed(folder, manifest["fingerprint"])
        mark("running")
        try:
            yield
            mark("finished")
        except BaseException as error:
            with suppress(OSError):
                mark("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
            if not inner:
                logging.getLogger("melodyfw").warning("What is done is kept. %s", to_resume(folder))
            raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = take_lock(folder / _LOCK)
    if lock is None:
        raise UserError(f"Another process is still working in {folder}.")
    with closing(lock):
        yield
    (folder / _LOCK).unlink(missing_ok=True)


def remove_drafts(finished: Path) -> None:
    """Removes the drafts and locks that a killed process left in a run that is now finished."""
    remove_abandoned(finished)
    for path in [*finished.rglob("*.partial"), *finished.rglob(_LOCK)]:
        with suppress(OSError):
            path.unlink()
