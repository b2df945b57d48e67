"""Tables between a tokeniser's symbols and the pitches and durations of events.

A token has up to three parts: a duration, the rest after it, and all its other columns, which are
its pitch part. The tables are found by asking the codec. They take a pitch to follow from the
pitch parts and the pitch before it, as `Codec.pitches` does after a primer.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import QUARTER, Header, Melodies
from melodyfw.models import PITCHES
from melodyfw.music.ragged import Ints
from melodyfw.plugins import Codec, Tokens
from melodyfw_markov.tokens import alphabet_of, places_in, symbols_in, token_count

NO_PITCH = PITCHES
"""Stands for the pitch before the first note."""
_RHYTHM = ("duration", "rest")
_MIDDLE_C = 60


@frozen(eq=False)
class StreamTable:
    """One stream's symbols, taken apart. A length is a place in `Vocabulary.ticks`.

    A code is a token as one number. A note's code plus the length of a rest is the code of that
    note with that rest after it.
    """

    pitch_parts: Tokens
    """The distinct ones. It is empty if the stream has only rhythm."""
    parts: Ints
    """Each symbol's place in `pitch_parts`."""
    encoded: Ints
    """Shape (previous pitch, pitch): the place in `pitch_parts`, or one past them if unseen."""
    durations: Ints
    """Each symbol's length of note. All are 0 if the stream has no durations."""
    rests: Ints
    """Each symbol's length of rest. All are 0 if the stream has no rests."""
    has_durations: bool
    radix: int
    sorted_codes: Ints
    symbols_by_code: Ints
    """The symbol of each of `sorted_codes`, and last the unseen symbol."""
    note_codes: Ints
    """Each symbol's code, without its rest."""

    @classmethod
    def of(cls, alphabet: Tokens, ticks: Ints, moves: Tokens) -> Self:
        """`moves` has the token of every pitch after every other."""
        size = token_count(alphabet)
        zeros = np.zeros(size, np.int64)
        columns = {name: column for name, column in alphabet.items() if name not in _RHYTHM}
        if columns:
            pitch_parts, parts = alphabet_of(columns)
            encoded = symbols_in(pitch_parts, moves).reshape(NO_PITCH + 1, PITCHES)
        else:
            pitch_parts = {}
            parts = zeros
            encoded = np.zeros((NO_PITCH + 1, PITCHES), np.int64)
        durations = ticks.searchsorted(alphabet.get("duration", zeros))
        rests = ticks.searchsorted(alphabet.get("rest", zeros))
        radix = len(ticks) + 1  # one more for an unseen length
        note_codes = (parts * radix + durations) * radix
        codes = note_codes + rests
        order = np.argsort(codes)
        return cls(
            pitch_parts=pitch_parts,
            parts=parts,
            encoded=encoded,
            durations=durations,
            rests=rests,
            has_durations="duration" in alphabet,
            radix=radix,
            sorted_codes=codes[order],
            symbols_by_code=np.append(order, size),
            note_codes=note_codes,
        )

    def codes_of(self, previous: Ints, pitches: Ints, lengths: Ints) -> Ints:
        """The codes of some notes, each with no rest after it."""
        codes = self.encoded[previous, pitches] * self.radix
        if self.has_durations:
            codes += lengths
        return np.asarray(codes * self.radix)

    def symbols_of(self, codes: Ints) -> Ints:
        """Each code's symbol, or one past the alphabet if the corpus lacks it."""
        return self.symbols_by_code[places_in(self.sorted_codes, codes)]


