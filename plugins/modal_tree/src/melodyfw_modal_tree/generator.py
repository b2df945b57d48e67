"""`modal-tree`, `modal-forest` and `decision-tree`, which differ only in how their trees grow."""

from itertools import islice
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    GIVEN,
    QUARTER,
    Array,
    Floats,
    Ints,
    Key,
    Melodies,
    Melody,
    Meter,
    Prediction,
    Ragged,
    Reason,
    Request,
    Training,
    UserError,
    call_compiled,
    offsets_of,
    pitch_name,
)
from melodyfw_modal_tree import playing, windows
from melodyfw_modal_tree.logic.formulas import Reader
from melodyfw_modal_tree.logic.learner import Learning, grow_flat_tree, grow_forest, grow_tree
from melodyfw_modal_tree.logic.tree import Forest
from melodyfw_modal_tree.options import FlatOptions, ForestOptions, TreeOptions
from melodyfw_modal_tree.pianoroll import PianoRoll, Roll
from melodyfw_modal_tree.vocabulary import RHYTHM_ROWS, TRAIT_ROWS, pitch_rows
from melodyfw_modal_tree.windows import View

_RARE = 0.01  # pitches that together make up no more of the corpus than this are not played
_HELD = 0.999  # and no note is held longer than this share of the corpus's are
_AT_ONCE = 2000  # onsets


def _grow(
    words: Array, labels: Ints, classes: int, view: View, options: FlatOptions, seed: int
) -> Forest:
    how = Learning(options.leaf, options.evidence, options.depth)
    if not isinstance(options, TreeOptions):
        return grow_flat_tree(words, view.steps, labels, classes, how)
    how = evolve(how, anchored=options.start == "anchored", lags=options.lags)
    if isinstance(options, ForestOptions):
        return grow_forest(words, view.steps, labels, classes, how, options.trees, seed)
    return grow_tree(words, view.steps, labels, classes, how)


_LINES = 200


