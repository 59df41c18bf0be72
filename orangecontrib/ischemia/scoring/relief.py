"""ReliefF, with every row as a query instead of a random sample."""

import numpy as np

from ..errors import InputError
from ..parallel.executor import Workers
from .base import FilterScorer

_QUERIES_PER_TASK = 512


class Relief(FilterScorer):
    """How much more a feature differs between near rows of different classes than of the same class.

    Rows that tie as the k-th neighbour share its weight, so the order of the rows does not matter.
    A missing value differs from any other by the feature's mean difference.

    Parameters
    ----------
    k : int
        The number of neighbours from each class. On two classes, 1 gives the original Relief.

    Examples
    --------
    >>> from Orange.data import Table
    >>> scores = Relief()(Table("iris"))
    >>> bool(min(scores[2:]) > max(scores[:2]))  # the petals beat the sepals
    True
    """

    def __init__(self, k: int = 10) -> None:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k!r}.")
        self.k = k
        self.name = "Relief (k=1)" if k == 1 else f"ReliefF (k={k})"

    def _score_columns(
        self, X: np.ndarray, y: np.ndarray, is_categorical: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        from .relief_kernel import sum_relief_updates

        # With numeric columns scaled to [0, 1] and category codes unscaled, every difference is
        # min(|a - b|, 1).
        minimums = np.fmin.reduce(X)
        ranges = np.fmax.reduce(X) - minimums
        X = (X - minimums) / np.where(is_categorical | ~(ranges > 0), 1, ranges)
        missing_differences = np.array(list(map(_compute_mean_difference, X.T, is_categorical)))

        X = np.ascontiguousarray(X[np.argsort(y, kind="stable")])
        X_transposed = np.ascontiguousarray(X.T)
        class_sizes = np.bincount(y)
        class_bounds = np.concatenate([[0], class_sizes.cumsum()])
        # The only row of a class is not a query, since it has no hits to compare its misses with.
        queries = np.flatnonzero(np.repeat(class_sizes > 1, class_sizes))
        batches = np.array_split(queries, len(queries) // _QUERIES_PER_TASK + 1)
        tasks = [
            (batch, X, X_transposed, class_bounds, missing_differences, int(self.k)) for batch in batches
        ]
        with Workers() as workers:
            sums = workers.map_in_threads(sum_relief_updates, tasks)
        return np.sum(sums, axis=0)[columns] / max(len(queries), 1)


def _compute_mean_difference(x: np.ndarray, is_categorical: bool) -> float:
    """Return the expected difference between two independent draws from the known values."""
    x = np.sort(x[~np.isnan(x)])
    if not len(x):
        return 0.0
    if is_categorical:
        frequencies = np.unique(x, return_counts=True)[1] / len(x)
        return float(1 - np.sum(frequencies**2))
    # Gini's mean difference, from the order statistics.
    return float(2 * x @ (2 * np.arange(len(x)) - len(x) + 1) / len(x) ** 2)
