"""The bars of one ABC voice, with their repeat signs and endings."""

import re

from melodyfw import Meter, UserError
from melodyfw.errors import excerpt
from melodyfw_formats.notation.measures import Measure, Time
from melodyfw_formats.notation.repeats import MOST_BARS

_MOST_ENDINGS = 32


class Bars:
    """The finished bars, and the one that is being filled."""

    def __init__(self) -> None:
        self.finished: list[Measure] = []
        self.current = Measure()
        self.now: Time = 0
        """Ticks since the last bar line."""
        self._ending: frozenset[int] = frozenset()
        self._bars_in_ending = 0
        self._bars_in_first_ending = 0
        self._open_repeats = 0

    @property
    def is_empty(self) -> bool:
        """Whether no time has passed since the last bar line."""
        return not (self.now or self.current.length)

    def close(self, meter: Meter | None) -> None:
        """Ends the bar. Two bar lines in a row make none: what is marked between them waits."""
        if self.is_empty:
            return
        if len(self.finished) >= MOST_BARS:
            raise UserError(f"It passes the limit of {MOST_BARS:,} bars.")
        self.current.length = max(self.current.length, self.now)
        self.current.endings = self._ending
        self.finished.append(self.current)
        self.current = Measure(meter)
        self.now = 0
        self._bars_in_ending += 1

    def bar_line(self, text: str, meter: Meter | None) -> None:
        """Takes any bar line, such as "|", ":|2" or "::"."""
        self.close(meter)
        if text == "|":
            self._end_ending_that_ran_out()
            return
        signs = text.rstrip("0123456789,-").replace(" ", "")
        closing = len(signs) - len(signs.lstrip(":"))
        opening = len(signs) - len(signs.rstrip(":"))
        if not signs.strip(":"):
            closing = opening = 1
        is_double = bool(re.search(r"\|\||\|\]|\[\|", signs.replace("[|]", "")))

        if self.finished:
            last = self.finished[-1]
            last.double_bar = last.double_bar or is_double
            if closing:
                last.times = max(closing, self._open_repeats) + 1
        if closing or opening or is_double:
            self._end_ending()
        self._end_ending_that_ran_out()
        if closing:
            self._open_repeats = 0
        if opening:
            self.open_repeat(opening)
        elif is_double and not self._open_repeats:
            self.current.opens = True
        if text[-1].isdigit():
            self.begin_ending(passes_in(text))

    def open_repeat(self, repeats: int = 1) -> None:
        """Marks the start of a section that is played so many more times."""
        self.current.opens = True
        self._open_repeats = repeats

    def begin_ending(self, passes: frozenset[int]) -> None:
        """Opens the bracket of an ending, at the start of a bar."""
        self._end_ending()
        self._ending = passes
        self._bars_in_ending = 0
        self.current.opens = False

    def begin_section(self, label: str, meter: Meter | None) -> None:
        """A repeat with no opening sign goes back no further than the label of its part."""
        self.close(meter)
        self.current.label = label
        self._end_ending()
        if not self._open_repeats and not self._ending:
            self.current.opens = True

    def _end_ending(self) -> None:
        if self._bars_in_ending:
            if 1 in self._ending:
                self._bars_in_first_ending = self._bars_in_ending
            self._ending = frozenset()

    def _end_ending_that_ran_out(self) -> None:
        """With nothing to close it, a last ending is as long as the first."""
        is_later_ending = self._ending and 1 not in self._ending
        if is_later_ending and self._bars_in_ending >= self._bars_in_first_ending:
            self._end_ending()
            self._open_repeats = 0


def passes_in(text: str) -> frozenset[int]:
    """The passes that an ending is for, from "1", "1,3", "1-3" or "second time"."""
    for number, word in enumerate(("first", "second", "third", "fourth"), 1):
        text = text.lower().replace(word, str(number))
    passes: set[int] = set()
    for first, last in re.findall(r"(\d+)(?:\.?-(\d+))?", text):
        if max(int(first[:3]), int(last[:3] or 0)) > _MOST_ENDINGS:
            raise UserError(f"The ending {excerpt(text)} is numbered past {_MOST_ENDINGS}.")
        passes.update(range(int(first), int(last or first) + 1))
    return frozenset(passes - {0})
