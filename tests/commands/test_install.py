"""Each documented way to install, from the last commit, outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.install
MAIN_JOB = ["run", "--generator", "markov2", "--evaluator", "scorecard"]


def call(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip_install(*what):
    call(sys.executable, "-m", "venv", "env")
    call("env/bin/pip", "install", "--no-compile", *what)


def midi_files():
    return len(list(Path().glob("runs/*/midi/markov2/*.mid")))


def test_from_a_git_url():
    pip_install(f"git+{ROOT.as_uri()}")
    assert "scorecard" in call("env/bin/melodyfw", *MAIN_JOB)
    assert midi_files() == 75


def test_from_wheels_with_the_checkout_gone():
    call("git", "clone", ROOT, "clone")
    call("uv", "build", "--all-packages", "--project", "clone", "--out-dir", "dist")
    shutil.rmtree("clone")
    pip_install(*Path("dist").glob("*.whl"))
    assert "scorecard" in call("env/bin/melodyfw", *MAIN_JOB)
    assert midi_files() == 75


def test_core_with_one_plugin():
    call("git", "clone", ROOT, "clone")
    pip_install("clone/core", "clone/plugins/markov")
    assert "scorecard" not in call("env/bin/python", "-m", "melodyfw", *MAIN_JOB[:3])
    assert midi_files() == 75
