import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia.preprocessing.imputation import FactorImputer

RNG = np.random.default_rng(0)
SOURCES = 10 * RNG.normal(size=(4, 40))
COVARIANCE = SOURCES.T @ SOURCES + np.eye(40)
X = 50 + RNG.normal(size=(3000, 4)) @ SOURCES + RNG.normal(size=(3000, 40))


@pytest.fixture(scope="module")
def imputer():
    return FactorImputer.fit(X[100:], detect_faults=True)


@given(st.permutations(range(40)), st.integers(10, 39), st.integers(1, 4))
def test_missing_values_get_the_conditional_mean(imputer, order, size, count):
    columns = np.array(order[:size])
    missing = columns[:count]
    observed = columns[count:]
    rows = X[:5, columns].copy()
    rows[:, :count] = np.nan
    coefficients = np.linalg.solve(
        COVARIANCE[np.ix_(observed, observed)], COVARIANCE[np.ix_(observed, missing)]
    )
    imputed = imputer.select_columns(columns).impute(rows)
    np.testing.assert_allclose(imputed[:, :count], 50 + (X[:5, observed] - 50) @ coefficients, atol=1)
    np.testing.assert_array_equal(imputed[:, count:], X[:5, observed])


def test_faults_are_imputed_per_row_and_a_large_row_is_kept(imputer):
    rows = X[:4].copy()
    rows[0, 3] = 0
    rows[1, [5, 6]] = 500
    rows[2, 7] = -rows[2, 7]
    rows[3] = 50 + 20 * SOURCES[0]
    imputed, is_valid = imputer.impute_with_mask(rows)
    assert np.argwhere(~is_valid).tolist() == [[0, 3], [1, 5], [1, 6], [2, 7]]
    np.testing.assert_allclose(imputed[:3], X[:3], atol=4)
    np.testing.assert_allclose(imputer.impute(rows[1:2]), imputed[1:2])


def test_fit_tolerates_missing_values_and_constant_columns():
    rows = np.where(np.random.default_rng(1).random((500, 40)) < 0.1, np.nan, X[:500])
    rows[:, 0] = np.nan
    rows[:, 1] = 7
    rows[0] = np.nan
    error = FactorImputer.fit(rows, detect_faults=True).impute(rows) - X[:500]
    assert np.isfinite(error).all() and error[1:, 2:][np.isnan(rows[1:, 2:])].std() < 1.5
