"""Detection of data whose scale differs from that of the training data, as after a change of unit.

Data is off scale only if most of its values lie far outside the range of every training class, and a binomial
test rejects chance as the cause. The test counts only as many values as vary independently.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np
from Orange.data import Table
from Orange.preprocess.transformation import Normalizer
from scipy.special import bdtrc

from ..errors import InputError
from ..migrations.fields import MigratesFields
from ..study.patients import get_patient_codes

# A value is tiny below this multiple of its feature's typical magnitude. It lies halfway, on a logarithmic
# scale, to the factor of 1,000 between two units.
_TINY_RATIO = 1 / 30
_MIN_TINY_FRACTION = 0.7  # Data is too small if at least this fraction of its values is tiny.
_MIN_HUGE_FRACTION = 0.5  # Data is too large if at least this fraction exceeds the upper limits.
_MAX_TRAINING_TINY_FRACTION = 0.1  # A feature that is tiny more often in training gives no evidence.
_SIGNIFICANCE_LEVEL = 1e-7
_MIN_DISTINCT_VALUES = 5  # A column with fewer holds codes, which have no unit.
_MAX_TRAINING_ROWS = 2000
_MAX_RANK_COLUMNS = 30  # The effective rank is estimated from this many evenly spaced columns.
_EXPLAINED_VARIANCE = 0.99


class ScaleFault(Enum):
    """Each value completes the sentence "Most values in the data ..."."""

    ZERO = "are zero, unlike in training. Was the amplifier off, or are missing values written as 0?"
    TOO_SMALL = "are far smaller than in training. Is the unit another, such as millivolts for microvolts?"
    TOO_LARGE = "are far larger than in training. Is the unit another, such as microvolts for millivolts?"


@dataclass(frozen=True, eq=False)
class ScaleStatistics(MigratesFields):
    """The magnitudes (absolute values) of the training features that are measurements.

    Attributes
    ----------
    feature_indices : dict
        Maps each feature's name to its index in the arrays below.
    typical_magnitudes : ndarray
        The smallest of the per-class medians, or NaN for a feature that is often near zero.
    upper_limits : ndarray
        A magnitude far above that of any training row.
    tiny_fractions, zero_fractions : ndarray
        The fractions of the training values that are tiny, and that are exactly zero.
    effective_rank : int
        How many of a row's values vary independently.
    row_count : int
    """

    feature_indices: dict[str, int]
    typical_magnitudes: np.ndarray
    upper_limits: np.ndarray
    tiny_fractions: np.ndarray
    zero_fractions: np.ndarray
    effective_rank: int
    row_count: int

    @classmethod
    def from_table(cls, training: Table) -> ScaleStatistics | None:
        """Return the statistics, or None if ``training`` is sparse or has no measurements."""
        if training.is_sparse() or len(training) < _MIN_DISTINCT_VALUES:
            return None
        if len(training) > _MAX_TRAINING_ROWS:
            training = training[
                np.random.default_rng(0).choice(len(training), _MAX_TRAINING_ROWS, replace=False)
            ]
        features = training.domain.attributes
        X = _get_unnormalized_values(training)
        distinct_counts = 1 + (np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0)
        columns = [
            index
            for index, feature in enumerate(features)
            if feature.is_continuous
            and not feature.is_time
            and distinct_counts[index] >= _MIN_DISTINCT_VALUES
        ]
        if not columns:
            return None

        X = X[:, columns]
        magnitudes = np.abs(X)
        row_groups = [magnitudes]
        if training.domain.has_discrete_class:
            y = training.Y
            row_groups += [magnitudes[y == label] for label in np.unique(y[~np.isnan(y)])]
        typical_magnitudes = np.fmin.reduce([_compute_row_quantiles(group.T, 0.5) for group in row_groups])
        known_counts = (~np.isnan(magnitudes)).sum(axis=0)
        tiny_fractions = (magnitudes <= _TINY_RATIO * typical_magnitudes).sum(axis=0) / known_counts
        typical_magnitudes[(typical_magnitudes == 0) | (tiny_fractions > _MAX_TRAINING_TINY_FRACTION)] = (
            np.nan
        )
        percentile_90 = _compute_row_quantiles(magnitudes.T, 0.9)
        return cls(
            feature_indices={features[column].name: index for index, column in enumerate(columns)},
            typical_magnitudes=typical_magnitudes,
            upper_limits=np.maximum(10 * percentile_90, 3 * np.nanmax(magnitudes, axis=0)),
            tiny_fractions=tiny_fractions,
            zero_fractions=(magnitudes == 0).sum(axis=0) / known_counts,
            effective_rank=_estimate_effective_rank(X),
            row_count=len(X),
        )

    def check_table(self, data: Table, source: Table) -> None:
        """Raise an InputError if the dense table ``data`` is off scale as a whole.

        ``source`` has the same rows, with their patient column.
        """
        magnitudes, indices = self._get_magnitudes(data)
        if not len(indices):
            return
        # Identifying the patients is slow, so first test as if all rows were independent.
        if not self._find_faults(magnitudes[np.newaxis], indices, len(data)):
            return
        if faults := self._find_faults(magnitudes[np.newaxis], indices, count_patients(source)):
            raise InputError(f"Most values in the data {next(iter(faults)).value}")

    def find_off_scale_rows(self, data: Table) -> dict[ScaleFault, np.ndarray]:
        """Return the row indices of the dense table ``data`` for each fault that occurs in it."""
        magnitudes, indices = self._get_magnitudes(data)
        return self._find_faults(magnitudes[:, np.newaxis], indices, 1) if magnitudes.size else {}

    def _get_magnitudes(self, data: Table) -> tuple[np.ndarray, np.ndarray]:
        """Return the magnitudes of the features that have statistics, and the indices of those statistics."""
        features = data.domain.attributes
        columns = [column for column, feature in enumerate(features) if feature.name in self.feature_indices]
        indices = np.array([self.feature_indices[features[column].name] for column in columns], dtype=int)
        return np.abs(_get_unnormalized_values(data)[:, columns]), indices

    def _find_faults(
        self, magnitudes: np.ndarray, indices: np.ndarray, patient_count: int
    ) -> dict[ScaleFault, np.ndarray]:
        """Test each block of ``magnitudes``, of shape (n_blocks, n_rows, n_features), separately.

        Returns the block indices for each fault that occurs. ``patient_count`` is per block.
        """

        def is_significant(
            ratios: np.ndarray, fraction: float, probability: np.ndarray | float
        ) -> np.ndarray:
            """Whether ``fraction`` of the values are too many to be extreme, each with ``probability``."""
            is_known = ~np.isnan(ratios)
            independent_rows = np.minimum(is_known.any(axis=2).sum(axis=1), patient_count)
            independent_columns = np.minimum(is_known.any(axis=1).sum(axis=1), self.effective_rank)
            trial_count = independent_rows * independent_columns
            p_values = bdtrc(np.ceil(fraction * trial_count) - 1, trial_count, np.minimum(probability, 1))
            return p_values < _SIGNIFICANCE_LEVEL

        block_count = len(magnitudes)
        ratios_to_typical = magnitudes / self.typical_magnitudes[indices]
        informative = indices[~np.isnan(self.typical_magnitudes[indices])]
        small_level = _compute_row_quantiles(ratios_to_typical.reshape(block_count, -1), _MIN_TINY_FRACTION)
        # The probability that a training value lies below small_level, for a uniform density near zero.
        density_near_zero = np.max(self.tiny_fractions[informative] / _TINY_RATIO, initial=1)
        zero_probability = np.max(self.zero_fractions[informative], initial=1 / self.row_count)
        small_probability = np.fmax(small_level * density_near_zero, zero_probability)
        is_small = small_level < _TINY_RATIO
        is_small &= is_significant(ratios_to_typical, _MIN_TINY_FRACTION, small_probability)

        ratios_to_limit = magnitudes / self.upper_limits[indices]
        large_level = -_compute_row_quantiles(-ratios_to_limit.reshape(block_count, -1), _MIN_HUGE_FRACTION)
        is_large = (large_level > 1) & is_significant(ratios_to_limit, _MIN_HUGE_FRACTION, 1 / self.row_count)

        masks = {
            ScaleFault.ZERO: is_small & (small_level == 0),
            ScaleFault.TOO_SMALL: is_small & (small_level > 0),
            ScaleFault.TOO_LARGE: is_large,
        }
        return {fault: np.flatnonzero(mask) for fault, mask in masks.items() if mask.any()}


def count_patients(table: Table) -> int:
    """Return the number of patients, or of rows if ``table`` has no patient column."""
    patient_codes = get_patient_codes(table)
    return len(table) if patient_codes is None else len(np.unique(patient_codes))


def _get_unnormalized_values(table: Table) -> np.ndarray:
    """Return ``table.X`` with Orange's normalization undone, because normalization hides the unit."""
    X = np.where(np.isfinite(table.X), table.X, np.nan)
    for index, feature in enumerate(table.domain.attributes):
        if isinstance(normalizer := feature.compute_value, Normalizer) and normalizer.factor:
            values = X[:, index] / normalizer.factor + normalizer.offset
            is_rounded_zero = np.abs(values) < 1e-9 * abs(normalizer.offset)
            X[:, index] = np.where(is_rounded_zero, 0, values)
    return X


