"""Time and peak memory of the default search on large tables, and its cost through each interface."""

import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
from Orange import modelling
from selection import ESTIMATORS as BASE_ESTIMATORS
from selection import TASKS, Settings, measure_seconds, print_header, print_row, run_benchmarks
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from orangecontrib.ischemia import (
    BackwardElimination,
    Experiment,
    FoldStackLearner,
    WrapperLearner,
    compare_layouts,
    simulate,
)
from orangecontrib.ischemia.model_selection.splits import split_holdout
from orangecontrib.ischemia.parallel.executor import release_workers
from orangecontrib.ischemia.simulation.bundled import BUNDLED_PATH, bundled_study

ESTIMATORS = {
    "svm": make_pipeline(StandardScaler(), SVC(gamma="auto")),
    "rf": BASE_ESTIMATORS["forest"],
    "gb": BASE_ESTIMATORS["xgboost"],
    "knn": KNeighborsClassifier(),
}
LEARNERS = {
    "svm": partial(modelling.SVMLearner, probability=True, max_iter=100),  # the widget's defaults
    "rf": partial(modelling.RandomForestLearner, n_estimators=100),
    "gb": partial(modelling.XGBLearner, max_depth=3),
    "knn": modelling.KNNLearner,
}
IDLE_CPU_PERCENT = 25


def measure_time_and_memory(function: Callable[[], Any]) -> tuple[float, float]:
    """Return the seconds, and the peak memory in GB of this process and its workers together."""
    peak_bytes = 0
    finished = threading.Event()

    def poll_memory() -> None:
        nonlocal peak_bytes
        while not finished.wait(0.2):
            with suppress(psutil.Error):
                processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in processes))

    threading.Thread(target=poll_memory).start()
    seconds = measure_seconds(function)
    finished.set()
    return seconds, peak_bytes / 1e9


def time_searches(names: list[str] | None, study: Any, transform: Callable = np.asarray) -> None:
    print_header("Task", "Learner", "Search, s", "Peak, GB")
    for task, make_task in TASKS.items():
        table = make_task(study)
        train, _ = split_holdout(table.Y, None, 5, 0)
        X = transform(table.X)[train]
        y = table.Y[train].astype(int)
        for name in names or ["svm", "gb"]:
            selector = BackwardElimination(ESTIMATORS[name], n_jobs=Settings.n_jobs)
            seconds, peak_gb = measure_time_and_memory(partial(selector.fit, X, y))
            print_row(task, name, f"{seconds:.0f}", f"{peak_gb:.1f}")
            release_workers()


def time_large_table(names: list[str] | None) -> None:
    """17,000 rows and 100 columns."""
    time_searches(names, simulate(per_zone=500, seed=1))


def time_wide_table(names: list[str] | None) -> None:
    """1,700 rows and 1,000 columns: ten noisy copies of each electrode."""

    def add_noisy_copies(X: np.ndarray) -> np.ndarray:
        return np.tile(X, 10) + np.random.default_rng(0).normal(0, 0.2 * X.std(), (len(X), 1000))

    time_searches(names, simulate(per_zone=50, seed=1), add_noisy_copies)


def time_widget(learner: Any, table: Any, includes_test_curve: bool) -> float:
    """Time the wrapper widget from its input signals to the end of its search."""
    from AnyQt.QtCore import QEventLoop

    from orangecontrib.ischemia.widgets.headless.application import start_headless_application

    start_headless_application()
    from orangecontrib.ischemia.widgets.owwrapper import OWWrapper

    widget = OWWrapper()
    event_loop = QEventLoop()
    widget.search_job.finished.connect(event_loop.quit)
    widget.set_data(table)
    widget.insert_learner(0, learner)
    get_untested_sizes = Experiment._get_untested_sizes

    def get_sizes_to_test(*arguments: Any) -> list[int]:
        return [size for size in get_untested_sizes(*arguments) if size == 1 or includes_test_curve]

    with patch.object(Experiment, "_get_untested_sizes", get_sizes_to_test):
        start = time.perf_counter()
        widget.handleNewSignals()
        event_loop.exec()
        seconds = time.perf_counter() - start
    widget.fit_job.shutdown()
    return seconds


def time_interfaces(names: list[str] | None) -> None:
    print_header("Learner", "Python, s", "Widget, s", "Widget with test curve, s", "Command line, s")
    table = TASKS["ischemia"](bundled_study())
    train, _ = split_holdout(table.Y, None, 5, 0)
    script = Path(sys.executable).with_name("orange-ischemia")
    for name in names or ESTIMATORS:
        time_widget(LEARNERS[name](), table[:, [*range(15), 100]], True)  # This starts the workers.
        selector = BackwardElimination(ESTIMATORS[name])
        times = [measure_seconds(selector.fit, table.X[train], table.Y[train].astype(int))]
        times += [time_widget(LEARNERS[name](), table, includes_curve) for includes_curve in (False, True)]
        if name != "knn":  # The command has no kNN.
            command = [script, "select", BUNDLED_PATH, "--target", "ISCHEMIA", "--learner", name]
            times.append(measure_seconds(partial(subprocess.run, command, check=True, capture_output=True)))
        print_row(name, *(f"{seconds:.1f}" for seconds in times))


def time_cancellation(names: list[str] | None) -> None:
    """The slowest of three cancellations of a search on 17,000 rows."""
    print_header("Learner", "Stop returns, s", "Cores are idle, s")
    table = TASKS["ischemia"](simulate(per_zone=500, seed=1))
    for name in names or ESTIMATORS:
        wrapper = WrapperLearner(LEARNERS[name]())
        latencies = np.max([cancel_search(wrapper, table, delay) for delay in (5, 15, 40)], axis=0)
        print_row(name, *(f"{seconds:.1f}" for seconds in latencies))


