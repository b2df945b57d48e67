"""One PPM model of one viewpoint, as it follows some melodies."""

from typing import NamedTuple, Self

import numpy as np
from attrs import define, evolve

from melodyfw.compiling import call_compiled
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw_markov.idyom.smoothing import SLOT, Smoothing, distribution
from melodyfw_markov.idyom.tree import EXTENT, PLACE, advance, empty_nodes
from melodyfw_markov.ppm.automaton import NONE, lean_kernel
from melodyfw_markov.ppm.memories import doubled

_FIRST_CAPACITY = 16  # symbols


class Trees(NamedTuple):
    """Some suffix trees, with a row of each array for each."""

    nodes: Array
    texts: Array
    extents: Array


@define
class Memory:
    """If it learns, each melody has a tree of its own. Otherwise they all read the same one."""

    smoothing: Smoothing
    trees: Trees
    contexts: Array
    """Shape (melodies, 2): the node and depth of each melody's longest known context."""
    learns: bool

    @classmethod
    def empty(cls, smoothing: Smoothing) -> Self:
        """One that learns from one melody, and knows nothing yet."""
        trees = Trees(
            nodes=empty_nodes(_FIRST_CAPACITY)[None],
            texts=np.zeros((1, _FIRST_CAPACITY), PLACE),
            extents=np.array([(0, 1)], EXTENT),
        )
        return cls(smoothing, trees, np.zeros((1, 2), np.int64), learns=True)

    def select(self, rows: Ints) -> Self:
        """A new memory with copies of these melodies."""
        trees = self.trees
        if self.learns:
            trees = Trees._make(array.take(rows, axis=0) for array in trees)
        return evolve(self, trees=trees, contexts=self.contexts[rows])

    def predict(self, rows: Ints, candidates: Ints) -> Floats:
        """The probability of each of a row of candidates for each melody's next symbol."""
        return self._run(rows, candidates, np.empty(0, np.int64))

    def advance(self, rows: Ints, symbols: Ints) -> None:
        """Adds each symbol to the melody in its row, in turn."""
        self._run(rows, np.empty((len(rows), 0), np.int64), symbols)

    def listen(self, candidates: Ints, symbols: Ints) -> Floats:
        """Adds all the symbols to the first melody, and gives what it predicted before each."""
        return self._run(np.zeros(len(symbols), np.int64), candidates, symbols)

    def _run(self, rows: Ints, candidates: Ints, symbols: Ints) -> Floats:
        if self.learns and len(symbols):
            added = np.bincount(rows, minlength=len(self.contexts))
            self._reserve(int((self.trees.extents["symbols"] + added).max()))
        out = np.empty(candidates.shape)
        slots = np.zeros(candidates.shape[1], np.dtype(SLOT, align=True))
        # One type of array, so that the kernel compiles once.
        arrays = [np.array(array, np.int64, order="C") for array in (rows, candidates, symbols)]
        memory = (self.smoothing, self.trees, self.contexts, self.learns)
        call_compiled(_predict_and_advance, *memory, *arrays, slots, out)
        return out

    def _reserve(self, length: int) -> None:
        while self.trees.texts.shape[1] < length:
            self.trees = self.trees._replace(
                nodes=doubled(self.trees.nodes), texts=doubled(self.trees.texts)
            )


@lean_kernel
def _predict_and_advance(
    smoothing: Smoothing,
    trees: Trees,
    contexts: Array,
    learns: bool,
    rows: Ints,
    candidates: Ints,
    symbols: Ints,
    slots: Array,
    out: Floats,
) -> None:
    """For each row in turn: predicts its candidates, if any, and then adds its symbol, if any."""
    for step, row in enumerate(rows):
        tree = row if learns else 0
        nodes = trees.nodes[tree]
        text = trees.texts[tree]
        extent = trees.extents[tree]
        context = contexts[row]
        if len(slots):
            length = extent["symbols"] if learns else NONE
            distribution(
                nodes, text, length, context, smoothing, candidates[step], slots, out[step]
            )
        if len(symbols):
            advance(nodes, text, extent, context, symbols[step], learns)
