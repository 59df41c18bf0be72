"""Logistic recalibration: ``logit P(positive) = intercept + slope * logit(y_score)``.

By convention the intercept is fitted with the slope fixed at 1, so a negative intercept means that the
probabilities are too high on average. A slope below 1 means that they are too extreme.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from .intervals import (
    MISSING_ESTIMATE,
    PSEUDOCOUNT,
    Estimate,
    VarianceEstimate,
    compute_effective_sample_size,
    compute_student_interval,
)
from .logistic import fit_logistic_coefficients

PROBABILITY_CLIP = 0.001  # the logit of 0 or 1, which a forest can predict, is infinite
MIN_PATIENTS_PER_CLASS = 10  # for an interval
_MAX_INTERCEPT = 40  # brackets the root; the logistic function is saturated there
_HESSIAN_RIDGE = 1e-9


def is_probabilistic(y_score: np.ndarray) -> bool:
    """Return whether any score lies strictly between 0 and 1, which is never so for a yes-or-no rule."""
    return bool(((y_score > 0) & (y_score < 1)).any())


def estimate_calibration_intercept(
    y_true: np.ndarray, y_score: np.ndarray, patients: np.ndarray, variance_inflation: float = 1
) -> Estimate:
    if y_true.all() or not y_true.any():
        return MISSING_ESTIMATE
    logits = _compute_logits(y_score)
    intercept = brentq(
        lambda offset: expit(logits + offset).sum() - y_true.sum(), -_MAX_INTERCEPT, _MAX_INTERCEPT
    )
    X = np.ones((len(y_true), 1))
    return _estimate_last_coefficient(
        intercept, X, expit(logits + intercept), y_true, patients, variance_inflation
    )


def estimate_calibration_slope(
    y_true: np.ndarray, y_score: np.ndarray, patients: np.ndarray, variance_inflation: float = 1
) -> Estimate:
    """Estimate the slope, which is missing if ``y_score`` separates the classes, since it is then infinite.

    The slope depends on confident errors, and a small cohort may contain none. The interval therefore also
    includes that of a cohort with one more patient, whose labels are random.
    """
    if y_true.all() or not y_true.any():
        return MISSING_ESTIMATE
    logits = _compute_logits(y_score)
    positives = logits[y_true]
    negatives = logits[~y_true]
    if positives.min() >= negatives.max() or positives.max() <= negatives.min():
        return MISSING_ESTIMATE

    X = np.column_stack([np.ones(len(logits)), (logits - logits.mean()) / logits.std()])
    patient_count = compute_effective_sample_size(np.ones(len(y_true)), patients)
    label_smoothing = PSEUDOCOUNT / (patient_count + PSEUDOCOUNT)
    estimates = []
    for targets in (y_true.astype(float), y_true + label_smoothing * (0.5 - y_true)):
        coefficients, has_converged = fit_logistic_coefficients(X, targets)
        if not has_converged:
            return MISSING_ESTIMATE
        probabilities = expit(X @ coefficients)
        estimates.append(
            _estimate_last_coefficient(
                coefficients[1], X, probabilities, targets, patients, variance_inflation
            )
        )
    values, lows, highs = np.transpose(estimates) / logits.std()
    return Estimate(float(values[0]), float(lows.min()), float(highs.max()))


def _compute_logits(y_score: np.ndarray) -> np.ndarray:
    return logit(np.clip(y_score, PROBABILITY_CLIP, 1 - PROBABILITY_CLIP))


def _estimate_last_coefficient(
    coefficient: float,
    X: np.ndarray,
    probabilities: np.ndarray,
    targets: np.ndarray,
    patients: np.ndarray,
    variance_inflation: float,
) -> Estimate:
    """Compute the interval of the coefficient of ``X[:, -1]``.

    One Newton step approximates the fit without each patient, as in the variance of Mancl and DeRouen (2001).
    The model-based variance for independent rows is a lower limit.
    """
    patients_by_class = [patients[targets > 0.5], patients[targets <= 0.5]]
    if min(len(np.unique(members)) for members in patients_by_class) < MIN_PATIENTS_PER_CLASS:
        return Estimate(float(coefficient))

    patient_count = patients.max() + 1
    column_count = X.shape[1]
    row_gradients = X * (targets - probabilities)[:, None]
    row_hessians = X[:, :, None] * X[:, None] * (probabilities * (1 - probabilities))[:, None, None]
    gradients = np.zeros((patient_count, column_count))
    hessians = np.zeros((patient_count, column_count, column_count))
    np.add.at(gradients, patients, row_gradients)
    np.add.at(hessians, patients, row_hessians)
    total_hessian = hessians.sum(axis=0) + _HESSIAN_RIDGE * np.eye(column_count)
    influence_values = np.linalg.solve(total_hessian - hessians, gradients[..., None])[:, -1, 0]
    variance = max(np.sum(influence_values**2), np.linalg.inv(total_hessian)[-1, -1])

    sample_size = min(
        compute_effective_sample_size(np.ones(len(members)), members) for members in patients_by_class
    )
    return compute_student_interval(
        VarianceEstimate(
            float(coefficient), variance * variance_inflation, max(sample_size - 1, 1), sample_size
        )
    )
