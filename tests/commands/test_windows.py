"""What differs on Windows, as far as it can be simulated elsewhere."""

import os
import subprocess
import sys
from pathlib import Path

# `os.name` decides how arguments are expanded, and `sys.platform` how hints are quoted.
AS_ON_WINDOWS = """
import os, types
import typer.core
from melodyfw import cli
from melodyfw.files import shell

typer.core.os = cli.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
shell.sys = types.SimpleNamespace(platform="win32")
cli.main()
"""


def on_windows(*words):
    """Runs a command whose output is piped, and so is encoded in the code page."""
    command = [sys.executable, "-c", AS_ON_WINDOWS, *words]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, capture_output=True, encoding="cp1252", env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_glob_stays_one_argument():
    Path("a.txt").write_text("C4:1 D4:1 E4:1 C4:1")
    Path("b.txt").write_text("G4:1 A4:1 B4:1 G4:1")
    on_windows("convert", "*.txt", "both.abc")
    assert Path("both.abc").read_text().count("X:") == 2


def test_a_tilde_is_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("USERPROFILE", str(Path.cwd()))
    Path("experiment.toml").write_text("count = 3")
    assert "3 melodies" in on_windows("run", "~/experiment.toml")


def test_hints_have_double_quotes():
    shown = on_windows("run", "--generator", "markov1", "--generator", "random", "--out", "R&B")
    assert 'melodyfw report "R&B" --report stats' in shown
    assert 'survey serve "my survey"' in on_windows("survey", "create", "R&B", "--out", "my survey")
    assert '--model "my model.npz"' in on_windows("train", "--out", "my model.npz")
    assert 'cd "my plugin"' in on_windows("new-plugin", "waltz", "--out", "my plugin")


def test_characters_outside_the_code_page_do_not_stop_the_output():
    Path("tune.abc").write_text("X:1\nT:Dvořák 曲\nK:G\nGABc|", "utf-8")
    assert "Dvo?ák" in on_windows("inspect", "tune.abc")
    assert "--generator" in on_windows("run", "--help")
