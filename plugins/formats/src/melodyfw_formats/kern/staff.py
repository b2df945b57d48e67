"""One part of a kern score: its notes, bars and signatures."""

import re
from functools import lru_cache
from typing import NamedTuple

from attrs import Factory, define

from melodyfw import Key, Meter, UserError
from melodyfw.errors import excerpt
from melodyfw.music.pitch import pitch_class
from melodyfw.music.time import parse_tempo
from melodyfw_formats.notation.measures import (
    Measure,
    Part,
    Time,
    Written,
    nominal_major,
    stated_key,
    ticks,
)
from melodyfw_formats.notation.signs import Sign

_LONGEST_TOKEN = 60


@define(eq=False)
class Staff:
    """A **kern spine, with any that are split from it."""

    part: Part = Factory(lambda: Part(measures=[Measure()]))
    sharps: int | None = None
    named_key: Key | None = None
    named_in_bar: Measure | None = None
    coming_meter: Meter | None = None
    """One that was stated just before its bar line."""

    @property
    def bar(self) -> Measure:
        """The bar that is being filled."""
        return self.part.measures[-1]

    def play(self, token: str, now: Time) -> Time:
        """Takes a note, rest or chord, and gives its length: that of the chord's first note."""
        bar = self.bar
        first_length = None
        for text in token.split():
            pitch, length, tied, fresh = _event(text)
            if length is None:
                length = first_length
            if length is None:
                raise UserError(f"{excerpt(text)} has no duration.")
            if first_length is None:
                first_length = length
            if not length:
                self.part.repairs.append("left out grace notes")
            elif pitch is not None:
                bar.notes.append(Written(pitch, now, length, tied, fresh))
        if ";" in token:
            bar.signs.append((now, Sign.FERMATA))
        bar.length = max(bar.length, now + (first_length or 0))
        return first_length or 0

    def bar_line(self, token: str) -> None:
        """Two bar lines in a row make no bar."""
        measures = self.part.measures
        if self.bar.length:
            measures.append(Measure(self.coming_meter or self.bar.meter))
            self.coming_meter = None
        if len(measures) > 1:
            if ":|" in token or ":!" in token:
                measures[-2].times = 2
            if "==" in token or "||" in token or "|!" in token:
                measures[-2].double_bar = True
        if "|:" in token or "!:" in token:
            self.bar.opens = True

    def interpret(self, token: str, now: Time) -> None:
        """Takes a tempo, metre, name, signature or key. Others are passed over."""
        named = re.fullmatch(r"\*([A-Ga-g][#-]?):([a-z]{3})?", token)
        if token.startswith("*MM"):
            self.bar.tempo = parse_tempo(token[3:])
        elif token.startswith("*M") and self.bar.meter and self.bar.length:
            self.coming_meter = Meter.parse(token[2:])
        elif token.startswith("*M"):
            self.bar.meter = Meter.parse(token[2:])
        elif token.startswith('*I"') or (re.fullmatch(r"\*I[a-z]+", token) and not self.part.name):
            self.part.name = token[2:].lstrip('"')
        elif token.startswith("*k["):
            self._signature(token.count("#") - token.count("-"), now)
        elif named:
            mode = named[2] or ("minor" if named[1][0].islower() else "major")
            self.named_key = Key.parse(f"{named[1].capitalize().replace('-', 'b')} {mode}")
            self.named_in_bar = self.bar
            self._drop_keys_from(now)
            self.bar.keys.append(stated_key(self.named_key, now))

    def _signature(self, sharps: int, now: Time) -> None:
        """A new signature moves a key that was named earlier, and keeps its mode."""
        change = 0 if self.sharps is None else sharps - self.sharps
        self.sharps = sharps
        if not self.named_key:
            self._drop_keys_from(now)
            self.bar.keys.append(nominal_major(Key.from_signature(sharps), now))
        elif change and self.named_in_bar is not self.bar:
            self.named_key = self.named_key.transposed(7 * change)
            self.bar.keys.append(stated_key(self.named_key, now))

    def _drop_keys_from(self, now: Time) -> None:
        self.bar.keys = [key for key in self.bar.keys if key.onset < round(now)]


class Event(NamedTuple):
    """A rest has no pitch, a grace note has length 0, and a chord's later notes may have none."""

    pitch: int | None
    length: Time | None
    tied: bool
    fresh: bool


@lru_cache(maxsize=4096)
def _event(text: str) -> Event:
    name = re.search(r"([a-gA-G])\1*", text)
    is_rest = "r" in text
    if not (name or is_rest) or len(text) > _LONGEST_TOKEN:
        raise UserError(f"{excerpt(text)} is neither a note nor a rest.")
    pitch = None
    if name and not is_rest:
        octave = 4 + len(name[0]) if name[1].islower() else 5 - len(name[0])
        pitch = 12 * octave + pitch_class(name[1].upper()) + text.count("#") - text.count("-")
    tied = "[" in text or "_" in text
    fresh = "]" not in text and "_" not in text
    return Event(pitch, _length(text), tied, fresh)


def _length(text: str) -> Time | None:
    """The number divides a whole note, or after % several. But 0 is two wholes, and 00 four."""
    if "q" in text.lower():
        return 0
    rhythm = re.search(r"(\d+)(?:%(\d+))?", text, re.ASCII)
    if not rhythm:
        return None
    divisor = int(rhythm[1])
    wholes = int(rhythm[2] or 1) if divisor else 2 ** len(rhythm[1])
    dots = text.count(".")
    return ticks(4 * wholes * (2 ** (dots + 1) - 1), (divisor or 1) * 2**dots)
