"""The paper's recipe, in which one tree decides for each cell of the roll whether it sounds.

Several pitches may sound at once, and the melody is the top line. What comes next depends on the
lower pitches too, which a melody does not show. So this is no note model, and samples by itself.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import QUARTER, Melodies, Melody, Request, Training, UserError
from melodyfw.compiling import call_compiled, kernel
from melodyfw.errors import listed
from melodyfw.models import GIVEN, PITCHES, Prediction, Reason
from melodyfw.music.ragged import Ints, offsets_of
from melodyfw_modal_tree import windows
from melodyfw_modal_tree.growing import common_pitches, grow
from melodyfw_modal_tree.logic.formulas import Reader
from melodyfw_modal_tree.logic.intervals import ONE, bit, bit_kernel
from melodyfw_modal_tree.logic.tree import Forest, Walker, add_up_leaves
from melodyfw_modal_tree.options import FlatOptions
from melodyfw_modal_tree.pianoroll import PianoRoll
from melodyfw_modal_tree.vocabulary import pitch_rows
from melodyfw_modal_tree.windows import MARGIN, View
from melodyfw_modal_tree.wording import leaf_evidence, tree_tops

# A line has a number for each step: the pitch of a note that begins there, or one of these.
_SILENT = -1
_HELD = -2
_LEAST_SILENCE = 1e-9  # as a share of the cells, so that the odds of sounding are finite


@frozen(eq=False)
class CellTrees:
    """Writes whole melodies of some number of bars, after any primer."""

    options: FlatOptions
    codec: PianoRoll
    view: View
    candidates: Ints
    """The pitches that may sound."""
    pitch: Forest
    odds: float
    """A factor for the odds that a cell sounds, which undoes the balance of the training set."""

    @classmethod
    def grown(cls, training: Training, codec: PianoRoll, view: View, options: FlatOptions) -> Self:
        """Learns from a sample of the cells that lie on the key's scale."""
        line = codec.roll(training.tunes, interludes=False).pitches
        scale = training.key.scale
        rng = np.random.default_rng(training.seed)
        cells, share = windows.draw_cells(
            line, scale, options.instances, options.positives, crop=True, rng=rng
        )
        labels = cells.sounding().astype(int)
        true_odds = share / max(1 - share, _LEAST_SILENCE)
        odds = true_odds * (1 - labels.mean()) / labels.mean()
        common = common_pitches(np.bincount(training.tunes.pitches, minlength=PITCHES))
        forest = grow(cells.words(view), view.steps, labels, 2, options, training.seed)
        return cls(options, codec, view, common[np.isin(common % 12, scale)], forest, float(odds))

    def prepare(self, request: Request) -> Self:
        """Refuses what only a note model can promise."""
        if request.constraints:
            rules = listed([constraint.text for constraint in request.constraints], "or")
            raise UserError(
                f"The cell recipe cannot take {rules}, since it decides each cell by itself. "
                "Use recipe=notes."
            )
        if request.length:
            raise UserError("The cell recipe cannot promise a number of notes. Ask for --bars.")
        return self

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        """`request.count` melodies."""
        assert request.ticks, "prepare refuses a length in notes"
        tick = self.codec.tick
        opening = _primer_line(request, tick)
        lines = np.full((request.count, request.ticks // tick), _SILENT, np.int8)
        settings = _Settings(
            np.array(self.candidates), self.view.reach, float(self.options.temperature), self.odds
        )
        call_compiled(_play, self.pitch.walker(), opening, settings, rng, lines)
        new = _melodies_of(lines, request, tick)
        if not request.primer:
            return new
        return new.merged(Melodies.of(request.primer)[np.zeros(request.count, int)])

    def predict(self, melodies: Melodies) -> Prediction:
        """Refuses, since the other recipe of the same generator does predict."""
        raise UserError("The cell recipe gives probabilities for cells, not for notes.")

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        """The leaf that each note's first cell reaches, given the top line before it."""
        roll = self.codec.roll(Melodies.of(melody))
        pitches = np.array(melody.pitches)
        words = windows.pitch_words(roll.pitches, roll.note_steps, pitches, self.view)
        evidence = leaf_evidence(self.readers["cells"], words)
        reasons = [Reason(context, {}, because) for context, because in evidence]
        given = len(request.primer.notes) if request.primer else 0
        return [GIVEN] * given + reasons[given:]

    def describe(self) -> str:
        """The top of the tree. `melodyfw rules` prints the rest."""
        return tree_tops(self.readers)

    @cached_property
    def readers(self) -> dict[str, Reader]:
        """What puts the forest into words, by its name."""
        rows = pitch_rows(self.view.reach)
        steps_a_beat = QUARTER // self.codec.tick
        return {"cells": Reader(self.pitch, rows, ("silent", "it sounds"), steps_a_beat)}


def _primer_line(request: Request, tick: int) -> Ints:
    """The steps until the new notes may begin."""
    steps = -(-request.start // tick)
    line = np.full(steps, _SILENT)
    for note in request.primer.notes if request.primer else ():
        first = min(round(note.onset / tick), steps - 1)
        line[first : round(note.end / tick)] = _HELD
        line[first] = note.pitch
    return line


def _melodies_of(lines: Ints, request: Request, tick: int) -> Melodies:
    """The notes of some lines, whose shape is (melodies, steps)."""
    starts = np.flatnonzero(lines != _HELD)
    lengths = np.diff(starts, append=lines.size)
    rows, steps = np.divmod(starts, lines.shape[1])
    pitches = lines.ravel()[starts]
    offsets = offsets_of(np.bincount(rows, minlength=len(lines)))
    header_index = np.zeros(len(lines), int)
    events = Melodies(
        pitches, steps * tick, lengths * tick, offsets, (request.header,), header_index
    )
    return events.keep_notes(pitches != _SILENT)


class _Settings(NamedTuple):
    candidates: Ints
    reach: int
    temperature: float
    odds: float


@bit_kernel
def _sounds(odds: float, settings: _Settings, uniform: float) -> bool:
    """At temperature 0 the tree's majority decides, as in the paper."""
    if settings.temperature == 0:
        return odds > 1
    tempered = (odds * settings.odds) ** (1 / settings.temperature)
    return bool(uniform >= 1 / (1 + tempered))


@kernel
def _play(
    trees: Walker, opening: Ints, settings: _Settings, rng: np.random.Generator, lines: Ints
) -> None:
    """Fills each line with the top line of a new roll, but for the steps of the opening."""
    latest = bit(trees.steps - 1)
    votes = np.empty(2)
    for line in lines:
        roll = np.zeros(PITCHES + 2 * MARGIN, np.uint64)
        column = np.zeros(PITCHES, np.bool_)
        top = _SILENT
        for step in range(len(line)):
            previous = top
            column[:] = False
            if step < len(opening):
                if opening[step] != _HELD:
                    top = opening[step]
            else:
                top = _SILENT
                for pitch in settings.candidates:
                    centre = MARGIN + pitch
                    window = roll[centre - settings.reach : centre + settings.reach + 1]
                    add_up_leaves(trees, window, votes)
                    if _sounds(votes[1] / votes[0], settings, rng.random()):
                        column[pitch] = True
                        top = pitch
                if step == 0:  # an empty roll would stay silent, so begin in the middle third
                    place = int((rng.random() + 1) * len(settings.candidates) / 3)
                    top = settings.candidates[place]
                is_held = top != _SILENT and top == previous and step > len(opening)
                line[step] = _HELD if is_held else top
            if top != _SILENT:
                column[top] = True
            for pitch in range(PITCHES):
                roll[MARGIN + pitch] >>= ONE
                if column[pitch]:
                    roll[MARGIN + pitch] |= latest
