"""Progress on standard error."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hushed = ContextVar("hushed", default=False)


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
        self.doing, self.total, self.done = doing, max(total, 1), 0
        self.live, self.drawn = sys.stderr.isatty(), False
        self.began = time.monotonic()
        self.due = math.inf if _hushed.get() else self.began + (0.5 if self.live else 2)

    def seconds_left(self) -> float:
        return (time.monotonic() - self.began) * (self.total - self.done) / max(self.done, 1)

    def advance(self, size: int = 1) -> None:
        self.done += size
        if (now := time.monotonic()) >= self.due and self.done < self.total:
            line = f"{self.doing}: {self.done / self.total:.0%}, {self.seconds_left():.0f} s left"
            sys.stderr.write(f"\r{line}\x1b[K" if self.live else f"{line}\n")
            sys.stderr.flush()
            self.due, self.drawn = now + (0.2 if self.live else 10), True

    def close(self) -> None:
        if self.live and self.drawn:
            sys.stderr.write("\r\x1b[K")
