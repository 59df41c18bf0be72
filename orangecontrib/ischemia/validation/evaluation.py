"""Computes the scores, differences and subgroup scores of a validation from its predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from Orange.data import DiscreteVariable

from ..ecg.diagnoses import OTHER_DIAGNOSIS
from ..errors import InputError
from ..io.names import format_list
from ..metrics.diagnostic_accuracy import (
    PAIRED_METRICS,
    HeldOutPredictions,
    Statistics,
    estimate_metric_differences,
)
from ..metrics.differences import classify_difference
from ..metrics.intervals import MISSING_ESTIMATE, Estimate
from .columns import find_column
from .contrast import Contrast, make_contrast
from .cross_validation import NO_PREDICTION, LearnerResult
from .results import ValidationResults
from .split_plan import SplitPlan
from .subgroups import make_subgroup_masks


def check_fraction(parameter: str, value: float | None) -> None:
    if value is not None and not 0 < value < 1:
        raise InputError(f"{parameter} must be between 0 and 1, such as 0.05 for 5%, not {value!r}.")


def get_row_estimate(row: pd.Series) -> Estimate:
    """Return the estimate in one row of an `Evaluation`'s data frames."""
    return Estimate(row.value, row.low, row.high)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The numerical part of a `Report`. The last three fields are parameters of ``validate``."""

    plan: SplitPlan
    learner_results: Sequence[LearnerResult]
    positive: str | None = None
    by_patient: bool = False
    prevalence: float | None = None

    def __post_init__(self) -> None:
        if not self.successful_results:
            raise InputError(" ".join(self.failure_messages))
        check_fraction("prevalence", self.prevalence)
        if self.contrast.positive_classes is None and self.prevalence is not None:
            raise InputError(
                f"prevalence={self.prevalence} needs a positive class. Choose one with positive."
            )

    @property
    def target(self) -> DiscreteVariable:
        return self.plan.test.table.domain.class_var

    @cached_property
    def classes(self) -> list[int]:
        """The indices of the classes that have rows, or that a fitted model can predict."""
        plan = self.plan
        model_class_count = plan.model_classes.model_class_count if plan.model_classes else 0
        labels = np.concatenate([plan.training.table.Y, plan.test.table.Y, np.arange(model_class_count)])
        return np.unique(labels).astype(int).tolist()

    @property
    def other_diagnosis_class(self) -> int | None:
        """The class of the patients who have neither the condition nor a healthy heart, if any are tested."""
        labels = np.unique(self.plan.test.table.Y).astype(int).tolist()
        return next((label for label in labels if self.target.values[label] == OTHER_DIAGNOSIS), None)

    @cached_property
    def contrast(self) -> Contrast:
        return make_contrast(self.target, self.classes, self.positive)

    @property
    def successful_results(self) -> list[LearnerResult]:
        return [result for result in self.learner_results if not result.error]

    @property
    def failure_messages(self) -> list[str]:
        return [f"{result.name} failed: {result.error}" for result in self.learner_results if result.error]

    @property
    def finished_fold_count(self) -> int:
        """The number of splits that every learner has finished. Only these are scored."""
        return min(len(result.folds) for result in self.successful_results)

    @cached_property
    def row_indices(self) -> np.ndarray:
        """Each prediction's row in the test table."""
        return np.concatenate(self._test_rows_by_fold)[self._is_predicted]

    @property
    def unpredicted_count(self) -> int:
        """The number of rows that are not scored because a learner gave no prediction for them."""
        return len(np.unique(np.concatenate(self._test_rows_by_fold)[~self._is_predicted]))

    @cached_property
    def predictions(self) -> dict[str, HeldOutPredictions]:
        """Each learner's predictions, aggregated if ``by_patient`` is set."""
        return self._select_predictions(np.ones(len(self.plan.test.table), dtype=bool))

    @cached_property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """The estimates by learner and then by metric."""
        return {
            name: predictions.estimate_metrics(
                self.contrast.positive_classes, self.prevalence, self.other_diagnosis_class
            )
            for name, predictions in self.predictions.items()
        }

    @cached_property
    def scores(self) -> pd.DataFrame:
        rows = (
            [name, metric, *estimate]
            for name, estimates in self.estimates.items()
            for metric, estimate in estimates.items()
        )
        return _make_frame(rows, "learner", "measure")

    @cached_property
    def per_class(self) -> pd.DataFrame:
        rows = (
            [name, self.target.values[label], metric, *estimate]
            for name, predictions in self.predictions.items()
            for label in predictions.scored_classes
            for metric, estimate in predictions.binarize([label]).estimate_metrics().items()
        )
        return _make_frame(rows, "learner", "class", "measure")

    @cached_property
    def differences(self) -> pd.DataFrame:
        return self._compute_differences(combinations(self._statistics, 2))

    def against(self, reference: str, margin: float | None = None) -> pd.DataFrame:
        """Return each other learner's ``differences`` from the learner ``reference``, with a ``verdict``.

        With a ``margin`` such as 0.05, a learner is non-inferior if its interval excludes so large a loss.
        """
        if reference not in self._statistics:
            names = format_list(list(self._statistics))
            raise InputError(f"reference must be the name of a learner ({names}), not {reference!r}.")
        check_fraction("margin", margin)
        frame = self._compute_differences((name, reference) for name in self._statistics if name != reference)
        verdicts = [
            classify_difference(get_row_estimate(row), margin, greater_is_better=row.measure != "brier").value
            for row in frame.itertuples()
        ]
        return frame.assign(verdict=pd.Series(verdicts, dtype=object))

    def subgroups(self, column: str) -> pd.DataFrame:
        """Return the scores for each value of ``column``, or for each tertile if it is a quantity."""
        test = self.plan.test
        is_tested = np.isin(np.arange(len(test.table)), self.row_indices)
        variable = find_column(test.table.domain, column, "column")
        rows = []
        for group, mask in make_subgroup_masks(test.table, variable).items():
            patient_count = test.count_patients(mask & is_tested)
            if not patient_count:
                continue
            for name, predictions in self._select_predictions(mask).items():
                estimates = predictions.estimate_paired_metrics(self.contrast.positive_classes)
                if predictions.scored_classes != self.predictions[name].scored_classes:
                    # Over fewer classes, it would not be comparable with the other groups'.
                    estimates["balanced_accuracy"] = MISSING_ESTIMATE
                rows += [
                    [group, patient_count, name, metric, *estimates[metric]] for metric in PAIRED_METRICS
                ]
        return _make_frame(rows, "group", "patients", "learner", "measure")

    @cached_property
    def results(self) -> ValidationResults:
        test = self.plan.test
        predictions = self._row_predictions
        fold_boundaries = np.searchsorted(
            self._fold_indices, np.arange(self.finished_fold_count + 1)
        ).tolist()
        return ValidationResults(
            test.table,
            test.groups,
            self.plan.variance_inflation,
            self.plan.unmodelled_classes,
            list(predictions),
            row_indices=self.row_indices,
            folds=[slice(start, stop) for start, stop in pairwise(fold_boundaries)],
            actual=test.table.Y[self.row_indices],
            predicted=np.array([learner.y_pred for learner in predictions.values()], dtype=float),
            probabilities=np.array([learner.probabilities for learner in predictions.values()]),
        )

    @property
    def _test_rows_by_fold(self) -> list[np.ndarray]:
        return [test_rows for _, test_rows in self.plan.splits[: self.finished_fold_count]]

    @cached_property
    def _is_predicted(self) -> np.ndarray:
        """Whether every learner classified each tested row. Comparisons stay paired on these rows."""
        y_preds = [
            np.concatenate([fold.y_pred for fold in result.folds[: self.finished_fold_count]])
            for result in self.successful_results
        ]
        return np.all(np.array(y_preds) != NO_PREDICTION, axis=0)

    @property
    def _fold_indices(self) -> np.ndarray:
        """Each prediction's split."""
        fold_sizes = [len(rows) for rows in self._test_rows_by_fold]
        return np.repeat(np.arange(len(fold_sizes)), fold_sizes)[self._is_predicted]

    @cached_property
    def _row_predictions(self) -> dict[str, HeldOutPredictions]:
        fold_count = self.finished_fold_count
        test = self.plan.test
        y_true = test.table.Y[self.row_indices].astype(int)
        return {
            result.name: HeldOutPredictions(
                y_true,
                np.concatenate([fold.y_pred for fold in result.folds[:fold_count]])[self._is_predicted],
                np.concatenate([fold.probabilities for fold in result.folds[:fold_count]])[
                    self._is_predicted
                ],
                test.groups[self.row_indices],
                self._fold_indices,
                self.plan.variance_inflation,
                self.plan.unmodelled_classes,
            )
            for result in self.successful_results
        }

    def _select_predictions(self, mask: np.ndarray) -> dict[str, HeldOutPredictions]:
        """Return each learner's predictions for the rows of the test table that are in ``mask``."""
        selected = {name: rows[mask[self.row_indices]] for name, rows in self._row_predictions.items()}
        if self.by_patient:
            return {name: rows.aggregate_by_patient() for name, rows in selected.items()}
        return selected

    @cached_property
    def _statistics(self) -> dict[str, Statistics]:
        return {
            name: predictions.compute_statistics(self.contrast.positive_classes)
            for name, predictions in self.predictions.items()
        }

    def _compute_differences(self, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
        rows = []
        for first, second in pairs:
            differences = estimate_metric_differences(
                self._statistics[first], self._statistics[second], self.plan.variance_inflation
            )
            rows += [[first, second, metric, *estimate] for metric, estimate in differences.items()]
        return _make_frame(rows, "first", "second", "measure")


def _make_frame(rows: Iterable[list], *key_columns: str) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=[*key_columns, *Estimate._fields])
    return frame.astype(dict.fromkeys(Estimate._fields, float))
