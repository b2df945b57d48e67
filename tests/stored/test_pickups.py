"""Release 0.1.0 counted the bar of a pickup as bar 1. Its runs are explained by that count."""

import shutil
from pathlib import Path

import melodyfw

RUNS = Path(__file__).parent / "format-1/pickups"


def is_given(run):
    return [reason.because == "Given in the primer." for reason in melodyfw.explain(run, 1).reasons]


def test_a_run_with_chords_and_a_pin_on_its_pickup():
    folder = shutil.copytree(RUNS / "chords", Path("run"))
    given = is_given(folder)
    assert given[:4] == [True] * 4
    assert given[4:] and not any(given[4:])
    melodyfw.report(folder, "html")
    assert "Drawn to fit" in (folder / "report.html").read_text("utf-8")


def test_rewritten_bars_are_counted_as_they_were_when_the_run_was_made():
    """The stored run rewrote 3..4, which are now bars 2 and 3."""
    assert is_given(RUNS / "rewrite") == [True] * 4 + [False] * 2
    run = melodyfw.run(RUNS / "rewrite/experiment.toml", constraint="rewrite=2..3")
    given = is_given(run)
    assert given[:4] == [True] * 4
    assert given[4:] and not any(given[4:])
