"""Binarization for Logical Analysis of Data: cutpoints, their literals, and the support set."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from Orange.data import Variable

from ...migrations.fields import MigratesFields
from ...parallel.progress import ProgressCallback

#: Up to this many rows, the support set separates all pairs of rows from different classes.
MAX_ROWS_FOR_ALL_PAIRS = 2000
#: With more rows, it separates a sample of this many from all the other rows.
SAMPLED_ROW_COUNT = 500

#: A conjunction, as the sorted indices of its literals.
Conjunction = tuple[int, ...]


@dataclass(frozen=True)
class Cutpoints(MigratesFields):
    """Cutpoint i defines two literals.

    Literal 2i is ``X[:, columns[i]] > values[i]``, or ``==`` for a categorical feature. Literal 2i + 1 is its
    negation. A missing value satisfies neither.
    """

    columns: np.ndarray
    values: np.ndarray
    is_discrete: np.ndarray

    def __getitem__(self, indices: np.ndarray) -> Cutpoints:
        return Cutpoints(self.columns[indices], self.values[indices], self.is_discrete[indices])

    def evaluate_literals(self, X: np.ndarray) -> np.ndarray:
        """Return the truth table, of shape (n_literals, n_rows)."""
        truth_table = np.empty((2 * len(self.columns), len(X)), dtype=bool)
        for index, (column, value) in enumerate(zip(self.columns, self.values, strict=True)):
            is_true = X[:, column] == value if self.is_discrete[index] else X[:, column] > value
            truth_table[2 * index] = is_true
            truth_table[2 * index + 1] = ~is_true & ~np.isnan(X[:, column])
        return truth_table

    def format_literal(self, literal: int, features: Sequence[Variable]) -> str:
        index, is_negated = divmod(literal, 2)
        feature = features[self.columns[index]]
        value = self.values[index]
        if not feature.is_discrete:
            threshold = feature.str_val(value) if feature.is_time else f"{value:.15g}"
            return f"{feature.name} {'≤' if is_negated else '>'} {threshold}"
        if len(feature.values) == 2:
            return f"{feature.name} = {feature.values[1 - int(value) if is_negated else int(value)]}"
        return f"{feature.name} {'≠' if is_negated else '='} {feature.values[int(value)]}"


def find_candidate_cutpoints(
    features: Sequence[Variable], X: np.ndarray, y: np.ndarray, max_cuts: int
) -> Cutpoints:
    """Return a cutpoint for every category, and at most ``max_cuts`` for each numeric feature."""
    columns: list[int] = []
    values: list[float] = []
    for column, feature in enumerate(features):
        is_known = ~np.isnan(X[:, column])
        categories = np.unique(X[is_known, column])
        if len(categories) < 2:
            continue
        if feature.is_discrete:
            feature_values = list(categories[1:] if len(feature.values) == 2 else categories)
        else:
            feature_values = _find_class_boundaries(X[is_known, column], y[is_known], max_cuts)
        columns += [column] * len(feature_values)
        values += feature_values
    is_discrete = np.array([features[column].is_discrete for column in columns], dtype=bool)
    return Cutpoints(np.array(columns, dtype=int), np.array(values), is_discrete)


def _find_class_boundaries(values: np.ndarray, y: np.ndarray, max_count: int) -> list[float]:
    """Return thresholds between adjacent values whose rows are not all of one class.

    If there are more than ``max_count``, those nearest to evenly spaced quantiles are kept.
    """
    distinct_values, value_indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    min_labels = np.full(len(distinct_values), y.max())
    max_labels = np.zeros(len(distinct_values), dtype=int)
    np.minimum.at(min_labels, value_indices, y)
    np.maximum.at(max_labels, value_indices, y)
    is_boundary = np.minimum(min_labels[1:], min_labels[:-1]) < np.maximum(max_labels[1:], max_labels[:-1])
    boundaries = np.flatnonzero(is_boundary)
    if len(boundaries) > max_count:
        target_ranks = np.linspace(0, len(values), max_count + 2)[1:-1]
        distances = np.abs(np.cumsum(counts)[boundaries] - target_ranks[:, None])
        boundaries = np.unique(boundaries[distances.argmin(axis=1)])
    return [round_midpoint(distinct_values[index], distinct_values[index + 1]) for index in boundaries]


def round_midpoint(low: float, high: float) -> float:
    """Return the midpoint, rounded to the fewest digits that keep it in the middle half of the interval.

    The model uses the rounded value, so that a displayed pattern is exact.
    """
    midpoint = (low + high) / 2
    for digit_count in range(1, 16):
        rounded = float(f"{midpoint:.{digit_count}g}")
        if abs(rounded - midpoint) <= (high - low) / 4 and rounded < high:
            return rounded
    return low


def pack_bits(flags: np.ndarray) -> np.ndarray:
    """Pack the last axis of a boolean array into 64-bit words."""
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)]
    return np.ascontiguousarray(np.packbits(np.pad(flags, padding), axis=-1)).view(np.uint64)


def find_support_set(
    truth_table: np.ndarray, y: np.ndarray, depth: int, seed: int, progress: ProgressCallback
) -> np.ndarray:
    """Select cutpoints greedily until rows of different classes differ in ``depth`` of them, if they can.

    Returns the sorted indices of the selected cutpoints.
    """
    uses_all_pairs = len(y) <= MAX_ROWS_FOR_ALL_PAIRS
    anchor_rows = np.random.default_rng(seed).permutation(len(y))
    if not uses_all_pairs:
        anchor_rows = anchor_rows[:SAMPLED_ROW_COUNT]
    anchor_truth = truth_table[:, anchor_rows]
    literal_bits = pack_bits(truth_table)
    other_class_bits = pack_bits(np.arange(y.max() + 1)[:, None] != y)
    # unseparated[k, i] has the other-class rows that differ from anchor i in at most k selected cutpoints.
    unseparated = np.repeat(other_class_bits[None, y[anchor_rows]], depth, axis=0)

    def count_separated_pairs(cutpoint: int) -> int:
        # If every row is an anchor, the second literal would count the same pairs again.
        literals = [2 * cutpoint] if uses_all_pairs else [2 * cutpoint, 2 * cutpoint + 1]
        pair_count = 0
        for literal in literals:
            separated = unseparated[-1].compress(anchor_truth[literal], axis=0) & literal_bits[literal ^ 1]
            pair_count += int(np.bitwise_count(separated).sum())
        return pair_count

    # Lazy greedy selection: gains only decrease, so a cutpoint that still leads after a recount is the best.
    cutpoint_count = len(truth_table) // 2
    heap = [(-np.inf, cutpoint) for cutpoint in range(cutpoint_count)]  # (negative gain, cutpoint)
    selected = []
    while heap:
        progress(1 - len(heap) / cutpoint_count)
        _, cutpoint = heapq.heappop(heap)
        gain = count_separated_pairs(cutpoint)
        if not gain:
            continue
        if heap and -gain > heap[0][0]:
            heapq.heappush(heap, (-gain, cutpoint))
            continue
        selected.append(cutpoint)
        for literal in (2 * cutpoint, 2 * cutpoint + 1):
            previous = unseparated[:, anchor_truth[literal]]
            updated = previous & ~literal_bits[literal ^ 1]
            updated[1:] |= previous[:-1]
            unseparated[:, anchor_truth[literal]] = updated
        # An anchor that is fully separated adds nothing to any gain.
        is_active = unseparated[-1].any(axis=1)
        unseparated = unseparated.compress(is_active, axis=1)
        anchor_truth = anchor_truth.compress(is_active, axis=1)
    return np.sort(np.array(selected, dtype=int))
