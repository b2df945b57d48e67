"""Runs each page's examples, in order, in one folder."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def steps(page):
    """A block with a title is a file to write; `melodyfw` lines and Python blocks are run."""
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            yield title, text
        elif language == "python":
            yield None, ["-c", text]
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                match shlex.split(line.removeprefix("uv run "), comments=True):
                    case ["melodyfw", *words]:
                        yield None, ["-m", "melodyfw", *words]
                    case ["python", script, *words] if script.startswith("examples/"):
                        yield None, [script, *words]


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda page: page.name)
def test_examples(page):
    shutil.copytree(ROOT / "examples", "examples")
    for title, content in steps(page):
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(content, "utf-8")
        else:
            done = subprocess.run([sys.executable, *content], capture_output=True, text=True)
            assert done.returncode == 0, (content, done.stderr)
            assert "Skipped" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
