"""Computes rows of an RBF kernel on demand, from squared distances that all candidates share."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ....parallel.jit import jit_compile
from ....parallel.simd import LANE_COUNT, allocate_aligned_zeros, broadcast, exp2, load, multiply_add, store

ROWS_PER_PASS = 4  # add_kernel_rows sums this many rows at once, so a cache must hold at least as many
# Subtracting columns whose contribution to the exponent can exceed this would leave only rounding error.
_MAX_SUBTRACTED_EXPONENT = 400

# The elements of ``Kernel.state``.
_CHANGE_COUNT = 0
_USES_BASE = 1  # 1 to start from the base's distances, or 0 to start from zero
_EXPONENT_FACTOR = 2  # -gamma / ln 2


class RowCache(NamedTuple):
    """A first-in, first-out cache of rows of equal length."""

    values: np.ndarray
    row_offsets: np.ndarray  # of each training row in ``values``, or -1 if it is not cached
    slot_rows: np.ndarray  # the training row in each slot, or -1
    next_slot: np.ndarray  # one element


class Kernel(NamedTuple):
    """A candidate's squared distances are those of the base, plus or minus those along a few columns."""

    points: np.ndarray  # (columns, training rows followed by test rows)
    base_columns: np.ndarray
    distance_cache: RowCache  # of the base
    kernel_cache: RowCache  # of the current candidate
    changed_columns: np.ndarray
    change_signs: np.ndarray  # 1 to add a changed column, or -1 to subtract it
    state: np.ndarray


