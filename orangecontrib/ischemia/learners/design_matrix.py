"""Encoding of features as a numeric design matrix, for the linear models."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Variable

from ..migrations.fields import MigratesFields


class DesignMatrixEncoder(MigratesFields):
    """Encodes categories as indicators, centers every column, and imputes missing values by the mean.

    Features that are constant in training are omitted.

    Parameters
    ----------
    features : sequence of Variable
    X : ndarray of shape (n_rows, n_features)
        The training rows.
    drop_most_frequent : bool
        Use each categorical feature's most frequent value as the reference, with no indicator of its own.

    Attributes
    ----------
    column_names : list of str
    feature_indices : ndarray of shape (n_columns,)
        The feature from which each column is derived.
    category_codes : ndarray of shape (n_columns,)
        The category that each column indicates, or NaN for a numeric feature.
    mean, std : ndarray of shape (n_columns,)
    """

    def __init__(self, features: Sequence[Variable], X: np.ndarray, drop_most_frequent: bool = False) -> None:
        self.column_names: list[str] = []
        feature_indices = []
        category_codes = []
        for index, feature in enumerate(features):
            for name, code in _list_columns(feature, X[:, index], drop_most_frequent):
                self.column_names.append(name)
                feature_indices.append(index)
                category_codes.append(code)
        self.feature_indices = np.array(feature_indices, dtype=int)
        self.category_codes = np.array(category_codes)
        encoded = self._encode(X)
        self.mean = np.nanmean(encoded, axis=0)
        self.std = np.nanstd(encoded, axis=0)

    @property
    def is_indicator(self) -> np.ndarray:
        return ~np.isnan(self.category_codes)

    def center(self, X: np.ndarray) -> np.ndarray:
        """Return the design matrix of ``X``, with the training means subtracted."""
        return np.nan_to_num(self._encode(X) - self.mean)

    def standardize(self, X: np.ndarray) -> np.ndarray:
        """Return the centered design matrix of ``X``, divided by the training standard deviations."""
        return self.center(X) / self.std

    def _encode(self, X: np.ndarray) -> np.ndarray:
        columns = X[:, self.feature_indices]
        return np.where(self.is_indicator & ~np.isnan(columns), columns == self.category_codes, columns)


def _list_columns(feature: Variable, values: np.ndarray, drop_most_frequent: bool) -> list[tuple[str, float]]:
    """Return the name and the category code of each design column of one feature."""
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(codes) < 2:
        return []
    if not feature.is_discrete:
        return [(feature.name, np.nan)]
    suffix = ""
    if drop_most_frequent:
        suffix = f", against {feature.str_val(codes[counts.argmax()])}"
        codes = np.delete(codes, counts.argmax())
    elif len(codes) == 2:
        codes = codes[1:]
    return [(f"{feature.name} = {feature.str_val(code)}{suffix}", code) for code in codes]
