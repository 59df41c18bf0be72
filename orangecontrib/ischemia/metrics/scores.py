"""Classification and regression metrics, vectorized over many candidate models, and their intervals."""

import math
from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from .intervals import (
    Estimate,
    VarianceEstimate,
    compute_bounded_interval,
    compute_effective_sample_size,
    compute_interval,
    compute_student_interval,
)
from .jackknife import (
    JackknifeStatistic,
    average_statistics,
    compute_block_jackknife_variance,
    encode_patients,
    jackknife_auc,
    jackknife_balanced_accuracy,
    jackknife_mean,
)

# The arguments are y_true (rows,), y_pred (..., rows), y_score (..., rows, classes) and optional row weights.
# The result has the leading dimensions of y_pred or y_score, one value for each candidate.
Metric = Callable[..., np.ndarray]
_TINY = 1e-300  # replaces 0 in a denominator or a logarithm
_MAX_EXPONENT = 700  # math.exp overflows at 710


def compute_row_weights(metric: str, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Compute each row's weight in ``metric``, normalized to a sum of 1.

    Every classification metric but accuracy gives the classes equal total weights.
    """
    weights = np.ones(len(y)) if weights is None else weights
    if metric != "accuracy" and metric not in REGRESSION_METRICS:
        weights = weights / np.maximum(np.bincount(y, weights), _TINY)[y]
    return weights / weights.sum()


def _compute_accuracy(
    y_true: np.ndarray, y_pred: np.ndarray, y_score: object, weights: np.ndarray | None = None
) -> np.ndarray:
    return np.average(y_pred == y_true, axis=-1, weights=weights)


def _compute_balanced_accuracy(
    y_true: np.ndarray, y_pred: np.ndarray, y_score: object, weights: np.ndarray | None = None
) -> np.ndarray:
    weights = np.ones(len(y_true)) if weights is None else weights
    in_class = y_true[:, None] == np.unique(y_true)
    class_totals = weights @ in_class
    correct_totals = ((y_pred == y_true) * weights) @ in_class
    is_present = class_totals > 0
    return np.minimum(correct_totals[..., is_present] / class_totals[is_present], 1).mean(axis=-1)


def _compute_f1_macro(
    y_true: np.ndarray, y_pred: np.ndarray, y_score: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    weights = np.ones(len(y_true)) if weights is None else weights
    classes = np.arange(y_score.shape[-1])
    is_predicted = y_pred[..., None] == classes
    is_true = y_true[:, None] == classes
    denominators = weights @ is_predicted + weights @ is_true
    f1_scores = 2 * (weights @ (is_predicted & is_true)) / np.where(denominators > 0, denominators, 1)
    return f1_scores.sum(axis=-1) / (denominators > 0).sum(axis=-1)


def _compute_roc_auc(
    y_true: np.ndarray, y_pred: object, y_score: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Average the Mann-Whitney U statistic of each class against the rest."""
    class_totals = np.bincount(y_true, weights)
    classes = np.flatnonzero(class_totals)
    if len(classes) < 2:
        return np.full(y_score.shape[:-2], 0.5)
    y_score = y_score[..., classes]
    class_totals = class_totals[classes]
    class_weights = y_true[:, None] == classes
    # A row's mid-rank is the weight of the rows with a lower score, plus half that of the tied rows.
    if weights is None:
        mid_ranks = rankdata(y_score, axis=-2) - 0.5
    else:
        cumulative_weights = np.insert(weights[np.argsort(y_score, axis=-2)].cumsum(axis=-2), 0, 0, axis=-2)
        tie_starts = rankdata(y_score, "min", axis=-2).astype(int) - 1
        tie_ends = rankdata(y_score, "max", axis=-2).astype(int)
        lower_weights = np.take_along_axis(cumulative_weights, tie_starts, -2)
        lower_or_equal_weights = np.take_along_axis(cumulative_weights, tie_ends, -2)
        mid_ranks = (lower_weights + lower_or_equal_weights) / 2
        class_weights = class_weights * weights[:, None]
    u_statistics = (mid_ranks * class_weights).sum(axis=-2) - class_totals**2 / 2
    pair_counts = class_totals * (class_totals.sum() - class_totals)
    return (u_statistics / pair_counts).mean(axis=-1)


def _compute_mse(
    y_true: np.ndarray, y_pred: np.ndarray, y_score: object = None, weights: np.ndarray | None = None
) -> np.ndarray:
    return np.average((y_pred - y_true) ** 2, axis=-1, weights=weights)


def _compute_mae(
    y_true: np.ndarray, y_pred: np.ndarray, y_score: object, weights: np.ndarray | None = None
) -> np.ndarray:
    return np.average(abs(y_pred - y_true), axis=-1, weights=weights)


def compute_weighted_variance(y: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(_compute_mse(y, np.average(y, weights=weights), None, weights))


def _compute_r2(
    y_true: np.ndarray, y_pred: np.ndarray, y_score: object, weights: np.ndarray | None = None
) -> np.ndarray:
    mse = _compute_mse(y_true, y_pred, None, weights)
    variance = compute_weighted_variance(y_true, weights)
    # For a constant target, scikit-learn scores perfect predictions as 1 and all others as 0.
    return 1 - mse / variance if variance else 1.0 * (mse == 0)


REGRESSION_METRICS: dict[str, Metric] = {
    "r2": _compute_r2,
    "mae": _compute_mae,
    "rmse": lambda *arguments: np.sqrt(_compute_mse(*arguments)),
    "neg_mean_squared_error": lambda *arguments: -_compute_mse(*arguments),
    "neg_root_mean_squared_error": lambda *arguments: -np.sqrt(_compute_mse(*arguments)),
    "neg_mean_absolute_error": lambda *arguments: -_compute_mae(*arguments),
}
METRICS: dict[str, Metric] = {
    "accuracy": _compute_accuracy,
    "balanced_accuracy": _compute_balanced_accuracy,
    "roc_auc": _compute_roc_auc,
    "f1_macro": _compute_f1_macro,
    **REGRESSION_METRICS,
}
ERROR_METRICS = ("mae", "rmse")  # lower is better
# The variance of log(1 - R²), or of the logarithm of an error, times the sample size, for normal residuals.
_LOG_ERROR_VARIANCES = {"r2": 3.0, "mae": math.pi / 2 - 1, "rmse": 0.5}


def compute_standard_error(score: float, weights: np.ndarray) -> float:
    """Compute Agresti and Coull's standard error of a score in [0, 1], which is positive even at 0 and 1."""
    sample_size = compute_effective_sample_size(weights)
    smoothed_score = (score * sample_size + 2) / (sample_size + 4)
    return math.sqrt(smoothed_score * (1 - smoothed_score) / (sample_size + 4))


def estimate_score(
    metric: str,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    y_score: np.ndarray | None,
    patients: np.ndarray | None,
    weights: np.ndarray | None = None,
) -> Estimate:
    """Estimate one model's score on held-out rows, with its 95% interval.

    Parameters
    ----------
    metric : str
        A key of ``METRICS``, other than those that start with ``neg_``.
    y_true, y_pred : ndarray of shape (row_count,)
    y_score : ndarray of shape (row_count, class_count), or None for regression
    patients : ndarray or None
        Each row's patient. If None, the rows are independent.
    weights : ndarray, optional
    """
    is_regression = metric in REGRESSION_METRICS
    y_true = y_true if is_regression else y_true.astype(int)
    patients = encode_patients(patients, len(y_true))
    if weights is None and (
        statistic := _jackknife_in_closed_form(metric, y_true, y_pred, y_score, patients)
    ):
        return compute_interval(statistic)

    def compute_score(rows: np.ndarray) -> float:
        arguments = (None if array is None else array[rows] for array in (y_true, y_pred, y_score, weights))
        return float(METRICS[metric](*arguments))

    def to_error(value: float) -> float:
        """Convert R² to the unexplained fraction of the variance, or back. Errors stay as they are."""
        return 1 - value if metric == "r2" else value

    def compute_log_error(rows: np.ndarray) -> float:
        return math.log(max(to_error(compute_score(rows)), _TINY))

    all_rows = np.ones(len(y_true), dtype=bool)
    score = compute_score(all_rows)
    variance, block_count = compute_block_jackknife_variance(
        compute_log_error if is_regression else compute_score, patients
    )
    if math.isnan(variance):
        return Estimate(score)
    sample_size = compute_effective_sample_size(compute_row_weights(metric, y_true, weights), patients)
    degrees_of_freedom = max(min(block_count, sample_size) - 1, 1)
    if not is_regression:
        return compute_bounded_interval(VarianceEstimate(score, variance, degrees_of_freedom, sample_size))

    variance = max(variance, _LOG_ERROR_VARIANCES[metric] / sample_size)
    _, *log_bounds = compute_student_interval(
        VarianceEstimate(compute_log_error(all_rows), variance, degrees_of_freedom, sample_size)
    )
    return Estimate(score, *sorted(to_error(math.exp(min(bound, _MAX_EXPONENT))) for bound in log_bounds))


def _jackknife_in_closed_form(
    metric: str, y_true: np.ndarray, y_pred: np.ndarray, y_score: np.ndarray | None, patients: np.ndarray
) -> JackknifeStatistic | None:
    """Compute an unweighted metric with its influence values; None if they have no closed form."""
    if metric == "accuracy":
        return jackknife_mean(y_true == y_pred, patients)
    if metric == "balanced_accuracy":
        return jackknife_balanced_accuracy(y_true, y_pred, patients)
    classes = np.unique(y_true)
    if metric == "roc_auc" and y_score is not None and len(classes) > 1:
        return average_statistics(
            [jackknife_auc(y_true == label, y_score[:, label], patients) for label in classes]
        )
    return None
