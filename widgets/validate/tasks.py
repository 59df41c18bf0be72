"""The work that the Validate widget does off the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from Orange.base import Learner, Model
from Orange.data import ContinuousVariable, Domain, StringVariable, Table
from Orange.widgets.utils.concurrent import TaskState

from orangecontrib.ischemia.validation.cross_validation import (
    LearnerResult,
    fit_remaining_folds,
    make_empty_results,
)
from orangecontrib.ischemia.validation.document import Document, compose_document
from orangecontrib.ischemia.validation.electrode_selection import ReportableSelection
from orangecontrib.ischemia.validation.report import Report
from orangecontrib.ischemia.validation.split_plan import SplitPlan, make_split_plan
from orangecontrib.ischemia.validation.storage import Record, ResultSerializer

from ..threads import make_progress_callback, raise_if_cancelled


@dataclass(frozen=True)
class FitState:
    """The folds that have been fitted so far, also as records for the widget's settings."""

    plan: SplitPlan
    results: list[LearnerResult]
    records: list[Record]


@dataclass(frozen=True)
class ScoreSettings:
    """The settings that need no new fit. See ``validate`` and ``compose_document``."""

    positive: str | None
    by_patient: bool
    prevalence: float | None
    measure: str
    reference: str | None
    margin: float | None
    subgroups: list[str] | None
    electrode_selection: ReportableSelection | None


def fit_learners(
    plan_arguments: dict[str, Any],
    learners: Sequence[Learner | Model],
    records: Sequence[Record],
    scheduler: str | None,
    state: TaskState,
) -> FitState:
    """Fit the folds that ``records`` lack, and send a partial result whenever folds have finished."""
    plan = make_split_plan(**plan_arguments, learners=learners)
    serializer = ResultSerializer(plan)

    def make_fit_state(results: list[LearnerResult]) -> FitState:
        return FitState(plan, results, list(filter(None, map(serializer.serialize, learners, results))))

    restored_results = [
        serializer.restore(learner, empty_result, records)
        for learner, empty_result in zip(learners, make_empty_results(learners, plan), strict=True)
    ]
    raise_if_cancelled(state)
    results = fit_remaining_folds(
        plan,
        learners,
        restored_results,
        scheduler=scheduler,
        progress=make_progress_callback(state),
        on_update=lambda partial_results: state.set_partial_result(make_fit_state(partial_results)),
    )
    return make_fit_state(results)


def score_predictions(fit_state: FitState, settings: ScoreSettings, state: TaskState) -> Document:
    """Compose the document. A setting that was chosen for other inputs is replaced by its default."""
    raise_if_cancelled(state)
    default_report = Report(fit_state.plan, fit_state.results)
    class_names = [default_report.target.values[label] for label in default_report.classes]
    learner_names = [result.name for result in default_report.successful_results]
    domain = fit_state.plan.test.table.domain

    positive = settings.positive if settings.positive in class_names else None
    has_positive_class = positive is not None or default_report.contrast.positive_classes is not None
    prevalence = settings.prevalence if has_positive_class else None
    reference = settings.reference if settings.reference in learner_names else None
    subgroups = settings.subgroups if all(name in domain for name in settings.subgroups or ()) else None

    report = Report(
        fit_state.plan,
        fit_state.results,
        positive,
        settings.by_patient,
        prevalence,
        settings.electrode_selection,
    )
    return compose_document(report, settings.measure, reference, settings.margin, subgroups)


def convert_frame(frame: pd.DataFrame, name: str) -> Table:
    """Convert scores to an Orange table, in which an infinite likelihood ratio becomes a missing value."""
    numbers = frame.select_dtypes("number")
    texts = frame.select_dtypes(exclude="number")
    features = [ContinuousVariable(column, 0 if column == "patients" else 4) for column in numbers]
    domain = Domain(features, None, [StringVariable(column) for column in texts])
    table = Table.from_numpy(
        domain, numbers.replace(np.inf, np.nan).to_numpy(float), metas=texts.to_numpy(object)
    )
    table.name = name
    return table
