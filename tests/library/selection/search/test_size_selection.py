"""The chosen size. With k informative columns, the Bayes accuracy is Phi(shift * sqrt(k) / 2)."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.datasets import load_diabetes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from orangecontrib.ischemia import BackwardElimination
from orangecontrib.ischemia.selection.options import Options
from orangecontrib.ischemia.selection.search.policy import DEFAULT_POLICY
from orangecontrib.ischemia.selection.search.size_selection import apply_size_rule


def compute_bayes_accuracy(shift, informative_count):
    return norm.cdf(shift * np.sqrt(informative_count) / 2)


def select_size(sizes, losses, scores):
    return apply_size_rule(np.array(sizes), -np.array(losses), np.array(scores), Options(), DEFAULT_POLICY)


def uses_nested_folds(selector, X, y):
    paths = []
    selector.fit(X, y, callback=paths.append)
    return any(path.nested_scores for path in paths)


@pytest.mark.parametrize(
    ("losses", "scores", "expected"),
    [
        ([0.5, 0.31, 0.3, 0.3], [0.7, 0.795, 0.8, 0.8], 2),
        ([0.5, 0.32, 0.3, 0.3], [0.7, 0.8, 0.8, 0.8], 4),  # The loss is 7% higher at size 2.
        ([0.3, 0.3, 0.3, 0.3], [0.7, 0.78, 0.78, 0.8], 8),  # The score is 2 points lower at size 4.
        ([0.5, 1e-4, 1e-6, 1e-9], [0.7, 1, 1, 1], 2),
    ],
)
def test_size_rule_on_worked_examples(losses, scores, expected):
    assert select_size([1, 2, 4, 8], losses, scores) == expected


@given(st.integers(0, 999))
def test_size_rule_is_independent_of_the_order_of_the_sizes(seed):
    rng = np.random.default_rng(seed)
    curves = np.array([np.arange(1, 13), rng.uniform(0.2, 0.3, 12), rng.uniform(0.8, 0.9, 12)])
    assert select_size(*curves) == select_size(*curves[:, rng.permutation(12)])


@pytest.mark.parametrize(("row_count", "column_count", "shift"), [(100, 12, 0.5), (1200, 30, 0.4)])
def test_loses_under_two_points_if_every_column_is_informative(make_dataset, row_count, column_count, shift):
    datasets = (make_dataset(row_count, column_count, column_count, shift, seed=seed) for seed in range(5))
    sizes = [BackwardElimination(LinearDiscriminantAnalysis()).fit(*data).size_ for data in datasets]
    assert compute_bayes_accuracy(shift, column_count) - compute_bayes_accuracy(shift, sizes).mean() < 0.02


def test_few_rows_keep_weak_columns_but_little_noise(make_dataset):
    def compute_mean_size(informative_count, shift):
        datasets = (make_dataset(100, 8, informative_count, shift, seed=seed) for seed in range(8))
        return np.mean(
            [BackwardElimination(LinearDiscriminantAnalysis()).fit(*data).size_ for data in datasets]
        )

    assert compute_mean_size(8, 0.6) >= 7
    assert compute_mean_size(2, 1.5) < 3


@pytest.mark.parametrize("seed", range(3))
def test_few_rows_do_not_keep_duplicate_columns(make_dataset, seed):
    X, y = make_dataset(60, 3, seed=seed)
    assert BackwardElimination(SVC()).fit(np.tile(X, 2), y).size_ <= 3


@pytest.mark.parametrize("seed", range(3))
def test_few_rows_do_not_keep_constant_columns(make_dataset, seed):
    X, y = make_dataset(40, 3, seed=seed)
    selector = BackwardElimination(LinearDiscriminantAnalysis()).fit(np.c_[X, np.ones((40, 5))], y)
    assert not selector.get_support()[3:].any()


@pytest.mark.parametrize("estimator", [SVC(), LogisticRegression()])
def test_a_perfect_search_score_on_few_rows_does_not_drop_needed_columns(make_dataset, estimator):
    datasets = (make_dataset(30, 1000, 100, 1.5, seed=seed) for seed in range(4))
    selectors = [BackwardElimination(estimator).fit(*data) for data in datasets]
    informative_counts = [selector.get_support()[:100].sum() for selector in selectors]
    assert compute_bayes_accuracy(1.5, informative_counts).min() > 0.995
    assert max(selector.size_ for selector in selectors) <= 50


@pytest.mark.parametrize("row_count", [8, 12, 20])
def test_a_pilot_study_does_not_rely_on_a_column_that_fits_by_chance(make_dataset, row_count):
    datasets = (make_dataset(row_count, 200, 100, 2, seed=seed) for seed in range(4))
    sizes = [BackwardElimination(SVC()).fit(*data).size_ for data in datasets]
    assert compute_bayes_accuracy(2, sizes).min() > 0.99
    assert max(sizes) <= 50


@pytest.mark.parametrize("column_count", [4, 500])
def test_hardly_any_noise_is_kept_if_two_columns_determine_the_class(column_count):
    y = np.arange(40) % 4
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(40, column_count))
        X[:, :2] += 6 * np.c_[y % 2, y // 2]
        support = BackwardElimination(SVC()).fit(X, y).get_support()
        assert support[:2].all() and support[2:].sum() <= 1


def test_regression_on_few_rows_loses_under_two_points_to_all_columns():
    X, y = load_diabetes(return_X_y=True)
    differences = []
    for train, test in ShuffleSplit(10, train_size=100, random_state=0).split(X):
        selected = BackwardElimination(LinearRegression()).fit(X[train], y[train]).transform(X)
        full_score, subset_score = (
            LinearRegression().fit(columns[train], y[train]).score(columns[test], y[test])
            for columns in (X, selected)
        )
        differences.append(full_score - subset_score)
    assert np.mean(differences) < 0.02


@pytest.mark.parametrize(
    "scoring", ["smooth", "r2", "mae", "neg_mean_squared_error", "neg_median_absolute_error"]
)
def test_size_is_independent_of_the_unit_of_the_target(scoring):
    X, y = (array[:60] for array in load_diabetes(return_X_y=True))
    selector = BackwardElimination(LinearRegression(), scoring=scoring, metric="mae", n_jobs=1)
    sizes = {selector.fit(X, y * scale).size_ for scale in (2.0**-20, 2.0**20)}
    assert len(sizes) == 1 and sizes != {1}


@pytest.mark.parametrize("estimator", [RandomForestClassifier(), GradientBoostingClassifier()], ids=repr)
def test_a_tree_ensemble_keeps_few_noise_columns(make_dataset, estimator):
    selectors = [
        BackwardElimination(estimator).fit(*make_dataset(1200, 25, 2, 1.5, seed=seed)) for seed in range(3)
    ]
    assert all(selector.get_support()[:2].all() for selector in selectors)
    assert np.mean([selector.size_ - 2 for selector in selectors]) < 3


@pytest.mark.parametrize(
    ("row_count", "options", "expected"),
    [
        (300, {}, True),
        (300, {"cv": StratifiedKFold(3)}, True),
        (300, {"cv": list(KFold(3, shuffle=True, random_state=0).split(range(300)))}, True),
        (300, {"scoring": "accuracy"}, True),
        (300, {"scoring": "f1"}, True),
        (300, {"size": 2}, False),
        (300, {"pure": True}, False),
        (2000, {}, False),
    ],
)
def test_nested_folds_run_only_to_choose_a_size_from_few_rows(make_dataset, row_count, options, expected):
    selector = BackwardElimination(GaussianNB(), n_jobs=1, **options)
    assert uses_nested_folds(selector, *make_dataset(row_count, 5)) == expected
