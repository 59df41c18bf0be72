import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import psutil
import pytest
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.ischemia import BackwardElimination
from orangecontrib.ischemia.parallel.executor import Workers, get_cancel_flag, release_workers


def test_cancelling_kills_the_worker_processes():
    def poll():
        if pids:
            raise InterruptedError

    pids = []
    with pytest.raises(InterruptedError), Workers(2, poll=poll) as workers:
        pids = workers.map(os.getpid, [()] * 4)
        workers.map(time.sleep, [(3600,)] * 4)
    assert os.getpid() not in pids and not any(map(psutil.pid_exists, pids))


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_cancelling_concurrent_jobs_prints_no_traceback():
    def poll():
        if time.monotonic() > deadline:
            raise InterruptedError

    def run_job():
        with pytest.raises(InterruptedError), Workers(2, poll=poll) as workers:
            workers.map(time.sleep, [(3600,)] * 4)

    deadline = time.monotonic() + 1
    with ThreadPoolExecutor(40) as job_pool:
        for future in [job_pool.submit(run_job) for _ in range(min(40, os.cpu_count() + 2))]:
            future.result()


@pytest.mark.skipif(os.name == "nt", reason="on Windows, an orphan keeps its parent PID")
def test_busy_workers_exit_when_their_parent_is_killed():
    script = (
        "import time; from orangecontrib.ischemia.parallel.executor import Workers\n"
        "with Workers(2) as workers:\n"
        "    workers.map(lambda: (print(flush=True), time.sleep(3600)), [()] * 2)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() and program.stdout.readline()
        children = psutil.Process(program.pid).children()
        program.kill()
        try:
            program.communicate(timeout=30)  # The pipe closes with the last process that holds it.
        except subprocess.TimeoutExpired:
            for orphan in children:
                orphan.kill()
            raise
    assert len(children) >= 2


def test_release_workers_waits_for_the_last_context():
    with Workers(2) as workers:
        pids = workers.map(os.getpid, [()])
        release_workers()
        assert workers.map(divmod, [(7, 2), (9, 3)]) == [(3, 1), (3, 0)] and psutil.pid_exists(pids[0])
    assert not psutil.pid_exists(pids[0])


def test_a_task_exception_keeps_the_shared_pool_running():
    with Workers(2) as other_workers:
        pids = other_workers.map(os.getpid, [()] * 4)
        with pytest.raises(ZeroDivisionError), Workers(2) as workers:
            workers.map(divmod, [(1, 0)])
        assert all(map(psutil.pid_exists, pids))


def test_cancelling_a_threaded_job_keeps_the_process_pool():
    with Workers(2) as workers:
        pids = workers.map(os.getpid, [()] * 4)
    with pytest.raises(InterruptedError), Workers(1):
        raise InterruptedError
    assert all(map(psutil.pid_exists, pids))


def test_the_cancel_flag_is_set_only_for_the_cancelled_context():
    flags = []
    started = threading.Event()

    def run_task():
        flags.append(get_cancel_flag())
        assert not flags[-1][0]
        started.set()

    def poll():
        if started.is_set():
            raise InterruptedError

    with Workers(1) as other_workers:
        with pytest.raises(InterruptedError), Workers(1, poll=poll) as workers:
            workers.map(run_task, [()])
            workers.poll()
        assert flags[0][0]
        assert not other_workers.map(get_cancel_flag, [()])[0][0]
        assert not get_cancel_flag()[0]


def test_parallel_and_serial_searches_are_equal():
    X = np.random.default_rng(0).normal(size=(1000, 20))  # too large to run serially
    paths = [
        BackwardElimination(DecisionTreeClassifier(splitter="random"), n_jobs=n)
        .fit(X, X[:, 0] > X[:, 1])
        .path_
        for n in (1, 2)
    ]
    release_workers()
    assert paths[0] == paths[1]


def test_tasks_nested_in_joblib_run_in_threads():
    def get_thread_names():
        with Workers(2) as workers:
            return workers.map(lambda: threading.current_thread().name, [()] * 3)

    for names in joblib.Parallel(2, backend="threading")([joblib.delayed(get_thread_names)()] * 2):
        assert len(names) == 3 and all(name.startswith("ischemia") for name in names)


def test_a_job_exception_cancels_the_other_jobs():
    def run_job(job_index):
        started.append(job_index)
        while job_index != 1:
            workers.map(time.sleep, [(0.01,)], releases_gil=True)
        raise ZeroDivisionError

    started = []
    with pytest.raises(ZeroDivisionError), Workers(2) as workers:
        workers.run_jobs(run_job, 50, lambda: None)
    assert sorted(started) in ([0, 1], [0, 1, 2])


def test_processes_start_under_pythonw(tmp_path):
    """pythonw and its child processes have no standard streams."""
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.stdin = sys.stdout = sys.stderr = None")
    script = (
        "import os, sys; from orangecontrib.ischemia.parallel.executor import Workers\n"
        "assert sys.stderr is None\n"
        "with Workers(2) as workers: assert os.getpid() not in workers.map(os.getpid, [()] * 2)"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
