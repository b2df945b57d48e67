"""Hints can be pasted into the shell of the system that prints them."""

import subprocess
import sys
from pathlib import Path

import pytest

from melodyfw.files.shell import command_line


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_posix_shell_gets_the_words_back():
    words = ["my runs/a", "it's", "$HOME", "*.mid", "a&b", "", "Dvořák"]
    line = command_line(["printf", r"%s\n", *words])
    printed = subprocess.check_output(["sh", "-c", line], encoding="utf-8")
    assert printed.splitlines() == words


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\runs\2027-01", r"C:\runs\2027-01"),
        (r"my runs\a", r'"my runs\a"'),
        ("R&B", '"R&B"'),
        ("it's", '"it\'s"'),
        ("a=b,c", '"a=b,c"'),
        ("", '""'),
        ("my runs\\", r'"my runs\\"'),
        ('a "b&c"', '"a ""b&c"""'),
        ("50%", '"50%"'),
        ("a%PATH%", '"a"^%"PATH"^%'),
    ],
)
def test_windows_gets_double_quotes(monkeypatch, word, quoted):
    folder = Path("runs")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = command_line(["melodyfw", folder, word])
    assert line == f"melodyfw runs {quoted}"