def _compute_row_quantiles(matrix: np.ndarray, quantile: float) -> np.ndarray:
    """Equivalent to ``np.nanquantile(matrix, quantile, axis=1, method="inverted_cdf")``, but faster."""
    ranks = np.ceil(quantile * (~np.isnan(matrix)).sum(axis=1)).astype(int) - 1
    return np.sort(matrix, axis=1)[np.arange(len(matrix)), ranks]


def _estimate_effective_rank(X: np.ndarray) -> int:
    """Return the number of principal components that explain ``_EXPLAINED_VARIANCE`` of the variance.

    If some training rows are ten times smaller than the median as a whole, a row's magnitudes share one
    factor, and the result is 1. With four columns or fewer, such rows occur by chance.
    """
    magnitudes = np.abs(X)
    column_medians = _compute_row_quantiles(magnitudes.T, 0.5)
    relative_magnitudes = magnitudes / np.where(column_medians > 0, column_medians, np.nan)
    row_levels = _compute_row_quantiles(relative_magnitudes, _MIN_TINY_FRACTION)
    if np.any((row_levels > 0) & (row_levels < 0.1)) and X.shape[1] > 4:
        return 1
    X = X[:, :: math.ceil(X.shape[1] / _MAX_RANK_COLUMNS)]
    z_scores = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))
    variances = np.linalg.eigvalsh(z_scores.T @ z_scores)[::-1]
    return int(np.searchsorted(np.cumsum(variances), _EXPLAINED_VARIANCE * variances.sum())) + 1
