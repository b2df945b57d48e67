"""Carries out a sweep's cells, and gathers their scores."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from attrs import evolve

from melodyfw.errors import at
from melodyfw.files.cache import digest
from melodyfw.files.chunks import read_manifest
from melodyfw.files.output import replace_bytes, write_file
from melodyfw.files.sources import is_run
from melodyfw.runs import (
    Plan,
    Setup,
    carry_out,
    check_unchanged,
    chunk_size,
    claim_folder,
    is_finished,
    under_way,
    vacant_folder,
    workers_for,
)
from melodyfw.scratch import scratch_folder
from melodyfw.workers import Jobs, Progress, hushed, in_order
from melodyfw_sweeps.grid import Cell, cells_of, settled
from melodyfw_sweeps.sweep import CellRecord, StoredSweep, SweepManifest
from melodyfw_sweeps.tables import write_tables

# A run is small if it has no more chunks and saves no more files than these.
_FEW_CHUNKS = 4
_FEW_FILES = 1000


def run_sweep(setup: Setup, excused: Iterable[str], resumed: Path | None) -> StoredSweep:
    """Plans every cell, and only then makes the folder and carries them out."""
    folder = resumed or vacant_folder(setup.experiment.out)
    asked = settled(setup)
    cells = cells_of(setup, asked, list(excused))
    asked = evolve(asked, evaluator=cells[0].plan.experiment.evaluator)
    named = _by_folder_name(cells)
    manifest = SweepManifest(
        fingerprint=digest(*(cell.plan.fingerprint for cell in cells)),
        factors=list(asked.sweep),
        cells={name: CellRecord(cell.generator, cell.settings) for name, cell in named.items()},
    )
    if resumed:
        check_unchanged(resumed, manifest.fingerprint)
        # The stored ones have its paths as they were typed.
        manifest.cells = SweepManifest.from_json(read_manifest(resumed)).cells
    versions = {name: version for cell in cells for name, version in cell.plan.versions.items()}
    with workers_for(setup, versions) as jobs:
        folder = resumed or claim_folder(folder, asked, setup.inputs)
        sweep = StoredSweep(folder, manifest, plugins=setup.plugins)
        with under_way(folder, manifest):
            plans = {folder / "cells" / name: cell.plan for name, cell in named.items()}
            left = {path: plan for path, plan in plans.items() if not is_finished(path)}
            _run_small({path: plan for path, plan in left.items() if _is_small(plan)}, jobs)
            _run_large({path: plan for path, plan in left.items() if not _is_small(plan)}, jobs)
            write_tables(sweep)
    return sweep


def _by_folder_name(cells: list[Cell]) -> dict[str, Cell]:
    digits = len(str(len(cells)))
    return {f"{number:0{digits}}-{cell.generator}": cell for number, cell in enumerate(cells, 1)}


def _is_small(plan: Plan) -> bool:
    assert plan.request
    [recipe] = plan.recipes
    count = plan.request.count
    has_few_chunks = count <= _FEW_CHUNKS * chunk_size(plan.request, recipe.generator)
    return has_few_chunks and plan.files_to_save(count) <= _FEW_FILES


def _run_small(plans: dict[Path, Plan], jobs: Jobs) -> None:
    """Each goes to a worker whole, training included, and its files come back."""
    tasks = [partial(_files_of, folder.name, plan) for folder, plan in plans.items()]
    with closing(in_order(tasks, jobs, "Sweeping")) as results:
        for folder, files in zip(plans, results, strict=True):
            manifest = files.pop("manifest.json")
            for name, data in files.items():
                write_file(folder / name, data)
            replace_bytes(folder / "manifest.json", manifest)  # last, as it says "finished"


def _files_of(name: str, plan: Plan) -> dict[str, bytes]:
    with scratch_folder() as scratch, hushed(), at(name):
        folder = carry_out(plan, scratch, jobs=1, in_sweep=True)
        paths = filter(Path.is_file, folder.rglob("*"))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _run_large(plans: dict[Path, Plan], jobs: Jobs) -> None:
    """Each is trained here, and shares out its chunks."""
    with closing(Progress("Sweeping", len(plans))) as progress:
        for folder, plan in plans.items():
            has_begun = is_run(folder)
            if not has_begun:
                shutil.rmtree(folder, ignore_errors=True)
            with at(folder.name):
                carry_out(plan, folder, jobs, resuming=has_begun, in_sweep=True)
            progress.advance()
