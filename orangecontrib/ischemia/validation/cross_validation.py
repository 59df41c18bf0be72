"""Fits every learner in every split, in parallel, and collects the predictions."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Table

from ..errors import format_error
from ..io.names import number_duplicate_names
from ..model_selection.fitting import clone_with_seed, fit_learner, get_fitting_notes, iterate_components
from ..model_selection.splits import Split
from ..parallel.executor import Workers, get_cancel_flag
from ..parallel.progress import ProgressCallback, ignore_progress
from ..parallel.task_warnings import collect_warnings
from ..selection.wrapper import WrapperModel
from .external import predict_with_model
from .learner_description import (
    SelectedSubset,
    describe_learner,
    describe_model,
    describe_selected_subset,
    describe_software,
    get_feature_group_noun,
)
from .split_plan import SplitPlan

# A fit on fewer cells is likely to finish before a worker process has started.
_MAX_SHORT_TASK_CELLS = 50_000
NO_PREDICTION = -1  # in y_pred, for a row that the model declined to classify
_PACKAGE = "orangecontrib.ischemia"


class FoldResult(NamedTuple):
    """One model's predictions for the test rows of its split."""

    y_pred: np.ndarray
    probabilities: np.ndarray
    subsets: Sequence[SelectedSubset]  # one for each wrapper in the model
    warnings: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class LearnerResult:
    """One learner's predictions for the splits that have finished.

    Attributes
    ----------
    name : str
        Unique within a validation.
    description, software : str
        For the methods text.
    fitting_notes : tuple of str
        How the fits departed from the learner's settings.
    folds : tuple of FoldResult
        For the first ``len(folds)`` splits. Empty if the learner failed.
    error : str
        Why the learner failed; empty if it did not.
    is_prefitted : bool
        Whether this is a fitted model, which is only applied.
    """

    name: str
    description: str
    software: str
    fitting_notes: tuple[str, ...]
    folds: tuple[FoldResult, ...] = ()
    error: str = ""
    is_prefitted: bool = False


def make_empty_results(learners: Sequence[Learner | Model], plan: SplitPlan) -> list[LearnerResult]:
    """Return each learner's result before any fold has been fitted."""
    group_noun = get_feature_group_noun(plan.training.table.domain.attributes)
    names = number_duplicate_names([learner.name for learner in learners])
    return [
        LearnerResult(
            name,
            describe_model(learner)
            if isinstance(learner, Model)
            else describe_learner(clone_with_seed(learner, plan.seed), group_noun),
            describe_software(learner),
            () if isinstance(learner, Model) else tuple(get_fitting_notes(learner)),
            is_prefitted=isinstance(learner, Model),
        )
        for name, learner in zip(names, learners, strict=True)
    ]


def fit_remaining_folds(
    plan: SplitPlan,
    learners: Sequence[Learner | Model],
    results: Sequence[LearnerResult],
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    progress: ProgressCallback = ignore_progress,
    on_update: Callable[[list[LearnerResult]], object] | None = None,
) -> list[LearnerResult]:
    """Fit the splits that ``results`` lack, and return the completed results.

    ``on_update`` is called with the partial results after each batch of fits.
    """
    results = list(results)
    split_count = len(plan.splits)

    def get_pending_fits() -> list[tuple[int, int]]:
        """Return (learner index, split index) pairs."""
        return [
            (learner_index, split_index)
            for learner_index, result in enumerate(results)
            if not result.error
            for split_index in range(len(result.folds), split_count)
        ]

    def report_progress() -> None:
        progress(1 - len(get_pending_fits()) / (split_count * len(results)))

    if not get_pending_fits():
        return results
    training, test = plan.training.table, plan.test.table
    short_tasks = np.prod(training.X.shape) < _MAX_SHORT_TASK_CELLS or len(get_pending_fits()) == 1
    with Workers(n_jobs, scheduler, report_progress, short_tasks) as workers:
        while pending := get_pending_fits():
            # A batch has one split of each learner per worker, so that fits of equal cost run concurrently.
            batch_end = min(split_index for _, split_index in pending) + workers.worker_count
            batch = [(index, split_index) for index, split_index in pending if split_index < batch_end]
            map_tasks: Callable = workers.map
            # Fitted models run first and in this process, since pickling drops the training table from them.
            if predictions := [(index, split) for index, split in pending if results[index].is_prefitted]:
                batch = predictions
                map_tasks = workers.map_in_threads
            cores_per_fit = 1 if scheduler else max(workers.worker_count // len(batch), 1)
            tasks = [
                (learners[learner_index], training, test, plan.splits[split_index], plan.seed, cores_per_fit)
                for learner_index, split_index in batch
            ]
            for (learner_index, _), fold in zip(batch, map_tasks(_fit_fold, tasks), strict=True):
                result = results[learner_index]
                if isinstance(fold, str):
                    results[learner_index] = replace(result, folds=(), error=fold)
                elif not result.error:
                    results[learner_index] = replace(result, folds=(*result.folds, fold))
            if on_update:
                on_update(list(results))
    return results


def _fit_fold(
    learner: Learner | Model, training: Table, test: Table, split: Split, seed: int, core_count: int
) -> FoldResult | str:
    """Return the predictions for one split, or the text of the learner's error."""
    training_rows, test_rows = split
    wrappers = []
    try:
        with collect_warnings() as warning_log:
            if isinstance(learner, Model):
                y_pred, probabilities = predict_with_model(learner, test[test_rows])
            else:
                model = _fit_cancellably(learner, training[training_rows], seed, core_count)
                y_pred, probabilities = model(test[test_rows], Model.ValueProbs)
                wrappers = [part for part in iterate_components(model) if isinstance(part, WrapperModel)]
    except Exception as error:  # a user's learner may raise anything
        return format_error(error)
    is_predicted = np.isfinite(y_pred) & np.isfinite(probabilities).all(axis=1)
    if not is_predicted.any():
        return " ".join(["It gave no prediction for any row of a fold.", *warning_log.get_messages()])
    return FoldResult(
        np.where(is_predicted, y_pred, NO_PREDICTION).astype(np.int32),
        np.array(probabilities, dtype=float),
        [describe_selected_subset(wrapper) for wrapper in wrappers],
        warning_log.get_messages(),
    )


def _fit_cancellably(learner: Learner, table: Table, seed: int, core_count: int) -> Model:
    learner = clone_with_seed(learner, seed)
    cancel_flag = get_cancel_flag()
    own_learners = [
        part for part in iterate_components(learner) if type(part).__module__.startswith(_PACKAGE)
    ]
    for part in own_learners:
        if "n_jobs" in vars(part):
            part.n_jobs = core_count

    def raise_if_cancelled(_: float) -> None:
        if cancel_flag[0]:
            raise CancelledError

    # A learner from another package may not accept a progress callback.
    return fit_learner(learner, table, seed, raise_if_cancelled if learner in own_learners else None)
