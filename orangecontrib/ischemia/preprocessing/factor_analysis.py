"""Factor analysis: covariance = L L' + diag(noise_std^2), with loadings L of low rank."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

_ITERATION_COUNT = 4
# Lower bound of the noise variance, as a fraction of the column's variance. Without it the covariance would
# be singular, because the three limb electrodes sum to exactly zero.
_MIN_NOISE_FRACTION = 1e-4
_CONSTANT_COLUMN_VARIANCE = 1e-30
_MIN_EIGENVALUE = 1e-12


class FactorModel(NamedTuple):
    """A factor model, in the coordinates in which each column is divided by its ``noise_std``.

    Attributes
    ----------
    noise_std : ndarray of shape (n_columns,)
        The standard deviation of each column's independent noise.
    axes : ndarray of shape (n_columns, n_factors)
        The orthonormal directions of the factors.
    variances : ndarray of shape (n_factors,)
        The variance along each axis. It includes the noise, whose variance is 1.
    """

    noise_std: np.ndarray
    axes: np.ndarray
    variances: np.ndarray

    def compute_precision(self) -> np.ndarray:
        """Return the inverse of the covariance matrix, by the Woodbury identity."""
        low_rank_term = (self.axes * (1 - 1 / self.variances)) @ self.axes.T
        return (np.eye(len(self.noise_std)) - low_rank_term) / np.outer(self.noise_std, self.noise_std)


def fit_factor_model(
    X_centered: np.ndarray, factor_count: int, noise_std: np.ndarray | None = None
) -> FactorModel:
    """Estimate the axes and the noise alternately. The result does not depend on the columns' units.

    Parameters
    ----------
    X_centered : ndarray of shape (n_rows, n_columns)
    factor_count : int
        The maximum number of factors.
    noise_std : ndarray of shape (n_columns,), optional
        The noise, if it is known up to a common factor.
    """
    row_count, column_count = X_centered.shape
    factor_count = max(1, min(factor_count, column_count, row_count - 1))
    total_variance = np.einsum("rc,rc->c", X_centered, X_centered) / row_count
    total_variance[total_variance < _CONSTANT_COLUMN_VARIANCE] = 1
    covariance = X_centered.T @ X_centered / row_count if column_count <= row_count else None

    # The noise is not identifiable unless there are many more columns than factors.
    estimates_noise = noise_std is None and column_count > 2 * factor_count
    noise_variance = total_variance if noise_std is None else noise_std**2
    for _ in range(_ITERATION_COUNT if estimates_noise else 1):
        scale = np.sqrt(np.maximum(noise_variance, _MIN_NOISE_FRACTION * total_variance))
        if covariance is None:
            # With more columns than rows, the Gram matrix is the smaller eigenproblem.
            X_scaled = X_centered / scale / np.sqrt(row_count)
            variances, row_vectors = _compute_leading_eigenpairs(X_scaled @ X_scaled.T, factor_count)
            axes = X_scaled.T @ row_vectors / np.sqrt(variances)
        else:
            variances, axes = _compute_leading_eigenpairs(covariance / np.outer(scale, scale), factor_count)
        residual_sum = (total_variance / scale**2).sum() - variances.sum()
        residual_variance = max(residual_sum / max(column_count - factor_count, 1), _MIN_NOISE_FRACTION)
        noise_variance = total_variance - axes**2 @ np.maximum(variances - residual_variance, 0) * scale**2
    return FactorModel(scale * np.sqrt(residual_variance), axes, np.maximum(variances / residual_variance, 1))


def _compute_leading_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``count`` largest eigenvalues, in descending order, and their eigenvectors."""
    size = len(matrix)
    eigenvalues, eigenvectors = eigh(matrix, subset_by_index=(size - count, size - 1), check_finite=False)
    return np.maximum(eigenvalues[::-1], _MIN_EIGENVALUE), eigenvectors[:, ::-1]
