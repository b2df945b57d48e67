"""A run from the command to the folder.

`melodyfw run` hands its flags to `melodyfw.run`, which makes an `Experiment` of them, puts that in
a `Setup` with the installed plugins, and calls `execute` below. The stages are:

    resolve    read the corpus, hold some of its tunes out, and look each name up among the plugins
    train      fit each generator, such as markov2, to the other tunes, which gives a model
    generate   draw melodies from each model, and check that they meet the request
    score      measure each melody by each criterion, and then judge each set as a whole
    store      write the folder, and then the reports on it

A run compares sets of melodies: one from each model or, with `melodyfw score`, one from each of
the user's files and folders. Each set is divided into chunks, and a worker generates and scores
one chunk at a time. So memory stays bounded, and a stopped run can go on from its last whole chunk.

The folder is `--out`, or else runs/<date and time>. It gets experiment.toml, manifest.json,
scores.csv, the models, every melody as arrays, and the first few of each set as MIDI files.
"""

import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from melodyfw.plugins.specs import Scheduler
from melodyfw.runs import score, store
from melodyfw.runs.baseline import real_sets, real_tunes_for
from melodyfw.runs.generate import generated_set, seed_of
from melodyfw.runs.journal import Journal
from melodyfw.runs.reporting import check_reports, write_reports
from melodyfw.runs.resolve import Plan, make_plan
from melodyfw.runs.setup import Setup, announce
from melodyfw.runs.stored import Run, open_fresh_run
from melodyfw.runs.sweep import Sweep, run_sweep
from melodyfw.runs.train import train_models
from melodyfw.runs.work import chunk_results, with_saving_checked
from melodyfw.scratch import remove_abandoned
from melodyfw.workers.pool import Jobs


def execute(setup: Setup, excused: Iterable[str] = (), resumed: Path | None = None) -> Run | Sweep:
    """Runs the experiment into a new folder, or goes on in the folder `resumed`, and reports.

    Options for a plugin that the run does not use are a mistake, unless it is `excused`. That is
    so when an experiment file has options for a generator, and the flags choose another.
    """
    check_reports(setup)
    result: Run | Sweep
    if setup.experiment.sweep:
        result = run_sweep(setup, excused, resumed)  # one run for each value of some settings
    else:
        result = _single_run(setup, excused, resumed)
    remove_abandoned()  # temporary files, such as those of a worker that was killed
    write_reports(result, setup, setup.experiment.report)
    return result


def _single_run(setup: Setup, excused: Iterable[str], resumed: Path | None) -> Run:
    folder = resumed or store.vacant_folder(setup.experiment.out)  # None without --out

    # Resolve. The plan holds the corpus, its held-out tunes, the generators, the criteria and the
    # request (how many melodies, how long, in what key). Any mistake in the settings shows here.
    plan = make_plan(setup, seed_of(setup.experiment), excused)
    announce(plan.notices)

    with workers_for(setup, plan.versions) as jobs:
        folder = carry_out(plan, folder, jobs, resuming=bool(resumed))
    return open_fresh_run(folder, setup.plugins)


def carry_out(
    plan: Plan, folder: Path | None, jobs: Jobs, resuming: bool = False, in_sweep: bool = False
) -> Path:
    """Trains, generates, scores and stores. With no `folder`, it makes one under runs/.

    A run that is `in_sweep` leaves it to the sweep to tell the user how to resume.
    """
    began = time.monotonic()
    resumed = folder if resuming else None
    if resumed:
        store.check_unchanged(resumed, plan.fingerprint)  # the same tunes, and the same code

    # Train each model, and lay out the chunks that it will generate. No melody is drawn yet.
    sets = list(plan.outside_sets)  # the user's own melodies, in a run that only scores
    for model in train_models(plan, resumed):
        assert plan.request
        sets.append(generated_set(model, plan.request, plan.seed))

    # Of each set, only so many melodies become files. If they might be too long for the format,
    # the first chunk is drawn and tried now. A resumed run has passed that test already.
    files_per_set = plan.files_to_save(max(one.count for one in sets))
    if not resumed:
        sets = with_saving_checked(plan, sets, files_per_set)

    # Excerpts of the held-out tunes, which no model saw, are one more set: a yardstick.
    real_tunes = real_tunes_for(plan)
    sets += real_sets(real_tunes, sets)  # none, if the corpus is too small to spare any

    # A scorer applies the criteria. Some learn what is usual from the whole corpus, and those
    # that look for copies search only the tunes that the set's own model learnt.
    scorers = score.calibrated_scorers(plan, sets, real_tunes)

    # Only now does the run have a folder. Its manifest says "running" until all is stored.
    manifest = store.new_manifest(plan, sets, scorers, files_per_set)
    folder = resumed or store.claim_folder(folder, plan.experiment, plan.setup.inputs)
    prepared = time.monotonic()
    with store.under_way(folder, manifest, in_sweep):
        store.store_models(folder, plan.corpus, sets)
        with closing(Journal(folder, manifest)) as journal:
            # Workers generate and score the chunks that the folder lacks, and each is stored.
            chunks = chunk_results(plan, sets, scorers, files_per_set, jobs, skip=journal.done)
            with closing(chunks):
                for chunk in chunks:
                    journal.add(chunk)

            # Criteria such as diversity judge a whole set, so their findings come last.
            findings = score.judge_sets(plan, folder, sets, scorers, real_tunes)
            store.store_findings(folder, manifest, findings)
            journal.finish()
        manifest.seconds["preparing"] = round(prepared - began, 3)
        manifest.seconds["working"] = round(time.monotonic() - prepared, 3)
    return folder


def workers_for(setup: Setup, versions: Mapping[str, str]) -> AbstractContextManager[Jobs]:
    """A number of processes on this machine, or a cluster that has these package versions."""
    address = setup.experiment.scheduler
    if address is None:
        return nullcontext(setup.experiment.jobs)
    spec = setup.registry.provider(Scheduler, "--scheduler")
    needed = {**versions, **setup.registry.versions([spec.name])}
    connection: AbstractContextManager[Jobs] = spec.load(spec.connect)(address, needed)
    return connection
