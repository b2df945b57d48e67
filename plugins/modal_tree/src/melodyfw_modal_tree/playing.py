"""The loops that sample melodies step by step. Each writes a pitch a step: -1 rests, -2 holds."""

from typing import NamedTuple

import numpy as np

from melodyfw import Array, Floats, Ints
from melodyfw.compiling import kernel
from melodyfw_modal_tree.logic.intervals import ONE, ZERO, bit, bit_kernel
from melodyfw_modal_tree.logic.tree import Walker, chance_of
from melodyfw_modal_tree.windows import HOLD, ONSET, REST

SILENT, HELD = -1, -2
_MARGIN = 48
LONGEST_BARS = 3  # without a new note, as in training; so a melody always gets to its length


class Stage(NamedTuple):
    opening: Ints
    marks: Array
    """For each step of a bar."""
    candidates: Ints
    traits: Array
    reach: int
    temperature: float
    notes: int
    """The melody ends after this many; 0 for no such end."""
    longest: int
    """The most steps that a note is held."""
    odds: float
    """Undoes the class balance, for the cell recipe."""


@bit_kernel
def _pick(weights: Floats, temperature: float, chance: float) -> int:
    best = int(weights.argmax())
    if temperature == 0:
        return best
    top, total = weights[best], 0.0
    for place in range(len(weights)):
        total += (
            weights[place] / top
            if temperature == 1
            else (weights[place] / top) ** (1 / temperature)
        )
        weights[place] = total
    for place in range(len(weights)):
        if weights[place] > chance * total:
            return place
    return best


@bit_kernel
def _advance(words: Array) -> None:
    for row in range(len(words)):
        words[row] >>= ONE


@bit_kernel
def _chance_at(
    trees: Walker, roll: Array, pitch: int, stage: Stage, window: Array, chances: Floats
) -> float:
    rows = 2 * stage.reach + 1
    around = roll[_MARGIN + pitch - stage.reach :]
    for row in range(rows):
        window[row] = around[row]
    for row in range(len(window) - rows):
        window[rows + row] = stage.traits[pitch, row]
    chance_of(trees, window, chances)
    return float(chances[1] / chances[0])


@kernel
def play_notes(
    rhythm: Walker, pitch_trees: Walker, stage: Stage, rng: np.random.Generator, out: Ints
) -> None:
    """The rhythm trees choose rest, hold or onset; on an onset the pitch trees weigh pitches."""
    now, three, two, odds = (
        bit(rhythm.steps - 1),
        np.empty(3),
        np.empty(2),
        np.empty(len(stage.candidates)),
    )
    window = np.empty(2 * stage.reach + 1 + len(stage.traits[0]), np.uint64)
    for line in out:
        beat, roll = np.zeros(6, np.uint64), np.zeros(128 + 2 * _MARGIN, np.uint64)
        last, notes, unchanged, sounding = -1, 0, 0, False
        for step in range(len(line)):
            _advance(beat[2:])
            for mark in range(4):
                beat[2 + mark] |= now if stage.marks[step % len(stage.marks), mark] else ZERO
            if step < len(stage.opening):
                value = stage.opening[step]
            else:
                chance_of(rhythm, beat, three)
                three[HOLD] *= (
                    sounding & (step > len(stage.opening)) & (unchanged + 1 < stage.longest)
                )
                kind = _pick(three, stage.temperature, rng.random())
                if not notes or unchanged >= LONGEST_BARS * len(stage.marks):
                    kind = ONSET
                if kind != HOLD and stage.notes and notes == stage.notes:
                    break
                value = SILENT if kind == REST else HELD
                if kind == ONSET:
                    for place, pitch in enumerate(stage.candidates):
                        odds[place] = _chance_at(pitch_trees, roll, pitch, stage, window, two)
                    value = stage.candidates[_pick(odds, stage.temperature, rng.random())]
            line[step], sounding, unchanged = value, value != SILENT, unchanged + 1
            _advance(beat[:2])
            _advance(roll)
            beat[0] |= now if sounding else ZERO
            if value >= 0:
                last, notes, unchanged, beat[1] = value, notes + 1, 0, beat[1] | now
            if last >= 0:
                roll[_MARGIN + last] |= now


@kernel
def play_cells(trees: Walker, stage: Stage, rng: np.random.Generator, out: Ints) -> None:
    """The paper's recipe: each pitch sounds or not by itself. The top one is the melody."""
    now, two, window = bit(trees.steps - 1), np.empty(2), np.empty(2 * stage.reach + 1, np.uint64)
    for line in out:
        roll, on, top = np.zeros(128 + 2 * _MARGIN, np.uint64), np.zeros(128, np.bool_), -1
        for step in range(len(line)):
            before, on[:] = top, False
            if step < len(stage.opening):
                top = before if stage.opening[step] == HELD else stage.opening[step]
                line[step] = stage.opening[step]
                on[max(top, 0)] = top >= 0
            else:
                top = -1
                for pitch in stage.candidates:
                    odds = _chance_at(trees, roll, pitch, stage, window, two)
                    two[0], two[1] = 1, odds * (stage.odds if stage.temperature else 1)
                    if _pick(two, stage.temperature, rng.random()):
                        on[pitch], top = True, pitch
                if step == 0:  # from nothing, it would stay silent
                    top = stage.candidates[int((rng.random() + 1) * len(stage.candidates) / 3)]
                    on[top] = True
                line[step] = HELD if top == before >= 0 and step > len(stage.opening) else top
            _advance(roll)
            for pitch in range(128):
                roll[_MARGIN + pitch] |= now if on[pitch] else ZERO