def cancel_search(wrapper: WrapperLearner, table: Any, delay_seconds: float) -> tuple[float, float]:
    """Return the seconds from the cancellation until the search returns, and until the cores are idle."""
    cancel_time = time.perf_counter() + delay_seconds

    def raise_if_cancelled(*_: object) -> None:
        if time.perf_counter() > cancel_time:
            raise InterruptedError

    with suppress(InterruptedError):
        wrapper.search(table, raise_if_cancelled)
    return_time = idle_time = time.perf_counter()
    while psutil.cpu_percent(0.1) > IDLE_CPU_PERCENT:
        idle_time = time.perf_counter()
    return return_time - cancel_time, idle_time - cancel_time


def time_compilation(names: list[str] | None) -> None:
    print_header("Evaluator", "First call ever, s", "First call of a later process, s")
    constructors = {
        "svm": "svm.SVC()",
        "rf": "ensemble.RandomForestClassifier(5)",
        "knn": "neighbors.KNeighborsClassifier()",
        "logistic": "linear_model.LogisticRegression()",
    }
    for name, constructor in constructors.items():
        script = (
            "import time\n"
            "from sklearn import datasets, ensemble, linear_model, neighbors, svm\n"
            "from orangecontrib.ischemia import BackwardElimination\n"
            "start = time.perf_counter()\n"
            f"BackwardElimination({constructor}).fit(*datasets.load_iris(return_X_y=True))\n"
            "print(round(time.perf_counter() - start, 1), end='')"
        )
        command = [sys.executable, "-c", script]
        with tempfile.TemporaryDirectory() as cache_directory:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
            print_row(name, *(subprocess.check_output(command, env=environment, text=True) for _ in range(2)))


def time_test_curve(names: list[str] | None) -> None:
    print_header("Learner", "Task", "Search, s", "Test curve, s")
    for name in names or ["rf"]:
        wrapper = WrapperLearner(LEARNERS[name](), n_jobs=Settings.n_jobs)
        for task, make_task in TASKS.items():
            table = make_task(bundled_study())
            Experiment(wrapper, table[:, [0, 1, 100]]).run()  # This loads the compiled code.
            # Even without sizes, an experiment tests one feature, the chosen size and all features.
            minimal_experiment = Experiment(wrapper, table, sizes=())
            start = Settings.clock()
            curves = minimal_experiment.run()
            total_seconds = Settings.clock() - start
            trials = tuple(replace(trial, test_scores={}, finished=False) for trial in curves.trials)
            untested_curves = replace(curves, trials=trials)
            search_seconds = total_seconds - measure_seconds(minimal_experiment.run, untested_curves)
            curve_seconds = measure_seconds(Experiment(wrapper, table).run, untested_curves)
            print_row(name, task, f"{search_seconds:.1f}", f"{curve_seconds:.1f}")


def time_slow_features(names: list[str] | None) -> None:
    """The features that take longest on 17,000 rows."""
    print_header("Work", "Time, s")
    print_row("Stacking", f"{measure_seconds(FoldStackLearner(), simulate(500, seed=7)):.0f}")
    cohort = simulate(10, seed=7, patients=50)
    print_row(
        "Compare Layouts, SVM", f"{measure_seconds(compare_layouts, cohort, (), modelling.SVMLearner()):.0f}"
    )


def time_cluster(names: list[str] | None) -> None:
    """Compare two local Dask workers with two cores by wall time, and extrapolate to 64 workers."""
    from distributed import LocalCluster

    table = TASKS["ischemia"](bundled_study())

    def time_experiment(repeats: int, **options: Any) -> float:
        return measure_seconds(
            Experiment(WrapperLearner(LEARNERS["svm"](), **options), table, repeats=repeats).run
        )

    print_header("Repeats", "Two cores, s", "Two workers, s", "Ratio")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        # The first runs start the processes, and load the compiled code in each.
        time_experiment(2, n_jobs=2)
        time_experiment(2, scheduler=cluster.scheduler_address)
        for repeats in (1, 2):
            local_seconds = time_experiment(repeats, n_jobs=2)
            cpu_start = time.process_time()
            cluster_seconds = time_experiment(repeats, scheduler=cluster.scheduler_address)
            # This process runs the client and the scheduler, whose work is the only serial part.
            serial_seconds = (time.process_time() - cpu_start) / repeats
            ratio = cluster_seconds / local_seconds
            print_row(repeats, f"{local_seconds:.1f}", f"{cluster_seconds:.1f}", f"{ratio:.2f}")
    worker_seconds = 2 * cluster_seconds / repeats
    print(
        f"\nA repeat takes {worker_seconds:.1f} s of a worker, and {serial_seconds:.2f} s of the scheduler."
    )
    for worker_count in (2, 8, 64):
        seconds = math.ceil(100 / worker_count) * worker_seconds + worker_count * serial_seconds
        print(f"100 repeats on {worker_count} workers, modelled: {max(seconds, 100 * serial_seconds):.0f} s")


if __name__ == "__main__":
    benchmarks = {
        "large": time_large_table,
        "wide": time_wide_table,
        "test_curve": time_test_curve,
        "learners": time_slow_features,
        "cluster": time_cluster,
        "interfaces": time_interfaces,
        "stopping": time_cancellation,
        "compilation": time_compilation,
    }
    run_benchmarks(benchmarks, ESTIMATORS, __doc__)
