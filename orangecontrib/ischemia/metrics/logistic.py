"""Unpenalized logistic regression on one or two columns, as calibration needs it."""

import numpy as np
from scipy.special import expit, log_expit

_MAX_ITERATIONS = 50
_MAX_STEP_HALVINGS = 30
_STEP_TOL = 1e-8
_LOSS_TOL = 1e-12  # relative; a smaller increase of the loss is rounding error


def fit_logistic_coefficients(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, bool]:
    """Maximize the likelihood by Newton's method with step halving.

    ``X`` includes the intercept's column if there is one, and ``y`` holds targets in [0, 1]. Returns the
    coefficients and whether they converged, which they do not if the classes are separable.
    """

    def compute_loss(coefficients: np.ndarray) -> float:
        logits = X @ coefficients
        return -float(y @ log_expit(logits) + (1 - y) @ log_expit(-logits))

    coefficients = np.zeros(X.shape[1])
    for _ in range(_MAX_ITERATIONS):
        probabilities = expit(X @ coefficients)
        hessian = (X.T * (probabilities * (1 - probabilities))) @ X
        step = np.linalg.pinv(hessian) @ (X.T @ (y - probabilities))
        if np.abs(step).max() < _STEP_TOL:
            return coefficients + step, True
        max_loss = compute_loss(coefficients) * (1 + _LOSS_TOL)
        for _ in range(_MAX_STEP_HALVINGS):
            if compute_loss(coefficients + step) <= max_loss:
                break
            step /= 2
        coefficients = coefficients + step
    return coefficients, False
