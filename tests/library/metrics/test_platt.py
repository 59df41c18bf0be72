import numpy as np
import pytest
import statsmodels.api as sm

from orangecontrib.ischemia.metrics.platt import fit_platt_scaling


@pytest.mark.parametrize("separation", [1, 100])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_coefficients_equal_a_binomial_glm_on_the_smoothed_targets(separation, fit_intercept):
    y_true = np.arange(80) < 20
    scores = np.random.default_rng(0).normal(size=80) + separation * (y_true - 0.5)
    targets = np.where(y_true, 21 / 22, 1 / 62)
    X = np.column_stack([scores, np.ones(80)]) if fit_intercept else scores
    expected = np.r_[sm.GLM(targets, X, sm.families.Binomial()).fit().params, 0][:2]
    assert fit_platt_scaling(scores, y_true, fit_intercept) == pytest.approx(expected, rel=1e-5)


def test_slope_without_an_intercept_stays_positive_for_reversed_scores():
    slope, _ = fit_platt_scaling(np.array([2.0, 1, -1, -2]), np.array([0, 0, 1, 1]), fit_intercept=False)
    assert slope > 0


def test_constant_scores_give_a_slope_of_zero():
    assert fit_platt_scaling(np.full(4, 3.0), np.array([0, 0, 1, 1])) == pytest.approx((0, 0))
