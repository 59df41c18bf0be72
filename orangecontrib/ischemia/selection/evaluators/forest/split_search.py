"""Finds the best split of a tree node on one column.

No node sorts its rows. Each column's values are replaced by their ranks once, and a node visits its ranks in
order by scanning a two-level bit set.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

# Returned instead of a gain.
NO_VALID_SPLIT = -1.0
CONSTANT_COLUMN = -2.0

_ONE = np.uint64(1)
# The columns of ``SplitBuffers.histogram`` and ``SplitBuffers.row_statistics``.
WEIGHT = 0
DEVIATION = 1  # weight * (value - the node's mean value)
_ROW_COUNT = 2
# The columns of ``SplitBuffers.linked_lists``.
_HEAD = 0
_NEXT = 1


class RankedColumns(NamedTuple):
    """Training data in which each value is replaced by its rank among its column's distinct values."""

    ranks: np.ndarray  # (columns, rows)
    values: np.ndarray  # (columns, ranks)
    is_binary: np.ndarray  # one per column


def rank_columns(X: np.ndarray) -> RankedColumns:
    columns = np.ascontiguousarray(X.T, np.float32)  # scikit-learn's trees also round to float32
    order = np.argsort(columns, axis=1)
    sorted_values = np.take_along_axis(columns, order, axis=1)
    is_new_value = np.diff(sorted_values, prepend=sorted_values[:, :1]) > 0
    sorted_ranks = np.cumsum(is_new_value, axis=1, dtype=np.uint32)
    data = RankedColumns(np.empty_like(sorted_ranks), np.zeros_like(columns), sorted_ranks[:, -1] < 2)
    np.put_along_axis(data.ranks, order, sorted_ranks, axis=1)
    np.put_along_axis(data.values, sorted_ranks, sorted_values, axis=1)
    return data


class SplitBuffers(NamedTuple):
    """Working memory. ``find_best_split`` leaves the bit sets, the histogram and the list heads zeroed."""

    rank_bits: np.ndarray  # a bit for each rank that occurs in the node
    word_bits: np.ndarray  # a bit for each nonzero 64-bit word of ``rank_bits``
    histogram: np.ndarray  # (ranks, 3)
    # The node's rows of each rank, indexed from 1: [rank, _HEAD] is the first, and [index, _NEXT] the next.
    linked_lists: np.ndarray
    row_statistics: np.ndarray  # (the node's rows, 2)
    left_sums: np.ndarray  # each output's sum of weight * value to the left of the threshold
    node_sums: np.ndarray  # the same over the whole node


