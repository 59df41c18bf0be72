"""Runs tasks on a Dask cluster. Arguments that many tasks share are sent once.

The scheduler receives only bytes and standard-library functions, so it does not need this add-on.
"""

import operator
import pickle
import pkgutil
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController

from ..errors import InputError, format_error
from .remote_tasks import CachedOnWorker, run_task, unpack_outcomes
from .task_warnings import WarningLog

CONNECT_TIMEOUT_SECONDS = 5
FIRST_WORKER_TIMEOUT_SECONDS = 3
REPLACEMENT_WORKER_TIMEOUT_SECONDS = 10  # applies after the cluster has lost all of its workers
WORKER_CHECK_INTERVAL_SECONDS = 1
# The interval between polls for results is this fraction of the time waited so far, within these limits.
POLL_BACKOFF_FRACTION = 0.05
MIN_POLL_INTERVAL_SECONDS = 0.002
MAX_POLL_INTERVAL_SECONDS = 0.05


class Cluster:
    """A connection to a Dask scheduler.

    A function or argument that is a ``partial`` or a ``CachedOnWorker`` is kept on the cluster until the
    local object is garbage collected. It must not be modified after its first use.

    Parameters
    ----------
    address : str
        The scheduler's address.
    poll : callable
        Called repeatedly while waiting. An exception that it raises ends the wait.
    warning_log : WarningLog
        Receives the tasks' warnings.
    """

    def __init__(self, address: str, poll: Callable[[], object], warning_log: WarningLog) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(f'scheduler={address!r} needs Dask: pip install "dask[distributed]".') from error
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at scheduler={address!r} ({error}). "
                "Check the address, and that the scheduler is running."
            ) from error
        self.address = address
        self._poll = poll
        self._warning_log = warning_log
        self._cache_lock = threading.Lock()
        self._cached_futures: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        try:
            self.thread_count = self._wait_for_workers(FIRST_WORKER_TIMEOUT_SECONDS)
            self._check_add_on_installed()
            self._runner = self._client.submit(pkgutil.resolve_name, f"{__name__}:_run_on_worker", pure=False)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

    def map(self, function: Callable, tasks: Sequence[tuple]) -> list[Any]:
        """Return ``function(*task)`` for each task, in order."""
        from distributed import KilledWorker

        try:
            futures = [self._submit_call((function, *task)) for task in tasks]
            self._wait_for_futures(futures)
            pickled_outcomes = self._client.gather(futures)
        except InterruptedError:  # raised by poll; it is a subclass of OSError
            raise
        except (OSError, CancelledError) as error:
            raise self._make_connection_error() from error
        except KilledWorker as error:
            raise InputError("The Dask workers keep dying in this task. Give them more memory.") from error
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"The Dask workers cannot load the task ({format_error(error)}). "
                "Install the learner's packages on every worker."
            ) from error
        return unpack_outcomes([pickle.loads(outcome) for outcome in pickled_outcomes], self._warning_log)

    def _submit_call(self, call: tuple) -> Any:
        """Submit a function and its arguments, and return the future of its pickled ``TaskOutcome``."""
        from cloudpickle import dumps

        cached_indices = [i for i, item in enumerate(call) if isinstance(item, partial | CachedOnWorker)]
        with self._cache_lock:
            for index in cached_indices:
                item = call[index]
                if item not in self._cached_futures:
                    # Unlike scattered data, the result of a task is recomputed if its worker dies.
                    self._cached_futures[item] = self._client.submit(pickle.loads, dumps(item), pure=False)
            cached_futures = [self._cached_futures[call[index]] for index in cached_indices]
        uncached_items = [None if i in cached_indices else item for i, item in enumerate(call)]
        pickled_call = dumps((cached_indices, uncached_items))
        return self._client.submit(operator.call, self._runner, pickled_call, *cached_futures, pure=False)

    def _wait_for_futures(self, futures: Sequence[Any]) -> None:
        start_time = last_check_time = time.monotonic()
        while not all(future.done() for future in futures):
            self._poll()
            interval = POLL_BACKOFF_FRACTION * (time.monotonic() - start_time)
            time.sleep(min(max(interval, MIN_POLL_INTERVAL_SECONDS), MAX_POLL_INTERVAL_SECONDS))
            if time.monotonic() > last_check_time + WORKER_CHECK_INTERVAL_SECONDS:
                self._wait_for_workers(REPLACEMENT_WORKER_TIMEOUT_SECONDS)
                last_check_time = time.monotonic()

    def _wait_for_workers(self, timeout: float) -> int:
        """Wait up to ``timeout`` seconds for a worker, and return the total number of worker threads."""
        deadline = time.monotonic() + timeout
        while True:
            if self._client.status != "running":
                raise self._make_connection_error()
            thread_count = sum(self._client.nthreads(callback_timeout=CONNECT_TIMEOUT_SECONDS).values())
            if thread_count:
                return thread_count
            if time.monotonic() > deadline:
                raise InputError(
                    f"The Dask cluster at {self.address} has no workers. "
                    f"Start one with: dask worker {self.address}"
                )
            self._poll()
            time.sleep(MAX_POLL_INTERVAL_SECONDS)

    def _check_add_on_installed(self) -> None:
        name = f"{__name__}:CONNECT_TIMEOUT_SECONDS"
        replies = self._client.run(pkgutil.resolve_name, name, on_error="return")
        errors = [reply for reply in replies.values() if isinstance(reply, Exception)]
        if errors:
            raise InputError(
                f"{len(errors)} of the {len(replies)} Dask workers at {self.address} cannot load "
                f"Orange3-Ischemia: install the same version there. {format_error(errors[0])}"
            )

    def _make_connection_error(self) -> InputError:
        return InputError(
            f"The Dask scheduler at {self.address} no longer answers. Restart it, and try again."
        )


def _run_on_worker(pickled_call: bytes, *cached_items: Any) -> bytes:
    """Run a call that ``Cluster._submit_call`` sent, and return its pickled ``TaskOutcome``."""
    from cloudpickle import dumps

    cached_indices, call = pickle.loads(pickled_call)
    for index, item in zip(cached_indices, cached_items, strict=True):
        call[index] = item
    _limit_blas_threads()
    return dumps(run_task(partial(*call)))


@cache
def _limit_blas_threads() -> None:
    """Use one BLAS thread, as Dask's launchers do, so that a result does not depend on where it ran."""
    ThreadpoolController().limit(limits=1, user_api="blas")
