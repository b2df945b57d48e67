import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest


def test_the_main_job(cli):
    shown = cli("run", "--generator", "markov2", "--evaluator", "scorecard").stdout
    assert "75 melodies of 16 notes in G major" in shown and "scorecard" in shown
    assert len(list(Path().glob("runs/*/midi/markov2/*.mid"))) == 75


def test_several_generators_point_to_the_report(cli):
    shown = cli("run", "--generator", "markov2", "--generator", "random", "--out", "r").stdout
    assert "melodyfw report r --report stats" in shown
    assert "markov2 wins" in cli("report", "r").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--generator markof2", "Did you mean 'markov2'"),
        ("--genrator markov2", "--generator"),
        ("--generator markov --set markov.ordre=3", "Did you mean 'order'"),
        ("--set order=3", "NAME.OPTION=VALUE"),
        ("--corpus tunes/reels", "no file or folder"),
        ("--corpus minuett", "Did you mean 'minuet'"),
        ("--corpus empty", "No melody could be read from empty"),
        ("--count 0", "count must be at least 1, not 0"),
        ("--generator markov --set markov.order=126", "at least 127 notes"),
        ("--out taken", "never overwrites"),
        ("--out taken/keep.txt/run", "Not a directory"),
        ("missing.toml", "missing.toml: No such file"),
    ],
)
def test_mistakes_get_a_short_message_and_lose_nothing(cli, words, message):
    Path("empty").mkdir()
    Path("taken").mkdir()
    Path("taken/keep.txt").write_text("mine")
    error = cli("run", *words.split(), fails=True).stderr
    assert message in error and len(error.splitlines()) < 8
    left = [str(path) for path in Path().rglob("*") if ".cache" not in path.parts]
    assert sorted(left) == ["empty", "taken", "taken/keep.txt"]
    assert Path("taken/keep.txt").read_text() == "mine"


def test_train_never_overwrites(cli):
    cli("train", "--generator", "markov1", "--out", "m.npz")
    before = Path("m.npz").read_bytes()
    assert "exists" in cli("train", "--out", "m.npz", fails=True).stderr
    assert Path("m.npz").read_bytes() == before
    assert "markov1" in cli("run", "--model", "m.npz").stdout


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c(cli, jobs):
    words = ["run", "--count", "10000000", "--jobs", jobs, "--out", "r"]
    process = subprocess.Popen(
        [sys.executable, "-m", "melodyfw", *words],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("r/melodies/markov2/000004.npz").exists():
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    error = process.communicate()[1]
    assert process.returncode == 130
    assert "Interrupted" in error and "Traceback" not in error and "Warning" not in error
    assert json.loads(Path("r/manifest.json").read_text())["status"] == "interrupted"
    assert not Path("r/scores.csv").exists()
    assert "melodyfw resume r" in cli("report", "r", fails=True).stderr
