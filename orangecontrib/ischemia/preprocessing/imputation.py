"""Imputation of missing and faulty electrode values under a Gaussian factor model.

Let P be the precision matrix of the training rows. The residual of electrode j against all the others is
(P (x - mean))_j / P_jj. The conditional mean of a missing set M is the value at which (P (x - mean))_M = 0.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..migrations.fields import MigratesFields
from .factor_analysis import FactorModel, fit_factor_model

#: With fewer electrodes, a lesion may show at only one of them, and cannot be distinguished from a fault.
MIN_ELECTRODES_FOR_FAULT_DETECTION = 24

_MAX_FACTORS = 20
_MIN_ROWS_PER_FACTOR = 4
_MAX_TRAINING_ROWS = 4000
_MAX_REFITS = 2
_CONVERGED_VALID_FRACTION = 0.999  # A refit changes nothing if more than this fraction of values is valid.
_MAX_FAULTY_FRACTION = 1 / 8  # of one row's electrodes
_MAX_BATCH_CELLS = 4_000_000  # Bounds the memory of one batched linear solve.

# Prior log odds against each type of fault.
_LOG_ODDS_AGAINST_ARBITRARY_VALUE = 10.0
_LOG_ODDS_AGAINST_INVERSION = 6.0
_LOG_ODDS_AGAINST_ZERO = 4.5

# Quantiles of the chi-squared distribution with one degree of freedom.
_CHI2_MEDIAN = 0.455
_CHI2_90TH_PERCENTILE = 2.706
# The median of residual^2 / (2 variance) above which a whole row is noisy. It is 0.23 in a typical row.
_NOISY_ROW_THRESHOLD = 0.3
_MIN_RESIDUAL_VARIANCE_FRACTION = 1e-3  # of the conditional variance


@dataclass(frozen=True)
class FactorImputer(MigratesFields):
    """Replaces missing values, and optionally faulty ones, by their conditional means.

    An electrode's residual has the variance ``variance_intercept + variance_slope * magnitude``, where a
    row's magnitude is its median squared standardized deviation from the mean. The variance grows with the
    magnitude because a strong lesion has local detail that the other electrodes do not predict.

    Attributes
    ----------
    mean : ndarray of shape (n_columns,)
    factor_model : FactorModel
    variance_intercept, variance_slope : ndarray of shape (n_columns,) or None
        None if the imputer does not detect faults.
    """

    mean: np.ndarray
    factor_model: FactorModel
    variance_intercept: np.ndarray | None = None
    variance_slope: np.ndarray | None = None

    @classmethod
    def fit(cls, X: np.ndarray, detect_faults: bool) -> Self:
        """Fit to rows that may themselves have missing values and, with ``detect_faults``, faulty ones."""
        if len(X) > _MAX_TRAINING_ROWS:
            X = X[np.random.default_rng(0).choice(len(X), _MAX_TRAINING_ROWS, replace=False)]
        row_count, column_count = X.shape
        detect_faults = detect_faults and MIN_ELECTRODES_FOR_FAULT_DETECTION <= column_count <= row_count
        factor_count = min(_MAX_FACTORS, row_count // _MIN_ROWS_PER_FACTOR)

        is_valid = np.isfinite(X)
        column_means = np.where(is_valid, X, 0).sum(axis=0) / np.maximum(is_valid.sum(axis=0), 1)
        X_imputed = np.where(is_valid, X, column_means)
        for refit_count in range(_MAX_REFITS + 1):
            mean = X_imputed.mean(axis=0)
            imputer = cls(mean, fit_factor_model(X_imputed - mean, factor_count))
            if detect_faults:
                imputer = imputer._fit_residual_variance(X_imputed, is_valid)
            if refit_count < _MAX_REFITS:
                X_imputed, is_valid = imputer.impute_with_mask(X)
                if is_valid.mean() > _CONVERGED_VALID_FRACTION:
                    break
        return imputer

    @property
    def detects_faults(self) -> bool:
        return self.variance_intercept is not None

    def select_columns(self, columns: np.ndarray) -> FactorImputer:
        """Return the marginal imputer of ``columns``. It detects faults only if they are a permutation."""
        noise_std, axes, variances = self.factor_model
        is_permutation = len(columns) == len(noise_std)
        if is_permutation and self.variance_intercept is not None and self.variance_slope is not None:
            return FactorImputer(
                self.mean[columns],
                FactorModel(noise_std[columns], axes[columns], variances),
                self.variance_intercept[columns],
                self.variance_slope[columns],
            )
        loadings = axes[columns] * np.sqrt(variances - 1)
        axes, singular_values, _ = np.linalg.svd(loadings, full_matrices=False)
        return FactorImputer(
            self.mean[columns], FactorModel(noise_std[columns], axes, 1 + singular_values**2)
        )

    def impute(self, X: np.ndarray) -> np.ndarray:
        """Return ``X`` with its missing and faulty values replaced. Each row is processed independently."""
        if not self.detects_faults and np.isfinite(X).all():
            return X
        return self.impute_with_mask(X)[0]

    def impute_with_mask(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the imputed rows, and the mask of the values that were kept.

        Each iteration rejects only the least likely value of a row, because one fault also inflates the
        residuals of the neighbouring electrodes.
        """
        precision = self.factor_model.compute_precision()
        is_valid = np.isfinite(X)
        X_imputed = self._compute_conditional_means(X, is_valid, precision)
        max_fault_count = int(_MAX_FAULTY_FRACTION * X.shape[1]) if self.detects_faults else 0
        active_rows = np.arange(len(X))
        for _ in range(max_fault_count):
            if not len(active_rows):
                break
            log_odds = self._compute_fault_log_odds(X_imputed[active_rows], precision)
            log_odds = np.where(is_valid[active_rows], log_odds, 0)
            has_fault = log_odds.max(axis=1) > 0
            active_rows = active_rows[has_fault]
            is_valid[active_rows, log_odds[has_fault].argmax(axis=1)] = False
            X_imputed[active_rows] = self._compute_conditional_means(
                X[active_rows], is_valid[active_rows], precision
            )
        return X_imputed, is_valid

    def _compute_conditional_means(
        self, X: np.ndarray, is_valid: np.ndarray, precision: np.ndarray
    ) -> np.ndarray:
        X_imputed = np.where(is_valid, X, self.mean)
        missing_counts = (~is_valid).sum(axis=1)
        # Rows with equally many missing values have linear systems of one size, which are solved in batches.
        for missing_count in np.unique(missing_counts[missing_counts > 0]):
            matching_rows = np.flatnonzero(missing_counts == missing_count)
            batch_count = 1 + len(matching_rows) * missing_count**2 // _MAX_BATCH_CELLS
            for rows in np.array_split(matching_rows, batch_count):
                columns = np.nonzero(~is_valid[rows])[1].reshape(len(rows), missing_count)
                gradients = np.take_along_axis((X_imputed[rows] - self.mean) @ precision, columns, axis=1)
                blocks = precision[columns[:, :, None], columns[:, None]]
                X_imputed[rows[:, None], columns] -= np.linalg.solve(blocks, gradients[..., None])[..., 0]
        return X_imputed

    def _compute_residuals(self, X: np.ndarray, precision: np.ndarray) -> np.ndarray:
        return (X - self.mean) @ precision / precision.diagonal()

    def _compute_magnitudes(self, X: np.ndarray) -> np.ndarray:
        return np.median(((X - self.mean) / self.factor_model.noise_std) ** 2, axis=1)

    def _compute_fault_log_odds(self, X: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """Return, for each value, the log odds of its likeliest type of fault against no fault."""
        assert self.variance_intercept is not None and self.variance_slope is not None
        residuals = self._compute_residuals(X, precision)
        magnitudes = self._compute_magnitudes(X)[:, None]
        twice_variance = 2 * (self.variance_intercept + self.variance_slope * magnitudes)
        # If all of a row's residuals are large, no single electrode is faulty.
        row_noise = np.median(residuals**2 / twice_variance, axis=1, keepdims=True)
        twice_variance *= np.maximum(1, row_noise / _NOISY_ROW_THRESHOLD)

        # Each cost is a negative log probability.
        valid_cost = residuals**2 / twice_variance
        inversion_cost = _LOG_ODDS_AGAINST_INVERSION + (residuals - 2 * X) ** 2 / twice_variance
        stuck_cost = np.where(X == 0, _LOG_ODDS_AGAINST_ZERO, _LOG_ODDS_AGAINST_ARBITRARY_VALUE)
        return valid_cost - np.minimum(stuck_cost, inversion_cost)

    def _fit_residual_variance(self, X: np.ndarray, is_valid: np.ndarray) -> Self:
        """Fit a line through robust variances in the lower half and in the top decile of magnitudes."""
        precision = self.factor_model.compute_precision()
        conditional_variance = 1 / precision.diagonal()
        squared_residuals = np.where(
            is_valid, self._compute_residuals(X, precision) ** 2, conditional_variance
        )
        magnitudes = self._compute_magnitudes(X)
        is_small = magnitudes <= np.median(magnitudes)
        is_large = magnitudes >= np.quantile(magnitudes, 0.9)

        small_variance = np.median(squared_residuals[is_small], axis=0) / _CHI2_MEDIAN
        large_variance = np.quantile(squared_residuals[is_large], 0.9, axis=0) / _CHI2_90TH_PERCENTILE
        magnitude_range = np.median(magnitudes[is_large]) - np.median(magnitudes[is_small])
        return replace(
            self,
            variance_intercept=np.maximum(
                small_variance, _MIN_RESIDUAL_VARIANCE_FRACTION * conditional_variance
            ),
            variance_slope=np.maximum(large_variance - small_variance, 0) / max(magnitude_range, 1e-9),
        )