@frozen(eq=False)
class Vocabulary:
    """The tables of all of a tokeniser's streams, for some melodies."""

    codec: Codec
    headers: Sequence[Header]
    ticks: Ints
    """0, and then every duration of a note or a rest, sorted."""
    streams: list[StreamTable]
    duration_stream: int
    rest_stream: int
    decoded: Ints
    """Shape (previous pitch, combination of the streams' pitch parts): the pitch."""
    pitches: Ints
    """All that `decoded` holds."""
    is_relative: bool
    """Whether the previous pitch matters."""

    @classmethod
    def of(cls, codec: Codec, alphabets: list[Tokens], headers: Sequence[Header]) -> Self:
        """From the distinct tokens of each stream."""
        [duration_stream] = [n for n, alphabet in enumerate(alphabets) if "duration" in alphabet]
        [rest_stream] = [n for n, alphabet in enumerate(alphabets) if "rest" in alphabet]
        durations = alphabets[duration_stream]["duration"]
        ticks = np.union1d(np.append(durations, 0), alphabets[rest_stream]["rest"])
        moves = _every_move(codec, headers[0] if headers else Header())
        streams = [StreamTable.of(alphabet, ticks, moves) for alphabet in alphabets]
        decoded = _decode_every_combination(codec, streams)
        tables = [decoded, *(stream.encoded for stream in streams)]
        return cls(
            codec=codec,
            headers=headers,
            ticks=ticks,
            streams=streams,
            duration_stream=duration_stream,
            rest_stream=rest_stream,
            decoded=decoded,
            pitches=np.unique(decoded),
            is_relative=any((table != table[0]).any() for table in tables),
        )

    def lengths_of(self, column: str, ticks: Ints, header_index: Ints) -> Ints:
        """The place in `ticks` of each "duration" or "rest", or one past them if it is unseen.

        A value that the corpus lacks goes through the codec, which may round or shorten it.
        """
        lengths = places_in(self.ticks, ticks)
        [unseen] = (lengths == len(self.ticks)).nonzero()
        if not len(unseen):
            return lengths
        durations = np.full((len(unseen), 2), QUARTER)
        onsets = np.zeros_like(durations)
        if column == "duration":
            durations[:, 0] = ticks[unseen]
            onsets[:, 1] = ticks[unseen]
        else:
            onsets[:, 1] = QUARTER + ticks[unseen]
        used, index = np.unique(header_index[unseen], return_inverse=True)
        headers = tuple(self.headers[number] for number in used)
        offsets = 2 * np.arange(len(unseen) + 1)
        pairs = Melodies(
            np.full(onsets.size, _MIDDLE_C), onsets, durations, offsets, headers, index
        )
        lengths[unseen] = places_in(self.ticks, self.codec.encode(pairs)[column][::2])
        return lengths


def _every_move(codec: Codec, header: Header) -> Tokens:
    """The token of each pitch after each pitch, and then of each pitch as a first note."""

    def last_tokens(pitches: Ints) -> Tokens:
        notes = pitches.shape[1]
        durations = np.full(pitches.shape, QUARTER)
        onsets = np.tile(QUARTER * np.arange(notes), (len(pitches), 1))
        tokens = codec.encode(Melodies.from_grid(pitches, onsets, durations, header))
        return {name: column[notes - 1 :: notes] for name, column in tokens.items()}

    later = last_tokens(np.indices((PITCHES, PITCHES)).reshape(2, -1).T)
    first = last_tokens(np.arange(PITCHES)[:, None])
    return {name: np.append(column, first[name]) for name, column in later.items()}


def _decode_every_combination(codec: Codec, streams: list[StreamTable]) -> Ints:
    alphabets = [stream.pitch_parts for stream in streams if stream.pitch_parts]
    sizes = [token_count(alphabet) for alphabet in alphabets]
    combinations = np.indices(sizes).reshape(len(sizes), -1, 1)
    tokens = {
        "duration": np.full_like(combinations[0], QUARTER),
        "rest": np.zeros_like(combinations[0]),
    }
    for alphabet, parts in zip(alphabets, combinations, strict=True):
        tokens |= {name: column[parts] for name, column in alphabet.items()}
    rows = [codec.pitches(tokens, previous)[:, 0] for previous in [*range(PITCHES), None]]
    return np.array(rows, np.int64).clip(0, PITCHES - 1)
