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
from melodyfw.runs import folder as writing
from melodyfw.runs.plan import Plan
from melodyfw.runs.runner import carry_out, workers_of
from melodyfw.runs.sampling import chunk_size
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import finished_manifest
from melodyfw.scratch import scratch_folder
from melodyfw.sweeps.grid import cells_of, settled
from melodyfw.sweeps.stored import Sweep
from melodyfw.sweeps.tables import write_tables
from melodyfw.workers.pool import Jobs, in_order
from melodyfw.workers.progress import Progress, hushed

_FEW_CHUNKS, _FEW_FILES = 4, 1000


def execute(setup: Setup, excused: Iterable[str] = (), resumed: Path | None = None) -> Sweep:
    folder, asked = resumed or writing.free_folder(setup.experiment.out), settled(setup)
    cells = cells_of(setup, asked, list(excused))
    asked = evolve(asked, evaluator=cells[0].plan.experiment.evaluator)
    digits, fingerprint = len(str(len(cells))), digest(*(cell.plan.fingerprint for cell in cells))
    names = [f"{number:0{digits}}-{cell.generator}" for number, cell in enumerate(cells, 1)]
    manifest = writing.manifest_head("sweep", fingerprint) | {
        "factors": list(asked.sweep),
        "cells": {
            name: {"generator": c.generator, "settings": c.settings}
            for name, c in zip(names, cells, strict=True)
        },
    }
    if resumed:
        writing.check_unchanged(resumed, fingerprint)
        manifest["cells"] = read_manifest(resumed)["cells"]  # with its paths as they were typed
    with workers_of(setup, {k: v for cell in cells for k, v in cell.plan.needs.items()}) as jobs:
        folder = resumed or writing.claim_folder(folder, asked, setup.inputs)
        with writing.under_way(folder, manifest):
            plans = {
                folder / "cells" / name: cell.plan for name, cell in zip(names, cells, strict=True)
            }
            _work({place: plan for place, plan in plans.items() if not _finished(place)}, jobs)
            write_tables(Sweep(folder, manifest))
    return Sweep(folder, finished_manifest(folder, "sweep"), plugins=setup.plugins)


def _finished(place: Path) -> bool:
    return is_run(place) and read_manifest(place)["status"] == "finished"


def _work(plans: dict[Path, Plan], jobs: Jobs) -> None:
    """A small run goes to a worker whole, training included. A large one shares out its chunks."""
    small = {place: plan for place, plan in plans.items() if _is_small(plan)}
    tasks = [partial(_files_of, place.name, plan) for place, plan in small.items()]
    with closing(in_order(tasks, jobs, "Sweeping")) as results:
        for place, files in zip(small, results, strict=True):
            manifest = files.pop("manifest.json")
            for name, data in files.items():
                write_file(place / name, data)
            replace_bytes(place / "manifest.json", manifest)
    large = [place for place in plans if place not in small]
    with closing(Progress("Sweeping", len(large))) as progress:
        for place in large:
            if not (begun := is_run(place)):
                shutil.rmtree(place, ignore_errors=True)
            with at(place.name):
                carry_out(plans[place], place, jobs, resuming=begun, inner=True)
            progress.advance()


def _is_small(plan: Plan) -> bool:
    request, [entrant], save = plan.sets.request, plan.sets.entrants, plan.experiment.save
    assert request
    files = request.count if save == "all" else min(save, request.count)
    return (
        request.count <= _FEW_CHUNKS * chunk_size(request, entrant.recipe.generator)
        and files <= _FEW_FILES
    )


def _files_of(name: str, plan: Plan) -> dict[str, bytes]:
    with scratch_folder() as scratch, hushed(), at(name):
        folder = carry_out(plan, scratch, 1, inner=True)
        paths = filter(Path.is_file, folder.rglob("*"))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
