"""Runs tasks on Dask. Each travels with its data, and Dask redoes those of a worker that dies."""

import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple, TypeVar

from melodyfw.errors import UserError, excerpt

T = TypeVar("T")

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 120
_TASKS_A_THREAD = 4
"""So many are under way at a time, which bounds the memory."""
_TASKS_A_THREAD_BETWEEN_COUNTS = 8
"""Workers come and go, so their threads are counted again after so many."""


class DaskCluster(NamedTuple):
    """A `melodyfw.workers.Cluster`."""

    client: Any
    needs: Mapping[str, str]
    """The version of each distribution that workers must have."""

    def results(self, tasks: Sequence[Callable[[], T]]) -> Generator[T, None, None]:
        """Each task's result, in order."""
        futures: deque[Any] = deque()
        threads = 1
        for number in range(len(tasks)):
            if number % (_TASKS_A_THREAD_BETWEEN_COUNTS * threads) == 0:
                threads = self._threads()
            for task in tasks[number + len(futures) : number + _TASKS_A_THREAD * threads]:
                futures.append(self._submit(task))
            yield self._result(futures.popleft())

    def _submit(self, task: Callable[[], object]) -> Any:
        import cloudpickle

        with warnings.catch_warnings(action="ignore"):  # that a model makes a large task
            parcel = cloudpickle.dumps(task)
            return self.client.submit(_carry_out, parcel, tuple(self.needs.items()), pure=False)

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=5)
            except TimeoutError:
                if future.status == "error":  # the task's own
                    raise
                self._threads()
            except KilledWorker:
                raise UserError(
                    "Workers keep dying on one task, perhaps for lack of memory."
                ) from None
            except CancelledError:
                raise UserError("The connection to the scheduler was lost.") from None

    def _threads(self) -> int:
        """Waits a while if there are none."""
        if not self.client.nthreads():
            logging.getLogger("melodyfw").warning("Waiting for a worker to join the cluster.")
            try:
                self.client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
            except TimeoutError:
                address = self.client.scheduler.address
                raise UserError(
                    f"The cluster has no workers. Start one: dask worker {address}"
                ) from None
        return max(sum(self.client.nthreads().values()), 1)


@contextmanager
def connected(address: str, needs: Mapping[str, str]) -> Iterator[DaskCluster]:
    """The workers are checked before any work begins."""
    try:
        from distributed import Client
    except ImportError:
        raise UserError(
            '--scheduler needs Dask. Install it: pip install "dask[distributed]"'
        ) from None
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("it is empty")
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"No Dask scheduler answers at {excerpt(address)} ({error}). Give the address that "
            "dask scheduler prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        for name, version in needs.items():
            for worker, found in client.run(metadata.version, name, on_error="return").items():
                if isinstance(found, str | ImportError):  # and not a worker that has just died
                    _check(worker, name, version, found)
        yield DaskCluster(client, needs)


def _check(worker: str, name: str, version: str, found: object) -> None:
    if found != version:
        has = f"has {name} {found}" if isinstance(found, str) else f"lacks {name}"
        raise UserError(
            f"The worker {worker} {has}. Install {name} {version} there, and restart it."
        )


def _carry_out(parcel: bytes, needs: tuple[tuple[str, str], ...]) -> Any:
    """It is unpacked only after the check, which covers workers that joined late."""
    _check_here(needs)
    try:
        task = pickle.loads(parcel)
    except ImportError as error:
        raise UserError(
            f"The worker {_address()} cannot import {error.name}. Install it there, and restart it."
        ) from None
    return task()


def _address() -> str:
    from distributed import get_worker

    return str(get_worker().address)


@cache
def _check_here(needs: tuple[tuple[str, str], ...]) -> None:
    for name, version in needs:
        found = next(iter(metadata.distributions(name=name)), None)
        _check(_address(), name, version, found and found.version)
