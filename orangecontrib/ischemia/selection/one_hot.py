"""One-hot encoding of a table's features, which gives the numeric matrix that the evaluators work on."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Variable

from ..errors import InputError

MAX_COLUMNS = 100_000
MAX_COLUMNS_WITHOUT_PREFILTER = 5_000  # for a search that considers every column in every round
MAX_CELLS = 50_000_000


def count_encoded_columns(features: Sequence[Variable]) -> np.ndarray:
    """Return the number of columns of each feature.

    As in Orange's Continuize, a categorical feature has one per value, or none if it has a single value.
    """
    counts = np.ones(len(features), dtype=int)
    for index, feature in enumerate(features):
        if feature.is_discrete:
            counts[index] = len(feature.values) if len(feature.values) > 1 else 0
    return counts


def check_encoded_size(row_count: int, features: Sequence[Variable], prefiltered: bool = True) -> None:
    """Raise ``InputError`` if the encoded matrix would be too large to search."""
    column_count = int(count_encoded_columns(features).sum())
    max_columns = MAX_COLUMNS if prefiltered else MAX_COLUMNS_WITHOUT_PREFILTER
    if column_count > max_columns or row_count * column_count > MAX_CELLS:
        raise InputError(
            f"This search takes up to {max_columns:,} columns and {MAX_CELLS:,} cells, counting a column for "
            f"each value of a categorical feature. This table has {row_count:,} rows and {column_count:,} "
            "columns. Remove some features, or use a sample of the rows."
        )


def encode_one_hot(X: np.ndarray, features: Sequence[Variable]) -> tuple[np.ndarray, np.ndarray]:
    """Return the encoded matrix, and the feature index of each of its columns."""
    column_counts = count_encoded_columns(features)
    feature_indices = np.repeat(np.arange(len(features)), column_counts)
    X_encoded = np.take(X, feature_indices, axis=1).astype(float, copy=False)
    for index in np.flatnonzero(column_counts > 1):
        codes = X[:, [index]]
        indicators = codes == np.arange(column_counts[index])
        X_encoded[:, feature_indices == index] = np.where(np.isnan(codes), np.nan, indicators)
    return X_encoded, feature_indices


def decode_one_hot(X_encoded: np.ndarray, feature_indices: np.ndarray) -> np.ndarray:
    """Invert ``encode_one_hot``. A categorical feature gets the value whose indicator is largest."""
    _, first_columns, column_counts = np.unique(feature_indices, return_index=True, return_counts=True)
    X = X_encoded[:, first_columns]
    for index in np.flatnonzero(column_counts > 1):
        indicators = X_encoded[:, first_columns[index] : first_columns[index] + column_counts[index]]
        X[:, index] = np.where(np.isnan(indicators[:, 0]), np.nan, indicators.argmax(axis=1))
    return X
