import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from orangecontrib.ischemia.selection.evaluators.linear.log_loss import (
    LogisticProblem,
    compute_log_loss,
    exp,
    log,
)


def test_exp_and_log_match_the_standard_library():
    points = np.r_[0, np.geomspace(1e-12, 460, 2000)]
    assert [exp(-x) for x in points] == pytest.approx([math.exp(-x) for x in points], rel=1e-15, abs=0)
    assert [log(1 + x) for x in points] == pytest.approx([math.log(1 + x) for x in points], rel=1e-15, abs=0)
    assert 0 < exp(-math.inf) < 1e-199
    assert math.isnan(exp(math.nan))


@given(st.integers(0, 999), st.sampled_from([2, 3, 11]), st.integers(1, 70), st.sampled_from([0.01, 1, 1000]))
def test_the_loss_and_gradient_match_the_softmax_formula(seed, class_count, row_count, scale):
    rng = np.random.default_rng(seed)
    first_output = int(class_count == 2)  # with two classes, the first has no coefficients
    X = rng.normal(size=(4, row_count))
    weights = rng.uniform(size=row_count)
    penalties = rng.uniform(size=4) / scale
    Y = np.eye(class_count)[:, rng.integers(class_count, size=row_count)]
    coefficients = scale * rng.normal(size=(4, class_count))
    coefficients[:, :first_output] = 0
    probabilities = np.empty((class_count - first_output, row_count))
    log_probabilities = log_softmax(coefficients.T @ X, axis=0)
    loss, gradient = compute_log_loss(
        LogisticProblem(X, Y[first_output:].copy(), weights, penalties),
        coefficients.T[first_output:].ravel(),
        probabilities,
    )
    assert loss == pytest.approx(
        (penalties @ coefficients**2).sum() / 2 - (weights * Y * log_probabilities).sum(), rel=1e-12
    )
    assert probabilities == pytest.approx(np.exp(log_probabilities[first_output:]), abs=1e-11)
    expected = X @ (weights * (np.exp(log_probabilities) - Y)).T + penalties[:, None] * coefficients
    assert gradient == pytest.approx(expected.T[first_output:].ravel(), abs=1e-9)
