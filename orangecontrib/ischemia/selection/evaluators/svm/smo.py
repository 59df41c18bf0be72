"""Sequential minimal optimization (SMO) for one-vs-one SVMs, warm-started from a nearby solution.

Let beta = y * alpha lie between ``lower`` and ``upper``, and let the residual be y - K @ beta. A solution is
optimal if no row whose beta can increase has a residual more than the tolerance above that of a row whose
beta can decrease. The working pair is chosen by second-order gain, as in libsvm (Fan, Chen and Lin, JMLR,
2005).

Training rows are sorted by class, and each class is padded to whole SIMD vectors with rows whose cost is 0.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ....parallel.jit import jit_compile
from ....parallel.simd import (
    LANE_COUNT,
    allocate_aligned_zeros,
    broadcast,
    load,
    make_index_vector,
    multiply_add,
    reduce_max,
    reduce_sum,
    round_up_to_lanes,
    store,
    where_greater,
)
from .kernel_rows import Kernel, add_kernel_rows, get_kernel_offset, set_kernel_columns
from .margins import aggregate_margins

_INFINITY = 1e30  # finite, so that differences are never NaN
_MIN_CURVATURE = 1e-6  # two identical rows have none
# A beta this close to its bound, relative to the cost, is set to the bound: a free row would fix the bias.
_BOUND_TOLERANCE = 1e-5
_MAX_STEPS = 1_000_000


class Workspace(NamedTuple):
    """The solver's arrays. Those with an element per row have the test rows after the training rows."""

    class_bounds: np.ndarray  # the first row of each class, and the end of the last class
    costs: np.ndarray  # C times each training row's weight
    beta: np.ndarray
    residuals: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    pair_blocks: np.ndarray  # the first row of each vector of the current pair of classes
    test_blocks: np.ndarray  # the first row of each vector of test rows
    support_rows: np.ndarray  # the current pair's rows whose beta is not 0
    support_weights: np.ndarray  # minus their beta
    margins: np.ndarray  # (pairs of classes, test rows)


