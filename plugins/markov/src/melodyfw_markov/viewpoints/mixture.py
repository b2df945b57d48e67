"""The tables for pitches or for symbols, with their counts and their weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from melodyfw.compiling import call_compiled, kernel
from melodyfw.music.ragged import Array, Floats, Ints, offsets_of
from melodyfw.workers import Progress
from melodyfw_markov.viewpoints.beginnings import Observed
from melodyfw_markov.viewpoints.counts import CASE, NO_COUNTS, Counts, Scratch, find_cases, words_of
from melodyfw_markov.viewpoints.tables import Table, Tables, layout_of
from melodyfw_markov.viewpoints.weights import (
    SLOTS,
    Examples,
    fit_weights,
    write_probabilities,
)

_EVENTS_TO_FIT_ON = 12_000
_PARTS_OF_A_LONE_FAMILY = 2
_MORE_ENDINGS = 5  # a tune's last event is so many times as likely to be among them


class Mixture(NamedTuple):
    """All that the kernels need to score candidates."""

    layout: Array
    corpus: Counts
    weights: Floats

    def probabilities(
        self, views: Ints, memories: Array, events: Ints, rows: Ints, values: range
    ) -> Floats:
        """Shape (rows, values). The other arrays have an entry for every melody.

        `views` has the shape (melodies, columns), and `memories` (melodies, tables, slots).
        """
        probabilities = np.empty((len(rows), len(values)))
        scratch = Scratch.for_tables(len(self.layout))
        melodies = (views, memories, events, rows)
        call_compiled(_score, self, NO_COUNTS, *melodies, values.start, scratch, probabilities)
        return probabilities

    def cases(self, views: Ints, memory: Array, events: int, left_out: Counts = NO_COUNTS) -> Array:
        """The `CASE` records for the next event of one melody."""
        scratch = Scratch.for_tables(len(self.layout))
        size = call_compiled(
            find_cases, self.layout, views, self.corpus, left_out, memory, events, scratch
        )
        return scratch.cases[:size]


@kernel
def _score(
    mixture: Mixture,
    left_out: Counts,
    views: Ints,
    memories: Array,
    events: Ints,
    rows: Ints,
    low: int,
    scratch: Scratch,
    probabilities: Floats,
) -> None:
    scores = np.empty(SLOTS)
    layout, corpus, weights = mixture
    for place, row in enumerate(rows):
        size = find_cases(layout, views[row], corpus, left_out, memories[row], events[row], scratch)
        write_probabilities(scratch.cases[:size], weights, low, scores, probabilities[place])


def count_tunes(tables: Tables, tunes: Sequence[Observed]) -> Counts:
    """Every table's counts over some tunes."""
    layout = layout_of(tables.all)
    return Counts.of(np.hstack([call_compiled(words_of, layout, *tune) for tune in tunes]))


def fitted_weights(
    tables: Sequence[Table],
    corpus: Counts,
    tunes: Sequence[Observed],
    families: Ints,
    values: range,
    seed: int,
) -> Floats:
    """The weights of some tables, fitted on a seeded sample of the tunes' events."""
    examples = _examples(tables, corpus, tunes, families, values, np.random.default_rng(seed))
    return fit_weights(examples, len(tables))


def _examples(
    tables: Sequence[Table],
    corpus: Counts,
    tunes: Sequence[Observed],
    families: Ints,
    values: range,
    rng: np.random.Generator,
) -> Examples:
    """A random sample of the events.

    Each one's own family of tunes is left out of the counts that it sees. Otherwise long contexts
    would look perfect, and the model would learn to copy. If there is only one family, that would
    leave no counts to weigh, so each half of its tunes is left out in turn.
    """
    layout = layout_of(tables)
    mixture = Mixture(layout, corpus, np.zeros(0))
    share = _EVENTS_TO_FIT_ON / sum(len(tune.values) for tune in tunes)
    cases = bytearray()  # it grows in place, where a list of arrays would be held twice
    sizes = []
    actual = []
    progress = Progress("Counting", len(tunes))
    parts = 1 if len(np.unique(families)) > 1 else _PARTS_OF_A_LONE_FAMILY
    for family in np.unique(families):
        members = [tunes[number] for number in np.flatnonzero(families == family).tolist()]
        words = [call_compiled(words_of, layout, *tune) for tune in members]
        for part in range(parts):
            spans = [np.array_split(np.arange(len(tune.values)), parts)[part] for tune in members]
            own = [some[:, span] for some, span in zip(words, spans, strict=True)]
            left_out = Counts.of(np.hstack(own))
            for tune, own_words, span in zip(members, words, spans, strict=True):
                shares = np.where(span == len(tune.values) - 1, share * _MORE_ENDINGS, share)
                memory = own_words.astype(np.int32)
                for event in span[rng.random(len(span)) < shares].tolist():
                    found = mixture.cases(tune.views[event], memory, event, left_out)
                    cases += found.view(np.uint8).data
                    sizes.append(len(found))
                    actual.append(tune.values[event])
        progress.advance(len(members))
    progress.close()
    offsets = offsets_of(sizes)
    joined = np.frombuffer(cases, CASE)
    return Examples(joined, offsets[:-1], offsets[1:], np.array(actual), values.start, len(values))
