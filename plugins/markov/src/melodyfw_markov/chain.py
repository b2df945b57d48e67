"""The Markov chain generators."""

from functools import cached_property
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Header, Melodies, Request, Training, UserError
from melodyfw.errors import counted
from melodyfw.models import Context
from melodyfw.plugins import Codec, Sample
from melodyfw_markov.compose import compose
from melodyfw_markov.finite import ContextModel, FiniteTokenState
from melodyfw_markov.ngrams import NGrams
from melodyfw_markov.options import MarkovOptions
from melodyfw_markov.tokens import streams_of
from melodyfw_markov.transitions import Transitions


@frozen(eq=False)
class Markov:
    """An independent chain for each of the tokeniser's streams."""

    codec: Codec
    chains: list[Transitions]
    tunes: Melodies
    """Those that it learnt from, for evidence."""

    @classmethod
    def fit(cls, training: Training, options: MarkovOptions) -> Self:
        """Lists the transitions. Shorter contexts are counted only when they are needed."""
        tunes = training.tunes
        order = options.order
        longest = int(tunes.lengths.max())
        if longest <= order:
            raise UserError(
                f"Order {order} needs a tune of at least {order + 1} notes, but the longest has "
                f"{counted(longest, 'note')}. Lower the order, or add longer tunes."
            )
        assert training.codec
        streams = streams_of(training.codec, tunes)
        chains = [Transitions.of(stream, tunes.offsets, order) for stream in streams]
        return cls(training.codec, chains, tunes.with_headers(_for_citing))

    def start(self, context: Context) -> FiniteTokenState:
        """The state of one empty melody for each of the context's headers."""
        return FiniteTokenState.of(self.codec, self._ngrams, context)

    def sample(self, request: Request, rng: np.random.Generator) -> Sample:
        """The fast path, for a request with no constraints."""
        primer = self.codec.encode(Melodies.of(request.primer)) if request.primer else None
        streams = [chain.stream(request.count, primer, rng) for chain in self.chains]
        melodies, restarts = compose(streams, self.codec, request)
        return Sample(melodies, {"restarts": restarts})

    @cached_property
    def _ngrams(self) -> list[ContextModel]:
        return [NGrams.of(chain.tokens, self.tunes, chain.order) for chain in self.chains]


def _for_citing(header: Header) -> Header:
    """Only what names a tune and numbers its bars, since the model is sent with each chunk."""
    return Header(
        name=header.name,
        meter=header.meter,
        meter_changes=header.meter_changes,
        chords=header.chords[:1],  # one may sound before the first note, and so open the pickup
    )
