import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import oas
from sklearn.linear_model import LinearRegression

from orangecontrib.ischemia.selection.redundancy import RedundancyModel, compute_shrunk_covariance


@given(st.integers(0, 999), st.integers(2, 40), st.integers(1, 30), st.sampled_from([0, 1]))
def test_the_shrinkage_matches_sklearn(seed, row_count, column_count, scale):
    rng = np.random.default_rng(seed)
    Z = scale * rng.normal(size=(row_count, column_count)) @ rng.normal(size=(column_count, column_count))
    assert compute_shrunk_covariance(Z) == pytest.approx(oas(Z, assume_centered=True)[0])


@pytest.mark.parametrize("mask", [[1, 1, 1, 1, 0], [0, 1, 0, 0, 1]])
def test_imputed_columns_are_least_squares_predictions(mask):
    rng = np.random.default_rng(0)
    mask = np.array(mask, bool)
    X = rng.normal(size=(50_000, 5)) @ rng.normal(size=(5, 5)) + 7
    imputed = RedundancyModel(X).impute_excluded_columns(X[:20], mask[None])[0]
    expected = LinearRegression().fit(X[:, mask], X[:, ~mask]).predict(X[:20, mask])
    assert imputed[:, ~mask] == pytest.approx(expected, abs=0.05)
    assert np.array_equal(imputed[:, mask], X[:20, mask])


def test_near_duplicates_are_not_removed_together():
    X = np.random.default_rng(0).normal(size=(500, 4))
    X[:, 1] = X[:, 0] + 0.01 * X[:, 1]
    X[:, 3] = 5
    X[::9, 2] = np.nan
    assert RedundancyModel(X).select_jointly_removable([np.array([i]) for i in range(4)], 4, 1.5) == [0, 2, 3]


def test_added_noise_restores_the_residual_variance():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=5000)
    X = signal[:, None] + 0.5 * rng.normal(size=(5000, 20))
    imputed = [
        RedundancyModel(X).impute_excluded_columns(X, (np.arange(20) > 0)[None], add_noise)[0, :, 0]
        for add_noise in (False, True)
    ]
    assert np.std(imputed[0] - signal) < 0.2
    assert np.std(imputed[1] - signal) == pytest.approx(0.5, abs=0.04)
    assert abs(np.corrcoef(imputed[1] - signal, X[:, 0] - signal)[0, 1]) < 0.05
