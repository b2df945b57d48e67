"""What is written is whole or absent, whatever stops the writer, and leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import melodyfw
from melodyfw import UserError
from melodyfw.files.output import write_all_new
from melodyfw.scratch import remove_abandoned, scratch_folder

signals = pytest.mark.skipif(os.name != "posix", reason="sends signals")

SIGNALLING = """
import os, pathlib, signal, sys
from melodyfw.cli import main

method, call, name = sys.argv[1:4]
del sys.argv[1:4]
original = getattr(pathlib.Path, method)
calls = []

def signalling(path, argument):
    result = original(path, argument)
    calls.append(path)
    if len(calls) == int(call):
        os.kill(os.getpid(), getattr(signal, name))
    return result

signal.signal(signal.SIGINT, signal.default_int_handler)
setattr(pathlib.Path, method, signalling)
main()
"""


def stopped(method, call, name, *words):
    """Runs a command that gets a real signal just after its nth call of a method of `Path`."""
    command = [sys.executable, "-c", SIGNALLING, method, str(call), name, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == {"SIGINT": 130, "SIGKILL": -9}[name], done.stderr


def everything(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*"))


def visible(folder):
    return [name for name in everything(folder) if not name.startswith(".")]


@pytest.fixture
def tunes():
    Path("in.txt").write_text("C4:1 D4:1\nE4:1 F4:1\nG4:1 A4:1\n")
    Path("out").mkdir()


@signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize(
    ("words", "call", "count"),
    [
        ("train --out out/model.npz", 1, 1),
        ("convert in.txt out/all.csv", 1, 1),
        ("convert in.txt out/tune.mid", 2, 3),
        ("convert in.txt out/new/folder --format midi", 2, 5),
        ("convert in.txt out --format midi", 2, 3),
    ],
)
def test_a_stopped_command_leaves_nothing_and_works_again(tunes, cli, name, words, call, count):
    stopped("write_bytes", call, name, *words.split())
    assert visible("out") == []
    assert name == "SIGKILL" or everything("out") == []
    for source in ("out", "out/**"):
        with pytest.raises(UserError, match="No melody could be read"):
            melodyfw.read(source)
    cli(*words.split())
    assert len(everything("out")) == len(visible("out")) == count


@signals
def test_files_that_had_begun_to_appear_are_withdrawn(tunes):
    words = ["convert", "in.txt", "out/tune.mid"]
    stopped("hardlink_to", 2, "SIGINT", *words)
    assert everything("out") == []
    stopped("hardlink_to", 2, "SIGKILL", *words)
    assert len(melodyfw.convert("in.txt", "out/tune.mid")) == len(everything("out")) == 3


@signals
def test_a_file_that_the_user_has_changed_is_not_withdrawn(tunes):
    stopped("hardlink_to", 2, "SIGKILL", "convert", "in.txt", "out/tune.mid")
    mine = Path("out", visible("out")[0])
    mine.write_text("mine")
    with pytest.raises(UserError, match="never overwritten"):
        melodyfw.convert("in.txt", "out/tune.mid")
    assert everything("out") == [mine.name] and mine.read_text() == "mine"


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("folder", ["out", "out/new"])
def test_a_file_that_appears_meanwhile_is_not_overwritten(tunes, monkeypatch, folder, has_links):
    def contents():
        yield b"ours"
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "b").write_text("theirs")
        yield b"ours"

    def no_link(path, target):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", no_link)
    with pytest.raises(UserError, match="never overwritten"):
        write_all_new([Path(folder, "a"), Path(folder, "b")], contents())
    assert everything(folder) == ["b"] and Path(folder, "b").read_text() == "theirs"


def test_a_scratch_folder_in_use_is_left_alone(tunes, cli):
    with scratch_folder(Path("out")) as scratch:
        remove_abandoned(Path("out"))
        cli("convert", "in.txt", "out/all.csv")
        assert scratch.is_dir()
    assert everything("out") == ["all.csv"]


@signals
@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("--count 100000 --jobs 2", "r/scores/markov2/000001.npz"),
        ("--count 20000 --sweep seed=1,2,3,4 --jobs 1", "temp/*/files/scores"),
    ],
)
def test_no_temporary_file_outlives_a_resumed_run(cli, words, moment):
    temp = Path("temp").absolute()
    temp.mkdir()
    command = [sys.executable, "-m", "melodyfw", "run", "--save", "1", "--out", "r", *words.split()]
    environment = os.environ | {"TMPDIR": str(temp)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        while not any(Path().glob(moment)):
            assert process.poll() is None
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGKILL)
    assert everything(temp)
    cli("resume", "r", "--jobs", 1, TMPDIR=str(temp))
    assert everything(temp) == []
    assert [name for name in everything("r") if "partial" in name or "/." in f"/{name}"] == []


@signals
def test_resuming_removes_the_drafts_of_the_cache_and_of_a_report():
    melodyfw.run(count=2, out="r")
    Path("r/report.html.partial").touch()
    Path("many.txt").write_text("C4:1 D4:1 E4:1\n" * 3000)
    script = SIGNALLING.replace("result = original(path, argument)", "result = None")
    subprocess.run([sys.executable, "-c", script, "replace", "1", "SIGKILL", "inspect", "many.txt"])
    assert everything(".cache") != visible(".cache")
    melodyfw.resume("r")
    assert everything(".cache") == visible(".cache")
    assert not Path("r/report.html.partial").exists()


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("kind", ["melodies", "scores"])
@pytest.mark.parametrize("harm", [Path.unlink, flip_a_bit, lambda path: os.truncate(path, 500)])
def test_a_run_with_a_bad_chunk_is_an_error_wherever_it_is_read(kind, harm):
    from melodyfw_survey import api as survey

    melodyfw.run(count=9000, save=0, seed=1, out="r")
    assert len(melodyfw.read("r")) == 9000
    harm(Path("r", kind, "markov2/000001.npz"))
    for use in (
        lambda: melodyfw.convert("r", "all.csv"),
        lambda: melodyfw.score("r", out="scored"),
        lambda: melodyfw.run(corpus="r", out="again"),
        lambda: melodyfw.open_run("r").melodies("markov2"),
        lambda: melodyfw.report("r", "stats"),
        lambda: survey.create("r"),
    ):
        with pytest.raises(UserError, match=r"000001\.npz is (missing|damaged)"):
            use()
    assert visible(".") == ["r", *(f"r/{name}" for name in everything("r"))]


def test_resuming_makes_a_lost_chunk_again():
    whole = melodyfw.run(count=17_000, save=0, seed=1, out="whole")
    manifest = Path(shutil.copytree("whole", "r"), "manifest.json")
    manifest.write_text(manifest.read_text().replace('"finished"', '"running"'))
    Path("r/melodies/markov2/000001.npz").unlink()
    assert melodyfw.resume("r").melodies("markov2") == whole.melodies("markov2")
    assert Path("r/scores.csv").read_bytes() == Path("whole/scores.csv").read_bytes()
