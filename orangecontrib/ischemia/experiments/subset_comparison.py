"""The result of `subset_curves`: the curves, their paired differences, and the electrodes needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, Table

from ..metrics.differences import compute_difference_interval
from ..metrics.intervals import (
    MIN_PATIENT_COUNT,
    TOO_FEW_PATIENTS_MESSAGE,
    Estimate,
    VarianceEstimate,
    compute_bounded_interval,
    compute_student_interval,
    estimate_fold_variance,
)
from ..metrics.scores import ERROR_METRICS, REGRESSION_METRICS
from ..selection.options import METRIC_NAMES
from .results import make_table

RANDOM_SUBSETS = "Random subsets"
ALL_ELECTRODES = "All electrodes"

_ROUNDING_TOLERANCE = 1e-9


class Band(NamedTuple):
    """A mean and the bounds of its 95% interval, at each size of a curve."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class MethodCurve:
    """The scores of one learner on the subsets of one method: a filter, a wrapper or random selection."""

    learner: str
    method: str
    sizes: np.ndarray  # In ascending order. The last is the number of all electrodes.
    scores: np.ndarray  # Shape (folds, sizes).
    subsets: dict[int, list[str]]  # By size, the names of the features that the method selects on all rows.
    is_lead_set: bool = False  # A fixed set of leads has two sizes: its own, and that of all electrodes.


@dataclass(frozen=True, eq=False)
class SubsetCurves:
    """The curves of every learner and method, on the same folds."""

    curves: list[MethodCurve]
    metric: str
    n_folds: int
    effective_patient_count: float  # Kish's effective number of patients, or of rows if there are none.
    by_patient: bool
    excluded_features: list[str]  # Labels and identifiers that the table had among its features.
    failures: list[str]
    notes: Sequence[str] = ()

    @property
    def completed_fold_count(self) -> int:
        return len(self.curves[0].scores)

    @property
    def learners(self) -> list[str]:
        return list(dict.fromkeys(curve.learner for curve in self.curves))

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(curve.method for curve in self.curves))

    @property
    def selection_methods(self) -> list[str]:
        """The methods, without the named lead sets."""
        return list(dict.fromkeys(curve.method for curve in self.curves if not curve.is_lead_set))

    def curve(self, learner: str, method: str) -> MethodCurve | None:
        """Return the curve of this learner and method, or None if there is none."""
        matches = (curve for curve in self.curves if curve.learner == learner and curve.method == method)
        return next(matches, None)

    def compute_band(self, curve: MethodCurve) -> Band:
        """Return the mean score at each size, with its interval."""
        is_regression = self.metric in REGRESSION_METRICS
        compute_interval = compute_student_interval if is_regression else compute_bounded_interval
        band = self._summarize_folds(curve.scores, compute_interval)
        if self.metric in ERROR_METRICS:
            return band._replace(low=np.maximum(band.low, 0))
        return band._replace(high=np.minimum(band.high, 1))

    def compute_difference(self, curve: MethodCurve, reference: str = RANDOM_SUBSETS) -> Band | None:
        """Return the paired difference from the same learner's scores with the ``reference`` method.

        ``reference`` may also be `ALL_ELECTRODES`. The result is None if the learner has no such curve.
        """
        if reference == ALL_ELECTRODES:
            return self._summarize_differences(curve.scores - curve.scores[:, -1:])
        reference_curve = self.curve(curve.learner, reference)
        if reference_curve is None:
            return None
        is_shared = np.isin(curve.sizes, reference_curve.sizes)
        reference_scores = reference_curve.scores[:, np.isin(reference_curve.sizes, curve.sizes)]
        differences = np.full(curve.scores.shape, np.nan)
        differences[:, is_shared] = curve.scores[:, is_shared] - reference_scores
        return self._summarize_differences(differences)

    def get_required_size(self, curve: MethodCurve, points: float) -> int:
        """Return the smallest size from which every mean score is within ``points`` of that with all.

        A point is 0.01 of a score. For an error metric it is 1% of the error with all electrodes.
        """
        means = curve.scores.mean(axis=0)
        if self.metric in ERROR_METRICS:
            losses = means / max(means[-1], np.finfo(float).tiny) - 1
        else:
            losses = means[-1] - means
        failing_indices = np.flatnonzero(losses > points / 100 + _ROUNDING_TOLERANCE)
        return int(curve.sizes[failing_indices.max(initial=-1) + 1])

    def describe(self, curve: MethodCurve, size: int, reference: str = RANDOM_SUBSETS) -> str:
        """Return the score at one size and its difference from ``reference`` as text, with 95% intervals."""
        index = curve.sizes.tolist().index(size)
        score = Estimate(*np.array(self.compute_band(curve))[:, index])
        text = f"{curve.method} at {size}: {METRIC_NAMES[self.metric]} {score:.3f}"
        if reference != curve.method and (band := self.compute_difference(curve, reference)):
            difference = Estimate(*np.array(band)[:, index])
            text += f"; {difference:+.3f} against {reference}"
        if self.effective_patient_count < MIN_PATIENT_COUNT - _ROUNDING_TOLERANCE:
            text += f". {TOO_FEW_PATIENTS_MESSAGE}"
        return text

    def table(self, reference: str = RANDOM_SUBSETS) -> Table:
        """Return a table with a row for each size of each curve."""
        rows = []
        for curve in self.curves:
            difference = self.compute_difference(curve, reference) or np.full((3, len(curve.sizes)), np.nan)
            for size, *numbers in zip(curve.sizes, *self.compute_band(curve), *difference, strict=True):
                subset = ", ".join(curve.subsets.get(size, ()))
                rows.append([size, *numbers, curve.learner, curve.method, reference, subset])
        names = [METRIC_NAMES[self.metric], "Low", "High", "Difference", "Difference low", "Difference high"]
        features = [
            ContinuousVariable("Electrodes", number_of_decimals=0),
            *(ContinuousVariable(name, number_of_decimals=4) for name in names),
        ]
        return make_table("Subset curves", features, ["Learner", "Method", "Difference from", "Subset"], rows)

    def needed_table(self, points: float) -> Table:
        """Return a table with a row for each curve: the required size, its score, and the score with all."""
        rows = []
        for curve in self.curves:
            if not curve.is_lead_set:
                size = self.get_required_size(curve, points)
                means = curve.scores.mean(axis=0)
                score = means[curve.sizes == size][0]
                rows.append([size, score, means[-1], points, curve.learner, curve.method])
        metric = METRIC_NAMES[self.metric]
        decimal_counts = {"Electrodes needed": 0, metric: 4, f"{metric} with all": 4, "Points allowed": 1}
        features = [ContinuousVariable(name, count) for name, count in decimal_counts.items()]
        return make_table("Electrodes needed", features, ["Learner", "Method"], rows)

    def _summarize_folds(
        self, scores: np.ndarray, compute_interval: Callable[[VarianceEstimate], Estimate]
    ) -> Band:
        estimates = [
            compute_interval(estimate_fold_variance(fold_scores, self.n_folds, self.effective_patient_count))
            for fold_scores in scores.T
        ]
        return Band(*np.array(estimates).T)

    def _summarize_differences(self, differences: np.ndarray) -> Band:
        is_regression = self.metric in REGRESSION_METRICS
        compute_interval = compute_student_interval if is_regression else compute_difference_interval
        band = self._summarize_folds(differences, compute_interval)
        for values in band:
            values[-1] = 0  # With all electrodes, every method fits the same model.
        return band
