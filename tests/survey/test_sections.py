"""A section of a run stands only as long as the file that its findings came from."""

import shutil
from pathlib import Path

import pytest

from melodyfw import open_run
from melodyfw.display import Section

SECTION = Section("Listeners", ["They liked it."], [], [])


@pytest.fixture
def source(run):
    path = run.folder / "answers.txt"
    path.write_text("first listener")
    return path


def test_a_source_may_grow_and_be_copied(run, source):
    run.add_section("listeners", SECTION, source, "first listener")
    source.write_text("first listener, second listener")
    assert open_run(shutil.move(run.folder, "moved")).sections() == [SECTION]


def test_a_replaced_source_takes_only_its_unchanged_outputs_in_the_run_with_it(run, source):
    outputs = [run.folder / "table.csv", run.folder / "edited.csv", Path("outside.csv")]
    for path in outputs:
        path.write_text("1,2")
    run.add_section("listeners", SECTION, source, "first listener", outputs)
    outputs[1].write_text("1,2,3")
    source.write_text("someone else")
    assert run.sections() == []
    assert [path.exists() for path in outputs] == [False, True, True]
