"""MuseScore's own files, which the MuseScore program turns into MusicXML for us."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from melodyfw import Melody
from melodyfw.files.corpus import Unavailable
from melodyfw.plugins import File
from melodyfw_formats.musicxml.read import read as read_musicxml
from melodyfw_formats.options import ScoreOptions

TIME_LIMIT = 120  # seconds for one file

# The newest first, since MuseScore opens older versions' files but not newer ones'.
_COMMANDS = (
    "mscore4",
    "musescore4",
    "mscore4portable",
    "MuseScore4",
    "mscore",
    "musescore",
    "mscore3",
    "musescore3",
    "MuseScore3",
)
_VERSIONS = (4, 3)
_HOW_TO_EXPORT = "open it in MuseScore, choose File > Export > MusicXML, and give that file"


def read(file: File, options: ScoreOptions) -> Iterator[Melody]:
    """The melody of an .mscz or .mscx file, read as its MusicXML export would be."""
    program = find_program()
    if not program:
        raise Unavailable(
            "It needs the MuseScore program, which was not found. "
            f"Install it and put it on the PATH, or {_HOW_TO_EXPORT}."
        )
    yield from read_musicxml(File(_exported(program, file), ".musicxml"), options)


def find_program() -> str | None:
    """MuseScore on the PATH, or where its installers for macOS and Windows put it."""
    for candidate in (*_COMMANDS, *_usual_places()):
        program = shutil.which(candidate)
        if program:
            return program
    return None


def _usual_places() -> Iterator[str]:
    program_files = os.environ.get("PROGRAMFILES")
    for version in _VERSIONS:
        name = f"MuseScore {version}"
        for applications in ("/Applications", os.path.expanduser("~/Applications")):  # noqa: PTH111
            yield str(Path(applications, f"{name}.app", "Contents", "MacOS", "mscore"))
        if program_files:
            yield str(Path(program_files, name, "bin", f"MuseScore{version}.exe"))


def _exported(program: str, file: File) -> bytes:
    """A failure is `Unavailable`, since a newer MuseScore or an idle machine may yet succeed."""
    environment = dict(os.environ)
    if sys.platform not in ("win32", "darwin"):  # their builds need no screen, and lack this mode
        environment["QT_QPA_PLATFORM"] = "offscreen"
        environment["MU_QT_QPA_PLATFORM"] = "offscreen"  # as MuseScore 4 calls it
    with tempfile.TemporaryDirectory() as folder:
        score = Path(folder, "score.mscx" if file.suffix == ".mscx" else "score.mscz")
        exported = Path(folder, "score.musicxml")
        score.write_bytes(file.data)
        try:
            done = subprocess.run(
                [program, "-o", str(exported), str(score)],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            problem = f"MuseScore did not convert it within {TIME_LIMIT} seconds."
        except OSError as error:
            problem = f"{program} could not be started: {error.strerror}."
        else:
            if done.returncode == 0 and exported.exists():
                return exported.read_bytes()
            problem = (
                f"{Path(program).name} could not convert it (exit status {done.returncode}). "
                "It may be damaged, or saved by a newer MuseScore."
            )
    raise Unavailable(f"{problem} To read it, {_HOW_TO_EXPORT}.")
