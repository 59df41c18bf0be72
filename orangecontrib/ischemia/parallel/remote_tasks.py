"""Runs a task in another process, and brings back its result or exception together with its warnings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .task_warnings import WarningLog, WarningRecord, collect_warnings


class CachedOnWorker:
    """Base class for an immutable task argument that is sent to a Dask cluster once, and kept there."""


class TaskOutcome(NamedTuple):
    result: Any
    error: Exception | None
    warnings: list[WarningRecord]


def run_task(task: Callable[[], Any]) -> TaskOutcome:
    """Call ``task`` in a worker process.

    An exception is returned, not raised: joblib would shut down the pool that other jobs share, and on a
    cluster it could not be told apart from a failure of the cluster.
    """
    with collect_warnings() as log:
        try:
            return TaskOutcome(task(), None, log.get_records())
        except Exception as error:
            return TaskOutcome(None, error, log.get_records())


def unpack_outcomes(outcomes: Sequence[TaskOutcome], log: WarningLog) -> list[Any]:
    """Add the tasks' warnings to ``log``, and return their results or raise the first exception."""
    for outcome in outcomes:
        log.add_records(outcome.warnings)
    for outcome in outcomes:
        if outcome.error is not None:
            raise outcome.error
    return [outcome.result for outcome in outcomes]
