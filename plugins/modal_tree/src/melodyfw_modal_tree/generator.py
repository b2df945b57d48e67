"""`modal-tree`, `modal-forest` and `decision-tree`, which differ only in how their trees grow."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from attrs import asdict, frozen

from melodyfw import QUARTER, Training, UserError
from melodyfw.models import PITCHES, Context
from melodyfw.music.ragged import Array, Ints
from melodyfw_modal_tree import windows
from melodyfw_modal_tree.cells import CellTrees
from melodyfw_modal_tree.growing import common_pitches, grow
from melodyfw_modal_tree.limits import listening_limits, writing_limits
from melodyfw_modal_tree.logic.formulas import Reader
from melodyfw_modal_tree.logic.tree import Forest
from melodyfw_modal_tree.options import FlatOptions
from melodyfw_modal_tree.pianoroll import PianoRoll, Roll
from melodyfw_modal_tree.state import TreeState
from melodyfw_modal_tree.vocabulary import RHYTHM_ROWS, TRAIT_ROWS, pitch_rows
from melodyfw_modal_tree.windows import View
from melodyfw_modal_tree.wording import tree_tops

_LONGEST_QUANTILE = 0.999  # of the corpus's durations
_USUAL_RANGE = (0.05, 0.95)  # quantiles of the corpus's pitches
_LEAST_OFF_GRID = 1e-3


@frozen(eq=False)
class Trees:
    """A note model. Rhythm trees choose rest, hold or onset, and pitch trees weigh each pitch."""

    codec: PianoRoll
    view: View
    longest: int
    """The most steps that a note is held of the model's own accord."""
    usage: Ints
    """How many notes of each MIDI number the corpus has."""
    candidates: Ints
    """The pitches that the pitch trees are asked about."""
    traits: Array
    """Shape (128, 3): the last rows of each pitch's window. See `windows.traits`."""
    pitch: Forest
    rhythm: Forest
    off_grid: float
    """The share of the corpus's notes that last no whole number of steps."""

    @classmethod
    def fit(cls, training: Training, options: FlatOptions) -> "Trees | CellTrees":
        """Grows the trees. The paper's recipe is no note model, and so has a class of its own."""
        codec = training.codec
        assert isinstance(codec, PianoRoll)
        if training.meter.bar % codec.tick:
            raise UserError(
                f"A bar of {training.meter} is no whole number of steps. Set pianoroll.steps."
            )
        view = View.of(options.beats, options.octaves, codec.tick)
        if options.recipe == "cells":
            return CellTrees.grown(training, codec, view, options)

        tunes = training.tunes
        roll = codec.roll(tunes, interludes=False)
        usage = np.bincount(tunes.pitches, minlength=PITCHES)
        candidates = common_pitches(usage)
        low, high = np.quantile(tunes.pitches, _USUAL_RANGE, method="nearest").tolist()
        traits = windows.traits(training.key, (low, high), view.steps)
        longest = np.quantile(roll.tunes.durations, _LONGEST_QUANTILE, method="higher")
        off_grid = np.count_nonzero(tunes.durations % codec.tick) / (len(tunes.durations) + 1)

        rng = np.random.default_rng(training.seed)
        steps: Ints = np.sort(rng.permutation(len(roll.onsets))[: options.instances])
        words = windows.rhythm_words(roll, steps, training.meter, view.steps)
        labels = windows.rhythm_labels(roll)[steps]
        rhythm = grow(words, view.steps, labels, 3, options, training.seed)

        steps, pitches, labels = _pitch_instances(roll, candidates, options, rng)
        words = windows.pitch_words(windows.filled(roll.pitches), steps, pitches, view)
        words = np.hstack([words, traits[pitches]])
        pitch = grow(words, view.steps, labels, 2, options, training.seed)
        return cls(
            codec=codec,
            view=view,
            longest=int(longest) // codec.tick,
            usage=usage,
            candidates=candidates,
            traits=traits,
            pitch=pitch,
            rhythm=rhythm,
            off_grid=max(float(off_grid), _LEAST_OFF_GRID),
        )

    def start(self, context: Context) -> TreeState:
        """The state of one empty melody for each of the context's headers."""
        tick = self.codec.tick
        if context.request:
            limits = writing_limits(
                context.request, tick, self.longest, self.usage, self.candidates
            )
        else:
            limits = listening_limits(
                context.headers, tick, self.longest, self.usage, self.candidates, self.off_grid
            )
        return TreeState.empty(
            context.headers, tick, limits, self.rhythm, self.readers["pitch"], self.traits
        )

    def describe(self) -> str:
        """The top of each tree. `melodyfw rules` prints the rest."""
        return tree_tops(self.readers)

    @cached_property
    def readers(self) -> dict[str, Reader]:
        """What puts each forest into words, by its name."""
        steps_a_beat = QUARTER // self.codec.tick
        rows = [*pitch_rows(self.view.reach), *TRAIT_ROWS]
        return {
            "rhythm": Reader(self.rhythm, RHYTHM_ROWS, ("rest", "hold", "new note"), steps_a_beat),
            "pitch": Reader(self.pitch, rows, ("another pitch", "this pitch"), steps_a_beat),
        }

    def to_state(self) -> dict[str, Any]:
        """Its fields, as plain data."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any], options: FlatOptions) -> "Trees | CellTrees":
        """The class that `fit` gives for these options, from its stored fields."""
        codec = PianoRoll(**state["codec"])
        view = View(*state["view"])
        pitch = Forest(**state["pitch"])
        if options.recipe == "cells":
            return CellTrees(options, codec, view, state["candidates"], pitch, state["odds"])
        return cls(
            codec=codec,
            view=view,
            longest=state["longest"],
            usage=state["usage"],
            candidates=state["candidates"],
            traits=state["traits"],
            pitch=pitch,
            rhythm=Forest(**state["rhythm"]),
            off_grid=state.get("off_grid", _LEAST_OFF_GRID),  # format 1 has none
        )


def _pitch_instances(
    roll: Roll, candidates: Ints, options: FlatOptions, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    """Steps, pitches and labels: some onsets with their own pitch (1), and with others (0)."""
    onsets = np.flatnonzero(roll.onsets & np.isin(roll.pitches.values, candidates))
    onsets = rng.permutation(onsets)[: round(options.instances * options.positives)]
    played = np.searchsorted(candidates, roll.pitches.values[onsets])

    alternatives = len(candidates) - 1
    pairs = len(onsets) * alternatives
    drawn = rng.choice(pairs, min(pairs, options.instances - len(onsets)), replace=False)
    which_onset, which_alternative = np.divmod(drawn, max(alternatives, 1))
    not_played = (played[which_onset] + 1 + which_alternative) % len(candidates)

    steps = np.append(onsets, onsets[which_onset])
    pitches = candidates[np.append(played, not_played)]
    labels = np.repeat([1, 0], [len(played), len(not_played)])
    return steps, pitches, labels
