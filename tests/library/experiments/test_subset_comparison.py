import numpy as np
import pytest
from scipy import stats

from orangecontrib.ischemia.experiments.subset_comparison import (
    ALL_ELECTRODES,
    RANDOM_SUBSETS,
    MethodCurve,
    SubsetCurves,
)


def make_curve(method, sizes, scores):
    return MethodCurve("svm", method, np.array(sizes), np.array(scores, dtype=float), {})


def make_result(*curves):
    return SubsetCurves(list(curves), "accuracy", 10, 1e9, False, [], [])


def test_the_paired_interval_is_the_t_interval_widened_for_overlapping_folds():
    filter_scores, random_scores = np.random.default_rng(0).uniform(0.5, 0.7, size=(2, 10, 2))
    result = make_result(
        make_curve("filter", [1, 9], filter_scores), make_curve(RANDOM_SUBSETS, [1, 9], random_scores)
    )
    mean, low, high = result.compute_difference(result.curves[0])
    t_interval = stats.ttest_rel(filter_scores, random_scores).confidence_interval()
    assert mean[0] == pytest.approx((t_interval.high + t_interval.low)[0] / 2)
    assert high[0] - low[0] == pytest.approx(
        (t_interval.high - t_interval.low)[0] * np.sqrt(1 + 10 / 9), rel=0.01
    )
    assert result.compute_difference(result.curves[0], ALL_ELECTRODES)[0] == pytest.approx(
        [np.mean(filter_scores[:, 0] - filter_scores[:, 1]), 0]
    )
    assert result.table().get_column("Difference low")[:2] == pytest.approx(low)


def test_differences_pair_equal_sizes_and_one_fold_has_no_interval():
    result = make_result(
        make_curve(RANDOM_SUBSETS, [1, 3, 9], [[0.5, 0.6, 0.9]]), make_curve("kept", [3, 9], [[0.8, 0.9]])
    )
    np.testing.assert_allclose(result.compute_difference(result.curves[0], "kept")[0], [np.nan, -0.2, 0])
    assert result.describe(result.curves[1], 3) == "kept at 3: CA 0.800; +0.200 against Random subsets"


@pytest.mark.parametrize(("points", "expected_size"), [(0, 40), (2, 20), (5, 5), (50, 1)])
def test_required_size_ignores_a_high_score_that_precedes_a_lower_one(points, expected_size):
    result = make_result(make_curve("filter", [1, 5, 10, 20, 40, 100], [[0.5, 0.9, 0.86, 0.88, 0.91, 0.9]]))
    assert result.needed_table(points)[0]["Electrodes needed"] == expected_size


def test_a_band_ends_at_the_perfect_score():
    r2, error = (make_curve("a", [1], scores) for scores in ([[0.2], [0.99]], [[0.1], [5]]))
    assert SubsetCurves([r2], "r2", 2, 1e9, False, [], []).compute_band(r2)[2] == [1]
    _, low, high = SubsetCurves([error], "mae", 2, 1e9, False, [], []).compute_band(error)
    assert low == [0] and high > 5
