"""From an experiment to a folder of results. Begin with pipeline.py, which calls each stage.

    experiment.py   the settings of a run
    resolve.py      checks them and fills in the defaults, giving a plan
    train.py        fits a model for each generator
    generate.py     divides each model's melodies into seeded chunks
    score.py        scores each chunk, and then each whole set
    store.py        writes the folder, which stored.py reads as a `Run`

The names below are public. They serve plugins that read runs, or that make runs of their own.
"""

from melodyfw.runs.baseline import RealTunes
from melodyfw.runs.experiment import Experiment, split_label
from melodyfw.runs.explanation import Explainer, Explanation
from melodyfw.runs.generate import chunk_size, seed_of
from melodyfw.runs.manifest import Generated, Manifest, Measure, RunManifest, finished_manifest
from melodyfw.runs.moments import Moments
from melodyfw.runs.pipeline import carry_out, workers_for
from melodyfw.runs.resolve import Plan, make_plan
from melodyfw.runs.selection import chosen_tunes, select_tunes
from melodyfw.runs.setup import Setup, announce
from melodyfw.runs.split import Split
from melodyfw.runs.store import check_unchanged, claim_folder, is_finished, under_way, vacant_folder
from melodyfw.runs.stored import open_fresh_run
from melodyfw.runs.summary import finding_text, run_facts, run_notes
from melodyfw.runs.work import score_lines

__all__ = [
    "Experiment",
    "Explainer",
    "Explanation",
    "Generated",
    "Manifest",
    "Measure",
    "Moments",
    "Plan",
    "RealTunes",
    "RunManifest",
    "Setup",
    "Split",
    "announce",
    "carry_out",
    "check_unchanged",
    "chosen_tunes",
    "chunk_size",
    "claim_folder",
    "finding_text",
    "finished_manifest",
    "is_finished",
    "make_plan",
    "open_fresh_run",
    "run_facts",
    "run_notes",
    "score_lines",
    "seed_of",
    "select_tunes",
    "split_label",
    "under_way",
    "vacant_folder",
    "workers_for",
]
