"""Carries out an experiment. Every mistake that can be found early is found before any file."""

import logging
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw.files import archive
from melodyfw.plugins.specs import Format, Report
from melodyfw.runs import folder as writing
from melodyfw.runs.contests import Judge
from melodyfw.runs.model import Model
from melodyfw.runs.sampling import new_seed
from melodyfw.runs.scoring import Scorer
from melodyfw.runs.sets import Sets, generated_sets, recipes_of, scored_sets
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import Run, open_run
from melodyfw.runs.work import Output, Place, process
from melodyfw.workers import in_order


def execute(setup: Setup, excused: Iterable[str] = ()) -> Run:
    """`excused` names may have options without being part of the run."""
    began, asked = time.monotonic(), setup.experiment
    out = Path(asked.out).expanduser() if asked.out else None
    if out:
        writing.check_free(out)
    recipes = [] if asked.score else recipes_of(setup)
    scorer, formats, reports = Scorer.of(setup), _formats(setup), reports_of(setup, asked.report)
    setup.check_all_used([*excused, *asked.disable])
    seed = new_seed() if asked.seed is None else asked.seed
    sets = scored_sets(setup, seed) if asked.score else generated_sets(setup, recipes, seed)
    judge = Judge(sets := sets.unseen(), seed)
    scorer, everyone = scorer.without(judge.lacking()), [*sets.sets, *judge.row()]
    scorers: dict[str, Scorer] = {}
    for one in everyone:  # they differ only in the tunes that they may have copied
        shared = scorers and not any(gauge.spec.needs == "corpus" for gauge in scorer.criteria)
        scorer = scorers[one.label] = (
            scorer if shared else scorer.calibrated(cache(partial(sets.reference, one)))
        )
    sets = evolve(sets, sets=everyone)
    resolved = evolve(
        asked,
        **sets.settings,
        evaluator=scorer.evaluators,
        format=tuple(spec.name for spec, _ in formats),
        out=None,
        jobs=None,
        set={name: values for name, values in setup.resolved.items() if values},
    )
    manifest = _manifest(setup, sets, scorer)
    most = max(about["count"] for about in manifest["sets"].values() if "real" not in about)
    output = Output(formats, most if asked.save == "all" else min(asked.save, most))
    manifest["saved"] = {"formats": resolved.format, "count": output.save}
    folder, prepared = writing.claim_folder(out, resolved.to_toml()), time.monotonic()
    try:
        writing.write_manifest(folder, manifest, "running")
        _store_inputs(folder, setup, sets)
        _work(folder, manifest, sets, scorers, output, asked.jobs)
        judge.findings(folder, scorers, manifest["sets"])
        seconds = {"preparing": prepared - began, "working": time.monotonic() - prepared}
        manifest["seconds"] = {name: round(value, 3) for name, value in seconds.items()}
        writing.write_manifest(folder, manifest, "finished")
    except BaseException as error:
        status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
        with suppress(OSError):
            writing.write_manifest(folder, manifest, status)
        logging.getLogger("melodyfw").warning("The run in %s is marked as %s.", folder, status)
        raise
    return write_reports(open_run(folder, setup.plugins), reports)


def _formats(setup: Setup) -> tuple[tuple[Format, Any], ...]:
    names = setup.experiment.format
    names = setup.registry.defaults(Format) if names is None else names
    return tuple(map(setup.writer, dict.fromkeys(names)))


def reports_of(setup: Setup, names: Iterable[str]) -> list[tuple[Report, Any]]:
    specs = [setup.registry.get(Report, name) for name in dict.fromkeys(names)]
    return [(spec, setup.options(spec)) for spec in specs]


def write_reports(run: Run, reports: list[tuple[Report, Any]]) -> Run:
    for spec, options in reports:
        run.reports[spec.name] = spec.load(spec.write)(run, options)
    return run


def _manifest(setup: Setup, sets: Sets, scorer: Scorer) -> dict[str, Any]:
    corpus, request = sets.corpus, sets.request
    asked = ("count", "length", "bars", "key", "meter", "tempo", "seed")
    return {
        "format": archive.FORMAT_VERSION,
        "status": "running",
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "versions": {**setup.registry.versions(), "numpy": np.__version__},
        "corpus": corpus and {
            "name": sets.corpus_name,
            "tunes": len(corpus),
            "notes": len(corpus.pitches),
            "digest": corpus.digest(),
            "held_out_share": sets.settings.get("held_out", setup.experiment.held_out),
        },
        "request": request and {name: sets.settings[name] for name in asked} | {
            "chords": setup.experiment.chords, "constraints": setup.experiment.constraint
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


def _store_inputs(folder: Path, setup: Setup, sets: Sets) -> None:
    if sets.corpus is not None:
        archive.save(folder / "corpus.npz", "melodies", sets.corpus)
    for one in sets.sets:
        with suppress(TypeError):  # a model that cannot be stored costs only its explanations
            if one.model:
                writing.write_file(folder / f"models/{one.label}.npz", one.model.to_bytes())
    for name, given in setup.inputs.items():
        data = given.to_bytes() if isinstance(given, Model) else archive.pack("melodies", given)
        writing.write_file(folder / name, data)


def _work(
    folder: Path,
    manifest: dict[str, Any],
    sets: Sets,
    scorers: dict[str, Scorer],
    output: Output,
    jobs: int | None,
) -> None:
    tasks, sizes = [], []
    for one in sets.sets:
        scorer, saving = (
            scorers[one.label].per("melody"),
            output._replace(save=0) if "real" in one.about else output,
        )
        starts = accumulate((chunk.count for chunk in one.chunks), initial=0)
        for number, (chunk, start) in enumerate(zip(one.chunks, starts, strict=False)):
            tasks.append(partial(process, Place(one.label, number, start), chunk, scorer, saving))
            sizes.append(chunk.count)
    doing = "Generating and scoring" if sets.request else "Scoring"
    with closing(in_order(tasks, jobs, doing, sizes)) as results:
        writing.write_results(folder, manifest["sets"], scorer.columns, results)
