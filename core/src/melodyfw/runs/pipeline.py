"""A run from the command to the folder.

`melodyfw run` hands its flags to `melodyfw.run`, which makes an `Experiment` of them, puts that in
a `Setup` with the installed plugins, and calls `execute` below. The stages are:

    resolve -> train -> generate -> score -> store

A run compares sets of melodies: one from each generator, or one from each path that is scored.
Each set is divided into chunks, and a worker generates and scores one chunk at a time. So memory
stays bounded, and a run that is stopped can go on from its last whole chunk.
"""

import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from melodyfw.plugins.specs import Scheduler
from melodyfw.runs import score, store
from melodyfw.runs.baseline import real_set, real_tunes_for
from melodyfw.runs.generate import generated_set, seed_of
from melodyfw.runs.journal import Journal
from melodyfw.runs.reporting import check_reports, write_reports
from melodyfw.runs.resolve import Plan, make_plan
from melodyfw.runs.setup import Setup, announce
from melodyfw.runs.stored import Run, open_unchecked
from melodyfw.runs.sweep import Sweep, run_sweep
from melodyfw.runs.train import train_models
from melodyfw.runs.work import chunk_results, with_saving_checked
from melodyfw.scratch import remove_abandoned
from melodyfw.workers.pool import Jobs


def execute(setup: Setup, excused: Iterable[str] = (), resumed: Path | None = None) -> Run | Sweep:
    """Runs the experiment into a new folder, or goes on in the folder `resumed`, and reports.

    The plugins named in `excused` may have options in the experiment without taking part in it.
    """
    check_reports(setup)
    result: Run | Sweep
    if setup.experiment.sweep:
        result = run_sweep(setup, excused, resumed)  # a plugin, which carries out many plans
    else:
        result = _single_run(setup, excused, resumed)
    remove_abandoned()  # temporary files, such as those of a worker that was killed
    write_reports(result, setup, setup.experiment.report)
    return result


def _single_run(setup: Setup, excused: Iterable[str], resumed: Path | None) -> Run:
    folder = resumed or store.free_folder(setup.experiment.out)

    # Resolve: find every mistake in the settings before any training or any file.
    plan = make_plan(setup, seed_of(setup.experiment), excused)
    announce(plan.notices)

    with workers_for(setup, plan.versions) as jobs:
        folder = carry_out(plan, folder, jobs, resuming=bool(resumed))
    return open_unchecked(folder, setup.plugins)


def carry_out(
    plan: Plan, folder: Path | None, jobs: Jobs, resuming: bool = False, in_sweep: bool = False
) -> Path:
    """Trains, generates, scores and stores. With no `folder`, it makes one under runs/."""
    began = time.monotonic()
    resumed = folder if resuming else None
    if resumed:
        store.check_unchanged(resumed, plan.fingerprint)

    # Train each model, and lay out the chunks that it will generate. No melody is drawn yet.
    sets = list(plan.outside_sets)
    for model in train_models(plan, resumed):
        assert plan.request
        sets.append(generated_set(model, plan.request, plan.seed))
    files_per_set = plan.files_to_save(max(one.count for one in sets))
    if not resumed:
        sets = with_saving_checked(plan, sets, files_per_set)

    # Real tunes that no model saw are scored too, as one more set, if the corpus can spare some.
    real_tunes = real_tunes_for(plan)
    sets += real_set(real_tunes, sets)
    scorers = score.calibrated_scorers(plan, sets, real_tunes)

    # Only now does the run have a folder. Its manifest says "running" until all is stored.
    manifest = store.new_manifest(plan, sets, scorers[sets[-1].label], files_per_set)
    folder = resumed or store.claim_folder(folder, plan.experiment, plan.setup.inputs)
    prepared = time.monotonic()
    with store.under_way(folder, manifest, in_sweep):
        store.store_models(folder, plan.corpus, sets)
        with closing(Journal(folder, manifest)) as journal:
            # Workers generate and score the chunks that the folder lacks, and each is stored.
            results = chunk_results(plan, sets, scorers, files_per_set, jobs, skip=journal.done)
            with closing(results):
                for result in results:
                    journal.add(result)

            # Criteria such as diversity judge a whole set, so they come last.
            findings = score.judge_sets(plan, folder, sets, scorers, real_tunes)
            store.store_findings(folder, manifest, findings)
            journal.finish()
        manifest.seconds["preparing"] = round(prepared - began, 3)
        manifest.seconds["working"] = round(time.monotonic() - prepared, 3)
    return folder


def workers_for(setup: Setup, versions: Mapping[str, str]) -> AbstractContextManager[Jobs]:
    """Processes on this machine, or a cluster whose workers have these distributions."""
    address = setup.experiment.scheduler
    if address is None:
        return nullcontext(setup.experiment.jobs)
    spec = setup.registry.provider(Scheduler, "--scheduler")
    needed = {**versions, **setup.registry.versions([spec.name])}
    connection: AbstractContextManager[Jobs] = spec.load(spec.connect)(address, needed)
    return connection
