"""Kernels run wherever they are installed, and are cached only where that is safe."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sets permissions by mode")

INNER = """
from melodyfw.compiling import kernel

@kernel
def step():
    return {step}
"""
OUTER = """
from melodyfw.compiling import kernel
from toy.inner import step

@kernel(error_model="numpy")
def up(pitch):
    return pitch + step()
"""
CALL = """
import json
from toy.outer import up
print(json.dumps([up(60), bool(up.stats.cache_hits)]))
"""
IMPORT_EVERY_PLUGIN = """
import importlib, pathlib
for path in pathlib.Path("site").glob("melodyfw_*/**/*.py"):
    name = ".".join(path.with_suffix("").parts[1:]).removesuffix(".__init__")
    assert pathlib.Path(importlib.import_module(name).__file__).samefile(path)
"""


@pytest.fixture(autouse=True)
def toy():
    """A package in ./site, whose kernel calls one in another file, and an empty ./home."""
    Path("home").mkdir(mode=0o755)
    Path("site").mkdir(mode=0o755)
    Path("site/toy").mkdir(mode=0o755)
    Path("site/toy/__init__.py").touch()
    Path("site/toy/inner.py").write_text(INNER.format(step=2))
    Path("site/toy/outer.py").write_text(OUTER)
    yield
    chmod("u+w", "site", "home")


def chmod(mode, *folders):
    subprocess.run(["chmod", "-R", mode, *folders], check=True)


def python(*words, **variables):
    """Runs Python bound by file modes, which root is only once it gives up its capabilities."""
    command = [sys.executable, "-B", *words]
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *command]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(Path("home").resolve()),
        "PYTHONPATH": str(Path("site").resolve()),
    }
    done = subprocess.run(command, capture_output=True, text=True, env=environment | variables)
    assert done.returncode == 0, done.stderr
    return done


def call(**variables):
    """The kernel's result in a new process, and whether its code came from the cache."""
    return tuple(json.loads(python("-c", CALL, **variables).stdout))


def cached_files(folder):
    return sorted(Path(folder).rglob("*.nb[ic]"))


def test_an_edit_to_a_called_kernel_is_noticed_and_leaves_no_stale_files():
    assert call() == (62, False)
    assert call() == (62, True)
    before = cached_files("site")
    Path("site/toy/inner.py").write_text(INNER.format(step=7))
    assert call() == (67, False)
    assert len(cached_files("site")) == len(before)


def test_a_read_only_install_is_cached_in_the_home_or_in_the_chosen_folder():
    chmod("a-w", "site")
    assert call() == (62, False)
    assert cached_files("home")
    assert call(NUMBA_CACHE_DIR="chosen") == (62, False)
    assert cached_files("chosen")


def test_a_cache_that_was_filled_before_all_became_read_only_is_used():
    call()
    chmod("a-w", "site", "home")
    assert call() == (62, True)


@pytest.mark.parametrize("folder", ["site/toy/__pycache__", "site"])
def test_nothing_is_loaded_from_where_others_can_write(folder):
    call()
    Path(folder).chmod(0o777)
    assert call() == (62, False)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="gives a folder away")
def test_nothing_is_loaded_from_another_users_folder():
    call()
    chmod("a-w", "home")
    os.chown("site/toy/__pycache__", 54321, -1)
    assert call() == (62, False)


def test_every_plugin_loads_and_a_whole_run_works_with_a_read_only_install_and_home():
    for source in ROOT.glob("plugins/*/src"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, "site", ignore=ignored, dirs_exist_ok=True)
    chmod("a-w", "site", "home")
    python("-c", IMPORT_EVERY_PLUGIN)
    Path("tunes.abc").write_text("X:1\nL:1/4\nK:G\nGABc|dBAG|ABAF|G4|\n")
    run = "run --corpus tunes.abc --generator ppm --count 3 --report html --out run"
    done = python("-m", "melodyfw", *run.split())
    assert "<svg" in Path("run/report.html").read_text("utf-8")
    assert "first use only" not in done.stderr
    assert not cached_files(".")
    assert not list(Path("home").iterdir())
