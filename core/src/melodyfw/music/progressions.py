"""Chord progressions as people type them: "C Am F G7", "C | F G7" or "I-V-vi-IV"."""

import re

from melodyfw.errors import UserError, excerpt
from melodyfw.music.chords import Chord, Progression, with_ascii_signs
from melodyfw.music.key import Key
from melodyfw.music.numerals import NUMERAL, chord_in_key

_HOLDS = ("%", "-", "/")
# Spaces and commas part chords, except inside parentheses.
_WORD = re.compile(r"(?:\([^()]*\)|[^\s,])+")
_DASH_BEFORE_CHORD = re.compile(rf"-(?=[A-G%]|[Nn]\.?[Cc]|{NUMERAL})")


def parse_progression(text: str, bar: int, key: Key | None = None) -> Progression:
    """A chord a bar, as in "C Am F G7". With bar lines, as in "C | F G7", they share a bar.

    `bar` is a bar's length in ticks. Roman numerals need a key.
    """
    bars = split_bars(text)
    chords = []
    for number, words in enumerate(bars):
        for place, word in enumerate(words):
            if word not in _HOLDS:
                onset = number * bar + place * bar // len(words)
                chords.append(Chord(chord_in_key(word, key), onset))
    if not chords or chords[0].onset:
        raise UserError('The chords must begin with one. Write them like "C Am F G7".')
    return Progression(tuple(chords), len(bars) * bar)


def split_bars(text: str) -> list[list[str]]:
    """The words in each bar of a progression: its chords, and the signs that hold them."""
    plain = with_ascii_signs(text)
    if "|" in plain:
        bars = plain.replace("||", "|").strip("|, \t\n").split("|")
        return [_words_of_bar(bar) for bar in bars]
    words = []
    for word in _WORD.findall(plain):
        first, *others = _split_at_dashes(word)
        words.append(first)
        for other in others:
            words += ["-", other]
    if "-" not in words:
        return [[word] for word in words]
    chords = words[::2]
    if set(words[1::2]) != {"-"} or "-" in chords or words[-1] == "-":
        raise UserError(
            f"In {excerpt(text)}, a dash may part chords or hold one. Put a dash between all "
            "chords or none. Hold with %, and mark bars with |."
        )
    return [[chord] for chord in chords]


def _words_of_bar(bar: str) -> list[str]:
    words = [part for word in _WORD.findall(bar) for part in _split_at_dashes(word)]
    return words or ["%"]


def _split_at_dashes(word: str) -> list[str]:
    """A dash parts chords if a chord follows it. Otherwise it belongs to one, as in C-7."""
    parts = _DASH_BEFORE_CHORD.split(word)
    if len(parts) > 1 and any(not part or part.endswith("-") for part in parts):
        raise UserError(
            f"In {excerpt(word)}, a dash may part chords or make one minor. "
            "Write minor with m, as in Am-Dm-E."
        )
    return parts
