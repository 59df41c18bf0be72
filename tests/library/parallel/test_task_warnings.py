import threading
import warnings

import pytest
from sklearn.exceptions import ConvergenceWarning

from orangecontrib.ischemia.parallel.executor import Workers
from orangecontrib.ischemia.parallel.task_warnings import collect_warnings

MESSAGE = "The solver did not converge."
WARNING_TASKS = [(MESSAGE, ConvergenceWarning)] * 6


@pytest.mark.parametrize("releases_gil", [True, False], ids=["threads", "processes"])
def test_a_warning_of_many_tasks_is_issued_once_on_exit(releases_gil):
    with warnings.catch_warnings(record=True, action="always") as issued, Workers(2) as workers:
        workers.map(warnings.warn, WARNING_TASKS, releases_gil)
        assert workers.warning_log.get_messages() == [MESSAGE]
        assert not issued
    assert [(str(item.message), item.category) for item in issued] == [(MESSAGE, ConvergenceWarning)]


@pytest.mark.parametrize("action", ["default", "ignore", "error"])
def test_collection_is_independent_of_filters_and_earlier_runs(action):
    with warnings.catch_warnings(action=action):
        for _ in range(2):
            with collect_warnings() as log, Workers(1) as workers:
                workers.map(warnings.warn, WARNING_TASKS)
            assert log.get_messages() == [MESSAGE]


def test_other_threads_keep_their_warnings_and_filters():
    def warn_twice():
        warnings.warn("shown", stacklevel=1)
        warnings.warn("filtered", stacklevel=1)

    with warnings.catch_warnings(record=True, action="always") as issued:
        warnings.filterwarnings("ignore", "filtered")
        with Workers(1) as workers:
            thread = threading.Thread(target=warn_twice)
            thread.start()
            thread.join()
            assert [str(item.message) for item in issued] == ["shown"]
            assert workers.warning_log.get_messages() == []


def test_concurrent_tasks_collect_only_their_own_warnings():
    barrier = threading.Barrier(2, timeout=60)

    def collect_message(message):
        with collect_warnings() as log:
            barrier.wait()
            warnings.warn(message, stacklevel=1)
            barrier.wait()
        return log.get_messages()

    with Workers(2) as workers:
        assert workers.map_in_threads(collect_message, [("first",), ("second",)]) == [["first"], ["second"]]


def test_a_module_filter_applies_to_a_reissued_warning():
    with warnings.catch_warnings(record=True, action="always") as issued:
        warnings.filterwarnings("ignore", module=__name__)
        with Workers(1) as workers:
            workers.map(lambda: warnings.warn(MESSAGE, stacklevel=1), [()])
    assert workers.warning_log.get_messages() == [MESSAGE]
    assert not issued


def test_messages_omit_deprecations_and_merge_numeric_variants():
    with collect_warnings() as log:
        warnings.warn("The parameter is deprecated.", FutureWarning, stacklevel=1)
        for message in (
            "rcond=2.5e-17\nis small.\n\nSee the manual.",
            "rcond=1e-18\nis small.\n\nSee the manual.",
        ):
            warnings.warn(message, stacklevel=1)
        for lead in ("V2", "V1"):
            warnings.warn(f"{lead} is missing.", stacklevel=1)
    assert log.get_messages() == ["V1 is missing.", "V2 is missing.", "rcond=1e-18 is small."]
