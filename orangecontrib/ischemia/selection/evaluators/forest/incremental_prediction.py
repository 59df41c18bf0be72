"""Predicts variants of a row that differ from it in a few columns, and so mostly follow its path."""

import numpy as np

from ....parallel.jit import jit_compile
from .trees import Forest, add_leaf_values, find_leaf, select_child


@jit_compile(error_model="numpy", allocates=False)
def _sum_row_changes(
    forest: Forest,
    x: np.ndarray,
    variants: np.ndarray,
    column_starts: np.ndarray,
    variant_indices: np.ndarray,
    has_diverged: np.ndarray,
    diverged_variants: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill ``sums`` for one row. ``has_diverged`` and ``diverged_variants`` are working memory."""
    for root in forest.roots:
        node = root
        diverged_count = 0
        while forest.column[node] >= 0:
            column = forest.column[node]
            child = select_child(forest, node, x)
            for variant in variant_indices[column_starts[column] : column_starts[column + 1]]:
                variant_child = select_child(forest, node, variants[variant])
                if variant_child != child and not has_diverged[variant]:
                    add_leaf_values(
                        forest, find_leaf(forest, variant_child, variants[variant]), 1.0, sums[variant]
                    )
                    has_diverged[variant] = True
                    diverged_variants[diverged_count] = variant
                    diverged_count += 1
            node = child
        add_leaf_values(forest, node, 1.0, sums[-1])
        for variant in diverged_variants[:diverged_count]:
            add_leaf_values(forest, node, -1.0, sums[variant])
            has_diverged[variant] = False


@jit_compile(error_model="numpy")
def sum_leaf_changes(
    forest: Forest,
    X: np.ndarray,
    variants: np.ndarray,
    column_starts: np.ndarray,
    variant_indices: np.ndarray,
    output_count: int,
) -> np.ndarray:
    """Return (rows, variants + 1, outputs): each variant's change in the leaf sums, then the sums of ``X``.

    ``variants`` has the shape (rows, variants, columns). The variants that differ from ``X`` in column c are
    ``variant_indices[column_starts[c] : column_starts[c + 1]]``.
    """
    variant_count = variants.shape[1]
    sums = np.zeros((len(X), variant_count + 1, output_count))
    has_diverged = np.zeros(variant_count, np.bool_)
    diverged_variants = np.zeros(variant_count, np.int64)
    for row in range(len(X)):
        _sum_row_changes(
            forest,
            X[row],
            variants[row],
            column_starts,
            variant_indices,
            has_diverged,
            diverged_variants,
            sums[row],
        )
    return sums
