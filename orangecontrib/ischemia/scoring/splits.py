"""Information gain, Gini gain and MDL at a numeric feature's best binary split.

Each score is (the cost of all rows - the costs of the branches) / rows. A branch's cost depends on its
classes only through a sum of one term per class count. Moving the threshold past a row changes one term, so
all thresholds are scored in one pass, however many classes there are.
"""

import numpy as np
from scipy.special import gammaln, xlogy

from .base import UnivariateScorer


class _SplitScorer(UnivariateScorer):
    def _compute_class_term(self, count: np.ndarray) -> np.ndarray:
        """Return the term of a class that has ``count`` rows in a branch. It must be 0 for no rows."""
        raise NotImplementedError

    def _compute_cost(self, size: np.ndarray, term_sum: np.ndarray, class_count: int) -> np.ndarray:
        """Return the cost of a branch of ``size`` rows, whose class terms add up to ``term_sum``."""
        raise NotImplementedError

    def _score_numeric(self, x: np.ndarray, y: np.ndarray, class_count: int) -> float:
        counts = np.bincount(y, minlength=class_count)
        # For each row, the number of rows of its class before it and after it.
        class_starts = counts.cumsum() - counts
        counts_before = np.empty(len(y), dtype=int)
        counts_before[np.argsort(y, kind="stable")] = np.arange(len(y)) - np.repeat(class_starts, counts)
        counts_after = counts[y] - 1 - counts_before

        increments = np.diff(self._compute_class_term(np.arange(counts.max() + 1)))
        left_sums = np.cumsum(increments[counts_before])
        right_sums = np.cumsum(increments[counts_after][::-1])[::-1]
        left_sizes = np.flatnonzero(x[1:] != x[:-1]) + 1
        left_costs = self._compute_cost(left_sizes, left_sums[left_sizes - 1], class_count)
        right_costs = self._compute_cost(len(y) - left_sizes, right_sums[left_sizes], class_count)
        return float(self._compute_branch_cost(counts) - (left_costs + right_costs).min()) / len(y)

    def _score_categorical(self, counts: np.ndarray) -> float:
        unsplit_cost = self._compute_branch_cost(counts.sum(axis=0))
        return float((unsplit_cost - self._compute_branch_cost(counts).sum()) / counts.sum())

    def _compute_branch_cost(self, counts: np.ndarray) -> np.ndarray:
        """Return the cost of each branch from its class counts, which are on the last axis."""
        term_sums = self._compute_class_term(counts).sum(axis=-1)
        return self._compute_cost(counts.sum(axis=-1), term_sums, counts.shape[-1])


class SplitInfoGain(_SplitScorer):
    """Information gain in bits, at the best threshold; a categorical feature has a branch per value.

    Examples
    --------
    >>> from Orange.data import Table
    >>> scores = SplitInfoGain()(Table("iris"))
    >>> bool(min(scores[2:]) > max(scores[:2]))  # the petals beat the sepals
    True
    """

    name = "Split info. gain"

    def _compute_class_term(self, count: np.ndarray) -> np.ndarray:
        return xlogy(count, count)

    def _compute_cost(self, size: np.ndarray, term_sum: np.ndarray, class_count: int) -> np.ndarray:
        return (xlogy(size, size) - term_sum) / np.log(2)


class SplitGini(_SplitScorer):
    """The decrease in Gini impurity, at the best threshold; a categorical feature has a branch per value.

    Examples
    --------
    >>> from Orange.data import Table
    >>> scores = SplitGini()(Table("iris"))
    >>> bool(min(scores[2:]) > max(scores[:2]))  # the petals beat the sepals
    True
    """

    name = "Split Gini"

    def _compute_class_term(self, count: np.ndarray) -> np.ndarray:
        return count**2

    def _compute_cost(self, size: np.ndarray, term_sum: np.ndarray, class_count: int) -> np.ndarray:
        return size - term_sum / size


class MDL(_SplitScorer):
    """Kononenko's minimum description length: the bits per row that the best split saves.

    Unlike information gain, it counts the cost of encoding the class counts, so it can be negative.

    Examples
    --------
    >>> from Orange.data import Table
    >>> scores = MDL()(Table("iris"))
    >>> bool(min(scores[2:]) > max(scores[:2]))  # the petals beat the sepals
    True
    """

    name = "MDL"

    def _compute_class_term(self, count: np.ndarray) -> np.ndarray:
        return gammaln(count + 1)

    def _compute_cost(self, size: np.ndarray, term_sum: np.ndarray, class_count: int) -> np.ndarray:
        # log multinomial(counts) + log binom(size + C - 1, C - 1), in which size! cancels
        return (gammaln(size + class_count) - gammaln(class_count) - term_sum) / np.log(2)
