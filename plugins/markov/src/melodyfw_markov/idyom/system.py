"""A multiple-viewpoint system (Conklin and Witten, 1995), which predicts one feature of a note."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw_markov.idyom.memory import Memory
from melodyfw_markov.idyom.options import IdyomOptions
from melodyfw_markov.idyom.smoothing import Smoothing
from melodyfw_markov.idyom.tree import END
from melodyfw_markov.idyom.viewpoints import Notes, Source, Target

_LEAST_ENTROPY = 1e-12
_FIRST_ROW = np.zeros(1, np.int64)


def geometric_mean(distributions: Floats, bias: float, is_defined: Array | bool = True) -> Floats:
    """Combines shape (models, notes, alphabet) over the models (Pearce, 2005).

    A model's weight is its relative entropy to the power -bias. The greatest possible entropy is
    the same for all, so it cancels. Where no model `is_defined`, the result is uniform.
    """
    logarithms = np.log(np.maximum(distributions, np.finfo(float).tiny))
    entropies = np.maximum(-(distributions * logarithms).sum(axis=2), _LEAST_ENTROPY)
    lowest = entropies.min(axis=0)
    weights = np.where(is_defined, (lowest / entropies) ** bias, 0)
    totals = weights.sum(axis=0)
    weights /= np.where(totals > 0, totals, 1)
    mean = np.exp((weights[:, :, None] * logarithms).sum(axis=0))
    return np.asarray(mean / mean.sum(axis=1, keepdims=True))


@frozen(eq=False)
class System:
    """A long-term and a short-term memory for each source, as they follow some melodies."""

    options: IdyomOptions
    target: Target
    alphabet: Ints
    """The target's possible values, sorted."""
    sources: Sequence[Source]
    long_term: Sequence[Memory]
    """One for each source, or none if the options leave this memory out."""
    short_term: Sequence[Memory]

    @classmethod
    def of(cls, options: IdyomOptions, target: Target, corpus: Notes) -> Self:
        """Learns the corpus, and is then at the start of one melody."""
        sources = options.sources(target)
        long_term = []
        short_term = []
        if options.models != "stm":
            smoothing = _smoothing(options, "ltm")
            long_term = [_trained(smoothing, source, corpus) for source in sources]
        if not options.models.startswith("ltm"):
            short_term = [Memory.empty(_smoothing(options, "stm")) for _ in sources]
        alphabet = np.unique(getattr(corpus, target))
        if target == "pitch":
            alphabet = np.union1d(alphabet, np.array(options.extra_pitches(), np.int64))
        return cls(options, target, alphabet, sources, long_term, short_term)

    def select(self, rows: Ints) -> Self:
        """A new system with copies of these melodies."""
        return evolve(
            self,
            long_term=[memory.select(rows) for memory in self.long_term],
            short_term=[memory.select(rows) for memory in self.short_term],
        )

    def predict(self, rows: Ints, notes: Notes) -> Floats:
        """Shape (rows, alphabet), for the next note of each of these melodies."""
        return self._combined(
            notes, lambda memory, defined, candidates, _: memory.predict(rows[defined], candidates)
        )

    def advance(self, rows: Ints, notes: Notes) -> None:
        """Adds a note to each of these melodies."""
        for memories in filter(None, (self.long_term, self.short_term)):
            for source, memory in zip(self.sources, memories, strict=True):
                defined = source.is_defined(notes)
                memory.advance(rows[defined], source.symbols(notes)[defined])

    def listen(self, notes: Notes, offsets: Ints) -> tuple[Ints, Floats]:
        """Hears melodies in turn, as IDyOM does, and is itself left unchanged.

        It gives all the values of the corpus and these melodies, and a distribution over them for
        each note. A new value has no probability until it has been heard, so that no note is
        predicted from a later one.
        """
        values = getattr(notes, self.target)
        all_values = np.union1d(self.alphabet, values)
        learns = self.options.models.endswith("+")
        long_term = [evolve(memory, learns=learns).select(_FIRST_ROW) for memory in self.long_term]
        probabilities = np.zeros((len(values), len(all_values)))
        alphabet = self.alphabet
        for start, stop in pairwise(offsets):
            if not learns:
                alphabet = self.alphabet
            short_term = [memory.select(_FIRST_ROW) for memory in self.short_term]
            listener = evolve(self, long_term=long_term, short_term=short_term)
            for span in _up_to_each_new_value(values, start, stop, alphabet):
                found = evolve(listener, alphabet=alphabet)._combined(notes.take(span), _listen)
                probabilities[span, all_values.searchsorted(alphabet)] = found
                alphabet = np.union1d(alphabet, values[span])
            for memory in long_term:
                memory.advance(_FIRST_ROW, np.array([END]))
        return all_values, probabilities

    def _combined(self, notes: Notes, ask: Callable[[Memory, Array, Ints, Ints], Floats]) -> Floats:
        """Combines the viewpoints within each memory, and then the two memories.

        `ask` gets a memory, where its viewpoint is defined, and the candidates and symbols there.
        """
        used = [memories for memories in (self.long_term, self.short_term) if memories]
        is_defined = np.array([source.is_defined(notes) for source in self.sources])
        size = len(self.alphabet)
        found = np.full((len(used), *is_defined.shape, size), 1 / size)
        for number, source in enumerate(self.sources):
            defined = is_defined[number]
            candidates = source.candidates(notes, self.target, self.alphabet)[defined]
            symbols = source.symbols(notes)[defined]
            for term, memories in enumerate(used):
                found[term, number, defined] = ask(memories[number], defined, candidates, symbols)
        by_memory = [geometric_mean(one, self.options.viewpoint_bias, is_defined) for one in found]
        return geometric_mean(np.array(by_memory), self.options.ltm_stm_bias)


def _listen(memory: Memory, defined: Array, candidates: Ints, symbols: Ints) -> Floats:
    return memory.listen(candidates, symbols)


def _up_to_each_new_value(values: Ints, start: int, stop: int, alphabet: Ints) -> list[slice]:
    """Cuts a stretch of values after the first occurrence of each that the alphabet lacks."""
    distinct, firsts = np.unique(values[start:stop], return_index=True)
    cuts = start + 1 + firsts[~np.isin(distinct, alphabet)]
    return [slice(*ends) for ends in pairwise(sorted({start, *cuts, stop}))]


def _smoothing(options: IdyomOptions, memory: str) -> Smoothing:
    settings = {name: getattr(options, f"{memory}_{name}") for name in Smoothing._fields}
    return Smoothing.of(**settings)


def _trained(smoothing: Smoothing, source: Source, corpus: Notes) -> Memory:
    defined = corpus.take(source.is_defined(corpus))
    last_notes = np.flatnonzero(np.diff(defined.number, append=-1) <= 0)
    text = np.insert(source.symbols(defined), last_notes + 1, END)
    memory = Memory.empty(smoothing)
    memory.advance(np.zeros(len(text), np.int64), text)
    return evolve(memory, learns=False)