def create_workspace(class_bounds: np.ndarray, costs: np.ndarray, test_row_count: int) -> Workspace:
    test_start = int(class_bounds[-1])
    test_length = round_up_to_lanes(test_row_count)
    length = test_start + test_length
    class_count = len(class_bounds) - 1
    pair_count = class_count * (class_count - 1) // 2
    beta, residuals, lower, upper, support_weights = allocate_aligned_zeros(5 * length).reshape(5, length)
    return Workspace(
        class_bounds=class_bounds,
        costs=costs,
        beta=beta,
        residuals=residuals,
        lower=lower,
        upper=upper,
        pair_blocks=np.zeros(test_start // LANE_COUNT, np.int64),
        test_blocks=np.arange(test_start, length, LANE_COUNT),
        support_rows=np.zeros(length, np.uint64),
        support_weights=support_weights,
        margins=allocate_aligned_zeros(pair_count * test_length).reshape(pair_count, test_length),
    )


@njit(forceinline=True)
def _find_maximum(values: Any, indices: Any) -> tuple[Any, int]:
    """Return the largest lane of ``values``, and the same lane of ``indices``."""
    maximum = reduce_max(values)
    return maximum, int(reduce_max(where_greater(maximum, values, -1, indices)))


@jit_compile(error_model="numpy", allocates=False)
def _run_smo(workspace: Workspace, kernel: Kernel, block_count: int, tolerance: float) -> float:
    """Solve the current pair of classes, and return the midpoint of the feasible range of its bias."""
    beta = workspace.beta
    residuals = workspace.residuals
    lower = workspace.lower
    upper = workspace.upper
    kernel_values = kernel.kernel_cache.values
    step = np.float32(0)
    offset_i = offset_j = 0
    for _ in range(_MAX_STEPS):
        # Apply the previous step. Find the row i with the largest residual among those whose beta can
        # increase, and the smallest residual among those whose beta can decrease.
        maxima = broadcast(-_INFINITY)
        minima = broadcast(_INFINITY)
        indices = broadcast(0)
        for block in range(block_count):
            start = workspace.pair_blocks[block]
            block_residuals = load(residuals, start)
            block_beta = load(beta, start)
            if step > 0:
                change = load(kernel_values, offset_j + start) - load(kernel_values, offset_i + start)
                block_residuals = multiply_add(change, step, block_residuals)
                store(residuals, start, block_residuals)
            increasable = where_greater(load(upper, start), block_beta, block_residuals, -_INFINITY)
            decreasable = where_greater(block_beta, load(lower, start), block_residuals, _INFINITY)
            indices = where_greater(increasable, maxima, make_index_vector(start), indices)
            maxima = where_greater(increasable, maxima, increasable, maxima)
            minima = where_greater(minima, decreasable, decreasable, minima)
        max_residual, i = _find_maximum(maxima, indices)
        min_residual = -reduce_max(0 - minima)
        if max_residual - min_residual < tolerance:
            break

        # Find the row j that gives the largest gain together with row i.
        offset_i = get_kernel_offset(kernel, i)
        max_gains = broadcast(-1)
        for block in range(block_count):
            start = workspace.pair_blocks[block]
            violation = max_residual - load(residuals, start)
            curvature = 1 - load(kernel_values, offset_i + start)
            curvature = where_greater(curvature, _MIN_CURVATURE, curvature, _MIN_CURVATURE)
            gains = where_greater(violation, 0, violation * violation, -1) / curvature
            gains = where_greater(load(beta, start), load(lower, start), gains, -1)
            indices = where_greater(gains, max_gains, make_index_vector(start), indices)
            max_gains = where_greater(gains, max_gains, gains, max_gains)
        j = _find_maximum(max_gains, indices)[1]
        offset_j = get_kernel_offset(kernel, j)
        offset_i = get_kernel_offset(kernel, i)  # row j may have evicted it

        slack_i = upper[i] - beta[i]
        slack_j = beta[j] - lower[j]
        pair_curvature = max(np.float32(1) - kernel_values[offset_i + j], np.float32(_MIN_CURVATURE))
        step = min((max_residual - residuals[j]) / (np.float32(2) * pair_curvature), slack_i, slack_j)
        i_reaches_bound = slack_i - step <= _BOUND_TOLERANCE * min(workspace.costs[i], 1)
        j_reaches_bound = slack_j - step <= _BOUND_TOLERANCE * min(workspace.costs[j], 1)
        beta[i] = upper[i] if i_reaches_bound else beta[i] + step
        beta[j] = lower[j] if j_reaches_bound else beta[j] - step
    return (max_residual + min_residual) / 2


@njit(forceinline=True)
def _subtract_support_vectors(
    workspace: Workspace, kernel: Kernel, class_pair: tuple[int, int], blocks: np.ndarray
) -> None:
    """Subtract K @ beta from the vectors of residuals that start at ``blocks``."""
    bounds = workspace.class_bounds
    count = 0
    for class_index in class_pair:
        for row in range(np.uint64(bounds[class_index]), np.uint64(bounds[class_index + 1])):
            beta = workspace.beta[row]
            workspace.support_rows[np.uint64(count)] = row
            workspace.support_weights[np.uint64(count)] = -beta
            count += beta != 0  # a branch here would be unpredictable
    add_kernel_rows(
        kernel, workspace.support_rows, workspace.support_weights, count, blocks, workspace.residuals
    )


@jit_compile(error_model="numpy", allocates=False)
def _solve_class_pair(
    workspace: Workspace,
    kernel: Kernel,
    first: int,
    second: int,
    tolerance: float,
    solution: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Optimize ``solution[opposing class, row]`` for two classes, and fill the test rows' ``margins``."""
    beta = workspace.beta
    residuals = workspace.residuals
    bounds = workspace.class_bounds
    train_row_count = bounds[-1]
    sides = ((first, second, 1), (second, first, -1))
    block_count = 0
    for class_index, opposing_class, sign in sides:
        for start in range(bounds[class_index], bounds[class_index + 1], LANE_COUNT):
            limit = load(workspace.costs, start) * sign
            store(workspace.upper, start, where_greater(limit, 0, limit, 0))
            store(workspace.lower, start, where_greater(limit, 0, 0, limit))
            store(beta, start, load(solution, opposing_class * train_row_count + start))
            store(residuals, start, sign)
            workspace.pair_blocks[block_count] = start
            block_count += 1
    _subtract_support_vectors(workspace, kernel, (first, second), workspace.pair_blocks[:block_count])

    bias = _run_smo(workspace, kernel, block_count, tolerance)

    # As in libsvm, the bias is the mean residual of the free support vectors, if there are any.
    free_counts = broadcast(0)
    free_sums = broadcast(0)
    for class_index, opposing_class, _ in sides:
        for start in range(bounds[class_index], bounds[class_index + 1], LANE_COUNT):
            block_beta = load(beta, start)
            store(solution, opposing_class * train_row_count + start, block_beta)
            is_below_upper = where_greater(load(workspace.upper, start), block_beta, 1, 0)
            is_free = where_greater(block_beta, load(workspace.lower, start), is_below_upper, 0)
            free_counts = free_counts + is_free
            free_sums = multiply_add(is_free, load(residuals, start), free_sums)
    if reduce_sum(free_counts):
        bias = reduce_sum(free_sums) / reduce_sum(free_counts)

    for start in workspace.test_blocks:
        store(residuals, start, 0)
    _subtract_support_vectors(workspace, kernel, (first, second), workspace.test_blocks)
    for start in workspace.test_blocks:
        store(margins, start - train_row_count, bias - load(residuals, start))


@jit_compile()
def solve_subsets(
    workspace: Workspace,
    kernel: Kernel,
    base: np.ndarray,
    initial_solution: np.ndarray,
    subsets: np.ndarray,
    gammas: np.ndarray,
    tolerance: float,
    column_ranges: np.ndarray,
    classes: np.ndarray,
    y_test: np.ndarray,
    outputs: tuple[np.ndarray, np.ndarray, np.ndarray],
    cancel_flag: np.ndarray,
) -> np.ndarray:
    """Solve each column mask from ``initial_solution``, fill ``outputs``, and return the last solution."""
    predictions, losses, scores = outputs
    solution = initial_solution
    for index in range(len(subsets)):
        if cancel_flag[0]:
            break
        solution = initial_solution.copy()
        set_kernel_columns(kernel, base, subsets[index], gammas[index], column_ranges)
        pair = 0
        for first in range(len(classes)):
            for second in range(first + 1, len(classes)):
                _solve_class_pair(
                    workspace, kernel, first, second, tolerance, solution, workspace.margins[pair]
                )
                pair += 1
        aggregate_margins(
            workspace.margins, classes, y_test, predictions[index], losses[index], scores[index]
        )
    return solution
