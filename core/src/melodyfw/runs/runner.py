"""Carries out a plan. Every mistake that can be found early is found before any file."""

import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw.files import archive
from melodyfw.files.locations import without_folders
from melodyfw.files.output import replace_bytes
from melodyfw.runs import folder as writing
from melodyfw.runs.contests import Judge
from melodyfw.runs.journal import Journal
from melodyfw.runs.limits import may_pass_limits
from melodyfw.runs.model_storage import store_model, stored_model
from melodyfw.runs.plan import Plan, make_plan
from melodyfw.runs.request import PICKUP_BAR
from melodyfw.runs.scoring import Scorer
from melodyfw.runs.sets import Sets
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import Run, open_unchecked
from melodyfw.runs.work import Output, Place, process, rehearsed
from melodyfw.workers.cluster import connected
from melodyfw.workers.pool import Jobs, in_order


def execute(setup: Setup, excused: Iterable[str] = (), resumed: Path | None = None) -> Run:
    folder = resumed or writing.free_folder(setup.experiment.out)
    plan = make_plan(setup, excused)
    with workers_of(setup, plan.needs) as jobs:
        folder = carry_out(plan, folder, jobs, resuming=bool(resumed))
    return open_unchecked(folder, setup.plugins)


def workers_of(setup: Setup, needs: Mapping[str, str]) -> AbstractContextManager[Jobs]:
    asked = setup.experiment
    return nullcontext(asked.jobs) if asked.scheduler is None else connected(asked.scheduler, needs)


def carry_out(
    plan: Plan, folder: Path | None, jobs: Jobs, resuming: bool = False, inner: bool = False
) -> Path:
    began, asked, resumed = time.monotonic(), plan.experiment, folder if resuming else None
    if resumed:
        writing.check_unchanged(resumed, plan.fingerprint)
    sets = plan.sets.trained(
        lambda label: stored_model(resumed, label, plan.setup.registry) if resumed else None
    )
    judge = Judge(sets, sets.settings["seed"])
    scorer, everyone = plan.scorer.without(judge.lacking()), [*sets.sets, *judge.row()]
    scorers: dict[str, Scorer] = {}
    for one in everyone:  # they differ only in the tunes that they may have copied
        shared = scorers and not any(gauge.spec.needs == "corpus" for gauge in scorer.criteria)
        scorer = scorers[one.label] = (
            scorer if shared else scorer.calibrated(cache(partial(sets.reference, one)))
        )
    sets = evolve(sets, sets=everyone)
    manifest = _manifest(plan, sets, scorer)
    most = max(about["count"] for about in manifest["sets"].values() if "real" not in about)
    output = Output(plan.formats, most if asked.save == "all" else min(asked.save, most))
    manifest["saved"] = {"formats": asked.format, "count": output.save}
    if not resumed:
        sets = _with_saving_checked(sets, output)
    folder = resumed or writing.claim_folder(folder, asked, plan.setup.inputs)
    prepared = time.monotonic()
    with writing.under_way(folder, manifest, inner):
        _store_models(folder, sets)
        with closing(Journal(folder, manifest["sets"], scorer.per("melody").columns)) as journal:
            _work(journal, sets, scorers, output, jobs)
            judge.findings(folder, scorers, manifest["sets"])
            journal.finish()
        seconds = {"preparing": prepared - began, "working": time.monotonic() - prepared}
        manifest["seconds"] = {name: round(value, 3) for name, value in seconds.items()}
    return folder


def _with_saving_checked(sets: Sets, output: Output) -> Sets:
    """Melodies that may be too long to save are tried before the run has a folder."""
    formats = [spec for spec, _ in output.formats]
    if not output.save or not sets.request or not may_pass_limits(sets.request, formats):
        return sets
    checked = [
        evolve(one, chunks=[rehearsed(one.label, one.chunks[0], output), *one.chunks[1:]])
        if one.model
        else one
        for one in sets.sets
    ]
    return evolve(sets, sets=checked)


def _manifest(plan: Plan, sets: Sets, scorer: Scorer) -> dict[str, Any]:
    corpus, request, asked = sets.corpus, sets.request, plan.experiment
    parts = ("count", "length", "bars", "key", "meter", "tempo", "seed", "chords", "form")
    return {
        **writing.manifest_head("run", plan.fingerprint),
        "versions": {**plan.setup.registry.versions(), "numpy": np.__version__},
        "corpus": corpus and {
            "name": without_folders(sets.corpus_name),
            "tunes": len(corpus),
            "notes": len(corpus.pitches),
            "digest": corpus.digest(),
            "held_out_share": asked.held_out,
        },
        "request": request and {name: getattr(asked, name) for name in parts} | {
            "constraints": asked.constraint,
            "pickup_bar": PICKUP_BAR,
        },
        "sets": {
            one.label: {
                **one.about,
                "count": sum(chunk.count for chunk in one.chunks),
                "chunks": [chunk.count for chunk in one.chunks],
            }
            for one in sets.sets
        },
        **scorer.to_json(),
    }  # fmt: skip


def _store_models(folder: Path, sets: Sets) -> None:
    if sets.corpus is not None:
        replace_bytes(folder / "corpus.npz", archive.pack("melodies", sets.corpus))
    for one in sets.sets:
        if one.model:
            store_model(folder, one.label, one.model)


def _work(
    journal: Journal, sets: Sets, scorers: dict[str, Scorer], output: Output, jobs: Jobs
) -> None:
    tasks, sizes = [], []
    for one in sets.sets:
        scorer = scorers[one.label].per("melody")
        saving = output._replace(save=0) if "real" in one.about else output
        starts = accumulate((chunk.count for chunk in one.chunks), initial=0)
        for number, (chunk, start) in enumerate(zip(one.chunks, starts, strict=False)):
            tasks.append(partial(process, Place(one.label, number, start), chunk, scorer, saving))
            sizes.append(chunk.count)
    doing = "Generating and scoring" if sets.request else "Scoring"
    with closing(in_order(tasks[journal.done :], jobs, doing, sizes[journal.done :])) as results:
        for result in results:
            journal.add(result)
