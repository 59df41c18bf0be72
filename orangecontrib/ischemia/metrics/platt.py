"""Platt scaling: a sigmoid that converts a classifier's scores to probabilities."""

import math

import numpy as np

from .logistic import fit_logistic_coefficients

# The range of the slope without an intercept, for scores whose mean absolute value is 1.
_MIN_SLOPE = math.exp(-5)
_MAX_SLOPE = math.exp(5)


def fit_platt_scaling(
    scores: np.ndarray, y_true: np.ndarray, fit_intercept: bool = True
) -> tuple[float, float]:
    """Fit ``P(positive) = expit(slope * score + intercept)``.

    The targets are smoothed as in Platt (1999), which keeps the slope finite if the classes are separable.

    Parameters
    ----------
    scores : ndarray
    y_true : ndarray
        1 or True for the positive class; 0 or False for the negative class.
    fit_intercept : bool
        If False, the intercept is 0 and the slope is positive, so that the sign of a score still decides
        the class.

    Returns
    -------
    slope, intercept : float
    """
    is_positive = y_true == 1
    positive_count = is_positive.sum()
    negative_count = len(y_true) - positive_count
    targets = np.where(is_positive, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2))

    center = float(np.mean(scores)) if fit_intercept else 0.0
    scale = float(np.mean(np.abs(scores - center))) or 1.0
    standardized = (scores - center) / scale
    if not fit_intercept:
        (slope,), _ = fit_logistic_coefficients(standardized[:, None], targets)
        return float(np.clip(slope, _MIN_SLOPE, _MAX_SLOPE)) / scale, 0.0
    X = np.column_stack([standardized, np.ones(len(scores))])
    (slope, intercept), _ = fit_logistic_coefficients(X, targets)
    return float(slope / scale), float(intercept - slope * center / scale)
