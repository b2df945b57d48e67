"""Progress on standard error."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hushed = ContextVar("hushed", default=False)

# Seconds before the first line, and between lines.
_WAITS_ON_A_TERMINAL = (0.5, 0.2)
_WAITS_IN_A_LOG = (2.0, 10.0)


@contextmanager
def hushed() -> Iterator[None]:
    """For a part of some greater work, which shows its own progress."""
    token = _hushed.set(True)
    try:
        yield
    finally:
        _hushed.reset(token)


class Progress:
    """One line on standard error: redrawn on a terminal, now and then in a log, never if quick."""

    def __init__(self, doing: str, total: int) -> None:
        self.doing = doing
        self.total = max(total, 1)
        self.done = 0
        self.began = time.monotonic()
        self._on_terminal = sys.stderr.isatty()
        self._drawn = False
        first_wait, self._interval = _WAITS_ON_A_TERMINAL if self._on_terminal else _WAITS_IN_A_LOG
        self._due = math.inf if _hushed.get() else self.began + first_wait

    def seconds_left(self) -> float:
        """A forecast from the pace so far."""
        return (time.monotonic() - self.began) * (self.total - self.done) / max(self.done, 1)

    def advance(self, size: int = 1) -> None:
        """Counts so much more of the total as done."""
        self.done += size
        now = time.monotonic()
        if now >= self._due and self.done < self.total:
            line = f"{self.doing}: {self.done / self.total:.0%}, {self.seconds_left():.0f} s left"
            sys.stderr.write(f"\r{line}\x1b[K" if self._on_terminal else f"{line}\n")
            sys.stderr.flush()
            self._due = now + self._interval
            self._drawn = True

    def close(self) -> None:
        """Clears the line."""
        if self._on_terminal and self._drawn:
            sys.stderr.write("\r\x1b[K")
