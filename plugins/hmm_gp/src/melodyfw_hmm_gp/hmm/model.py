"""A Mealy machine: each move between states emits one output."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Floats, UserError
from melodyfw.compiling import call_compiled
from melodyfw.music.ragged import Ints, Ragged
from melodyfw_hmm_gp.hmm import kernels


@frozen(eq=False)
class Mealy:
    weights: Floats
    """Shape (outputs, from, to). Everything that leaves one state adds up to 1."""
    start: int

    @classmethod
    def counted(cls, states: Ragged, outputs: Ints, sizes: tuple[int, int], start: int) -> Self:
        """From known states. A move's outputs lean on those of all moves into the same state."""
        before = np.where(states.places() > 0, np.roll(states.values, 1), start)
        counts = np.zeros((sizes[1], sizes[0], sizes[0]))
        np.add.at(counts, (outputs, before, states.values), 1)
        moves, entering = counts.sum(axis=0), counts.sum(axis=1, keepdims=True) + 0.1
        a = (moves + 0.1) / (moves + 0.1).sum(axis=1, keepdims=True)
        return cls(a * (counts + 5 * entering / entering.sum(axis=0)) / (moves + 5), start)

    def reestimated(self, outputs: Ragged) -> tuple[Self, float]:
        """One Baum-Welch step, and the log likelihood before it."""
        counts, log_likelihood = call_compiled(
            kernels.expected_counts, self.weights, self.start, *_checked(outputs)
        )
        totals = counts.sum(axis=(0, 2), keepdims=True)
        weights = np.where(totals > 0, counts / np.maximum(totals, 1e-300), self.weights)
        # A floor keeps chords that the corpus lacks possible; it is far below any rounding.
        return evolve(self, weights=np.maximum(weights, 1e-30)), log_likelihood

    def viterbi(self, outputs: Ragged) -> Ints:
        with np.errstate(divide="ignore"):
            return np.asarray(
                call_compiled(kernels.viterbi, np.log(self.weights), self.start, *_checked(outputs))
            )

    def sample(self, outputs: Ints, rng: np.random.Generator) -> Ints:
        """A path from the posterior for each row: filters forward, then draws backward."""
        count, length = outputs.shape
        alpha, scales = np.empty((count, length + 1, len(self.weights[0]))), np.empty(length)
        for row, sequence in enumerate(np.ascontiguousarray(outputs, np.int64)):
            call_compiled(kernels.forward, self.weights, self.start, sequence, alpha[row], scales)
        paths, onward = np.empty_like(outputs), np.ones(1)
        for t in reversed(range(length)):
            running = np.cumsum(alpha[:, t + 1] * onward, axis=1)
            paths[:, t] = (running > rng.random((count, 1)) * running[:, -1:]).argmax(axis=1)
            onward = np.asarray(self.weights[outputs[:, t], :, paths[:, t]])
        return paths


def _checked(outputs: Ragged) -> tuple[Ints, Ints]:
    if not len(outputs.values):
        raise UserError("There are no chords to work from.")
    return np.array(outputs.values, np.int64), np.array(outputs.offsets, np.int64)
