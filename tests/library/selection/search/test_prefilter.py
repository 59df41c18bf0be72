import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from sklearn.svm import SVC

from orangecontrib.ischemia import BackwardElimination
from orangecontrib.ischemia.selection.search.policy import DEFAULT_POLICY
from orangecontrib.ischemia.selection.search.prefilter import compute_anova_p_values, rank_columns


def compute_rankings(X, y, is_regression=False):
    return rank_columns(X, y, is_regression, np.full(len(y), 1 / len(y)), 50, DEFAULT_POLICY, 0)


def test_anova_ranking_equals_that_of_scikit_learn(make_dataset):
    X, y = make_dataset(60, 9)
    assert list(compute_rankings(X, y)[0]) == list(np.argsort(-f_classif(X, y)[0]))


def test_anova_p_values_equal_those_of_scikit_learn(make_dataset):
    X, y = make_dataset(60, 9)
    y[-10:] = 2
    assert compute_anova_p_values(np.c_[X, np.ones(60)], y) == pytest.approx([*f_classif(X, y)[1], 1])


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_tree_ranking_finds_an_interaction_at_any_scale_of_the_target(make_dataset, scale):
    X, _ = make_dataset(200, 20, informative_count=0)
    y = scale * (X[:, 3] * X[:, 7] + 100)
    assert set(compute_rankings(X, y, is_regression=True)[1][:2]) == {3, 7}


def test_tree_ranking_finds_a_column_with_outliers(make_dataset):
    X, y = make_dataset(200, 30, informative_count=1, shift=1.5)
    X[:, 0] = np.exp(8 * X[:, 0])
    assert compute_rankings(X, y)[1][0] == 0


def test_a_wide_table_is_prefiltered_and_all_its_columns_are_still_ordered():
    X = np.random.default_rng(0).normal(size=(80, 6_000))
    y = np.arange(80) % 2
    X[:, [7, 700, 5_000]] += 2 * y[:, None]
    selector = BackwardElimination(SVC()).fit(X, y)
    assert selector.path_.prefilter_size == 50
    assert {7, 700, 5_000} <= set(selector.subset(5))
    assert selector.size_ < 10
    assert sorted(selector.elimination_order_) == list(range(6_000))
    assert 6_000 in selector.search_scores_


def test_columns_that_only_matter_together_pass_the_prefilter():
    X = np.random.default_rng(0).normal(size=(500, 150))
    selector = BackwardElimination(SVC(), size=2).fit(X, X[:, 7] * X[:, 30] > 0)
    assert selector.path_.prefilter_size
    assert list(selector.subset(2)) == [7, 30]