@njit(forceinline=True)
def allocate_split_buffers(row_count: int, output_count: int) -> SplitBuffers:
    return SplitBuffers(
        np.zeros(row_count // 64 + 1, np.uint64),
        np.zeros(row_count // 64**2 + 1, np.uint64),
        np.zeros((row_count, 3)),
        np.zeros((row_count + 1, 2), np.uint32),
        np.zeros((row_count, 2)),
        np.zeros(output_count),
        np.zeros(output_count),
    )


@intrinsic
def _count_trailing_zeros(_: Any, word: Any) -> Any:
    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.uint64(word), generate_code


@njit(forceinline=True, error_model="numpy")
def find_best_split(
    ranks: np.ndarray,
    rows: np.ndarray,
    outputs: np.ndarray,
    node_weight: float,
    min_leaf_rows: int,
    buffers: SplitBuffers,
) -> tuple[float, Any, Any]:
    """Return the best gain, and the ranks on either side of its threshold.

    The gain increases with the reduction in squared error, and is comparable only within a node.
    """
    rank_bits, word_bits, histogram, linked_lists, row_statistics, left_sums, node_sums = buffers
    is_multiclass = len(node_sums) > 1

    # The first word stays in a register, since a column with few values would update it for every row.
    first_word = np.uint64(0)
    for i in range(len(rows)):
        rank = np.uint64(ranks[rows[i]])
        if rank < 64:
            first_word |= _ONE << rank
        else:
            rank_bits[rank >> 6] |= _ONE << (rank & 63)
            word_bits[rank >> 12] |= _ONE << ((rank >> 6) & 63)
        if is_multiclass:
            linked_lists[i + 1, _NEXT] = linked_lists[rank, _HEAD]
            linked_lists[rank, _HEAD] = i + 1
        else:
            histogram[rank, WEIGHT] += row_statistics[i, WEIGHT]
            histogram[rank, DEVIATION] += row_statistics[i, DEVIATION]
        if min_leaf_rows > 1:
            histogram[rank, _ROW_COUNT] += 1
    rank_bits[0] = first_word
    word_bits[0] |= _ONE

    left_rows = left_weight = left_deviation = left_squares = right_squares = 0.0
    for output in range(len(node_sums)):
        left_sums[output] = 0
        right_squares += node_sums[output] ** 2
    best_gain = NO_VALID_SPLIT
    rank_count = 0
    rank_below = rank_above = previous_rank = np.uint64(0)
    for group in range(len(word_bits)):
        while word_bits[group]:
            word_index = np.uint64(group * 64) + _count_trailing_zeros(word_bits[group])
            word_bits[group] &= word_bits[group] - _ONE
            word = rank_bits[word_index]
            rank_bits[word_index] = 0
            while word:
                rank = word_index * np.uint64(64) + _count_trailing_zeros(word)
                word &= word - _ONE

                # Score the threshold just below this rank.
                right_weight = node_weight - left_weight
                if is_multiclass:
                    numerator = left_squares * right_weight + right_squares * left_weight
                else:
                    numerator = left_deviation * left_deviation
                gain = numerator / (left_weight * right_weight)
                is_better = (gain > best_gain) & (rank_count > 0)
                if min_leaf_rows > 1:
                    is_better &= min_leaf_rows <= left_rows <= len(rows) - min_leaf_rows
                    left_rows += histogram[rank, _ROW_COUNT]
                    histogram[rank, _ROW_COUNT] = 0
                if is_better:
                    best_gain = gain
                    rank_below = previous_rank
                    rank_above = rank
                previous_rank = rank
                rank_count += 1

                # Move the rows of this rank to the left.
                if is_multiclass:
                    link = linked_lists[rank, _HEAD]
                    linked_lists[rank, _HEAD] = 0
                    while link:
                        label = outputs[rows[np.uint32(link - 1)]]
                        weight = row_statistics[np.uint32(link - 1), WEIGHT]
                        left_squares += weight * (2 * left_sums[label] + weight)
                        right_squares -= weight * (2 * (node_sums[label] - left_sums[label]) - weight)
                        left_sums[label] += weight
                        left_weight += weight
                        link = linked_lists[link, _NEXT]
                else:
                    left_weight += histogram[rank, WEIGHT]
                    left_deviation += histogram[rank, DEVIATION]
                    histogram[rank, WEIGHT] = 0
                    histogram[rank, DEVIATION] = 0
    return (best_gain if rank_count > 1 else CONSTANT_COLUMN), np.int64(rank_below), np.int64(rank_above)


@njit(forceinline=True, error_model="numpy")
def score_binary_split(
    ranks: np.ndarray, rows: np.ndarray, node_weight: float, min_leaf_rows: int, row_statistics: np.ndarray
) -> tuple[float, int, int]:
    """Like ``find_best_split``, for a binary column and one output. Registers are faster than two bins."""
    right_rows = 0
    right_weight = right_deviation = 0.0
    for i in range(len(rows)):
        rank = ranks[rows[i]]
        right_rows += rank
        right_weight += rank * row_statistics[i, WEIGHT]
        right_deviation += rank * row_statistics[i, DEVIATION]
    if not 0 < right_rows < len(rows):
        return CONSTANT_COLUMN, 0, 1
    if not min_leaf_rows <= right_rows <= len(rows) - min_leaf_rows:
        return NO_VALID_SPLIT, 0, 1
    return right_deviation**2 / (right_weight * (node_weight - right_weight)), 0, 1


@njit(forceinline=True)
def partition_rows(rows: np.ndarray, start: int, stop: int, values: np.ndarray, threshold: float) -> int:
    """Move the rows whose value is at most ``threshold`` to the front, and return where the others start."""
    middle = start
    for i in range(start, stop):
        row = rows[i]
        rows[i] = rows[middle]
        rows[middle] = row
        middle += values[row] <= threshold
    return middle
