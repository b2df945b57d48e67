"""The same scores, wherever the work is done and whatever is killed on the way."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import melodyfw
from melodyfw import UserError
from tests.core.test_plugins import install

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")

SWEEP = """
generator = ["markov", "random"]
save = 2
[sweep]
count = [3000, 45000]  # one goes to a worker whole, and the other in chunks
seed = [1, 2, 3]
corpus = ["minuet", "folk"]
markov.order = [1, 2]
"""
SMALL, LARGE = "cells/03-markov/scores.csv", "cells/20-random/scores/random/000001.npz"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The sweep on one process."""
    (file := tmp_path_factory.mktemp("sweep") / "sweep.toml").write_text(SWEEP)
    return melodyfw.run(file, jobs=1, out=file.parent / "s").folder


def results(folder):
    patterns = ("**/scores.csv", "means.csv", "**/*.mid")
    return {
        path.relative_to(folder): path.read_bytes()
        for one in patterns
        for path in Path(folder).glob(one)
    }


@pytest.fixture
def start():
    processes = []

    def start(*words, **how):
        processes.append(subprocess.Popen([sys.executable, "-m", *map(str, words)], **how))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def until(process, path):
    while not Path(path).exists():
        assert process.poll() is None
        time.sleep(0.005)


@pytest.fixture
def cluster(start):
    """A scheduler on loopback, and a way to add workers, each in a folder of its own."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
        ) as own,
        Client(own) as client,
    ):

        def worker():
            Path(folder := f"worker{(count := len(client.nthreads()))}").mkdir()
            flags = ["--nthreads", 1, "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
            process = start(
                "distributed.cli.dask_worker",
                own.scheduler_address,
                *flags,
                cwd=folder,
                stderr=subprocess.DEVNULL,
            )
            client.wait_for_workers(count + 1, 60)
            return process

        yield own.scheduler_address, worker


def test_two_processes_of_which_one_is_killed(first, start):
    process = start("melodyfw", "run", first / "experiment.toml", "--jobs", 2, "--out", "s")
    until(process, f"s/{SMALL}")
    next(
        one
        for one in psutil.Process(process.pid).children()
        if "popen_loky" in " ".join(one.cmdline())
    ).kill()
    assert process.wait(120) == 0
    assert results("s") == results(first)


def test_a_cluster_of_which_one_worker_is_killed(first, start, cluster):
    address, worker = cluster
    workers = [worker(), worker()]
    process = start(
        "melodyfw", "run", first / "experiment.toml", "--scheduler", address, "--out", "s"
    )
    until(process, f"s/{LARGE}")
    workers[0].kill()
    assert process.wait(120) == 0
    assert results("s") == results(first)
    assert [*Path().glob("worker*/*")] == []


def test_a_worker_that_lacks_a_plugin_is_named(cluster, cli):
    address, worker = cluster
    worker()
    install(
        "mine",
        "from melodyfw import *\n@hookimpl\ndef melodyfw_generators(): return [Generator('mine', '', model='x:y')]",
    )
    error = cli("run", "--generator", "mine", "--scheduler", address, fails=True).stderr
    assert "The worker tcp://127.0.0.1:" in error and "lacks mine. Install mine 1 there" in error
    assert not Path("runs").exists()
    assert "scorecard" in cli("run", "--scheduler", address).stdout


def test_kill_9_and_resume_redoes_nothing(first, start, cli):
    def stamps():
        whole = [
            path.parent
            for path in Path().glob("s/cells/*/manifest.json")
            if '"finished"' in path.read_text()
        ]
        paths = [*(path for cell in whole for path in cell.rglob("*.npz"))]
        return {
            path: path.stat().st_mtime_ns
            for path in (*paths, *Path().glob("s/cells/20-random/melodies/*/000000.npz"))
        }

    process, kept = (
        start("melodyfw", "run", first / "experiment.toml", "--jobs", 1, "--out", "s"),
        {},
    )
    for moment in (SMALL, LARGE):
        until(process, f"s/{moment}")
        process.send_signal(signal.SIGSTOP)
        assert "still working" in cli("resume", "s", fails=True).stderr
        process.kill()
        process.wait()
        assert "melodyfw resume s" in cli("run", "--out", "s", fails=True).stderr
        kept = stamps() | kept
        process = start("melodyfw", "resume", "s", "--jobs", 1)
    assert process.wait(120) == 0
    assert results("s") == results(first)
    assert len(kept) > 50 and kept.items() <= stamps().items()


def test_a_write_that_fails_harms_nothing_and_can_be_resumed(cli):
    import resource

    def with_files_up_to(size, *words):
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))  # noqa: E731
        done = subprocess.run(
            [sys.executable, "-m", "melodyfw", *words],
            capture_output=True,
            text=True,
            preexec_fn=limit,
        )
        assert (
            done.returncode == 1
            and "Error: File too large" in done.stderr
            and "Traceback" not in done.stderr
        )
        return done.stderr

    melodyfw.convert("folk", "tunes.txt")
    whole = melodyfw.run(corpus="tunes.txt", count=50_000, seed=1, report="html", out="a").folder
    before = {path: path.read_bytes() for path in whole.rglob("*") if path.is_file()}
    assert "melodyfw resume b" in with_files_up_to(
        2_000_000, "run", "a/experiment.toml", "--out", "b"
    )
    with_files_up_to(40_000, "report", "a", "--report", "html")
    assert {path: path.read_bytes() for path in whole.rglob("*") if path.is_file()} == before
    for file, old, new in (("tunes.txt", "C4", "D4"), ("b/experiment.toml", "50000", "40000")):
        kept = Path(file).read_bytes()
        Path(file).write_bytes(kept.replace(old.encode(), new.encode()))
        with pytest.raises(UserError, match="have changed since"):
            melodyfw.resume("b")
        Path(file).write_bytes(kept)
    resumed = melodyfw.resume("b")
    assert results("b") == results("a") and Path("b/report.html").exists()
    assert resumed.manifest.sets == melodyfw.open_run("a").manifest.sets
