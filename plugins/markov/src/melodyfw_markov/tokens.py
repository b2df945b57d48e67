"""A tokeniser's streams, with their tokens numbered and named."""

import numpy as np

from melodyfw import Melodies
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Ints, ranks
from melodyfw.music.time import quarters_text
from melodyfw.plugins import Codec, Tokens


def streams_of(codec: Codec, tunes: Melodies) -> list[Tokens]:
    """The tunes' tokens, stream by stream."""
    tokens = codec.encode(tunes)
    return [{name: tokens[name] for name in names} for names in codec.streams]


def token_count(tokens: Tokens) -> int:
    """The length that all the columns share."""
    return len(next(iter(tokens.values())))


def alphabet_of(tokens: Tokens) -> tuple[Tokens, Ints]:
    """The distinct tokens in order, and each token's symbol, which is its place among them."""
    symbols, size = ranks(*tokens.values())
    examples = np.empty(size, np.intp)
    examples[symbols] = np.arange(len(symbols))
    return {name: column[examples] for name, column in tokens.items()}, symbols


def symbols_in(alphabet: Tokens, tokens: Tokens) -> Ints:
    """Each token's place in the alphabet, or the alphabet's size if it is not there."""
    size = token_count(alphabet)
    codes, count = ranks(*(np.append(column, tokens[name]) for name, column in alphabet.items()))
    symbols = np.full(count, size)
    symbols[codes[:size]] = np.arange(size)
    return symbols[codes[size:]]


def places_in(known: Ints, values: Ints) -> Ints:
    """Each value's place in a sorted array, or that array's length if it is not there."""
    places = known.searchsorted(values)
    places[known.take(places, mode="clip") != values] = len(known)
    return places


def token_name(tokens: Tokens, place: int, signature: int) -> str:
    """One token in words, such as "G4:0.5:rest 1"."""
    words = []
    for name, column in tokens.items():
        value = int(column[place])
        if name == "pitch":
            words.append(pitch_name(value, signature))
        elif name == "duration":
            words.append(quarters_text(value))
        elif name != "rest":
            words.append(f"{name} {value}")
        elif value:
            words.append(f"rest {quarters_text(value)}")
    return ":".join(words) or "no rest"
