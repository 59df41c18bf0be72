"""The compiled loops of ReliefF. Distances are stored for a few query rows at a time, never for all pairs."""

import numpy as np
from numba import njit

from ..parallel.jit import jit_compile

# The distances from a block of queries to a block of rows stay in the CPU's level-1 cache.
_BLOCK_QUERIES = 8
_BLOCK_ROWS = 256


@njit(inline="always")
def _compute_difference(a: float, b: float, missing_difference: float) -> float:
    difference = abs(a - b)
    difference = 1.0 if difference > 1.0 else difference  # unlike min, this propagates NaN
    return difference if difference == difference else missing_difference


@jit_compile()
def _compute_distances(
    queries: np.ndarray, X_transposed: np.ndarray, missing_differences: np.ndarray, out: np.ndarray
) -> None:
    out[:] = 0.0
    for start in range(0, X_transposed.shape[1], _BLOCK_ROWS):
        for feature in range(len(X_transposed)):
            values = X_transposed[feature, start : start + _BLOCK_ROWS]
            missing_difference = missing_differences[feature]
            for i in range(len(queries)):
                query_value = X_transposed[feature, queries[i]]
                distances = out[i, start : start + _BLOCK_ROWS]
                for row in range(len(values)):
                    distances[row] += _compute_difference(query_value, values[row], missing_difference)


@jit_compile()
def _find_kth_distance(distances: np.ndarray, smallest: np.ndarray) -> tuple[float, float]:
    """Return the k-th smallest distance, and the weight of each row at exactly that distance.

    ``smallest`` is working memory of length k.
    """
    smallest[:] = np.inf
    for distance in distances:
        rank = len(smallest) - 1
        if distance < smallest[rank]:
            while rank and smallest[rank - 1] > distance:
                smallest[rank] = smallest[rank - 1]
                rank -= 1
            smallest[rank] = distance
    kth_distance = smallest[-1]
    tied_neighbours = tied_rows = 0
    for distance in smallest:
        tied_neighbours += distance == kth_distance
    for distance in distances:
        tied_rows += distance == kth_distance
    return kth_distance, tied_neighbours / tied_rows


@jit_compile()
def sum_relief_updates(
    queries: np.ndarray,
    X: np.ndarray,
    X_transposed: np.ndarray,
    class_bounds: np.ndarray,
    missing_differences: np.ndarray,
    k: int,
) -> np.ndarray:
    """Sum, over the sorted rows ``queries``, each feature's mean difference to the misses minus the hits.

    Class c has the rows ``class_bounds[c]`` up to ``class_bounds[c + 1]`` of ``X``.
    """
    sums = np.zeros(X.shape[1])
    block_distances = np.empty((_BLOCK_QUERIES, len(X)))
    smallest = np.empty(min(k, len(X)))
    query_class = 0
    for i, query in enumerate(queries):
        if i % _BLOCK_QUERIES == 0:
            _compute_distances(
                queries[i : i + _BLOCK_QUERIES], X_transposed, missing_differences, block_distances
            )
        distances = block_distances[i % _BLOCK_QUERIES]
        distances[query] = np.inf
        while query >= class_bounds[query_class + 1]:
            query_class += 1
        other_row_count = len(X) - (class_bounds[query_class + 1] - class_bounds[query_class])
        for class_index in range(len(class_bounds) - 1):
            start = class_bounds[class_index]
            stop = class_bounds[class_index + 1]
            is_hit = class_index == query_class
            neighbour_count = min(k, stop - start - is_hit)
            weight = (-1.0 if is_hit else (stop - start) / other_row_count) / neighbour_count
            kth_distance, tie_weight = _find_kth_distance(distances[start:stop], smallest[:neighbour_count])
            for row in range(start, stop):
                if distances[row] <= kth_distance:
                    row_weight = weight if distances[row] < kth_distance else weight * tie_weight
                    for feature in range(len(sums)):
                        difference = _compute_difference(
                            X[query, feature], X[row, feature], missing_differences[feature]
                        )
                        sums[feature] += row_weight * difference
    return sums
