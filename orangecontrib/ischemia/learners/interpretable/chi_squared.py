"""Pearson's chi-squared test of each feature against the class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from Orange.data import Variable
from scipy.stats import chi2
from scipy.stats.contingency import expected_freq

_BIN_QUANTILES = (0.25, 0.5, 0.75)


class ChiSquaredTests(NamedTuple):
    """Each array has one value per feature."""

    statistics: np.ndarray
    degrees_of_freedom: np.ndarray
    p_values: np.ndarray


def compute_chi_squared(features: Sequence[Variable], X: np.ndarray, y: np.ndarray) -> ChiSquaredTests:
    """Test each feature's known values against ``y``. Numeric features are binned at their quartiles."""
    results = [
        _compute_statistic(column, y, feature.is_discrete)
        for feature, column in zip(features, X.T, strict=True)
    ]
    statistics, degrees_of_freedom = np.array(results).T
    p_values = np.where(degrees_of_freedom > 0, chi2.sf(statistics, np.maximum(degrees_of_freedom, 1)), 1)
    return ChiSquaredTests(statistics, degrees_of_freedom, p_values)


def _compute_statistic(column: np.ndarray, y: np.ndarray, is_discrete: bool) -> tuple[float, int]:
    """Return the statistic and its degrees of freedom."""
    is_known = ~np.isnan(column)
    if not is_known.any():
        return 0.0, 0
    bins = column[is_known].astype(int) if is_discrete else _bin_by_quartiles(column[is_known])
    labels = y[is_known]
    class_count = labels.max() + 1
    cell_counts = np.bincount(bins * class_count + labels, minlength=(bins.max() + 1) * class_count)
    counts: np.ndarray = cell_counts.reshape(-1, class_count)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = expected_freq(counts)
    return ((counts - expected) ** 2 / expected).sum(), (counts.shape[0] - 1) * (counts.shape[1] - 1)


def _bin_by_quartiles(values: np.ndarray) -> np.ndarray:
    distinct_values = np.unique(values)
    if len(distinct_values) <= len(_BIN_QUANTILES) + 1:
        return np.searchsorted(distinct_values, values)
    # An edge at the maximum would leave the last bin empty.
    edges = np.minimum(np.quantile(values, _BIN_QUANTILES, method="lower"), distinct_values[-2])
    return np.searchsorted(edges, values)
