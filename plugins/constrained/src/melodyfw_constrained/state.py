"""The paper's chain as a note model, so that it can predict, explain, and be decoded in a form."""

from typing import Self

import numpy as np
from attrs import define, evolve

from melodyfw import Melodies
from melodyfw.models import NOTE, PITCHES, SILENCE, Evidence
from melodyfw.music.bars import bar_number
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.trie import SYMBOLS
from melodyfw.request import REST, events_of
from melodyfw_constrained.counts import Counts

_UNSEEN = 1e-3  # the probability that a listener keeps for pitches and durations that it never met


@define
class ChainState:
    """A `NoteState`. A listener mixes in shorter contexts, by Witten and Bell's (1991) method."""

    counts: Counts
    tunes: Melodies
    signature: int
    is_listening: bool
    contexts: Ints
    times: Ints
    last_steps: Ints
    """The place of the last duration, or -1."""

    @property
    def durations(self) -> Ints:
        """The corpus's."""
        return self.counts.durations

    @property
    def pitches(self) -> Ints:
        """The corpus's."""
        return self.counts.pitches[:-1]

    def duration_probabilities(self, rows: Ints) -> Floats:
        """The chain draws the pitch first, so this sums over the pitches."""
        joint = self._symbol_probabilities(rows)[:, :, None] * self._duration_weights(rows)
        probabilities = np.empty((len(rows), 2, len(self.durations)))
        probabilities[:, NOTE] = joint[:, :-1].sum(axis=1)
        probabilities[:, SILENCE] = joint[:, -1]
        if not self.is_listening:
            return probabilities
        probabilities *= 1 - _UNSEEN
        probabilities[:, NOTE] += _UNSEEN / (len(self.durations) + 1)
        return probabilities

    def pitch_probabilities(self, rows: Ints, durations: Ints) -> Floats:
        """By Bayes's rule. A duration that no pitch could have says nothing about the pitch."""
        steps = self._steps(durations)
        by_symbol = self._symbol_probabilities(rows)[:, :-1]
        likelihoods = self._duration_weights(rows)[np.arange(len(rows)), :-1, steps]
        joint = by_symbol * likelihoods * (steps[:, None] >= 0)
        if self.is_listening:
            joint += _UNSEEN * by_symbol * joint.sum(axis=1, keepdims=True)
        joint = np.where(joint.any(axis=1, keepdims=True), joint, by_symbol)
        probabilities = np.zeros((len(rows), PITCHES))
        probabilities[:, self.pitches] = joint / np.maximum(
            joint.sum(axis=1, keepdims=True), 1e-300
        )
        if self.is_listening:
            return (1 - _UNSEEN) * probabilities + _UNSEEN / PITCHES
        return probabilities

    def advance(self, rows: Ints, pitches: Ints, durations: Ints) -> None:
        """Silence before a melody only takes time."""
        is_opening = (pitches == REST) & (self.times[rows] == 0)
        heard = rows[~is_opening]
        self.contexts[heard] = self.counts.after(self.contexts[heard], pitches[~is_opening])
        self.last_steps[heard] = self._steps(durations[~is_opening])
        self.times[rows] += durations

    def select(self, rows: Ints) -> Self:
        """A new state with copies of these melodies."""
        return evolve(
            self,
            contexts=self.contexts[rows],
            times=self.times[rows],
            last_steps=self.last_steps[rows],
        )

    def evidence(self, row: int, pitch: int, duration: int) -> Evidence:
        """How often the pitch followed its context in the corpus, and where it first did."""
        trie = self.counts.trie
        context = self.contexts[row : row + 1]
        before = self._names(int(context[0]))
        heading = f"After {' '.join(before)}" if before else "With no context"
        [node] = trie.child(context, self.counts.symbol_of(np.array([pitch])))
        if not node:
            return Evidence(heading, "No training tune goes on so: it was made to fit.")
        seen = (
            f"Seen in {trie.counts[node]:,} of {int(self.counts.totals[context[0]]):,} such places"
        )
        return Evidence(heading, f"{seen}, first in {self._place(int(trie.examples[node]))}.")

    def _names(self, node: int) -> list[str]:
        names = []
        while node:
            node, symbol = divmod(int(self.counts.trie.keys[node]), SYMBOLS)
            pitch = int(self.counts.pitches[symbol])
            names.append("a rest" if pitch == REST else pitch_name(pitch, self.signature))
        return names[::-1]

    def _place(self, event: int) -> str:
        """The tune and bar of an event of the corpus, but for any that rounding has merged."""
        row = int(np.searchsorted(self.counts.offsets, event, "right")) - 1
        tune = self.tunes[row]
        onsets = events_of(Melodies.of(tune))[0].onset
        onset = onsets[min(event - self.counts.offsets[row], len(onsets) - 1)]
        return f"{tune.name or f'tune {row + 1}'}, bar {bar_number(tune, int(onset))}"

    def _steps(self, durations: Ints) -> Ints:
        places = np.searchsorted(self.durations, durations).clip(max=len(self.durations) - 1)
        return np.where(self.durations[places] == durations, places, -1)

    def _duration_weights(self, rows: Ints) -> Floats:
        weights = self.counts.duration_weights(self.times[rows], self.last_steps[rows])
        if self.is_listening:
            return weights
        return np.asarray(weights * self.counts.possible_durations(self.times[rows])[:, None])

    def _symbol_probabilities(self, rows: Ints) -> Floats:
        """Shape (rows, symbols)."""
        contexts = self.contexts[rows]
        if not self.is_listening:
            return self._shares(contexts)
        longest_first = [contexts, *self.counts.shorter(contexts)]
        probabilities = self._shares(np.zeros_like(contexts))
        for some in reversed(longest_first):
            shares = self._shares(some)
            totals = self.counts.totals[some][:, None]
            kinds = np.count_nonzero(shares, axis=1, keepdims=True)
            probabilities = (totals * shares + kinds * probabilities) / (totals + kinds)
        return probabilities

    def _shares(self, contexts: Ints) -> Floats:
        edges = self.counts.edges(contexts)
        shares = np.zeros((len(contexts), len(self.counts.pitches)))
        shares[edges.parents, edges.symbols] = edges.probabilities
        return shares
