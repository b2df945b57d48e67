"""The HMM's loops. `weights[c, i, j]` is a(i, j) b(c | i, j): to move from i to j, emitting c."""

import numpy as np

from melodyfw import Floats
from melodyfw.compiling import kernel
from melodyfw.music.ragged import Ints


@kernel(fastmath=True)
def forward(weights: Floats, start: int, outputs: Ints, alpha: Floats, scales: Floats) -> None:
    """`alpha[t]` is the distribution of the state after t outputs; `scales` multiply to P."""
    alpha[0] = 0
    alpha[0, start] = 1
    for t, output in enumerate(outputs):
        row, before, after = weights[output], alpha[t], alpha[t + 1]
        after[:] = 0
        for i in range(len(before)):
            for j in range(len(after)):
                after[j] += before[i] * row[i, j]
        scales[t] = after.sum()
        after *= 1 / scales[t]


@kernel(fastmath=True)
def expected_counts(
    weights: Floats, start: int, outputs: Ints, offsets: Ints
) -> tuple[Floats, float]:
    """How often each move is expected to emit each output, and the log likelihood."""
    size, longest = len(weights[0]), np.diff(offsets).max()
    counts, log_likelihood = np.zeros_like(weights), 0.0
    alpha, scales, beta, after = (
        np.empty((longest + 1, size)),
        np.empty(longest),
        np.empty(size),
        np.empty(size),
    )
    for number in range(len(offsets) - 1):
        sequence = outputs[offsets[number] : offsets[number + 1]]
        forward(weights, start, sequence, alpha, scales)
        beta[:] = 1
        for t in range(len(sequence) - 1, -1, -1):
            log_likelihood += np.log(scales[t])
            row, cells = weights[sequence[t]], counts[sequence[t]]
            for j in range(size):
                after[j] = beta[j] / scales[t]
            for i in range(size):
                total, before = 0.0, alpha[t, i]
                for j in range(size):
                    total += row[i, j] * after[j]
                    cells[i, j] += before * after[j]
                beta[i] = total
    return counts * weights, log_likelihood


@kernel(fastmath={"nnan", "nsz"})
def viterbi(logs: Floats, start: int, outputs: Ints, offsets: Ints) -> Ints:
    """The likeliest state after each output. A tie takes the lowest state."""
    size, path = len(logs[0]), np.empty(len(outputs), np.int64)
    best = np.empty((np.diff(offsets).max() + 1, size))
    for number in range(len(offsets) - 1):
        first, length = offsets[number], offsets[number + 1] - offsets[number]
        best[0] = -np.inf
        best[0, start] = 0
        for t in range(length):
            row, before, after = logs[outputs[first + t]], best[t], best[t + 1]
            after[:] = -np.inf
            for i in range(size):
                earlier = before[i]
                for j in range(size):
                    after[j] = max(after[j], earlier + row[i, j])
        state = best[length].argmax()
        for t in range(length - 1, -1, -1):  # finding the step again is cheaper than storing all
            path[first + t], row, choice, top = state, logs[outputs[first + t]], 0, -np.inf
            for i in range(size):
                if best[t, i] + row[i, state] > top:
                    choice, top = i, best[t, i] + row[i, state]
            state = choice
    return path
