"""A compiled search for each test row's nearest training rows, on many subsets of the columns at once."""

import numpy as np
from numba import njit

from ....parallel.jit import jit_compile

_BLOCK_ROWS = 1024  # the partial sums of this many training rows stay in the CPU cache
_LANE_COUNT = 32
_UNROLLED_ROWS = 4 * _LANE_COUNT  # blocks are padded to a multiple of this


@jit_compile()
def find_nearest_neighbours(
    train_columns: np.ndarray,
    X_test: np.ndarray,
    base: np.ndarray,
    subsets: np.ndarray,
    k: int,
    squared: bool,
    cancel_flag: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and indices of the ``k`` nearest rows, as (subsets, test rows, k).

    ``train_columns`` has the shape (columns, rows). A distance is the sum of the squared or absolute
    differences, and ties are broken arbitrarily. Each subset starts from a prefix sum and a suffix sum over
    the base's columns, and adds its remaining columns. Nothing is subtracted, so removing a column with huge
    values leaves no rounding error.
    """
    base_columns = np.flatnonzero(base)
    prefix_ends, suffix_starts, extra_columns, extra_counts = _split_subsets(base, subsets)
    max_prefix_end = prefix_ends.max()
    min_suffix_start = suffix_starts.min()
    distances = np.full((len(subsets), len(X_test), k), np.inf)
    indices = np.zeros((len(subsets), len(X_test), k), np.int64)
    lane_minima = np.empty(_LANE_COUNT)
    for block_start in range(0, train_columns.shape[1], _BLOCK_ROWS):
        if cancel_flag[0]:
            break
        row_count = min(_BLOCK_ROWS, train_columns.shape[1] - block_start)
        padded_count = (row_count + _UNROLLED_ROWS - 1) // _UNROLLED_ROWS * _UNROLLED_ROWS
        block = np.zeros((len(train_columns), padded_count))
        block[:, :row_count] = train_columns[:, block_start : block_start + row_count]
        sums = np.empty(padded_count)
        prefix_sums = np.zeros((len(base_columns) + 1, padded_count))
        suffix_sums = np.zeros((len(base_columns) + 1, padded_count))
        prefix_sums[0, row_count:] = np.inf  # padding rows are never neighbours
        for test_row, query in enumerate(X_test):
            for i in range(max_prefix_end):
                column = base_columns[i]
                _add_column(prefix_sums[i + 1], prefix_sums[i], block[column], query[column], squared)
            for i in range(len(base_columns) - 1, min_suffix_start - 1, -1):
                column = base_columns[i]
                _add_column(suffix_sums[i], suffix_sums[i + 1], block[column], query[column], squared)
            for subset in range(len(subsets)):
                prefix_end = prefix_ends[subset]
                suffix_start = suffix_starts[subset]
                # With an empty suffix, the first pass can add an extra column instead.
                skips_suffix = extra_counts[subset] > 0 and suffix_start == len(base_columns)
                if skips_suffix:
                    column = extra_columns[subset, 0]
                    _add_column(sums, prefix_sums[prefix_end], block[column], query[column], squared)
                else:
                    for row in range(padded_count):
                        sums[row] = prefix_sums[prefix_end, row] + suffix_sums[suffix_start, row]
                for i in range(int(skips_suffix), extra_counts[subset]):
                    values = block[extra_columns[subset, i]]
                    query_value = query[extra_columns[subset, i]]
                    for row in range(padded_count):
                        sums[row] += _compute_distance(values[row] - query_value, squared)
                _insert_nearest(
                    sums, lane_minima, block_start, distances[subset, test_row], indices[subset, test_row]
                )
    return distances, indices


@jit_compile()
def _split_subsets(
    base: np.ndarray, subsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Express each subset as a prefix and a suffix of the base's columns, plus a list of extra columns."""
    base_columns = np.flatnonzero(base)
    prefix_ends = np.full(len(subsets), len(base_columns))
    suffix_starts = np.full(len(subsets), len(base_columns))
    extra_columns = np.zeros(subsets.shape, np.int64)
    extra_counts = np.zeros(len(subsets), np.int64)
    for subset, mask in enumerate(subsets):
        for i in range(len(base_columns)):
            if not mask[base_columns[i]]:
                prefix_ends[subset] = min(prefix_ends[subset], i)
                suffix_starts[subset] = i + 1
        base_index = 0
        for column in range(len(base)):
            if mask[column] and (
                not base[column] or prefix_ends[subset] <= base_index < suffix_starts[subset]
            ):
                extra_columns[subset, extra_counts[subset]] = column
                extra_counts[subset] += 1
            base_index += base[column]
    return prefix_ends, suffix_starts, extra_columns, extra_counts


@njit(inline="always")
def _compute_distance(difference: float, squared: bool) -> float:
    return difference * difference if squared else abs(difference)


@njit(inline="always")
def _add_column(
    out: np.ndarray, sums: np.ndarray, values: np.ndarray, query_value: float, squared: bool
) -> None:
    for row in range(len(values)):
        out[row] = sums[row] + _compute_distance(values[row] - query_value, squared)


@njit(inline="always")
def _insert_nearest(
    block_distances: np.ndarray,
    lane_minima: np.ndarray,
    block_start: int,
    distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Merge a block's nearest rows into the sorted ``distances`` and ``indices``.

    A lane is every 32nd row. One vectorized pass finds each lane's minimum, after which taking a row costs
    a scan of its lane only. Rows that are taken are overwritten in ``block_distances``.
    """
    lane_minima[:] = np.inf
    for start in range(0, len(block_distances), _UNROLLED_ROWS):
        for lane in range(_LANE_COUNT):
            minimum = lane_minima[lane]
            for offset in range(0, _UNROLLED_ROWS, _LANE_COUNT):
                # An unsigned index needs no check for negative values, which would prevent vectorization.
                minimum = min(minimum, block_distances[np.uint64(start + offset + lane)])
            lane_minima[lane] = minimum
    while True:
        best_lane = 0
        minimum = np.inf
        for lane in range(_LANE_COUNT):
            best_lane, minimum = (
                (lane, lane_minima[lane]) if lane_minima[lane] < minimum else (best_lane, minimum)
            )
        if not minimum < distances[-1]:
            return
        nearest_row = best_lane
        while block_distances[nearest_row] != minimum:
            nearest_row += _LANE_COUNT
        rank = len(distances) - 1
        while rank and distances[rank - 1] > minimum:
            distances[rank] = distances[rank - 1]
            indices[rank] = indices[rank - 1]
            rank -= 1
        distances[rank] = minimum
        indices[rank] = block_start + nearest_row

        block_distances[nearest_row] = np.inf
        minimum = np.inf
        for row in range(best_lane, len(block_distances), _LANE_COUNT):
            minimum = min(minimum, block_distances[row])
        lane_minima[best_lane] = minimum
