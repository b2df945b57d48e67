"""The generator `ppm`."""

from functools import cached_property
from typing import Self

from attrs import frozen

from melodyfw import Melodies, Training
from melodyfw.models import Context
from melodyfw.plugins import Codec
from melodyfw_markov.options import PpmOptions
from melodyfw_markov.ppm.memories import Memories, StreamModel
from melodyfw_markov.state import TokenState
from melodyfw_markov.tokens import streams_of


@frozen(eq=False)
class Ppm:
    """An independent variable-order model for each of the tokeniser's streams."""

    codec: Codec
    tunes: Melodies
    options: PpmOptions

    @classmethod
    def fit(cls, training: Training, options: PpmOptions) -> Self:
        """Keeps the tunes, which are far smaller than their counts, and counts on first use."""
        assert training.codec
        return cls(training.codec, training.tunes, options)

    def start(self, context: Context) -> TokenState[Memories]:
        """The state of one empty melody for each of the context's headers."""
        is_listening = context.request is None
        alphabets = [model.alphabet for model in self._models]
        streams = [model.start(len(context.headers), is_listening) for model in self._models]
        return TokenState.empty(self.codec, alphabets, streams, context)

    @cached_property
    def _models(self) -> list[StreamModel]:
        streams = streams_of(self.codec, self.tunes)
        return [StreamModel.of(stream, self.tunes, self.options) for stream in streams]
