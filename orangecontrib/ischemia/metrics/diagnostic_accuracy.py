"""One model's held-out predictions, and the metrics of diagnostic accuracy that they give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .calibration import estimate_calibration_intercept, estimate_calibration_slope, is_probabilistic
from .differences import estimate_paired_difference, estimate_score_ratio
from .intervals import MISSING_ESTIMATE, Estimate, compute_interval
from .jackknife import (
    JackknifeStatistic,
    average_statistics,
    jackknife_auc,
    jackknife_balanced_accuracy,
    jackknife_mean,
)

METRIC_LABELS = {
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "specificity_without_other_diagnoses": "Specificity, without other diagnoses",
    "specificity_on_other_diagnoses": "Specificity, on other diagnoses",
    "ppv": "PPV",
    "npv": "NPV",
    "ppv_at_prevalence": "PPV",
    "npv_at_prevalence": "NPV",
    "lr_positive": "Likelihood ratio +",
    "lr_negative": "Likelihood ratio −",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
# These lie in [0, 1] and have influence values, so two models can be compared by them.
PAIRED_METRICS = ("balanced_accuracy", "accuracy", "auc", "sensitivity", "specificity", "ppv", "npv", "brier")
MULTICLASS_METRICS = ("balanced_accuracy", "accuracy")  # these do not depend on the positive class
# The cross-validated AUCs of two weak learners differ mostly by the sampling of their training rows. The
# variance of their difference needs this factor in addition to ``compute_cv_variance_inflation``.
AUC_DIFFERENCE_INFLATION = 1.5
_SCORE_DECIMALS = 12  # sums of probabilities are rounded, so that rounding error does not break ties

Statistics = dict[str, JackknifeStatistic]  # by metric


@dataclass(frozen=True, eq=False)
class BinaryPredictions:
    """Predictions for one condition against all other classes. See `HeldOutPredictions`."""

    y_true: np.ndarray  # of bool
    y_pred: np.ndarray  # of bool
    y_score: np.ndarray  # the probability of the condition
    patients: np.ndarray
    folds: np.ndarray
    variance_inflation: float = 1

    @cached_property
    def statistics(self) -> Statistics:
        is_correct = self.y_true == self.y_pred
        return {
            "auc": jackknife_auc(self.y_true, self.y_score, self.patients, self.folds),
            "sensitivity": jackknife_mean(is_correct, self.patients, self.y_true),
            "specificity": jackknife_mean(is_correct, self.patients, ~self.y_true),
            "ppv": jackknife_mean(is_correct, self.patients, self.y_pred),
            "npv": jackknife_mean(is_correct, self.patients, ~self.y_pred),
            "brier": jackknife_mean((self.y_score - self.y_true) ** 2, self.patients),
        }

    def estimate_mean(self, values: np.ndarray, weights: np.ndarray) -> Estimate:
        """Estimate the weighted mean of one value in [0, 1] for each row."""
        return compute_interval(jackknife_mean(values, self.patients, weights), self.variance_inflation)

    def estimate_metrics(self, prevalence: float | None = None) -> dict[str, Estimate]:
        """Estimate every binary metric. A ``prevalence`` adds the predictive values at that prevalence."""
        estimates = {
            metric: compute_interval(statistic, self.variance_inflation)
            for metric, statistic in self.statistics.items()
        }
        for metric, has_result in (("lr_positive", self.y_pred), ("lr_negative", ~self.y_pred)):
            estimates[metric] = estimate_score_ratio(
                jackknife_mean(has_result, self.patients, self.y_true),
                jackknife_mean(has_result, self.patients, ~self.y_true),
                self.variance_inflation,
            )
        if prevalence is not None:
            ppv = [_compute_posterior(prevalence, ratio) for ratio in estimates["lr_positive"]]
            npv, high, low = [1 - _compute_posterior(prevalence, ratio) for ratio in estimates["lr_negative"]]
            estimates["ppv_at_prevalence"] = Estimate(*ppv)
            estimates["npv_at_prevalence"] = Estimate(npv, low, high)

        estimates["calibration_slope"] = estimates["calibration_intercept"] = MISSING_ESTIMATE
        if is_probabilistic(self.y_score):
            arguments = (self.y_true, self.y_score, self.patients, self.variance_inflation)
            estimates["calibration_slope"] = estimate_calibration_slope(*arguments)
            estimates["calibration_intercept"] = estimate_calibration_intercept(*arguments)
        return estimates


def _compute_posterior(prevalence: float, likelihood_ratio: float) -> float:
    """Apply Bayes' rule: compute the probability of the condition after a result with this ratio."""
    if math.isinf(likelihood_ratio):
        return 1.0
    return prevalence * likelihood_ratio / (prevalence * likelihood_ratio + 1 - prevalence)


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """One learner's predictions for rows that it was not fitted on.

    A row that is tested again in another repeat appears again, with the same patient and another fold.

    Attributes
    ----------
    y_true, y_pred : ndarray of int
        Class indices.
    probabilities : ndarray of shape (row_count, class_count)
    patients : ndarray of int
        Each row's patient code, from 0.
    folds : ndarray of int
        The index of the fitted model that predicted each row. The AUC compares rows only within a fold.
    variance_inflation : float
        1 for separate test data; for cross-validation, the result of ``compute_cv_variance_inflation``.
    unmodelled_classes : tuple of int
        Classes that a fitted model cannot predict. Their rows count only as positive or negative.
    """

    y_true: np.ndarray
    y_pred: np.ndarray
    probabilities: np.ndarray
    patients: np.ndarray
    folds: np.ndarray
    variance_inflation: float = 1
    unmodelled_classes: tuple[int, ...] = ()

    @property
    def scored_classes(self) -> list[int]:
        """The classes that have rows, and that the model can predict."""
        return np.setdiff1d(self.y_true, self.unmodelled_classes).tolist()

    def __getitem__(self, rows: np.ndarray) -> HeldOutPredictions:
        return HeldOutPredictions(
            self.y_true[rows],
            self.y_pred[rows],
            self.probabilities[rows],
            self.patients[rows],
            self.folds[rows],
            self.variance_inflation,
            self.unmodelled_classes,
        )

    def aggregate_by_patient(self) -> HeldOutPredictions:
        """Merge the rows that have the same fold, patient and true class.

        The merged row has their mean probabilities and their most frequent predicted class. The mean
        probability breaks a tie.
        """
        class_count = self.probabilities.shape[1]
        keys = np.ravel_multi_index(
            (self.folds, self.patients, self.y_true),
            (self.folds.max() + 1, self.patients.max() + 1, class_count),
        )
        _, first_rows, group_indices, group_sizes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        probabilities = np.zeros((len(first_rows), class_count))
        np.add.at(probabilities, group_indices, self.probabilities)
        probabilities /= group_sizes[:, None]
        votes = np.zeros_like(probabilities)
        np.add.at(votes, (group_indices, self.y_pred), 1)
        y_pred = (votes + probabilities / 2).argmax(axis=1)
        return replace(self[first_rows], y_pred=y_pred, probabilities=probabilities)

    def binarize(self, positive_classes: Sequence[int]) -> BinaryPredictions:
        y_score = self.probabilities[:, list(positive_classes)].sum(axis=1).round(_SCORE_DECIMALS)
        return BinaryPredictions(
            np.isin(self.y_true, positive_classes),
            np.isin(self.y_pred, positive_classes),
            np.clip(y_score, 0, 1),
            self.patients,
            self.folds,
            self.variance_inflation,
        )

    def compute_statistics(self, positive_classes: Sequence[int] | None) -> Statistics:
        """Compute the ``PAIRED_METRICS``.

        The ``MULTICLASS_METRICS`` are over all classes. The others are for ``positive_classes`` against the
        rest or, if that is None, the mean over each class against the rest.
        """
        # If every row is of an unmodelled class, class 0 has no rows and gives undefined statistics.
        labels = self.scored_classes or [0]
        statistics = {
            "balanced_accuracy": jackknife_balanced_accuracy(self.y_true, self.y_pred, self.patients, labels),
            "accuracy": jackknife_mean(
                self.y_true == self.y_pred, self.patients, np.isin(self.y_true, labels)
            ),
        }
        if positive_classes is not None:
            return statistics | self.binarize(positive_classes).statistics

        by_class = [self.binarize([label]).statistics for label in labels]
        for metric in by_class[0]:
            statistics[metric] = average_statistics([one_vs_rest[metric] for one_vs_rest in by_class])
        errors = self.probabilities - np.eye(self.probabilities.shape[1])[self.y_true]
        statistics["brier"] = jackknife_mean(np.sum(errors**2, axis=1) / 2, self.patients)
        return statistics

    def estimate_paired_metrics(self, positive_classes: Sequence[int] | None) -> dict[str, Estimate]:
        return {
            metric: compute_interval(statistic, self.variance_inflation)
            for metric, statistic in self.compute_statistics(positive_classes).items()
        }

    def estimate_metrics(
        self,
        positive_classes: Sequence[int] | None,
        prevalence: float | None = None,
        other_diagnosis_class: int | None = None,
    ) -> dict[str, Estimate]:
        """Estimate every metric that applies, in the order of ``METRIC_LABELS``.

        If ``other_diagnosis_class`` is a negative class, specificity is also given on it and without it.
        """
        estimates = self.estimate_paired_metrics(positive_classes)
        if positive_classes is not None:
            binary = self.binarize(positive_classes)
            estimates |= binary.estimate_metrics(prevalence)
            if other_diagnosis_class is not None and other_diagnosis_class not in positive_classes:
                is_other = self.y_true == other_diagnosis_class
                estimates["specificity_on_other_diagnoses"] = binary.estimate_mean(~binary.y_pred, is_other)
                estimates["specificity_without_other_diagnoses"] = binary.estimate_mean(
                    ~binary.y_pred, ~binary.y_true & ~is_other
                )
        return {metric: estimates[metric] for metric in METRIC_LABELS if metric in estimates}


def estimate_metric_differences(
    first: Statistics, second: Statistics, variance_inflation: float = 1
) -> dict[str, Estimate]:
    """Estimate ``first`` minus ``second`` in each of the ``PAIRED_METRICS``.

    Both are results of `HeldOutPredictions.compute_statistics` for the same rows, and ``variance_inflation``
    is that of those predictions.
    """
    is_cross_validated = variance_inflation > 1
    differences = {}
    for metric in PAIRED_METRICS:
        extra_inflation = AUC_DIFFERENCE_INFLATION if metric == "auc" and is_cross_validated else 1
        differences[metric] = estimate_paired_difference(
            first[metric], second[metric], variance_inflation * extra_inflation
        )
    return differences
