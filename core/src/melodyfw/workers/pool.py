"""Runs tasks in order, on other processes when that pays, and shows progress."""

import signal
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")

_WORTH_WORKERS = 1.5  # seconds of work left, against about 0.4 to start the processes


def in_order(
    tasks: Sequence[Callable[[], T]], jobs: int | None, doing: str, sizes: Sequence[int] = ()
) -> Generator[T, None, None]:
    """Each task's result. With `jobs` None, every core joins in once the work looks long.

    `sizes` are the tasks' shares of the work, for that forecast and for the progress line.
    """
    sizes = sizes or [1] * len(tasks)
    progress, done = Progress(doing, sum(sizes)), 0
    with closing(progress):
        while done < len(tasks):
            if len(tasks) - done > 1 and (jobs > 1 if jobs else progress.looks_long()):
                break
            yield tasks[done]()
            progress.advance(sizes[done])
            done += 1
        else:
            return
        yield from _on_workers(tasks[done:], sizes[done:], jobs, progress)


def _on_workers(
    tasks: Sequence[Callable[[], T]], sizes: Sequence[int], jobs: int | None, progress: "Progress"
) -> Iterator[T]:
    from joblib import Parallel, cpu_count, delayed

    workers = min(jobs or cpu_count(), len(tasks))
    parallel = Parallel(workers, return_as="generator", initializer=_leave_ctrl_c_to_parent)
    results = parallel(delayed(task)() for task in tasks)
    try:
        for size, result in zip(sizes, results, strict=True):
            yield result
            progress.advance(size)
    finally:
        with warnings.catch_warnings(action="ignore"):  # of tasks left undone by an interruption
            results.close()


def _leave_ctrl_c_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Progress:
    """One line on standard error: redrawn on a terminal, now and then in a log, never if quick."""

    def __init__(self, doing: str, total: int) -> None:
        self.doing, self.total, self.done = doing, max(total, 1), 0
        self.live, self.drawn = sys.stderr.isatty(), False
        self.began = time.monotonic()
        self.due = self.began + (0.5 if self.live else 2)

    def seconds_left(self) -> float:
        return (time.monotonic() - self.began) * (self.total - self.done) / max(self.done, 1)

    def looks_long(self) -> bool:
        return time.monotonic() - self.began > 0.15 and self.seconds_left() > _WORTH_WORKERS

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
