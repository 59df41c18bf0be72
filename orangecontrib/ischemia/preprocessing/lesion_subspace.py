"""The subspace of the electrode potentials in which lesions lie.

Potentials are linear in their sources: x = healthy mean + healthy variation + lesion + noise. The sources
span a few directions. After healthy variation is whitened in that subspace, a healthy row is a standard
normal point. A lesion adds a vector whose direction encodes its location, and whose norm its size and depth.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .factor_analysis import fit_factor_model

DEFAULT_DIRECTION_COUNT = 14

_HEALTHY_FACTOR_COUNT = 6
_MIN_ROWS_FOR_NOISE = 50  # The healthy rows that are needed to estimate each electrode's noise.
_MIN_NOISE_FRACTION = 0.02  # of the electrode's standard deviation
# Noise is assumed to be equal at all electrodes if its 90th and 10th percentiles have a smaller ratio.
_EQUAL_NOISE_RATIO = 1.3
_MIN_VARIANCE = 0.1  # along a whitened axis, where the noise is not identifiable
_MIN_NORM = 1e-3
_LOG_NORM_WEIGHT = 0.5  # relative to the unit direction


@dataclass(frozen=True)
class WhitenedSubspace:
    """An affine projection under which the healthy rows have zero mean and unit covariance.

    Attributes
    ----------
    origin : ndarray of shape (n_features,)
        The mean of the healthy rows.
    axes : ndarray of shape (n_features, n_directions)
    """

    origin: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(
        cls,
        X_healthy: np.ndarray,
        X_lesions: np.ndarray,
        direction_count: int = DEFAULT_DIRECTION_COUNT,
        detail_as_noise: bool = False,
    ) -> Self:
        """Find the directions from all rows, and whiten them by the healthy rows.

        Parameters
        ----------
        X_healthy, X_lesions : ndarray of shape (n_rows, n_features)
        direction_count : int
            The maximum dimension of the subspace.
        detail_as_noise : bool
            Estimate each electrode's noise from all rows, and not from the healthy ones. The lesions' local
            detail then counts as noise, which suits many patients: it differs most between their bodies.
        """
        origin = X_healthy.mean(axis=0)
        healthy_deviations = X_healthy - origin
        all_deviations = np.vstack([X_healthy, X_lesions]) - origin
        noise_std = None
        if not detail_as_noise and len(X_healthy) >= _MIN_ROWS_FOR_NOISE:
            noise_std = _estimate_noise(healthy_deviations, all_deviations)
        factor_model = fit_factor_model(all_deviations, direction_count, noise_std)
        axes = factor_model.axes / factor_model.noise_std[:, None]

        healthy_points = healthy_deviations @ axes
        covariance = healthy_points.T @ healthy_points / max(len(healthy_points) - 1, 1)
        # With few healthy rows, shrink the covariance towards its diagonal.
        dimension = len(covariance)
        shrinkage = dimension**2 / (dimension**2 + len(healthy_points) ** 2)
        covariance += shrinkage * (np.diag(covariance.diagonal()) - covariance)
        variances, rotation = np.linalg.eigh(covariance)

        # The noise has variance 1 in these coordinates, if there are enough features to identify it.
        if len(origin) > 2 * dimension:
            min_variance = 1.0
        else:
            min_variance = max(shrinkage * np.median(factor_model.variances), _MIN_VARIANCE)
        return cls(origin, axes @ rotation / np.sqrt(np.maximum(variances, min_variance)))

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin) @ self.axes


def compute_direction_features(points: np.ndarray) -> np.ndarray:
    """Return each point's unit direction and, with a lower weight, the logarithm of its norm."""
    norms = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), _MIN_NORM)
    return np.hstack([points / norms, _LOG_NORM_WEIGHT * np.log(norms)])


def _estimate_noise(healthy_deviations: np.ndarray, all_deviations: np.ndarray) -> np.ndarray:
    """Return the standard deviation of each electrode's noise."""
    noise_std = fit_factor_model(healthy_deviations, _HEALTHY_FACTOR_COUNT).noise_std
    noise_std = np.maximum(noise_std, _MIN_NOISE_FRACTION * all_deviations.std(axis=0))
    if np.quantile(noise_std, 0.9) < _EQUAL_NOISE_RATIO * np.quantile(noise_std, 0.1):
        return np.full_like(noise_std, np.median(noise_std))
    return noise_std