def _create_row_cache(memory: np.ndarray, train_row_count: int, row_length: int) -> RowCache:
    slot_count = min(train_row_count, len(memory) // row_length)
    return RowCache(memory, np.full(train_row_count, -1), np.full(slot_count, -1), np.zeros(1, np.int64))


def create_kernel(points: np.ndarray, base: np.ndarray, train_row_count: int, memory: np.ndarray) -> Kernel:
    """Return a kernel for the column mask ``base``, whose two caches each get half of ``memory``."""
    column_count, row_length = points.shape
    half = len(memory) // 2
    return Kernel(
        points=points,
        base_columns=np.flatnonzero(base),
        distance_cache=_create_row_cache(memory[:half], train_row_count, row_length),
        kernel_cache=_create_row_cache(memory[half:], train_row_count, row_length),
        changed_columns=np.zeros(column_count, np.int64),
        change_signs=allocate_aligned_zeros(column_count),
        state=np.zeros(3),
    )


@jit_compile()
def set_kernel_columns(
    kernel: Kernel, base: np.ndarray, subset: np.ndarray, gamma: float, column_ranges: np.ndarray
) -> None:
    """Switch ``kernel`` to the column mask ``subset``, and clear the previous candidate's rows."""
    is_near_base = (base != subset).sum() < subset.sum()
    uses_base = is_near_base and gamma * (column_ranges**2)[base & ~subset].sum() < _MAX_SUBTRACTED_EXPONENT
    changed_columns = np.flatnonzero(base != subset if uses_base else subset)
    kernel.change_signs[0] = 0  # _compute_kernel_row needs one pass even if no column changes
    for i, column in enumerate(changed_columns):
        kernel.changed_columns[i] = column
        kernel.change_signs[i] = 1 if subset[column] else -1
    kernel.state[_CHANGE_COUNT] = max(len(changed_columns), 1)
    kernel.state[_USES_BASE] = uses_base
    kernel.state[_EXPONENT_FACTOR] = -gamma / np.log(2)
    kernel.kernel_cache.row_offsets[:] = -1
    kernel.kernel_cache.slot_rows[:] = -1
    kernel.kernel_cache.next_slot[0] = 0


@njit(forceinline=True)
def _allocate_slot(cache: RowCache, row: int, row_length: int) -> int:
    """Evict the oldest row, give its slot to ``row``, and return the slot's offset."""
    slot = cache.next_slot[0]
    cache.next_slot[0] = slot + 1 if slot + 1 < len(cache.slot_rows) else 0
    if cache.slot_rows[slot] >= 0:
        cache.row_offsets[cache.slot_rows[slot]] = -1
    cache.slot_rows[slot] = row
    cache.row_offsets[row] = slot * row_length
    return slot * row_length


@njit(forceinline=True)
def _get_distance_offset(kernel: Kernel, row: int) -> int:
    """Return the offset of the base's squared distances from ``row``, computing them if necessary."""
    points = kernel.points
    row_length = points.shape[1]
    offset = kernel.distance_cache.row_offsets[row]
    if offset < 0:
        offset = _allocate_slot(kernel.distance_cache, row, row_length)
        for start in range(0, row_length, 2 * LANE_COUNT):  # two accumulators hide the multiplier's latency
            first_sum = second_sum = broadcast(0)
            for column in kernel.base_columns:
                value = broadcast(points[column, row])
                first = load(points, column * row_length + start) - value
                second = load(points, column * row_length + start + LANE_COUNT) - value
                first_sum = multiply_add(first, first, first_sum)
                second_sum = multiply_add(second, second, second_sum)
            store(kernel.distance_cache.values, offset + start, first_sum)
            store(kernel.distance_cache.values, offset + start + LANE_COUNT, second_sum)
    return offset


@jit_compile(error_model="numpy", allocates=False)
def _compute_kernel_row(kernel: Kernel, row: int) -> int:
    """Compute a row in one pass per changed column, and return its offset. The last pass exponentiates."""
    points = kernel.points
    row_length = points.shape[1]
    last_change = int(kernel.state[_CHANGE_COUNT]) - 1
    exponent_factor = broadcast(kernel.state[_EXPONENT_FACTOR])
    source = target = kernel.kernel_cache.values
    source_offset = target_offset = _allocate_slot(kernel.kernel_cache, row, row_length)
    if kernel.state[_USES_BASE] > 0:
        source = kernel.distance_cache.values
        source_offset = _get_distance_offset(kernel, row)
    else:
        for start in range(0, row_length, LANE_COUNT):
            store(target, target_offset + start, 0)
    for change in range(last_change + 1):
        column = kernel.changed_columns[change]
        value = broadcast(points[column, row])
        sign = broadcast(kernel.change_signs[change])
        for start in range(0, row_length, LANE_COUNT):
            differences = load(points, column * row_length + start) - value
            result = multiply_add(differences * sign, differences, load(source, source_offset + start))
            if change == last_change:
                result = exp2(result * exponent_factor)
            store(target, target_offset + start, result)
        source = target
        source_offset = target_offset
    return target_offset


@njit(forceinline=True)
def get_kernel_offset(kernel: Kernel, row: int) -> int:
    """Return the offset of a kernel row in its cache. Computing a missing row may evict the oldest one."""
    offset = kernel.kernel_cache.row_offsets[row]
    return offset if offset >= 0 else _compute_kernel_row(kernel, row)


@jit_compile(error_model="numpy", allocates=False)
def add_kernel_rows(
    kernel: Kernel, rows: np.ndarray, weights: np.ndarray, count: int, blocks: np.ndarray, sums: np.ndarray
) -> None:
    """Add the first ``count`` weighted kernel rows to the vectors of ``sums`` that start at ``blocks``."""
    values = kernel.kernel_cache.values
    offsets = kernel.kernel_cache.row_offsets
    for i in range(count, count + -count % ROWS_PER_PASS):  # pad the last pass
        rows[i] = rows[count - 1]
        weights[i] = 0
    for i in range(0, count, ROWS_PER_PASS):
        # Computing one of the rows can evict another, hence the loop.
        while min(offsets[rows[i]], offsets[rows[i + 1]], offsets[rows[i + 2]], offsets[rows[i + 3]]) < 0:
            for j in range(i, i + ROWS_PER_PASS):
                get_kernel_offset(kernel, rows[j])
        offset = (offsets[rows[i]], offsets[rows[i + 1]], offsets[rows[i + 2]], offsets[rows[i + 3]])
        weight = (weights[i], weights[i + 1], weights[i + 2], weights[i + 3])
        for start in blocks:
            first_sum = multiply_add(load(values, offset[1] + start), weight[1], load(sums, start))
            first_sum = multiply_add(load(values, offset[0] + start), weight[0], first_sum)
            second_sum = load(values, offset[3] + start) * weight[3]
            second_sum = multiply_add(load(values, offset[2] + start), weight[2], second_sum)
            store(sums, start, first_sum + second_sum)
