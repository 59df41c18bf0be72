"""Runs tasks in threads, in processes or on a Dask cluster, with cancellation."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
from joblib.parallel import LokyBackend, get_active_backend

from ..errors import InputError
from .dask_backend import Cluster
from .process_state import process_state
from .remote_tasks import run_task, unpack_outcomes
from .streams import open_missing_streams
from .task_warnings import WarningLog, install_warning_hook, redirect_warnings

POLL_INTERVAL_SECONDS = 0.05
PARENT_CHECK_INTERVAL_SECONDS = 0.5
# Starting the process pool takes about this long, so short tasks run serially until they have cost as much.
SERIAL_BUDGET_SECONDS = 2.0
# Tasks that release the GIL go to a cluster only if they take longer than this on the local cores.
MIN_REMOTE_TASK_SECONDS = 0.1
# A job that runs on a cluster returns its state about this often.
TIME_SLICE_SECONDS = 3.0
# A time slice lasts at least this many times its first step, which includes the cost of resuming the job.
MIN_TIME_SLICE_FACTOR = 5
# The typical number of tasks that a job submits at once: one for each fold of a search round.
TASKS_PER_JOB = 4


class _ThreadState(threading.local):
    cancel_flag: np.ndarray | None = None  # None unless the thread runs tasks


_thread_state = _ThreadState()


def check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs == 0:
        raise InputError(f"n_jobs must be 1 or more, or -1 for all cores, not {n_jobs!r}.")


def get_cancel_flag() -> np.ndarray:
    """Return an array of one boolean, which becomes True when the calling thread's task is cancelled.

    A thread cannot be killed, so long loops check this flag and return early; their result is then
    discarded. It is an array so that compiled code can read it.
    """
    flag = _thread_state.cancel_flag
    return np.zeros(1, bool) if flag is None else flag


def get_default_n_jobs() -> int:
    """Return ``n_jobs`` for work that has no such setting: -1 (all cores), or 1 inside a parallel task."""
    return -1 if _thread_state.cancel_flag is None else 1


def release_workers() -> None:
    """Kill the worker processes now or, if a job still uses them, when the last job ends."""
    process_state.request_pool_shutdown()


class Workers:
    """A context manager whose ``map`` runs tasks in parallel.

    Every task gets one BLAS thread, so that its result does not depend on where it ran. The warnings of
    the tasks, and of the thread that entered the context, are collected, and each is issued once on
    exit. Other threads' warnings are not affected.

    Parameters
    ----------
    n_jobs : int or None
        The number of local cores to use, as in joblib.
    scheduler : str, optional
        The address of a Dask scheduler.
    poll : callable, optional
        Called many times a second while tasks run. An exception that it raises cancels them.
    short_tasks : bool
        Whether the tasks may all finish in less time than it takes to start the process pool.
    max_workers : int, optional
        An upper limit on the number of local cores, whatever ``n_jobs`` is.

    Attributes
    ----------
    worker_count : int
        The number of tasks that can run at once. It is set on entering the context.
    warning_log : WarningLog
        The warnings collected so far.
    """

    def __init__(
        self,
        n_jobs: int | None = -1,
        scheduler: str | None = None,
        poll: Callable[[], object] | None = None,
        short_tasks: bool = False,
        max_workers: int | None = None,
    ) -> None:
        check_n_jobs(n_jobs)
        self.n_jobs = n_jobs
        self.scheduler = scheduler
        self.warning_log = WarningLog()
        self._poll = poll
        self._max_workers = max_workers
        self._serial_budget_seconds = SERIAL_BUDGET_SECONDS if short_tasks else 0.0
        self._cancel_flag = np.zeros(1, bool)
        self._used_process_pool = False
        self._jobs_interrupted = False
        self._runs_jobs_remotely = False
        self._last_map_cpu_seconds = 0.0

    def __enter__(self) -> Self:
        open_missing_streams()
        self._cluster = Cluster(self.scheduler, self.poll, self.warning_log) if self.scheduler else None
        core_count = max(1, joblib.effective_n_jobs(self.n_jobs))
        self._core_count = min(core_count, self._max_workers or core_count)
        self.worker_count = self._cluster.thread_count if self._cluster else self._core_count
        self._backend = get_active_backend()[0]
        self._has_default_backend = isinstance(self._backend, LokyBackend)
        self._thread_pool = ThreadPoolExecutor(
            self._core_count, "ischemia", initializer=_set_cancel_flag, initargs=(self._cancel_flag,)
        )
        install_warning_hook()
        process_state.acquire()
        self._exit_stack = ExitStack()
        self._exit_stack.callback(process_state.release)
        self._exit_stack.enter_context(redirect_warnings(self.warning_log))
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        with self._exit_stack:
            self._cancel_flag[0] = True
            self._thread_pool.shutdown(wait=False, cancel_futures=True)
            if exception_type is not None and self._used_process_pool:
                process_state.request_pool_shutdown()  # cancelled tasks would keep the cores busy
            if self._cluster:
                self._cluster.close()
        self.warning_log.issue_warnings()

    def poll(self) -> None:
        """Raise an exception if the work has been cancelled."""
        if self._jobs_interrupted:
            raise InterruptedError
        if self._poll:
            self._poll()

    def map[Result](
        self, function: Callable[..., Result], tasks: Sequence[tuple], releases_gil: bool = False
    ) -> list[Result]:
        """Return ``function(*task)`` for each task, in order.

        With ``releases_gil``, local tasks run in threads instead of processes.
        """
        if self._cluster:
            return self._map_with_cluster(self._cluster, function, tasks, releases_gil)
        # The backend uses threads when this runs inside a parallel cross-validation, for example.
        if getattr(self._backend, "uses_threads", False):
            return self.map_in_threads(function, tasks)
        if self._has_default_backend and (releases_gil or self.worker_count == 1):
            # joblib polls for results every 10 ms, which is longer than a round of compiled fits.
            return self.map_in_threads(function, tasks)

        results = self._map_within_serial_budget(function, tasks)
        if remaining_tasks := tasks[len(results) :]:
            if self._has_default_backend:
                self._used_process_pool = True
                process_state.pool_is_running = True
            # joblib blocks until its tasks end, so it is called in a thread while this one polls.
            results += self.map_in_threads(self._map_with_joblib, [(function, remaining_tasks)])[0]
        return results

    def map_in_threads[Result](self, function: Callable[..., Result], tasks: Sequence[tuple]) -> list[Result]:
        """Like ``map``, but always in this process: for tasks that share memory and release the GIL."""
        futures = [self._thread_pool.submit(self._call_logging_warnings, function, *task) for task in tasks]
        self.poll()
        while wait(futures, POLL_INTERVAL_SECONDS).not_done:
            self.poll()
        return [future.result() for future in futures]

    def run_jobs(self, job: Callable[[int], object], job_count: int, poll: Callable[[], object]) -> None:
        """Run ``job(0)`` to ``job(job_count - 1)`` concurrently. Each job submits its tasks to ``map``.

        ``poll`` is called repeatedly in the calling thread. An exception from it or from a job cancels
        all jobs. If there are enough jobs to occupy a cluster, ``iterate_states`` runs each one there as
        a single task.
        """
        jobs_to_fill_workers = max(1, self.worker_count // TASKS_PER_JOB)
        self._runs_jobs_remotely = self._cluster is not None and job_count > jobs_to_fill_workers
        if self._runs_jobs_remotely:
            thread_count = 2 * self.worker_count
        else:
            # One extra job keeps the workers busy while another job is between rounds.
            thread_count = math.ceil(self.worker_count / TASKS_PER_JOB) + (self.worker_count > 1)
        with ThreadPoolExecutor(thread_count) as job_pool:
            running = {job_pool.submit(self._call_logging_warnings, job, i) for i in range(job_count)}
            try:
                while running:
                    finished, running = wait(running, POLL_INTERVAL_SECONDS, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    if running:
                        poll()
            except BaseException:
                self._jobs_interrupted = True
                job_pool.shutdown(cancel_futures=True)
                raise

    def iterate_states[State](
        self, generate_states: Callable[..., Iterator[State]], *args: Any
    ) -> Iterator[State]:
        """Yield the states of ``generate_states(*args, workers)``. The last of ``args`` is the initial state.

        A job that runs on a cluster is resumed in time slices, and only each slice's last state is yielded.
        """
        if not (self._cluster and self._runs_jobs_remotely):
            yield from generate_states(*args, self)
            return
        *fixed_args, state = args
        is_final = False
        while not is_final:
            state, is_final = self._cluster.map(_run_time_slice, [(generate_states, *fixed_args, state)])[0]
            yield state

    def _call_logging_warnings[Result](self, function: Callable[..., Result], *args: Any) -> Result:
        with redirect_warnings(self.warning_log):
            return function(*args)

    def _map_with_cluster[Result](
        self, cluster: Cluster, function: Callable[..., Result], tasks: Sequence[tuple], releases_gil: bool
    ) -> list[Result]:
        """Run the tasks on the cluster, unless the previous call's CPU time shows that threads are faster."""
        if not releases_gil:
            return cluster.map(function, tasks)
        local_thread_count = min(self._core_count, len(tasks))
        runs_locally = self._last_map_cpu_seconds < MIN_REMOTE_TASK_SECONDS * local_thread_count
        map_tasks = self.map_in_threads if runs_locally else cluster.map
        timed_results = map_tasks(_measure_cpu_time, [(function, *task) for task in tasks])
        self._last_map_cpu_seconds = sum(seconds for _, seconds in timed_results)
        return [result for result, _ in timed_results]

    def _map_within_serial_budget[Result](
        self, function: Callable[..., Result], tasks: Sequence[tuple]
    ) -> list[Result]:
        """Run the first tasks one at a time, while that costs less than starting the process pool."""
        results: list[Result] = []
        for task in tasks:
            budget_is_spent = self._serial_budget_seconds <= 0
            if budget_is_spent or process_state.pool_is_running or not self._has_default_backend:
                break
            start_time = time.perf_counter()
            results += self.map_in_threads(function, [task])
            self._serial_budget_seconds -= time.perf_counter() - start_time
        return results

    def _map_with_joblib[Result](
        self, function: Callable[..., Result], tasks: Sequence[tuple]
    ) -> list[Result]:
        # joblib's configuration is thread-local, so it has to be set again in this thread.
        if self._has_default_backend:
            config = joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_initialize_process)
        else:
            config = joblib.parallel_config(self._backend)
        with config:
            parallel = joblib.Parallel(max(2, self.worker_count), batch_size=1, max_nbytes=None)
            calls = (partial(function, *task) for task in tasks if not self._cancel_flag[0])
            outcomes = parallel(joblib.delayed(run_task)(call) for call in calls)
        return unpack_outcomes(outcomes, self.warning_log)


def _set_cancel_flag(flag: np.ndarray) -> None:
    _thread_state.cancel_flag = flag


def _measure_cpu_time[Result](function: Callable[..., Result], *args: Any) -> tuple[Result, float]:
    start_time = time.thread_time()
    result = function(*args)
    return result, time.thread_time() - start_time


def _run_time_slice(generate_states: Callable[..., Iterator[Any]], *args: Any) -> tuple[Any, bool]:
    """Advance a job for one time slice, and return its state and whether that state is final."""
    state = args[-1]
    start_time = time.monotonic()
    time_limit = None
    with Workers(1) as workers:
        for state in generate_states(*args, workers):
            elapsed = time.monotonic() - start_time
            if time_limit is None:
                time_limit = max(TIME_SLICE_SECONDS, MIN_TIME_SLICE_FACTOR * elapsed)
            if elapsed > time_limit:
                return state, False
    return state, True


def _initialize_process() -> None:
    open_missing_streams()
    _set_cancel_flag(np.zeros(1, bool))
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    """End this process when its parent ends, since a killed program cannot shut down its pool."""
    while os.getppid() == parent_pid:
        time.sleep(PARENT_CHECK_INTERVAL_SECONDS)
    os._exit(1)
