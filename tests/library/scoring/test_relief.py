import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia import InputError, Relief


def compute_reference_relieff(X, y, k, categorical=()):
    differences = np.abs(X[:, None] - X) / (np.nanmax(X, axis=0) - np.nanmin(X, axis=0))
    for column in categorical:
        differences[..., column] = np.sign(differences[..., column])
    differences = np.where(np.isnan(differences), np.nanmean(differences, axis=(0, 1)), differences)
    weights = np.zeros(X.shape[1])
    for query, query_label in enumerate(y):
        by_distance = np.argsort(differences[query].sum(axis=1))
        for label in np.unique(y):
            nearest = by_distance[(y[by_distance] == label) & (by_distance != query)][:k]
            weight = -1 if label == query_label else np.mean(y == label) / np.mean(y != query_label)
            weights += weight * differences[query, nearest].mean(axis=0)
    return weights / len(y)


@given(seed=st.integers(0, 10**6), class_count=st.integers(2, 6), k=st.sampled_from([1, 3, 10, 100]))
def test_matches_the_reference_with_categories_and_missing_values(make_table, seed, class_count, k):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(2 * class_count) % class_count, rng.integers(class_count, size=30)])
    X = np.column_stack([rng.normal(y[:, None], size=(len(y), 3)), rng.integers(4, size=len(y))])
    X[:, 2:][rng.random((len(y), 2)) < 0.1] = np.nan
    assert Relief(k)(make_table(X, y, categorical=[3])) == pytest.approx(
        compute_reference_relieff(X, y, k, [3])
    )


def test_matches_the_reference_across_blocks_and_threads(make_table):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=603)
    X = rng.normal(y[:, None] * [0, 1, 2])
    assert Relief()(make_table(X, y)) == pytest.approx(compute_reference_relieff(X, y, 10))


def test_finds_an_xor_and_tied_neighbours_do_not_depend_on_row_order(make_table):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200, 6))
    data = make_table(X, X[:, 0] ^ X[:, 1], categorical=range(6))
    scores = Relief()(data)
    assert min(scores[:2]) > 0.3 > 0 > max(scores[2:])
    assert Relief()(data[rng.permutation(200)]) == pytest.approx(scores)


def test_a_singleton_class_is_a_miss_but_not_a_query(make_table):
    # The two queries have a hit at 0.25, and their miss at 1 and 0.75.
    assert Relief()(make_table([0, 1, 4], [0, 0, 1]), 0) == pytest.approx(0.875 - 0.25)


def test_k_below_one_raises_input_error():
    with pytest.raises(InputError, match="k must be at least 1, not 0"):
        Relief(0)
