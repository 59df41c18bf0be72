"""Bagging and gradient boosting, by scikit-learn's algorithms."""

import numpy as np

from ....parallel.jit import jit_compile
from .split_search import RankedColumns, allocate_split_buffers
from .trees import (
    ENTRY_COUNT,
    NODE_COUNT,
    Forest,
    Targets,
    TreeParameters,
    add_tree,
    allocate_forest,
    find_leaf,
)

_MIN_HESSIAN = 1e-150  # as in scikit-learn, a leaf with a smaller Hessian predicts 0
_MAX_DEPTH_FOR_LEAF_BOUND = 30  # keeps 2 ** depth from overflowing


@jit_compile(error_model="numpy")
def fit_bagged_trees(
    data: RankedColumns,
    column_mask: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    tree_weights: np.ndarray,
    parameters: TreeParameters,
    seeds: np.ndarray,
    cancel_flag: np.ndarray,
) -> Forest:
    """Grow a tree for each seed, with the row weights ``tree_weights[tree]``. See ``Targets``."""
    forest = allocate_forest(len(seeds), tree_weights.size)
    buffers = allocate_split_buffers(len(outputs), outputs.max() + 1)
    for tree, seed in enumerate(seeds):
        if cancel_flag[0]:
            break
        add_tree(
            forest, data, column_mask, Targets(outputs, values, tree_weights[tree]), parameters, seed, buffers
        )
    return forest


@jit_compile(error_model="numpy")
def fit_boosted_trees(
    data: RankedColumns,
    column_mask: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    initial_predictions: np.ndarray,
    uses_log_loss: bool,
    learning_rate: float,
    parameters: TreeParameters,
    seeds: np.ndarray,
    cancel_flag: np.ndarray,
) -> Forest:
    """Run a boosting round for each seed, on the log loss or the squared error.

    ``X`` has only the columns in ``column_mask``. ``Y`` has the shape (outputs, rows), with one output for
    two classes. The raw predictions are ``initial_predictions`` plus the sums of the leaves.
    """
    output_count, row_count = Y.shape
    tree_count = len(seeds) * output_count
    max_leaves = min(row_count, 1 << min(parameters.max_depth, _MAX_DEPTH_FOR_LEAF_BOUND))
    forest = allocate_forest(tree_count, tree_count * max_leaves)
    buffers = allocate_split_buffers(row_count, 1)
    leaf_sums = np.zeros((output_count, row_count))
    predictions = np.zeros((output_count, row_count))
    residuals = np.zeros(row_count)
    targets = Targets(np.zeros(row_count, np.uint32), residuals, weights)
    row_entries = np.zeros(row_count, np.int64)  # each row's leaf in the current tree; -1 if that is empty
    if output_count > 1:
        learning_rate *= (output_count - 1) / output_count  # Friedman's factor for the multinomial loss
    for seed in seeds:
        if cancel_flag[0]:
            break
        for row in range(row_count):
            _predict_row(initial_predictions, leaf_sums[:, row], uses_log_loss, predictions[:, row])
        for output in range(output_count):
            root = forest.counts[NODE_COUNT]
            first_entry = forest.counts[ENTRY_COUNT]
            for row in range(row_count):
                residuals[row] = Y[output, row] - predictions[output, row]
            add_tree(forest, data, column_mask, targets, parameters, seed, buffers)

            # Replace each leaf's mean with one Newton step.
            gradients = np.zeros(forest.counts[ENTRY_COUNT] - first_entry)
            hessians = np.zeros(len(gradients))
            for row in range(row_count):
                leaf = find_leaf(forest, root, X[row])
                entry = (
                    forest.child[leaf] - first_entry if forest.child[leaf] < forest.entry_end[leaf] else -1
                )
                row_entries[row] = entry
                if entry >= 0:
                    prediction = predictions[output, row]
                    gradients[entry] += weights[row] * residuals[row]
                    hessians[entry] += weights[row] * (prediction * (1 - prediction) if uses_log_loss else 1)
            for entry in range(len(gradients)):
                step = (
                    learning_rate * gradients[entry] / hessians[entry]
                    if hessians[entry] > _MIN_HESSIAN
                    else 0
                )
                forest.entry_output[first_entry + entry] = output
                forest.entry_value[first_entry + entry] = step
            for row in range(row_count):
                if row_entries[row] >= 0:
                    leaf_sums[output, row] += forest.entry_value[first_entry + row_entries[row]]
    return forest


@jit_compile(allocates=False, error_model="numpy")
def _predict_row(
    initial_predictions: np.ndarray, leaf_sums: np.ndarray, uses_log_loss: bool, predictions: np.ndarray
) -> None:
    """Fill ``predictions`` with one row's values or, for the log loss, with its probabilities."""
    is_binary = len(leaf_sums) == 1  # the first class then has an implicit logit of 0
    max_logit = 0.0 if is_binary else -np.inf
    for output in range(len(leaf_sums)):
        predictions[output] = initial_predictions[output] + leaf_sums[output]
        max_logit = max(max_logit, predictions[output])
    if uses_log_loss:
        normalizer = np.exp(-max_logit) if is_binary else 0.0
        for output in range(len(leaf_sums)):
            predictions[output] = np.exp(predictions[output] - max_logit)
            normalizer += predictions[output]
        for output in range(len(leaf_sums)):
            predictions[output] /= normalizer
