"""What Interpret ECG does off the GUI thread."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from Orange.data import Table
from Orange.widgets.utils.concurrent import TaskState

from orangecontrib.ischemia.interpretation.explanation import Explanation
from orangecontrib.ischemia.interpretation.interpret import interpret_ecg
from orangecontrib.ischemia.interpretation.result import Interpretation
from orangecontrib.ischemia.interpretation.wording import summarize_record

from ..threads import make_progress_callback


@dataclass(frozen=True)
class RecordView:
    """One record of an interpretation, with the explanation once it has been computed."""

    result: Interpretation
    record: str
    explanation: Explanation | None = None


@dataclass(frozen=True)
class TaskResult:
    view: RecordView
    table: Table
    summaries: dict[str, str]  # by record, in the order of `Interpretation.sort_records`


def run_interpretation(
    path: Path, arguments: dict[str, Any], record: str, condition: str, state: TaskState
) -> TaskResult:
    """Call `interpret_ecg` with ``arguments``, and explain ``record``, or else the first record."""
    result = interpret_ecg(path, **arguments, progress=make_progress_callback(state))
    summaries = {name: summarize_record(result, name) for name in result.sort_records()}
    view = explain_record(result, record if record in summaries else next(iter(summaries)), condition)
    return TaskResult(view, result.table, summaries)


def explain_record(
    result: Interpretation, record: str, condition: str = "", _: TaskState | None = None
) -> RecordView:
    """Explain ``condition``, or the default one if the model has no such condition."""
    if result.records[record].unusable_reason:
        return RecordView(result, record)
    is_known = condition in result.predictor.abnormal_conditions
    return RecordView(result, record, result.explain(record, condition if is_known else None))
