"""Searches on Dask clusters that the tests start on this machine."""

import os
import pkgutil
import time
import warnings
from functools import partial

import numpy as np
import psutil
import pytest
from Orange.data import Table
from Orange.modelling import KNNLearner

from orangecontrib.ischemia import Experiment, WrapperLearner
from orangecontrib.ischemia.errors import InputError
from orangecontrib.ischemia.parallel import dask_backend, executor
from orangecontrib.ischemia.parallel.executor import Workers
from orangecontrib.ischemia.parallel.remote_tasks import CachedOnWorker
from orangecontrib.ischemia.parallel.task_warnings import collect_warnings

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

X = np.random.default_rng(0).normal(size=(100, 6))
DATA = Table.from_numpy(None, X, X[:, 0] > X[:, 1])


def start_cluster(worker_count, processes=False):
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    return distributed.LocalCluster(
        n_workers=worker_count, threads_per_worker=1, processes=processes, **settings
    )


def run_experiment(repeats, on_update=None, **parallel_options):
    wrapper = WrapperLearner(KNNLearner(), cv=2, pure=True, **parallel_options)
    return Experiment(wrapper, DATA, repeats=repeats).run(on_update=on_update).trials


@pytest.fixture
def cluster():
    with start_cluster(2) as cluster:
        yield cluster


def test_rounds_give_the_same_result_even_if_a_worker_dies(monkeypatch):
    monkeypatch.setattr(executor, "MIN_REMOTE_TASK_SECONDS", 0)
    with (
        # Dask retries a dead worker for this long (30 s by default) before it recomputes the lost results.
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        start_cluster(2, processes=True) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        pids_to_kill = list(client.run(os.getpid).values())[:1]
        killed_processes = []

        def kill_one_worker(curves):
            if pids_to_kill and curves.has_started and curves.first_trial.path.round_count >= 3:
                killed_processes.append(psutil.Process(pids_to_kill.pop()))
                killed_processes[0].kill()

        trials = run_experiment(1, kill_one_worker, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 2 * trials[0].path.round_count  # one for each fold of a round
        assert not killed_processes[0].is_running()
    assert trials == run_experiment(1, n_jobs=1)


@pytest.mark.parametrize("seconds", [0, 60])
def test_repeats_give_the_same_result_with_any_time_slice(cluster, seconds, monkeypatch):
    monkeypatch.setattr(executor, "TIME_SLICE_SECONDS", seconds)
    assert run_experiment(3, scheduler=cluster.scheduler_address) == run_experiment(3, n_jobs=1)
    assert not seconds or cluster.scheduler.n_tasks <= 5


class PickleCounter(CachedOnWorker):
    pickle_count = 0

    def __reduce__(self):
        PickleCounter.pickle_count += 1
        return PickleCounter, ()


def test_a_cached_argument_is_pickled_once():
    shared = PickleCounter()
    PickleCounter.pickle_count = 0
    with start_cluster(1) as cluster, Workers(scheduler=cluster.scheduler_address) as workers:
        for _ in range(3):
            assert workers.map(isinstance, [(shared, PickleCounter), (shared, int)]) == [True, False]
        assert PickleCounter.pickle_count == 1
        with pytest.raises(FileNotFoundError):
            workers.map(partial(open, ""), [()])


def test_a_warning_of_many_remote_tasks_is_issued_once(cluster):
    with collect_warnings() as log, Workers(scheduler=cluster.scheduler_address) as workers:
        workers.map(warnings.warn, [("The solver did not converge.",)] * 4)
    assert [record.message for record in log.get_records()] == ["The solver did not converge."]


def test_an_invalid_address_raises_input_error():
    with pytest.raises(InputError, match="No Dask scheduler"), Workers(scheduler="nonsense://here"):
        pass


def test_a_cluster_without_workers_raises_input_error(monkeypatch):
    monkeypatch.setattr(dask_backend, "FIRST_WORKER_TIMEOUT_SECONDS", 0.1)
    with start_cluster(0) as cluster, pytest.raises(InputError, match="has no workers"):
        run_experiment(1, scheduler=cluster.scheduler_address)


def test_workers_without_the_add_on_raise_input_error(cluster, monkeypatch):
    monkeypatch.setattr(dask_backend, "__name__", "not_installed")
    with pytest.raises(InputError, match=r"2 of the 2 Dask workers .* cannot load Orange3-Ischemia"):
        run_experiment(1, scheduler=cluster.scheduler_address)


def test_a_task_that_workers_cannot_unpickle_raises_input_error(cluster):
    class UnloadableArgument:
        def __reduce__(self):
            return pkgutil.resolve_name, ("not_installed",)

    with (
        Workers(scheduler=cluster.scheduler_address) as workers,
        pytest.raises(InputError, match="cannot load"),
    ):
        workers.map(partial(id, UnloadableArgument()), [()])


@pytest.mark.parametrize("closes_scheduler", [False, True])
def test_a_lost_scheduler_or_worker_pool_raises_input_error(cluster, closes_scheduler, monkeypatch):
    monkeypatch.setattr(dask_backend, "REPLACEMENT_WORKER_TIMEOUT_SECONDS", 0.1)
    with Workers(scheduler=cluster.scheduler_address) as workers:
        if closes_scheduler:
            cluster.close()
        else:
            cluster.scale(0)
            while cluster.scheduler.workers:
                time.sleep(0.01)
        with pytest.raises(InputError, match="no longer answers" if closes_scheduler else "has no workers"):
            workers.map(abs, [(1,)])
