"""C4.5 trees with pessimistic pruning. They consist of Orange's nodes, so that Tree Viewer can show them."""

import numpy as np
from Orange.data import Table
from Orange.tree import DiscreteNode, Node, NumericNode, TreeModel
from scipy.special import xlogy

# Deeper trees are unreadable, and approach the recursion limit in pickle and in Tree Viewer.
_MAX_DEPTH = 30
_CONTINUITY_CORRECTION = 0.5  # errors per leaf
_GAIN_TOLERANCE = 1e-9


def fit_c45_tree(data: Table, min_leaf: int = 2, prune: bool = True) -> TreeModel:
    """Grow a tree by gain ratio. As in Orange's trees, a row stops at a split whose feature it lacks."""
    root = _TreeBuilder(data, min_leaf).build_node(np.arange(len(data)), _MAX_DEPTH)
    return TreeModel(data, prune_tree(root) if prune else root)


def prune_tree(node: Node) -> Node:
    """Top down, replace each subtree by a leaf whose error is within one standard error of the subtree's."""
    if not node.children:
        return node
    row_count = node.value.sum()
    subtree_errors = min(_estimate_pessimistic_errors(node), row_count)
    standard_error = np.sqrt(subtree_errors * (row_count - subtree_errors) / row_count)
    if _count_leaf_errors(node.value) + _CONTINUITY_CORRECTION <= subtree_errors + standard_error:
        return _make_leaf(node.value, node.subset)
    node.children = [child and prune_tree(child) for child in node.children]
    return node


def _estimate_pessimistic_errors(node: Node) -> float:
    if not node.children:
        return _count_leaf_errors(node.value) + _CONTINUITY_CORRECTION
    children = [child for child in node.children if child]
    # Rows with a missing value stop at this node, and get its majority class.
    stopped_counts = node.value - sum(child.value for child in children)
    stopped_errors = stopped_counts.sum() - stopped_counts[node.value.argmax()]
    return sum(map(_estimate_pessimistic_errors, children)) + stopped_errors


def _count_leaf_errors(class_counts: np.ndarray) -> float:
    return class_counts.sum() - class_counts.max()


def _make_leaf(class_counts: np.ndarray, rows: np.ndarray) -> Node:
    leaf = Node(None, None, class_counts)
    leaf.subset = rows
    return leaf


class _TreeBuilder:
    """Gains and split information are in bits, summed over a node's rows."""

    def __init__(self, data: Table, min_leaf: int) -> None:
        self.features = data.domain.attributes
        self.X = data.X
        self.y = data.Y.astype(int)
        self.min_leaf = min_leaf
        self.class_count = len(data.domain.class_var.values)
        self.is_discrete = np.array([feature.is_discrete for feature in self.features])
        # A lookup table. For counts c that sum to n, n times the entropy is n_log_n[n] - sum(n_log_n[c]).
        counts = np.arange(len(data) + 1)
        self.n_log_n = xlogy(counts, counts) / np.log(2)

    def build_node(self, rows: np.ndarray, remaining_depth: int) -> Node:
        class_counts = np.bincount(self.y[rows], minlength=self.class_count).astype(float)
        can_split = remaining_depth and _count_leaf_errors(class_counts) and len(rows) >= 2 * self.min_leaf
        split = self._find_best_split(rows) if can_split else None
        if split is None:
            return _make_leaf(class_counts, rows)

        column, threshold = split
        feature = self.features[column]
        values = self.X[rows, column]
        if feature.is_discrete:
            node = DiscreteNode(feature, column, class_counts)
            branch_masks = [values == code for code in range(len(feature.values))]
        else:
            node = NumericNode(feature, column, threshold, class_counts)
            branch_masks = [values <= threshold, values > threshold]
        node.subset = rows
        node.children = [
            self.build_node(rows[mask], remaining_depth - 1) if mask.any() else None for mask in branch_masks
        ]
        return node

    def _find_best_split(self, rows: np.ndarray) -> tuple[int, float] | None:
        """Return the column and threshold of largest gain ratio, among those with at least the mean gain."""
        X = self.X[rows]
        y = self.y[rows]
        gains, split_information, thresholds = np.zeros((3, X.shape[1]))
        if (mask := self.is_discrete).any():
            gains[mask], split_information[mask] = self._score_discrete_splits(X[:, mask], y)
        if (mask := ~self.is_discrete).any():
            gains[mask], split_information[mask], thresholds[mask] = self._score_numeric_splits(X[:, mask], y)
        has_gain = gains > _GAIN_TOLERANCE
        if not has_gain.any():
            return None
        eligible = np.flatnonzero(has_gain & (gains >= gains[has_gain].mean() - _GAIN_TOLERANCE))
        column = eligible[np.argmax(gains[eligible] / split_information[eligible])]
        return int(column), float(thresholds[column])

    def _score_discrete_splits(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's gain and split information."""
        n_log_n = self.n_log_n
        codes = np.nan_to_num(X + 1).astype(int)  # 0 stands for a missing value.
        shape = (X.shape[1], codes.max() + 1, self.class_count)
        cells = np.ravel_multi_index((np.arange(X.shape[1]), codes, y[:, None]), shape)
        counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
        branch_sizes = counts.sum(axis=2)
        known_counts = counts[:, 1:]
        parent_entropy = n_log_n[known_counts.sum(axis=(1, 2))] - n_log_n[known_counts.sum(axis=1)].sum(
            axis=1
        )
        child_entropy = n_log_n[branch_sizes[:, 1:]].sum(axis=1) - n_log_n[known_counts].sum(axis=(1, 2))
        is_allowed = (branch_sizes[:, 1:] >= self.min_leaf).sum(axis=1) >= 2
        gains = np.where(is_allowed, parent_entropy - child_entropy, 0)
        return gains, n_log_n[len(y)] - n_log_n[branch_sizes].sum(axis=1)

    def _score_numeric_splits(
        self, X: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each column's gain, split information and best threshold.

        As in C4.5 release 8, the gain is reduced by the bits needed to encode the choice of threshold.
        """
        n_log_n = self.n_log_n
        order = np.argsort(X, axis=0)
        sorted_values = np.take_along_axis(X, order, axis=0)
        sorted_labels = np.where(np.isnan(sorted_values), -1, y[order])
        cumulative_sizes = np.cumsum(sorted_labels >= 0, axis=0)
        known_sizes = cumulative_sizes[-1]
        left_sizes = cumulative_sizes[:-1]
        right_sizes = known_sizes - left_sizes
        gains = n_log_n[known_sizes] - n_log_n[left_sizes] - n_log_n[right_sizes]
        for label in np.unique(y):
            cumulative_counts = np.cumsum(sorted_labels == label, axis=0)
            total_counts = cumulative_counts[-1]
            left_counts = cumulative_counts[:-1]
            gains += n_log_n[left_counts] + n_log_n[total_counts - left_counts] - n_log_n[total_counts]
        is_allowed = (sorted_values[1:] > sorted_values[:-1]) & (
            np.minimum(left_sizes, right_sizes) >= self.min_leaf
        )
        gains = np.where(is_allowed, gains, 0)

        best = (gains.argmax(axis=0), np.arange(X.shape[1]))
        threshold_cost = np.log2(np.maximum(is_allowed.sum(axis=0), 1))
        split_information = (
            n_log_n[len(y)]
            - n_log_n[left_sizes[best]]
            - n_log_n[right_sizes[best]]
            - n_log_n[len(y) - known_sizes]
        )
        return gains[best] - threshold_cost, split_information, sorted_values[best]
