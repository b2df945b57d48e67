"""Runs tasks in order, on other processes when that pays."""

import atexit
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol, TypeAlias, TypeVar

from melodyfw.errors import UserError
from melodyfw.scratch import remove_abandoned, scratch_folder
from melodyfw.workers.progress import Progress

T = TypeVar("T")


class Cluster(Protocol):
    """Workers on other machines, which a `Scheduler` has connected to."""

    def results(self, tasks: Sequence[Callable[[], T]]) -> Generator[T, None, None]:
        """Each task's result, in order."""


Jobs: TypeAlias = int | Cluster | None
"""So many processes, or a cluster. With None, every core joins in once the work looks long."""

_WORTH_WORKERS = 1.5  # seconds of work left, against about 0.4 to start the processes
_ENOUGH_TO_FORECAST = 0.15  # seconds of work done
_ATTEMPTS = 3


def in_order(
    tasks: Sequence[Callable[[], T]], jobs: Jobs, doing: str, sizes: Sequence[int] = ()
) -> Generator[T, None, None]:
    """Each task's result. `sizes` are their shares of the work, for forecasts and progress."""
    sizes = sizes or [1] * len(tasks)
    progress = Progress(doing, sum(sizes))
    if jobs is None or isinstance(jobs, int):
        results = _here(tasks, jobs, progress)
    else:
        results = jobs.results(tasks)
    with closing(progress), closing(results):
        for size, result in zip(sizes, results, strict=True):
            yield result
            progress.advance(size)


def _here(
    tasks: Sequence[Callable[[], T]], jobs: int | None, progress: Progress
) -> Generator[T, None, None]:
    _keep_freed_memory()
    done = 0
    failures = 0
    while done < len(tasks):
        wants_processes = jobs > 1 if jobs else _looks_long(progress)
        is_last = len(tasks) - done == 1
        if not failures and (is_last or not wants_processes):
            yield tasks[done]()
            done += 1
            continue
        try:
            with closing(_on_processes(tasks[done:], jobs)) as results:
                for result in results:
                    yield result
                    done += 1
                    failures = 0
        except BrokenExecutor:  # a worker was killed, and its tasks give the same again
            failures += 1
            if failures == _ATTEMPTS:
                raise UserError(
                    "A worker keeps dying, perhaps for lack of memory. Try --jobs 1."
                ) from None


def _looks_long(progress: Progress) -> bool:
    can_forecast = time.monotonic() - progress.began > _ENOUGH_TO_FORECAST
    return can_forecast and progress.seconds_left() > _WORTH_WORKERS


def _on_processes(tasks: Sequence[Callable[[], T]], jobs: int | None) -> Generator[T, None, None]:
    from joblib import Parallel, cpu_count, delayed

    workers = max(min(jobs or cpu_count(), len(tasks)), 2)
    parallel = Parallel(
        workers, return_as="generator", initializer=_serve_parent, temp_folder=_array_folder()
    )
    with scratch_folder() as folder:
        paths = [Path(folder, str(number)) for number in range(len(tasks))]
        with _ignoring_ctrl_c():
            finished = parallel(map(delayed(_spool), tasks, paths))
        try:
            for path, _ in zip(paths, finished, strict=True):
                with path.open("rb") as file:
                    result = pickle.load(file)
                path.unlink()
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # of tasks that were left undone
                finished.close()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Workers that start now inherit this, so Ctrl-C cannot break into their imports."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@cache
def _array_folder() -> str:
    """Where joblib shares large arrays with its workers, which last as long as this process."""
    lifetime = ExitStack()
    atexit.register(lifetime.close)
    return str(lifetime.enter_context(scratch_folder()))


def _spool(task: Callable[[], object], path: Path) -> None:
    """By a file, since joblib waits for ever if a worker dies halfway through a long message."""
    result = task()
    with path.open("wb") as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)


def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses memory from task to task. Otherwise it
    hands each task's arrays back to the system, and faulting them in takes a sixth of a run."""
    bytes(30 << 20)


def _serve_parent() -> None:
    """Leaves Ctrl-C to the parent, and does not outlive it."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        remove_abandoned()
        os._exit(1)

    _keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()
