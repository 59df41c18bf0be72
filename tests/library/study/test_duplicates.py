import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table

from orangecontrib.ischemia.study.duplicates import find_original_rows, merge_duplicate_rows


def find_first_occurrences(rows):
    return [list(rows).index(row) for row in rows]


@given(st.integers(0, 1000), st.sampled_from([3, 40]), st.sampled_from([np.asarray, sp.csr_array]))
def test_bootstrap_sample_matches_a_plain_loop(seed, column_count, convert):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(50, column_count))
    X[::7, 0] = np.nan
    rows = generator.integers(0, 50, 80)
    assert find_original_rows(convert(X[rows])).tolist() == find_first_occurrences(rows)


def test_single_copy_is_found_and_a_row_that_differs_in_its_last_column_is_not():
    X = np.random.default_rng(0).normal(size=(100, 40))
    X[90] = X[10]
    X[91, :-1] = X[11, :-1]
    originals = find_original_rows(X)
    assert np.flatnonzero(originals != np.arange(100)).tolist() == [90]
    assert originals[90] == 10


def test_wide_sparse_rows_that_differ_in_rare_columns_are_no_copies():
    assert merge_duplicate_rows(sp.eye_array(1000, format="csr")) is None


@pytest.mark.parametrize("name", ["titanic", "zoo", "iris"])
def test_equal_rows_of_small_tables_are_copies_only_by_row_id(name):
    table = Table(name)
    assert len(np.unique(table.X, axis=0)) < len(table)
    assert find_original_rows(table.X, table.ids).tolist() == list(range(len(table)))
    rows = np.random.default_rng(0).integers(0, len(table), 100)
    assert find_original_rows(table.X[rows], table.ids[rows]).tolist() == find_first_occurrences(rows)


@given(st.integers(0, 1000), st.integers(2, 12), st.integers(2, 5))
def test_random_categorical_table_has_no_copies(seed, column_count, category_count):
    X = np.random.default_rng(seed).integers(0, category_count, (300, column_count))
    assert merge_duplicate_rows(X) is None


def test_rows_without_a_signal_are_no_copies():
    X = np.random.default_rng(0).normal(size=(60, 20))
    X[:20] = 0
    X[20:30] = np.nan
    assert merge_duplicate_rows(X) is None


def test_copy_joins_the_groups_of_its_two_rows():
    X = np.random.default_rng(0).normal(size=(40, 20))
    groups = np.repeat(list("abcd"), 10)
    assert merge_duplicate_rows(X, groups) is groups
    X[39] = X[0]
    assert merge_duplicate_rows(X, groups).tolist() == np.repeat([0, 1, 2, 0], 10).tolist()
