"""The design effect: a patient's rows are correlated, so they carry less information than their number."""

import math

import numpy as np
from scipy import sparse

MAX_SAMPLED_COLUMNS = 50
_TINY = 1e-300


def compute_design_effect(
    X: np.ndarray, y: np.ndarray, is_regression: bool, row_groups: np.ndarray | None
) -> float:
    """Compute the number of rows that count as one independent row, which is at least 1.

    For each column, it divides the variance of the column's covariance with the target when whole patients
    are sampled by that variance when rows are sampled (Kish, 1965). The result is the median ratio. It is
    near 1 if the patients are their own controls.
    """
    if row_groups is None or not X.size:
        return 1.0
    X = X[:, :: math.ceil(X.shape[1] / MAX_SAMPLED_COLUMNS)]
    is_usable = ~np.isnan(X) & (np.fmax.reduce(X) > np.fmin.reduce(X))
    X = np.where(is_usable, X - np.nansum(X, axis=0) / is_usable.sum(axis=0).clip(min=1), 0)
    targets = y[:, None] if is_regression else np.eye(y.max() + 1)[y]
    targets = targets - targets.mean(axis=0)
    # The scaling keeps the squares from overflowing.
    X /= np.abs(X).max(axis=0).clip(min=_TINY)
    targets /= np.abs(targets).max()
    residuals = X - targets @ np.linalg.lstsq(targets, X, rcond=1e-9)[0]

    coordinates = (np.unique(row_groups, return_inverse=True)[1], np.arange(len(y)))
    patient_variance = np.zeros(X.shape[1])
    for target in targets.T:
        patient_sums = sparse.csr_array((target, coordinates)) @ residuals
        patient_variance += (patient_sums**2).sum(axis=0)
    row_variance = (targets**2).sum(axis=1) @ residuals**2
    ratios = patient_variance[row_variance > 0] / row_variance[row_variance > 0]
    return max(1.0, float(np.median(ratios))) if len(ratios) else 1.0
