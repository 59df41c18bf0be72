"""Finds rows that are copies of each other, as opposed to rows that are equal by chance."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

# A row is a copy if fewer than this many equal rows are expected by chance, with independent columns. It is
# this small because real columns are correlated, which makes equal rows far likelier.
MAX_EXPECTED_EQUAL_ROWS = 1e-7
# Columns with up to this many values are often strongly associated, so they are no evidence of a copy.
MAX_CATEGORY_COUNT = 10
_SIGNIFICANCE_LEVEL = 0.01
_BLOCK_WIDTH = 16  # columns hashed at a time
_SPARSE_COLUMN_COUNT = 256  # columns of a sparse matrix that are examined one by one


def find_original_rows(X: Any, row_ids: np.ndarray | None = None) -> np.ndarray:
    """Return, for each row, the index of the first row that it is a copy of, or else its own index.

    Equal rows are copies if they have the same row ID, if their values are too rare to coincide, or if the
    table has many more equal rows than rows that differ in one column only. Rows that are equal by chance,
    as in a small categorical table, have many such near matches. Rows of only zeros and missing values are
    no copies, unless their IDs say so.

    Parameters
    ----------
    X : array or sparse matrix
        Missing values are equal to each other.
    row_ids : array, optional
        Orange's ``Table.ids``, which repeat in a bootstrap sample.
    """
    X = _summarize_sparse(X) if sp.issparse(X) else np.asarray(X, dtype=float)
    row_indices = np.arange(len(X))
    first_equal = _find_first_equal_rows(X)
    if np.array_equal(first_equal, row_indices):
        return row_indices

    originals = row_indices
    if row_ids is not None:
        originals = _find_first_occurrences(_hash_rows(np.column_stack([first_equal, row_ids])))
    repeated_rows = np.unique(first_equal[originals != first_equal])
    repeated_rows = repeated_rows[np.nan_to_num(X[repeated_rows]).any(axis=1)]
    distinct_rows = np.unique(first_equal)
    is_copied = _are_copied(X[distinct_rows], np.searchsorted(distinct_rows, repeated_rows))
    return np.where(np.isin(first_equal, repeated_rows[is_copied]), first_equal, originals)


def merge_duplicate_rows(X: Any, groups: np.ndarray | None = None) -> np.ndarray | None:
    """Return groups that keep the copies of each row together, or ``groups`` itself if there are none."""
    return merge_groups(groups, find_original_rows(X))


def merge_groups(groups: np.ndarray | None, originals: np.ndarray) -> np.ndarray | None:
    """Join the group of each row with the group of its original, as given by ``find_original_rows``."""
    row_indices = np.arange(len(originals))
    codes = row_indices if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    if np.array_equal(codes, codes[originals]):
        return groups
    links = sp.coo_array((np.ones(len(codes)), (codes, codes[originals])), shape=(codes.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][codes].astype(int)


def format_duplicate_note(duplicate_count: int) -> str:
    subject = "1 row is a copy" if duplicate_count == 1 else f"{duplicate_count:,} rows are copies"
    return f"{subject} of another row. A row and its copies stay on one side of every split."


def _summarize_sparse(X: Any) -> np.ndarray:
    """Return the fullest columns, and a random projection of the others that tells unequal rows apart."""
    X = sp.csr_array(X, dtype=float).sorted_indices()
    fullest = np.argsort(-np.bincount(X.indices, minlength=X.shape[1]), kind="stable")[:_SPARSE_COLUMN_COUNT]
    weights = np.random.default_rng(0).random(X.shape[1])
    weights[fullest] = 0
    columns = X[:, fullest].toarray()
    X.data = np.nan_to_num(X.data, nan=np.pi)
    return np.column_stack([columns, X @ weights]) if weights.any() else columns


def _hash_cells(values: np.ndarray, column_indices: np.ndarray | int) -> np.ndarray:
    """Hash each value with its column's index, so that the hashes of a row's cells can be added."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # one NaN, and no negative zero
    salts = pd.util.hash_array(np.atleast_1d(column_indices).astype(np.uint64) + 1)
    return pd.util.hash_array((bits ^ salts).ravel()).reshape(values.shape)


def _hash_rows(X: np.ndarray, first_column_index: int = 0) -> np.ndarray:
    return _hash_cells(X, first_column_index + np.arange(X.shape[1])).sum(axis=1)


def _find_first_occurrences(keys: np.ndarray) -> np.ndarray:
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first_indices[inverse]


def _is_repeated(keys: np.ndarray) -> np.ndarray:
    return pd.Index(keys).duplicated(keep=False)


def _find_first_equal_rows(X: np.ndarray) -> np.ndarray:
    """Return the index of the first row that equals each row.

    A row that is unique in the columns so far is not read further, so continuous data costs one block.
    """
    first_equal = np.arange(len(X))
    candidates = np.arange(len(X))
    hashes = np.zeros(len(X), dtype=np.uint64)
    for start in range(0, X.shape[1], _BLOCK_WIDTH):
        hashes += _hash_rows(X[candidates, start : start + _BLOCK_WIDTH], start)
        is_repeated = _is_repeated(hashes)
        candidates = candidates[is_repeated]
        hashes = hashes[is_repeated]
        if not len(candidates):
            break
    first_equal[candidates] = candidates[_find_first_occurrences(hashes)]
    return first_equal


def _are_copied(distinct_X: np.ndarray, repeated_rows: np.ndarray) -> np.ndarray:
    """Return which of the ``repeated_rows`` of ``distinct_X`` recur in the table beyond chance."""
    if not len(repeated_rows):
        return np.zeros(0, dtype=bool)
    # By chance, a row is at least as likely to have a near match as an exact one.
    has_near_match = _find_near_matches(distinct_X)
    p_value = bdtrc(len(repeated_rows) - 1, len(repeated_rows) + has_near_match.sum(), 0.5)
    if p_value < _SIGNIFICANCE_LEVEL:
        return np.ones(len(repeated_rows), dtype=bool)

    expected_counts = np.full(len(repeated_rows), float(len(distinct_X)))
    for column in distinct_X.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        value_counts = np.bincount(codes)
        if len(value_counts) > MAX_CATEGORY_COUNT:
            expected_counts *= value_counts[codes[repeated_rows]] / len(distinct_X)
        if expected_counts.max() < MAX_EXPECTED_EQUAL_ROWS:
            break
    return (expected_counts < MAX_EXPECTED_EQUAL_ROWS) & ~has_near_match[repeated_rows]


def _find_near_matches(distinct_X: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that differ from another row in exactly one column."""
    # Two such rows are equal in one half of the columns, which rules out most rows quickly.
    left_half, right_half = np.array_split(distinct_X, 2, axis=1)
    is_candidate = _is_repeated(_find_first_equal_rows(left_half)) | _is_repeated(
        _find_first_equal_rows(right_half)
    )
    candidates = np.flatnonzero(is_candidate)
    has_near_match = np.zeros(len(distinct_X), dtype=bool)
    if len(candidates):
        candidate_X = np.asfortranarray(distinct_X[candidates])
        row_hashes = _hash_rows(candidate_X)
        for index, values in enumerate(candidate_X.T):
            has_near_match[candidates] |= _is_repeated(row_hashes - _hash_cells(values, index))
    return has_near_match
