"""`melodyfw rules` and `melodyfw classify`."""

import json
from typing import Annotated, Literal

import rich
from typer import Argument, Option

import melodyfw
from melodyfw import UserError, table
from melodyfw.errors import unknown
from melodyfw_modal_tree.cells import CellTrees
from melodyfw_modal_tree.classification import Scores, Task
from melodyfw_modal_tree.classification import classify as classify_cells
from melodyfw_modal_tree.generator import Trees
from melodyfw_modal_tree.logic.learner import REFERENCE, Learning

HEADINGS = ("F1", "macro F1", "accuracy", "balanced", "kappa", "bits")


def rules(
    model: Annotated[str, Argument(help="A tree model from melodyfw train.")],
    tree: Annotated[str | None, Option(help="Only this one: rhythm or pitch.")] = None,
    leaf: Annotated[int | None, Option(help="This leaf's rule, as a formula and in words.")] = None,
    depth: Annotated[int | None, Option(min=1, help="The most levels of indentation.")] = None,
) -> None:
    """Print a tree model, or one leaf's rule."""
    trees = melodyfw.load_model(model).sampler
    if not isinstance(trees, Trees | CellTrees):
        raise UserError(f"{model} holds no trees. Train modal-tree, modal-forest or decision-tree.")
    readers = trees.readers
    if tree and tree not in readers:
        raise unknown("tree", tree, readers)
    readers = {tree: readers[tree]} if tree else readers
    if leaf is not None and len(readers) > 1:
        raise UserError("Say whose leaf it is, with --tree rhythm or --tree pitch.")
    for name, reader in readers.items():
        print(
            f"# The {name} tree",
            *(reader.lines(depth) if leaf is None else [reader.leaf(leaf)]),
            sep="\n",
        )


def classify(
    corpus: Annotated[list[str] | None, Option(metavar="PATH", help="The tunes (folk).")] = None,
    split: Annotated[Literal["song", "random"], Option(help="By song, or within one.")] = "song",
    windows: Annotated[
        int, Option(min=20, max=2_000_000, help="To learn from and test on.")
    ] = 3624,
    positives: Annotated[
        float, Option(min=0, max=0.9, help="Share that sound; 0 as they come.")
    ] = 0.3,
    beats: Annotated[int, Option(min=1, help="The look-back.")] = 16,
    octaves: Annotated[int, Option(min=1, max=4, help="Seen above and below.")] = 1,
    transpose: Annotated[bool, Option(help="To C major or A minor, keeping white keys.")] = True,
    crop: Annotated[bool, Option(help="To each tune's range.")] = True,
    prune: Annotated[bool, Option(help="As the generators do, with lags.")] = False,
    all_tracks: Annotated[
        bool, Option(help="Every track of a MIDI file, not only its melody.")
    ] = False,
    repeats: Annotated[int, Option(min=1, max=1000, help="Draws to average over.")] = 5,
    seed: Annotated[int, Option(min=0, help="Makes the draws repeatable.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON and nothing else.")] = False,
) -> None:
    """Test modal trees on predicting a piano roll, beside the flat tree and the previous step."""
    tunes = melodyfw.read(
        *corpus or ["builtin:folk"], set={"midi": {"track": "all"}} if all_tracks else {}
    )
    learning = Learning() if prune else REFERENCE
    found = classify_cells(
        tunes,
        Task(
            split,
            windows,
            positives or None,
            beats,
            octaves,
            transpose,
            crop,
            learning,
            repeats,
            seed,
        ),
    )
    if as_json:
        print(json.dumps({name: scores._asdict() for name, scores in found.items()}, indent=2))
    else:
        rich.print(
            scores_table(found, f"Split {'by song' if split == 'song' else 'within a song'}")
        )


def scores_table(found: dict[str, Scores], title: str) -> object:
    rows = [[name, *(f"{value:.3f}" for value in scores)] for name, scores in found.items()]
    return table(["", *HEADINGS], rows, title)