@frozen(eq=False)
class Trees:
    codec: PianoRoll
    key: Key
    meter: Meter
    view: View
    temperature: float
    longest: int
    usage: Ints
    """Notes of each MIDI number in the corpus."""
    candidates: Ints
    traits: Array
    pitch: Forest
    rhythm: Forest | None = None
    """None for the cell recipe, whose one forest is `pitch`."""
    odds: float = 1

    @classmethod
    def fit(cls, training: Training, options: FlatOptions) -> Self:
        codec, key, meter = training.codec, training.key, training.meter
        assert isinstance(codec, PianoRoll)
        if meter.bar % codec.tick:
            raise UserError(f"A bar of {meter} is no whole number of steps. Set pianoroll.steps.")
        view, rng = (
            View.of(options.beats, options.octaves, codec.tick),
            np.random.default_rng(training.seed),
        )
        roll, pitches = codec.roll(training.tunes, interludes=False), training.tunes.pitches
        low, high = np.quantile(pitches, [0.05, 0.95], method="nearest").tolist()
        usage, longest = (
            np.bincount(pitches, minlength=128),
            np.quantile(roll.tunes.durations, _HELD, method="higher"),
        )
        shared = (
            codec,
            key,
            meter,
            view,
            float(options.temperature),
            int(longest) // codec.tick,
            usage,
        )
        rarest = np.argsort(usage, kind="stable")
        candidates = np.sort(rarest[np.cumsum(usage[rarest]) > _RARE * len(pitches)])
        traits = windows.traits(key, (low, high), view.steps)
        if options.recipe == "cells":
            cells, share = windows.draw_cells(
                roll.pitches, key.scale, options.instances, options.positives, True, rng
            )
            labels = cells.sounding().astype(int)
            odds = share / max(1 - share, 1e-9) * (1 - labels.mean()) / labels.mean()
            keys = candidates[np.isin(candidates % 12, key.scale)]
            return cls(
                *shared,
                keys,
                traits,
                _grow(cells.words(view), labels, 2, view, options, training.seed),
                odds=odds,
            )
        moments = np.sort(rng.permutation(len(roll.onsets))[: options.instances])
        words = windows.rhythm_words(roll, moments, meter, view.steps)
        rhythm = _grow(words, windows.rhythm_labels(roll)[moments], 3, view, options, training.seed)
        # Each onset that is drawn comes with the pitch that was played, and some that were not.
        onsets = np.flatnonzero(roll.onsets & np.isin(roll.pitches.values, candidates))
        onsets = rng.permutation(onsets)[: round(options.instances * options.positives)]
        played = np.searchsorted(candidates, roll.pitches.values[onsets])
        pairs = len(onsets) * (len(candidates) - 1)
        others, skips = np.divmod(
            rng.choice(pairs, min(pairs, options.instances - len(onsets)), replace=False),
            max(len(candidates) - 1, 1),
        )
        asked = candidates[np.append(played, (played[others] + 1 + skips) % len(candidates))]
        words = _pitch_words(
            windows.filled(roll.pitches), np.append(onsets, onsets[others]), asked, view, traits
        )
        return cls(
            *shared,
            candidates,
            traits,
            _grow(
                words,
                (np.arange(len(asked)) < len(onsets)).astype(int),
                2,
                view,
                options,
                training.seed,
            ),
            rhythm,
        )

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        tick, bar, primer = self.codec.tick, request.meter.bar, request.primer
        given, start = len(primer.notes) if primer else 0, -(-request.start // tick)
        opening = np.full(start, playing.SILENT)
        for pitch, onset, duration in primer.notes if primer else ():
            first = min(round(onset / tick), start - 1)
            opening[first : max(round((onset + duration) / tick), first + 1)] = playing.HELD
            opening[first] = pitch
        heard = int((opening >= 0).sum())
        if request.length and not self.rhythm:
            raise UserError("The cell recipe cannot promise a number of notes. Ask for --bars.")
        notes = request.length - given + heard if request.length else 0
        marks = windows.marks(np.arange(0, bar, tick), request.meter)
        stage = playing.Stage(
            opening,
            marks,
            np.array(self.candidates),
            np.array(self.traits),
            self.view.reach,
            self.temperature,
            notes,
            self.longest,
            float(self.odds),
        )
        steps = (
            request.ticks // tick
            if request.ticks
            else start + (notes + 1) * (playing.LONGEST_BARS * len(marks) + 1)
        )
        lines = np.full((request.count, steps), playing.SILENT, np.int8)
        if self.rhythm:
            call_compiled(
                playing.play_notes, self.rhythm.walker(), self.pitch.walker(), stage, rng, lines
            )
        else:
            call_compiled(playing.play_cells, self.pitch.walker(), stage, rng, lines)
        lines[:, :start] = playing.SILENT
        changes = np.append(np.flatnonzero(lines != playing.HELD), lines.size)
        rows, at = np.divmod(changes[:-1], steps)
        pitches = lines.ravel()[changes[:-1]]
        offsets, index = (
            offsets_of(np.bincount(rows, minlength=request.count)),
            np.zeros(request.count, int),
        )
        new = Melodies(
            pitches, at * tick, np.diff(changes) * tick, offsets, (request.header,), index
        ).keep_notes(pitches >= 0)
        return new.merged(Melodies.of(primer)[index]) if primer else new

    def step_chances(self, roll: Roll) -> Floats:
        """Of rest, hold and onset at each step. A rest cannot be held."""
        if not self.rhythm:
            raise UserError("The cell recipe gives chances for cells, not for notes.")
        chances = self.rhythm.predict(
            windows.rhythm_words(roll, np.arange(len(roll.onsets)), self.meter, self.view.steps)
        )
        chances[:, windows.HOLD] *= (np.roll(roll.pitches.values, 1) >= 0) & (
            roll.pitches.places() > 0
        )
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def pitch_chances(self, roll: Roll, moments: Ints) -> Floats:
        """Shape (moments, 128). Pitches that are never played keep their share of the corpus."""
        rare = np.where(np.isin(np.arange(128), self.candidates), 0, self.usage + 0.02)
        rare /= self.usage.sum() + 0.02 * 128
        line, chances = windows.filled(roll.pitches), np.tile(rare, (len(moments), 1))
        for start in range(0, len(moments), _AT_ONCE):
            some = moments[start : start + _AT_ONCE]
            words = _pitch_words(
                line,
                np.repeat(some, len(self.candidates)),
                np.tile(self.candidates, len(some)),
                self.view,
                self.traits,
            )
            no, yes = self.pitch.predict(words).T
            odds = (yes / no).reshape(len(some), -1)
            chances[start : start + _AT_ONCE, self.candidates] += (
                (1 - rare.sum()) * odds / odds.sum(axis=1, keepdims=True)
            )
        return chances

    def predict(self, melodies: Melodies) -> Prediction:
        roll = self.codec.roll(melodies)
        hold = self.step_chances(roll)[:, windows.HOLD]
        # A duration is so many steps that hold, and then one that does not.
        steps = np.where(windows.rhythm_labels(roll) == windows.HOLD, hold, 1 - hold)
        logs, notes = np.cumsum(np.log(steps)), melodies.by_melody(roll.note_steps)
        last = notes.places() == notes.spread(notes.lengths - 1)
        until = np.where(
            last, notes.spread(roll.pitches.offsets[1:] - 1), np.roll(roll.note_steps, -1)
        )
        return Prediction(
            self.pitch_chances(roll, roll.note_steps), np.exp(logs[until] - logs[roll.note_steps])
        )

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        """The leaf that the note's pitch reaches; in a forest, in the tree that likes it most."""
        roll, pitches = self.codec.roll(Melodies.of(melody)), np.array(melody.pitches)
        given, reader = (
            len(request.primer.notes) if request.primer else 0,
            [*self.readers().values()][-1],
        )
        if self.rhythm:
            words = _pitch_words(
                windows.filled(roll.pitches), roll.note_steps, pitches, self.view, self.traits
            )
            chances = self.pitch_chances(roll, roll.note_steps)[:, self.candidates].tolist()
        else:
            words, chances = (
                windows.pitch_words(roll.pitches, roll.note_steps, pitches, self.view),
                [[]] * len(pitches),
            )
        leaves, rules = self.pitch.leaves(words), reader.rules()
        best = leaves[
            np.arange(len(leaves)), self.pitch.chances()[leaves, 1].argmax(axis=1)
        ].tolist()
        names = [pitch_name(pitch, self.key.signature) for pitch in self.candidates.tolist()]
        reasons = [
            Reason(
                f"At leaf {leaf}, for the last {self.view.steps} steps",
                dict(zip(names, row, strict=False)),
                f"If {reader.sentence(rules[leaf])}: {reader.outcome(leaf)}.",
            )
            for leaf, row in zip(best, chances, strict=True)
        ]
        return [GIVEN] * given + reasons[given:]

    def describe(self) -> str:
        """The top of each tree. `melodyfw rules` prints the rest."""
        trees = (
            (f"# The {name} tree", *reader.lines(2)) for name, reader in self.readers().items()
        )
        return "\n".join(line for lines in trees for line in islice(lines, _LINES))

    def readers(self) -> dict[str, Reader]:
        rows, steps = pitch_rows(self.view.reach), QUARTER // self.codec.tick
        if not self.rhythm:
            return {"cells": Reader(self.pitch, rows, ("silent", "it sounds"), steps)}
        return {
            "rhythm": Reader(self.rhythm, RHYTHM_ROWS, ("rest", "hold", "new note"), steps),
            "pitch": Reader(
                self.pitch, [*rows, *TRAIT_ROWS], ("another pitch", "this pitch"), steps
            ),
        }


def _pitch_words(line: Ragged, moments: Ints, pitches: Ints, view: View, traits: Array) -> Array:
    return np.hstack([windows.pitch_words(line, moments, pitches, view), traits[pitches]])
