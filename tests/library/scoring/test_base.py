import numpy as np
import pytest
from Orange.data import Table
from Orange.preprocess import SelectBestFeatures

import orangecontrib.ischemia as ischemia

SCORER_NAMES = [
    "SplitInfoGain",
    "SplitGini",
    "MDL",
    "Relief",
    "NormalSeparation",
    "TriangleSeparation",
    "ThresholdSeparation",
]


@pytest.fixture(params=SCORER_NAMES)
def scorer(request):
    return getattr(ischemia, request.param)()


def test_select_best_features_finds_the_petals(scorer):
    reduced = SelectBestFeatures(scorer, k=2)(Table("iris"))
    assert {var.name for var in reduced.domain.attributes} == {"petal length", "petal width"}


def test_a_single_feature_score_matches_the_full_result(scorer):
    heart = Table("heart_disease")  # numeric, categorical and missing values
    scores = scorer(heart)
    assert scorer.score_data(heart).shape == (1, 13)
    assert scorer(heart, "thal") == pytest.approx(scores[12])
    assert scorer(heart, heart.domain[0]) == pytest.approx(scores[0])


def test_constant_and_empty_features_score_zero(scorer, make_table):
    y = np.arange(30) % 3
    scores = scorer(
        make_table(np.column_stack([y + np.arange(30) / 100, np.full(30, 0.1), np.full(30, np.nan)]), y)
    )
    assert scores[0] > 0.3
    assert list(scores[1:]) == [0, 0]


@pytest.mark.parametrize("rows", [0, 1, 50])
def test_fewer_than_two_classes_score_zero(scorer, rows):
    assert list(scorer(Table("iris")[:rows])) == [0] * 4


def test_unlabelled_rows_units_row_order_and_storage_change_nothing(scorer, make_table):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    X = rng.normal(size=(60, 3)) + y[:, None]
    expected = scorer(make_table(X, y))
    assert scorer(make_table(np.vstack([X, [99, 99, 99]]), [*y, np.nan])) == pytest.approx(expected)
    assert scorer(make_table(X * -1e-6 + 3, y)) == pytest.approx(expected, abs=1e-6)
    assert scorer(make_table(X, y)[rng.permutation(60)]) == pytest.approx(expected)
    assert scorer(make_table(X, y).to_sparse()) == pytest.approx(expected)


def test_infinity_counts_as_missing_and_the_table_is_untouched(scorer, make_table):
    x = np.arange(19.0)
    y = np.arange(20) // 10
    data = make_table([*x, 0], y).copy()
    with data.unlocked():
        data.X[-1, 0] = np.inf
    assert scorer(data) == pytest.approx(scorer(make_table([*x, np.nan], y)))
    assert data.X[-1, 0] == np.inf


def test_a_mostly_missing_feature_scores_low(scorer, make_table):
    y = np.arange(200) % 2
    sparse_values = np.where(np.arange(200) < 2, y, np.nan)
    useful_score, sparse_score = scorer(
        make_table(np.column_stack([np.random.default_rng(0).normal(3 * y), sparse_values]), y)
    )
    assert useful_score > 5 * abs(sparse_score)


def test_a_numeric_target_is_refused(scorer):
    with pytest.raises(ischemia.InputError, match="categorical target"):
        scorer.score_data(Table("housing"))
